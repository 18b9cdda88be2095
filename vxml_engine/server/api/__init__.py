"""The HTTP API. `docs/http-api.md` explains it, and `/api/openapi.json` describes it."""
