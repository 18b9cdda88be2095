"""A worker for what administrators ask: unpacking, checking, drawing and exporting, away from every call."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from vxml_engine.events import Event
from vxml_engine.fetch.files import to_path
from vxml_engine.grammar.intents import train_ahead
from vxml_engine.interpreter.settings import App
from vxml_engine.records import export
from vxml_engine.records.database import Database, DatabaseError
from vxml_engine.records.history import Filter, History
from vxml_engine.server.deployment.archive import unpack
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.workers.remote import Remote

CALLS_A_CHUNK = 250
_WEB_ADDRESS = re.compile(r"(https?://)(?:[^/?#\s]*@)?([^?#;\s]*)\S*", re.IGNORECASE)


def without_secrets(text: str) -> str:
    """The text, less the credentials and queries of the URLs in it: read-only users see it too."""
    return _WEB_ADDRESS.sub(r"\1\2", text)


class ToolWorker:
    def __init__(self, database: str | None, data: Path) -> None:
        self._history = History(Database(database, data))

    async def unpack(self, archive: Path, folder: Path, max_bytes: int) -> None:
        try:
            await asyncio.to_thread(unpack, archive, folder, max_bytes)
        except OSError as error:
            raise Event("error.noresource", f"the archive cannot be unpacked: {error.strerror}") from None

    async def check(self, app: App, speech: SpeechSettings) -> list[dict[str, Any]]:
        """Files are named from the app's folder."""
        from vxml_engine.authoring.check.run import check_app

        def shown(text: str) -> str:
            return without_secrets(text.replace(folder, ""))

        folder = f"{to_path(app.url).parent}{os.sep}" if app.url.startswith("file:") else ""
        findings = (await check_app(app, speech)).findings
        return [
            each._replace(file=shown(each.file), message=shown(each.message))._asdict() for each in findings
        ]

    async def graph(self, app: App) -> str:
        from vxml_engine.authoring.graph.flow import flow_of_app
        from vxml_engine.authoring.graph.svg import to_svg

        return to_svg(await flow_of_app(app))

    async def train(self, app: App) -> None:
        if app.url.startswith("file:"):
            await train_ahead(to_path(app.url).parent)

    def export(self, reader: Remote, which: Filter, form: str) -> Export:
        calls = self._history.all(which, events=form == "json")
        return Export(export.as_json(calls) if form == "json" else export.as_csv(calls))


class Export:
    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces

    async def read(self) -> bytes:
        """The next chunk, or nothing at the end."""
        try:
            return await asyncio.to_thread(lambda: "".join(islice(self._pieces, CALLS_A_CHUNK)).encode())
        except DatabaseError as error:
            raise Event("error.noresource", str(error)) from None
