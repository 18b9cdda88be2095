"""What stops an app that runs on without ever waiting for its caller."""

from __future__ import annotations

import asyncio
from time import perf_counter

from vxml_engine.events import Fatal, Location
from vxml_engine.script.scope import Realm

MAX_SUBDIALOG_DEPTH = 32
MAX_SCRIPT_SECONDS = 3.0
MAX_WORK = 100_000

# What each thing costs, of MAX_WORK.
ITERATION = 1
STEP = 20
FETCH = 500

_SLICE_SECONDS = 0.005


class Budget:
    """The work allowed between one wait for the caller and the next."""

    def __init__(self, realm: Realm) -> None:
        self._realm = realm
        self.renew()

    def renew(self) -> None:
        self._work = 0
        self._script_deadline = self._realm.seconds + MAX_SCRIPT_SECONDS
        self._slice_end = perf_counter() + _SLICE_SECONDS

    async def spend(self, work: int, where: Location) -> None:
        self._work += work
        if self._work > MAX_WORK:
            limits = f"{MAX_WORK // STEP:,} steps, {MAX_WORK // FETCH} fetches or {MAX_WORK:,} iterations"
            raise Fatal("error.semantic", f"an endless loop: {limits} without waiting for the caller", where)
        if self._realm.seconds > self._script_deadline:
            cause = f"scripts ran for {MAX_SCRIPT_SECONDS:g} s without waiting for the caller"
            raise Fatal("error.noresource", cause, where)
        if perf_counter() > self._slice_end:
            await asyncio.sleep(0)  # Other calls share this event loop.
            self._slice_end = perf_counter() + _SLICE_SECONDS
