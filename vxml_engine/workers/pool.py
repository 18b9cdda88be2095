"""Supervised worker processes: started, watched, replaced and stopped."""

from __future__ import annotations

import asyncio
import logging
import os
import pickle
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import IO, Any

from vxml_engine.events import Event
from vxml_engine.workers.address import Client, listen
from vxml_engine.workers.link import Link
from vxml_engine.workers.process import BEAT_SECONDS, START_SECONDS, Process

STOP_SECONDS = 3.0
CPU_MEMORY_SECONDS = 1.5
SATURATED_CPU, FEW_PAIRS = 0.85, 50
CROWDED_CPU = 0.85
"""It leaves room for the main process."""
log = logging.getLogger(__name__)


class Worker(Client):
    """One place in a pool, and the process that fills it now."""

    def __init__(
        self, name: str, factory: Callable[..., Any], args: tuple[Any, ...], patience: float
    ) -> None:
        self._listener, address = listen(f"{name} worker")
        super().__init__(address)
        self.ready = False
        self.restarts = 0
        self.cpu = 0.0
        """The share of a core that its event loop has taken lately."""
        self.tasks = 0
        self.process: subprocess.Popen[bytes] | None = None
        self._name, self._factory, self._args, self._patience = name, factory, args, patience
        self._missed_beats = 0
        self._watching: asyncio.Task[None] | None = None

    @property
    def silent(self) -> bool:
        """It may be stuck, though the watchdog still has patience."""
        return self._missed_beats > 2

    def beat(self, seconds: float, working: float, tasks: int) -> None:
        self._missed_beats, self.tasks = 0, tasks
        self.cpu += (working / seconds - self.cpu) * min(1, seconds / CPU_MEMORY_SECONDS)

    def log(self, record: dict[str, Any]) -> None:
        logging.getLogger(record["name"]).handle(logging.makeLogRecord(record))

    async def start(self) -> None:
        await self._launch()
        self._watching = asyncio.create_task(self._watch())

    async def stop(self) -> None:
        if self._watching:
            self._watching.cancel()
        if self.ready:
            with suppress(Event, TimeoutError):
                await asyncio.wait_for(self._control.call(Process.stop), STOP_SECONDS)
        await self._kill()
        self._listener.close()
        self.close()

    async def _launch(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = _spawn(self._name, theirs, self._listener)
        self._output = Thread(target=_log_output, args=(self._name, self.process.stderr), daemon=True)
        self._output.start()
        self._control = Link(self.address.name, service=self).attach(ours).root
        level = logging.getLogger().getEffectiveLevel()
        start = self._control.call(
            Process.start, self._factory, self._args, self.address, self._patience, level
        )
        await asyncio.wait_for(start, START_SECONDS)
        self.ready, self._missed_beats, self.cpu = True, 0, 0.0

    async def _kill(self) -> None:
        self.ready = False
        if self.process:
            self.process.kill()
            await asyncio.to_thread(self.process.wait)
            await asyncio.to_thread(self._output.join, BEAT_SECONDS)  # Its last words may be why it ended.

    async def _watch(self) -> None:
        while True:
            await self._until_lost()
            await self._kill()
            log.error("a %s died or was stuck, and is being replaced", self.address.name)
            self.restarts += 1
            while not self.ready:
                try:
                    await self._launch()
                except (Event, OSError) as error:
                    log.error("a %s could not start: %s", self.address.name, error)
                    await self._kill()
                    self._turn_away()
                    await asyncio.sleep(2)

    def _turn_away(self) -> None:
        """Fail the calls that wait for a replacement that is not coming."""
        self._listener.setblocking(False)
        with suppress(OSError):
            while True:
                self._listener.accept()[0].close()

    async def _until_lost(self) -> None:
        died = asyncio.Event()
        self._control.on_close = died.set
        # Beats are counted, not timed, so that a pause of this process is not blamed on the worker.
        while not self._control.closed and self._missed_beats <= self._patience / BEAT_SECONDS + 1:
            self._missed_beats += 1
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS):
                    await died.wait()


class Pool:
    """`size` workers, each serving the object that `factory(*args)` makes there, with or without `await`.

    A worker whose event loop stands still for `patience` seconds is replaced. The object's `close`
    method, if it has one, runs when the pool stops.
    """

    def __init__(
        self, name: str, factory: Callable[..., Any], *args: Any, size: int = 1, patience: float = 10.0
    ) -> None:
        self.name = name
        self.workers = [Worker(name, factory, args, patience) for _ in range(size)]
        self.addresses = tuple(worker.address for worker in self.workers)

    def pick(self) -> Worker:
        """The least busy worker, and one that is running and answering if any is."""
        return min(self.workers, key=lambda worker: (not worker.ready, worker.silent, worker.load))

    @property
    def saturated(self) -> bool:
        """More work would disturb what is under way."""
        worker = self.pick()
        return worker.cpu > SATURATED_CPU and worker.load > FEW_PAIRS

    async def start(self) -> None:
        """Raises the `Event` that a factory raised. Call `stop` in either case."""
        starts = (worker.start() for worker in self.workers)
        for failure in await asyncio.gather(*starts, return_exceptions=True):
            if failure:
                raise failure

    async def stop(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self.workers))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def crowded(*pools: Pool) -> bool:
    """Workers that share cores can use them all up while none is saturated."""
    workers = [worker for pool in pools for worker in pool.workers]
    busy = sum(worker.cpu for worker in workers) > CROWDED_CPU * cores()
    return busy and sum(worker.load for worker in workers) > len(pools) * FEW_PAIRS


def _spawn(name: str, *sockets: socket.socket) -> subprocess.Popen[bytes]:
    # A group of its own keeps Ctrl-C from it. Speech engines print, so standard output is shut.
    options: dict[str, Any]
    python = sys.executable
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    if sys.platform == "win32":
        options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        # A virtual environment's python.exe only launches the real one, whose pid the sockets need.
        environment["__PYVENV_LAUNCHER__"], python = python, getattr(sys, "_base_executable", python)
    else:
        options = {"process_group": 0, "pass_fds": [sock.fileno() for sock in sockets]}
    process = subprocess.Popen(
        [python, "-P", "-m", "vxml_engine.workers", name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment,
        **options,
    )
    if sys.platform == "win32":
        handles = [sock.share(process.pid) for sock in sockets]
    else:
        handles = options["pass_fds"]
    assert process.stdin
    with process.stdin:
        pickle.dump(handles, process.stdin)
    return process


def _log_output(name: str, errors: IO[bytes]) -> None:
    """Where it was stuck or crashed, and what its engines print, must not break the log's format."""
    with errors:
        while first := os.read(errors.fileno(), 1):
            time.sleep(0.1)  # A traceback is written in many pieces.
            if text := (first + os.read(errors.fileno(), 1 << 16)).decode(errors="replace").strip():
                log.warning("a %s worker printed this", name, extra={"fields": {"output": text}})
