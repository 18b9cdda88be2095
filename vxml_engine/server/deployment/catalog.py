"""Keeping a node's apps in step with the deployments in the database.

A switch is one assignment, made once the version is unpacked and prepared. A live call holds its `App`,
whose folder stays for as long as the call does.
"""

from __future__ import annotations

import asyncio
import json
import logging
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from vxml_engine.events import Event
from vxml_engine.interpreter.settings import START_DOCUMENT, App
from vxml_engine.records.deployments import Deployments, Version
from vxml_engine.server.apps import DeployedApp
from vxml_engine.server.settings import Config
from vxml_engine.server.tool_worker import ToolWorker

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

RETRY_SECONDS = 5.0
UNUSED_SECONDS = 3600.0
"""How long a folder outlasts its last use. It may be one that is being checked and trained."""
log = logging.getLogger(__name__)


class Catalog:
    def __init__(self, server: Server) -> None:
        self.deployments = Deployments(server.database)
        self.folder = server.config.data.resolve() / "apps"
        self.serving: dict[str, Version] = {}
        self._server, self._config = server, server.config
        self._local = dict(server.apps)
        """Those of the command line and the configuration. A deployed app hides the one with its name."""
        self._installing: dict[str, tuple[Version, asyncio.Task[None]]] = {}
        self._tried: dict[str, asyncio.Future[Exception | None]] = {}
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        """With the database out of reach, the node serves what it served last."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            await self.sync()
        except OSError:
            with suppress(FileNotFoundError):
                last = json.loads((self.folder / "serving.json").read_bytes())
                self._want({each["app"]: Version(**each) for each in last})
        await asyncio.gather(*self._tried.values())

    async def stop(self) -> None:
        for _, task in self._installing.values():
            task.cancel()

    async def sync(self) -> None:
        async with self._turn:  # Or an older reading could undo a newer one.
            self._want(await asyncio.to_thread(self.deployments.active))

    async def settle(self, name: str) -> None:
        """Return when this node serves the app's active version, or raise why it cannot yet."""
        await self.sync()
        while (tried := self._tried.get(name)) and not tried.done():
            await asyncio.wait([tried])
        if tried and (error := tried.result()) and self.serving.get(name) != self._installing[name][0]:
            raise Event(
                "error.noresource", f"the change is stored, but this node cannot serve it yet: {error}"
            )

    def app(self, name: str, source: str | Path, version: int = 0) -> App:
        """The app at a URL, or in a folder."""
        url = source if isinstance(source, str) else (source / START_DOCUMENT).as_uri()
        app = self._config.app(name, url)
        return DeployedApp(**{each.name: getattr(app, each.name) for each in fields(app)}, version=version)

    async def unpack(self, archive: Path, sha256: str) -> Path:
        if not _renew(folder := self._folder(sha256)):
            await self._tidy()  # Dry runs and refusals leave folders too.
            await self._server.tools.call(ToolWorker.unpack, archive, folder)
        return folder

    def reconfigure(self, config: Config, local: dict[str, App]) -> None:
        self._config, self._local = config, local
        self._publish()

    def _folder(self, sha256: str) -> Path:
        return self.folder / sha256[:24]

    def _app_of(self, version: Version) -> App:
        return self.app(version.app, version.url or self._folder(version.sha256 or ""), version.version)

    def _want(self, active: dict[str, Version]) -> None:
        for name, (version, task) in list(self._installing.items()):
            if active.get(name) != version:
                task.cancel()
                del self._installing[name]
                if not (tried := self._tried.pop(name)).done():
                    tried.set_result(None)
        for name in active.keys() - self._installing.keys():
            tried = self._tried[name] = asyncio.get_running_loop().create_future()
            self._installing[name] = active[name], asyncio.create_task(self._install(active[name], tried))
        if self.serving.keys() - active.keys():
            self._switch({name: version for name, version in self.serving.items() if name in active})

    async def _install(self, version: Version, tried: asyncio.Future[Exception | None]) -> None:
        while True:
            try:
                if version.sha256 and not _renew(folder := self._folder(version.sha256)):
                    await self._server.tools.call(ToolWorker.install, version, folder)
                await self._server.prepare(self._app_of(version))
                break
            except Exception as error:  # Of any kind, as requests and the start wait for `tried`.
                if not tried.done():
                    log.error(
                        "version %d of %s cannot be served yet: %s", version.version, version.app, error
                    )
                    tried.set_result(error)
                await asyncio.sleep(RETRY_SECONDS)
        self._switch(self.serving | {version.app: version})
        log.info("serving version %d of %s", version.version, version.app)
        if not tried.done():
            tried.set_result(None)
        await self._tidy()

    async def _tidy(self) -> None:
        used = {call.app.url for call in self._server.calls.live.values() if call.app}
        await asyncio.to_thread(self._prune, used | {app.url for app in self._server.apps.values()})

    def _switch(self, serving: dict[str, Version]) -> None:
        before, self.serving = self.serving, serving
        self._publish()
        try:
            for version in before.values():
                if version.sha256:
                    _renew(self._folder(version.sha256))
            (draft := self.folder / "serving.new").write_text(json.dumps([*map(asdict, serving.values())]))
            draft.replace(self.folder / "serving.json")
        except OSError as error:
            log.warning("the list of deployed apps cannot be kept on disk: %s", error)

    def _publish(self) -> None:
        apps = self._local | {name: self._app_of(version) for name, version in self.serving.items()}
        self._server.apps.clear()
        self._server.apps.update(sorted(apps.items()))

    def _prune(self, used: Iterable[str]) -> None:
        with suppress(OSError):
            for folder in self.folder.iterdir():
                old = folder.stat().st_mtime < time.time() - UNUSED_SECONDS
                if old and folder.is_dir() and not any(url.startswith(folder.as_uri()) for url in used):
                    # Renamed first, so that a folder with a version's name is always whole.
                    shutil.rmtree(folder.rename(folder.with_name(f".old-{time.time_ns()}")))


def _renew(folder: Path) -> bool:
    """Whether the folder is there. If so it counts as just used, and is not pruned."""
    try:
        os.utime(folder)
    except FileNotFoundError:
        return False
    return True
