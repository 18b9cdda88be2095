"""The OpenAPI 3.1 description, made from the routes."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from vxml_engine.server.api.routes import Route
from vxml_engine.server.api.schemas import Failure

_ROLES = {"anyone": "", "read": "Either token will do.", "admin": "It needs the admin token."}


def describe(routes: Iterable[Route]) -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    token = {"type": "http", "scheme": "bearer", "description": "A server on loopback may have none."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "vxml-engine", "version": version("vxml-engine")},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": token}},
    }


def json_content(adapter: TypeAdapter[Any], schemas: dict[str, Any]) -> dict[str, Any]:
    schema = adapter.json_schema(ref_template="#/components/schemas/{model}")
    schemas.update(schema.pop("$defs", {}))
    schemas[schema["title"]] = schema
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema['title']}"}}}


def _operation(route: Route, schemas: dict[str, Any]) -> dict[str, Any]:
    summary, _, more = (inspect.getdoc(route.handler) or "").partition("\n\n")
    types = dict(route.types)
    reply, body, query = (types.pop(name, None) for name in ("return", "body", "query"))
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": adapter.json_schema()}
        for name, adapter in types.items()
    ]
    for name, schema in query.json_schema()["properties"].items() if query else ():
        parameters.append({"name": name, "in": "query", "schema": schema})
    content = {media_type: dict[str, Any]() for media_type in route.media_types}
    if reply and route.status != 204:
        content = json_content(reply, schemas)
    operation = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": f"{more} {_ROLES[route.role]}".strip(),
        "security": [] if route.role == "anyone" else [{"token": []}],
        **route.openapi,
        "parameters": parameters + route.openapi.get("parameters", []),
        "responses": {
            str(route.status): {"description": "Done.", "content": content},
            "default": {"description": "Not done.", "content": json_content(TypeAdapter(Failure), schemas)},
        },
    }
    return operation | (
        {"requestBody": {"required": True, "content": json_content(body, schemas)}} if body else {}
    )
