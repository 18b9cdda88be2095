"""The wiring: the main process has signalling, HTTP and records, and workers have all the rest."""

from __future__ import annotations

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Literal

from vxml_engine.events import Event
from vxml_engine.fetch.files import to_path
from vxml_engine.grammar.intents import train_ahead
from vxml_engine.interpreter.messages import apology
from vxml_engine.interpreter.prompts import Speech
from vxml_engine.interpreter.settings import App
from vxml_engine.records.database import Database, Unreachable
from vxml_engine.records.recorder import Recorder
from vxml_engine.server.apps import find_apps
from vxml_engine.server.calls import Calls
from vxml_engine.server.cluster import follow_cluster
from vxml_engine.server.config import ConfigError
from vxml_engine.server.deployment.catalog import Catalog
from vxml_engine.server.dialog_worker import DialogWorker
from vxml_engine.server.http import Http
from vxml_engine.server.media_worker import MediaWorker
from vxml_engine.server.metrics import Metrics
from vxml_engine.server.on_demand import OnDemand
from vxml_engine.server.settings import Config
from vxml_engine.server.telephony.service import Telephony
from vxml_engine.server.tool_worker import ToolWorker
from vxml_engine.speech.engines import check
from vxml_engine.speech.recognition import RecognitionService
from vxml_engine.speech.synthesis import SynthesisService
from vxml_engine.webrtc.gateway import Gateway
from vxml_engine.workers.pool import Pool
from vxml_engine.workers.process import calm_collector, log_fault

LAST_REQUESTS_SECONDS = 3.0
"""For apps to submit what they have, once a stopping server has hung up on their callers."""
log = logging.getLogger(__name__)


class Server:
    def __init__(self, config: Config, locations: Iterable[str] = ()) -> None:
        self.config = config
        self.apps = find_apps(locations, config)
        """By name. It is read at each call, and a live call keeps the `App` that it began with."""
        for name in (None, *config.apps):
            check(config.speech_for(name))
        self.database = Database(config.records.url, config.data)
        self.node = config.node or socket.gethostname()
        self.catalog = Catalog(self)
        self.metrics = Metrics(self)
        self.http = Http(self)
        self._started = False
        self._background: set[asyncio.Task[None]] = set()

    @property
    def status(self) -> Literal["starting", "ok", "recovering", "draining"]:
        if not self._started:
            return "starting"
        if self.calls.draining:
            return "draining"
        return "ok" if self.calls.media.pick().ready and self.calls.dialogs.pick().ready else "recovering"

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Calls can be taken inside; leaving hangs up on those that are left."""
        _allow_many_sockets()
        self.loop = asyncio.get_running_loop()
        asyncio.get_running_loop().set_exception_handler(log_fault)
        async with AsyncExitStack() as stack:
            stack.callback(self.database.close)
            self.recorder = Recorder(self.database, self.config.data, self.config.records, self.node)
            stack.push_async_callback(asyncio.to_thread, self.recorder.close)
            self.pools = self._make_pools()
            stack.push_async_callback(lambda: asyncio.gather(*(pool.stop() for pool in self.pools.values())))
            tools = Pool("tool", ToolWorker, self.config, patience=120)
            gateways = Pool("webrtc", Gateway, self.config.webrtc, size=-(-self.config.workers // 4))
            self.tools, self.gateway = OnDemand(tools), OnDemand(gateways)
            for each in (self.tools, self.gateway, self.catalog):
                stack.push_async_callback(each.stop)
            self.calls = Calls(self.config, self.pools["media"], self.pools["dialog"], self.recorder)
            self.calls.observers += [self.metrics, self.http.tickets]
            stack.push_async_callback(self.http.stop)
            await self.http.start()
            self.telephony = Telephony(
                self.config.sip, self.apps, self.calls, template=self.config.app("dialog", "")
            )
            self.telephony.draining = True
            stack.push_async_callback(self.telephony.stop)
            try:
                await self.telephony.start()
            except ValueError as error:
                raise ConfigError(str(error)) from None
            stack.push_async_callback(self._hang_up_on_all)
            await self._start_workers()
            for app in self.apps.values():
                await self.prepare(app)
            await self.catalog.start()
            for name in sorted({*self.config.sip.routes.values()} - self.apps.keys()):
                log.warning("sip.routes leads to the app %s, which is not being served yet", name)
            self.spawn(follow_cluster(self))
            calm_collector()
            self._started, self.telephony.draining = True, False
            yield

    async def prepare(self, app: App) -> None:
        """Make an app ready for calls: train its grammars now, and render its prompts meanwhile."""
        if app.url.startswith("file:"):
            try:
                await train_ahead(to_path(app.url).parent)
            except Event as event:
                log.warning("%s has a grammar that cannot be trained: %s", app.name, event)
        self.spawn(self._render_ahead(app))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run this in the background, until the server stops."""
        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(self._background.discard)

    async def drain(self) -> None:
        """Refuse new calls, and wait for the live ones to end."""
        self.calls.draining = self.telephony.draining = True
        log.info("draining: waiting up to %g s for %d calls", self.config.drain_seconds, len(self.calls.live))
        await self._until_idle(self.config.drain_seconds)

    def _make_pools(self) -> dict[str, Pool]:
        config = self.config
        recognition = Pool("recognition", RecognitionService, size=config.speech.workers, patience=60)
        synthesis = Pool("synthesis", SynthesisService, patience=30)
        arguments = (config.media.ports, config.media.timeout, recognition.addresses, synthesis.addresses[0])
        media = Pool("media", MediaWorker, *arguments, size=config.workers, patience=5)
        dialog = Pool("dialog", DialogWorker, media.addresses, size=config.workers, patience=10)
        return {pool.name: pool for pool in (recognition, synthesis, media, dialog)}

    async def _start_workers(self) -> None:
        starts = [self._migrate(), *(pool.start() for pool in self.pools.values())]
        for failure in await asyncio.gather(*starts, return_exceptions=True):
            if failure:
                raise failure
        await self.calls.media.pick().service.call(MediaWorker.warm_up, self.calls.speech(None))

    async def _migrate(self) -> None:
        try:
            await asyncio.to_thread(self.database.migrate)
        except Unreachable as error:
            log.warning("call records wait on the local disk for now: %s", error)

    async def _render_ahead(self, app: App) -> None:
        try:
            speeches = await self.calls.dialogs.pick().service.call(DialogWorker.static_prompts, app)
            speeches += [each for each in apology("en-US").segments if isinstance(each, Speech)]
            for worker in self.calls.media.workers:
                await worker.service.call(MediaWorker.render_ahead, speeches, self.calls.speech(app))
        except Event as event:
            log.warning("%s: %s", app.name, event)

    async def _hang_up_on_all(self) -> None:
        self.calls.draining = self.telephony.draining = True
        for task in self._background:
            task.cancel()
        for call in list(self.calls.live.values()):
            call.end("shutdown")
        await self._until_idle(LAST_REQUESTS_SECONDS)
        for call in list(self.calls.live.values()):
            call.abandon()

    async def _until_idle(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.calls.idle.wait(), seconds)


def _allow_many_sockets() -> None:
    """A call takes two, and the usual limit is 1,024 or less. Workers inherit this."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10240 if hard == resource.RLIM_INFINITY else min(hard, 65536)  # macOS allows no more.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
