"""The web console: the files in `static/`, served as they are. They hold no data, and so need no token."""

from __future__ import annotations

from pathlib import Path

from aiohttp import hdrs, web

STATIC = Path(__file__).parent / "static"
# Named here, as `mimetypes` asks Windows' registry, which often has scripts wrong.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def console_files() -> dict[str, Path]:
    """By the path of their URL."""
    files = (file for file in STATIC.rglob("*") if file.suffix in MEDIA_TYPES)
    return {"/": STATIC / "index.html"} | {
        f"/console/{file.relative_to(STATIC).as_posix()}": file for file in files
    }


def send_file(file: Path) -> web.FileResponse:
    headers = {
        hdrs.CONTENT_TYPE: f"{MEDIA_TYPES[file.suffix]}; charset=utf-8",
        hdrs.CACHE_CONTROL: "no-cache",
    }
    return web.FileResponse(file, headers=headers)
