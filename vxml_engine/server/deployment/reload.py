"""`vxml serve --reload`. Calls read an app's files afresh in any case; this follows all the rest."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vxml_engine.events import Event
from vxml_engine.fetch.files import to_path
from vxml_engine.interpreter.settings import START_DOCUMENT, App
from vxml_engine.server.apps import find_apps
from vxml_engine.server.settings import Config, merge
from vxml_engine.server.tool_worker import ToolWorker

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

POLL_SECONDS = 0.5
MAX_FILES = 5000
"""Watched for one app. A lone document may lie in a vast folder."""
log = logging.getLogger("vxml.reload")

Stamps = frozenset[tuple[str, int, int]]


def uncached(options: dict[str, Any]) -> Any:
    """The options with which an app on a web server is fetched afresh too."""
    ages = {f"{kind}maxage": "0" for kind in ("audio", "data", "document", "grammar", "script")}
    return merge(options, {"defaults": {"properties": ages}})


async def keep_reloading(
    server: Server, locations: list[str], load: Callable[[], Config], file: str | None
) -> None:
    """`load` reads the configuration, which is in `file`."""
    apps: dict[str, App] = {}
    seen: dict[str, tuple[App, Stamps]] = {}
    layout = None
    while True:
        if layout != (layout := await asyncio.to_thread(_layout, locations, file)):
            try:
                config = await asyncio.to_thread(load)
                apps = await asyncio.to_thread(find_apps, locations, config)
                server.catalog.reconfigure(config, apps)
            except (Event, OSError) as error:
                log.error("the apps and their settings stay as they were: %s", error)
        for name, app in apps.items():
            state = (
                app,
                await asyncio.to_thread(
                    _stamps, islice(_files(app, server.config.data.resolve()), MAX_FILES)
                ),
            )
            if seen.get(name) != state:
                await _review(server, app, changed=name in seen)
                seen[name] = state
        await asyncio.sleep(POLL_SECONDS)


async def _review(server: Server, app: App, changed: bool) -> None:
    if app.name in server.catalog.serving:
        log.warning(
            "%s is hidden by a deployed app: `vxml deploy --remove %s` removes that", app.name, app.name
        )
        return
    try:
        findings = await server.tools.call(ToolWorker.check, app)
        for each in findings:
            level = logging.ERROR if each["severity"] == "error" else logging.WARNING
            log.log(
                level,
                each["message"],
                extra={"fields": {"app": app.name, "file": each["file"], "line": each["line"]}},
            )
    except Event as event:
        log.error("%s cannot be checked: %s", app.name, event)
    await server.prepare(app)
    log.info("%s %s", "reloaded" if changed else "watching", app.name)


def _layout(locations: list[str], file: str | None) -> tuple[Stamps, set[Path]]:
    starts = {
        start
        for each in map(Path, locations)
        for start in (*each.glob(START_DOCUMENT), *each.glob(f"*/{START_DOCUMENT}"))
    }
    return _stamps([file] if file else []), starts


def _files(app: App, data: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(to_path(app.url).parent) if app.url.startswith("file:") else ():
        folders[:] = [name for name in folders if not name.startswith(".") and Path(folder, name) != data]
        # A log that is kept there would otherwise grow by each reload, and cause the next.
        yield from (
            f"{folder}/{name}" for name in names if not name.startswith(".") and not name.endswith(".log")
        )


def _stamps(paths: Iterable[str]) -> Stamps:
    stamps = set()
    for path in paths:
        with suppress(OSError):  # An editor is replacing it.
            status = Path(path).stat()
            stamps.add((path, status.st_mtime_ns, status.st_size))
    return frozenset(stamps)
