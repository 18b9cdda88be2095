"""A QuickJS context with limits on time and memory."""

from __future__ import annotations

import quickjs

from vxml_engine.events import Event

CPU_SECONDS = 2.0
MEMORY_BYTES = 64 * 1024 * 1024


class ScriptLimit(Event):
    """A script ran too long or took too much memory."""


class Engine:
    """One ECMAScript realm. Values cross as JSON text, as direct conversion loses large integers and null."""

    def __init__(self) -> None:
        self._context = quickjs.Context()
        self._context.set_time_limit(CPU_SECONDS)
        self._context.set_memory_limit(MEMORY_BYTES)

    def function(self, source: str) -> Function:
        """Evaluate `source`, whose value must be a function."""
        return Function(Function(self._context.eval)(source))


class Function:
    """An ECMAScript function that takes strings, booleans and small numbers."""

    __slots__ = ("_call",)

    def __init__(self, call: quickjs.Object) -> None:
        self._call = call

    def __call__(self, *arguments: str | float | bool | None) -> quickjs.Object:
        try:
            return self._call(*arguments)
        except quickjs.JSException as error:
            raise _event(str(error).partition("\n")[0]) from None


def _event(message: str) -> Event:
    if message == "InternalError: interrupted":
        return ScriptLimit("error.noresource", f"a script ran for more than {CPU_SECONDS:g} s")
    # With no memory left to build the error in, QuickJS throws null.
    if message in ("InternalError: out of memory", "null"):
        return ScriptLimit("error.noresource", f"a script took more than {MEMORY_BYTES >> 20} MB")
    return Event("error.semantic", message)
