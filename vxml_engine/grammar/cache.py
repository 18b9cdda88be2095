"""One bounded cache of what is made from grammar text, with large jobs done off the event loop."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from cachetools import LRUCache

LARGE = 16 * 1024
"""Bytes of text from which a job leaves the event loop."""
_OVERHEAD = 16 * 1024

T = TypeVar("T")

_made: LRUCache[Hashable, tuple[int, Any]] = LRUCache(40 * 1024 * 1024, getsizeof=lambda entry: entry[0])
_making: dict[Hashable, Future[Any]] = {}
_compiler = ThreadPoolExecutor(1, "grammar")


def recall(key: Hashable) -> Any:
    try:
        return _made[key][1]
    except KeyError:
        return None


def keep(key: Hashable, size: int, value: Any) -> None:
    _made[key] = (min(size + _OVERHEAD, int(_made.maxsize)), value)


async def make(key: Hashable, size: int, job: Callable[[], T]) -> T:
    """The cached value, or else what `job` makes of `size` bytes of text. Callers at once share one run."""
    value: T | None = recall(key)
    if value is not None:
        return value
    if size < LARGE:
        made = job()
    else:
        if key not in _making:
            _making[key] = _compiler.submit(_without_collection, job)
        try:
            made = await asyncio.shield(asyncio.wrap_future(_making[key]))
        finally:
            _making.pop(key, None)
    keep(key, size, made)
    return made


def _without_collection(job: Callable[[], T]) -> T:
    """The collector would go over the growing grammar again and again, and find nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        return job()
    finally:
        if enabled:
            gc.enable()
