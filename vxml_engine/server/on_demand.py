"""Workers that many servers never need, and that therefore start at their first use."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from vxml_engine.workers.pool import Pool
from vxml_engine.workers.remote import Remote

P = ParamSpec("P")
T = TypeVar("T")


class OnDemand:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._starting: asyncio.Task[None] | None = None

    async def service(self) -> Remote:
        self._starting = self._starting or asyncio.create_task(self._start())
        await asyncio.shield(self._starting)
        return self.pool.pick().service

    async def call(
        self, method: Callable[Concatenate[Any, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await (await self.service()).call(method, *args, **kwargs)

    async def stop(self) -> None:
        if self._starting:
            self._starting.cancel()
        await self.pool.stop()

    async def _start(self) -> None:
        try:
            await asyncio.gather(*(worker.start() for worker in self.pool.workers if not worker.ready))
        except Exception:
            self._starting = None  # The next use tries again.
            raise
