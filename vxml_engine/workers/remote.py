"""A handle on an object in another process.

Methods are named by the function itself, so that calls are type-checked:

    await remote.call(Service.method, 1, 2)            # Waits for the result.
    remote.send(Service.method, 1, 2)                  # Does not wait.
    talk = remote.open(Service.begin, listener, 1, 2)  # Pairs `listener` with what `begin` returns.

Messages arrive in order. A plain method runs as its message arrives, and a coroutine in a task.
"""

from __future__ import annotations

import asyncio
import logging
import pickle
from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, overload

from vxml_engine.events import Event

if TYPE_CHECKING:
    from vxml_engine.workers.link import Link

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger(__name__)


class Kind(IntEnum):
    SEND = 0
    CALL = 1
    RESULT = 2
    ERROR = 3
    CANCEL = 4
    OPEN = 5
    CLOSE = 6


class Gone(Event):
    """The far object was closed, or its process died."""


class Remote:
    """One end of a pair: it reaches the far object, and lets the far end reach `local`."""

    __slots__ = ("_answering", "_link", "_number", "_waiting", "closed", "local", "on_close")

    def __init__(self, link: Link, number: int, local: object) -> None:
        self.local = local
        self.closed = False
        self.on_close: Callable[[], object] | None = None
        """Called once, whichever end closes or dies."""
        self._link = link
        self._number = number
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        link.remotes[number] = self

    def send(self, method: Callable[Concatenate[Any, P], object], *args: P.args, **kwargs: P.kwargs) -> None:
        self._write(Kind.SEND, 0, (method.__name__, args, kwargs))

    @overload
    async def call(
        self, method: Callable[Concatenate[Any, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...
    @overload
    async def call(
        self, method: Callable[Concatenate[Any, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...
    async def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The method's result or its `Event`. Cancelling the call cancels the method."""
        return await self.call_named(method.__name__, *args, **kwargs)

    async def call_named(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if self.closed:
            raise self._gone()
        number = next(self._link.numbers)
        self._write(Kind.CALL, number, (name, args, kwargs))
        # In a variable, the future would make a cycle of its exception and all our callers' frames.
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            return await self._waiting[number]
        finally:
            if self._waiting.pop(number, None):
                self._write(Kind.CANCEL, number, None)

    def open(
        self,
        method: Callable[Concatenate[Any, Remote, P], object],
        local: object,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Remote:
        """Reach the object that the plain `method` returns; `method` gets a `Remote` that reaches `local`.

        It is usable at once. If `method` raises, the pair is closed.
        """
        number = next(self._link.numbers)
        self._write(Kind.OPEN, number, (method.__name__, args, kwargs))
        remote = Remote(self._link, number, local)
        if self.closed:
            asyncio.get_running_loop().call_soon(remote.release)
        return remote

    def flush(self) -> None:
        """Send what waits now, rather than when the event loop next turns."""
        self._link.flush()

    def close(self) -> None:
        """Close both ends: calls that wait raise `Gone`, and those that run are cancelled."""
        self._write(Kind.CLOSE, 0, None)
        self.release()

    def release(self) -> None:
        if self.closed:
            return
        self.closed = True
        del self._link.remotes[self._number]
        for future in self._waiting.values():
            if not future.done():
                future.set_exception(self._gone())
        for task in self._answering.values():
            task.cancel()
        on_close, self.on_close, self.local = self.on_close, None, None
        if on_close:
            try:
                on_close()
            except Exception:
                log.exception("a fault while closing")

    def receive(self, kind: int, number: int, payload: bytearray) -> None:
        if kind == Kind.RESULT or kind == Kind.ERROR:
            self._settle(number, payload, failed=kind == Kind.ERROR)
        elif kind == Kind.CLOSE:
            self.release()
        elif kind == Kind.CANCEL:
            if task := self._answering.get(number):
                task.cancel()
        elif kind == Kind.OPEN:
            remote = Remote(self._link, number, None)
            try:
                remote.local = self._invoke(payload, remote)
            except Exception as error:
                self._fail(0, error)
                remote.close()
        else:
            self._answer(number, payload)

    def _settle(self, number: int, payload: bytearray, failed: bool) -> None:
        if (future := self._waiting.pop(number, None)) and not future.done():
            try:
                (future.set_exception if failed else future.set_result)(pickle.loads(payload))
            except Exception as error:
                future.set_exception(error)

    def _invoke(self, payload: bytearray, *first: Remote) -> Any:
        name, args, kwargs = pickle.loads(payload)
        return getattr(self.local, name)(*first, *args, **kwargs)

    def _answer(self, number: int, payload: bytearray) -> None:
        try:
            result = self._invoke(payload)
            if result is not None and asyncio.iscoroutine(result):
                key = number or next(self._link.numbers)
                task = self._answering[key] = asyncio.create_task(self._await(number, result))
                # A task that is cancelled before its first step would leave the coroutine unawaited.
                task.add_done_callback(lambda _: (self._answering.pop(key), result.close()))
            elif number:
                self._write(Kind.RESULT, number, result)
        except Exception as error:
            self._fail(number, error)

    async def _await(self, number: int, answer: Awaitable[object]) -> None:
        try:
            result = await answer
            if number:
                self._write(Kind.RESULT, number, result)
        except Exception as error:
            self._fail(number, error)

    def _fail(self, number: int, error: Exception) -> None:
        if not isinstance(error, Event):
            log.error("an internal fault", exc_info=error)
            error = Event("error.noresource", f"an internal fault ({type(error).__name__})")
        if number:
            self._write(Kind.ERROR, number, error)

    def _write(self, kind: Kind, number: int, value: object) -> None:
        if not self.closed:
            self._link.write(kind, self._number, number, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def _gone(self) -> Gone:
        return Gone("error.noresource", f"the {self._link.name} stopped")
