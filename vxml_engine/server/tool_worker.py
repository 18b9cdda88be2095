"""A worker for what administrators ask. Even in a thread, checks and large archives would stall SIP."""

from __future__ import annotations

import asyncio
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from vxml_engine.events import Event
from vxml_engine.fetch.files import to_path
from vxml_engine.grammar.intents import train_ahead
from vxml_engine.interpreter.settings import App
from vxml_engine.records import export
from vxml_engine.records.database import Database
from vxml_engine.records.deployments import Deployments, NotFound, Version
from vxml_engine.records.history import Filter, History
from vxml_engine.server.deployment.archive import EXPANSION, unpack
from vxml_engine.server.settings import Config
from vxml_engine.workers.remote import Remote

T = TypeVar("T")
CALLS_A_CHUNK = 250
BYTES_A_CHUNK = 256 * 1024
_WEB_ADDRESS = re.compile(r"(https?://)(?:[^/?#\s]*@)?([^?#;\s]*)\S*", re.IGNORECASE)


def without_secrets(text: str) -> str:
    """The text, less the credentials and queries of the URLs in it: logs and read-only users get it."""
    return _WEB_ADDRESS.sub(r"\1\2", text)


class ToolWorker:
    def __init__(self, config: Config) -> None:
        database = Database(config.records.url, config.data)
        self._config, self._history, self._deployments = config, History(database), Deployments(database)

    async def unpack(self, archive: Path, folder: Path) -> None:
        await _in_thread(lambda: unpack(archive, folder, EXPANSION * self._config.http.max_upload_bytes))

    async def store(self, app: str, source: Path | str, actor: str) -> Version:
        """Make an archive or a URL the app's active version."""
        deploy = self._deployments.deploy
        return await _in_thread(
            lambda: deploy(app, source if isinstance(source, str) else source.read_bytes(), actor)
        )

    async def install(self, version: Version, folder: Path) -> None:
        """Unpack a stored version."""
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as scratch:
            archive = Path(scratch, "archive")
            await _in_thread(
                lambda: archive.write_bytes(self._deployments.archive(version.app, version.version))
            )
            await self.unpack(archive, folder)

    async def check(self, app: App) -> list[dict[str, Any]]:
        """Files are named from the app's folder."""
        from vxml_engine.authoring.check.run import check_app

        def shown(text: str) -> str:
            return without_secrets(text.replace(folder, ""))

        folder = f"{to_path(app.url).parent}{os.sep}" if app.url.startswith("file:") else ""
        findings = (await check_app(app, self._config.speech_for(app.name))).findings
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

    def export(self, reader: Remote, which: Filter, form: str) -> Download:
        calls = self._history.all(which, events=form == "json")
        pieces = export.as_json(calls) if form == "json" else export.as_csv(calls)
        return Download(iter(lambda: "".join(islice(pieces, CALLS_A_CHUNK)).encode(), b""))

    def archive(self, reader: Remote, app: str, version: int) -> Download:
        def chunks() -> Iterator[bytes]:
            whole = self._deployments.archive(app, version)
            yield from (whole[at : at + BYTES_A_CHUNK] for at in range(0, len(whole), BYTES_A_CHUNK))

        return Download(chunks())


class Download:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    async def read(self) -> bytes:
        """The next chunk, or nothing at the end."""
        return await _in_thread(lambda: next(self._chunks, b""))


async def _in_thread(work: Callable[[], T]) -> T:
    """Only an Event keeps its cause on the way to the main process."""
    try:
        return await asyncio.to_thread(work)
    except NotFound as error:
        raise Event("error.notfound", str(error)) from None
    except OSError as error:
        raise Event("error.noresource", str(error)) from None
