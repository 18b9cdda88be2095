"""The inside of a worker process."""

from __future__ import annotations

import asyncio
import faulthandler
import gc
import inspect
import logging
import os
import pickle
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, Protocol

from vxml_engine.workers.address import Address
from vxml_engine.workers.link import Link

BEAT_SECONDS = 0.5
START_SECONDS = 120.0
log = logging.getLogger(__name__)


class Supervisor(Protocol):
    def beat(self, seconds: float, working: float, tasks: int) -> None: ...
    def log(self, record: dict[str, Any]) -> None: ...


class Process(logging.Handler):
    """What the supervisor talks to. It also hands it log records, so that one process writes the log."""

    current: Process | None = None

    def __init__(self, control: socket.socket, listener: socket.socket) -> None:
        super().__init__()
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._supervisor = Link("main process", service=self).attach(control).root
        self._supervisor.on_close = lambda: os._exit(0)
        self._patience = START_SECONDS
        self._last_beat, self._worked = 0.0, 0.0

    async def start(
        self,
        factory: Callable[..., Any],
        args: tuple[Any, ...],
        address: Address,
        patience: float,
        level: int,
    ) -> None:
        logging.basicConfig(level=level, handlers=[self])
        self.beat()
        service = factory(*args)
        self._service = await service if inspect.isawaitable(service) else service
        await self._loop.create_server(
            lambda: Link("calling process", service=self._service, expect=address.secret), sock=self._listener
        )
        calm_collector()
        self._patience, self._last_beat, self._worked = patience, time.monotonic(), time.thread_time()
        _die_after(patience)

    async def stop(self) -> None:
        if (close := getattr(self._service, "close", None)) and inspect.isawaitable(closing := close()):
            await closing

    def beat(self) -> None:
        if (now := time.monotonic()) - self._last_beat >= BEAT_SECONDS / 2:
            worked = time.thread_time()
            _die_after(self._patience)
            tasks = len(asyncio.all_tasks(self._loop))
            self._supervisor.send(Supervisor.beat, now - self._last_beat, worked - self._worked, tasks)
            self._supervisor.flush()
            self._last_beat, self._worked = now, worked

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record) | {"msg": record.getMessage(), "args": None, "exc_info": None}
        if record.exc_info and (error := record.exc_info[1]):
            fields["exc_text"] = describe(error)
        self._loop.call_soon_threadsafe(self._supervisor.send, Supervisor.log, fields)


def calm_collector() -> None:
    """For a process that has loaded all that it keeps."""
    gc.freeze()
    # Or the short-lived objects of one busy turn would start a collection. A service may ask for more.
    gc.set_threshold(max(5000, gc.get_threshold()[0]))


def _die_after(seconds: float) -> None:
    """Show where we are stuck, and end, even with the GIL held and no supervisor left."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)  # It waits for a thread, which is slower.
    else:
        faulthandler.register(signal.SIGALRM, chain=True)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def describe(error: BaseException) -> str:
    """A traceback without the exception's message, which may quote a caller."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


def log_fault(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """An event loop's own handler logs a callback's arguments and an exception's message."""
    log.error("%s", context["message"].partition("(")[0], exc_info=context.get("exception"))


def alive() -> None:
    """Tell the watchdog that long work, which keeps the event loop from turning, is making progress."""
    if Process.current:
        Process.current.beat()


async def _run(control: socket.socket, listener: socket.socket) -> None:
    asyncio.get_running_loop().set_exception_handler(log_fault)
    Process.current = Process(control, listener)
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        alive()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Service managers signal us all; the main process drains.
    faulthandler.enable()
    handles = pickle.load(sys.stdin.buffer)
    if sys.platform == "win32":
        sockets = [socket.fromshare(handle) for handle in handles]
    else:
        sockets = [socket.socket(fileno=handle) for handle in handles]
    for sock in sockets:
        sock.set_inheritable(False)
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_run(*sockets))
