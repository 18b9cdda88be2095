"""A QuickJS context with limits on time and memory."""

from __future__ import annotations

import re

import quickjs

from vxml_engine.events import Event, Fatal

CPU_SECONDS = 1.0
MEMORY_BYTES = 64 * 1024 * 1024

_OUT_OF_MEMORY = "InternalError: out of memory"


class ScriptLimit(Fatal):
    """A script ran too long or took too much memory."""


class Engine:
    """One ECMAScript realm. Values cross as JSON text, as direct conversion loses large integers and null."""

    def __init__(self) -> None:
        self._context = quickjs.Context()
        self._context.set_time_limit(CPU_SECONDS)
        self._context.set_memory_limit(MEMORY_BYTES)

    def function(self, source: str) -> Function:
        """Evaluate `source`, whose value must be a function."""
        return self.wrap(self.wrap(self._context.eval)(source))

    def wrap(self, function: quickjs.Object) -> Function:
        return Function(function, self._context)

    def hoist(self, source: str) -> None:
        """Make a script's declarations without running any of it. Raises its syntax error, if it has one."""
        try:
            self._context.eval(f"throw 'hoisted';\n{source}")
        except quickjs.JSException as error:
            message, _, stack = str(error).partition("\n")
            if message != "hoisted":
                line = re.search(r"<input>:(\d+)", stack)
                place = f" (line {int(line[1]) - 1} of the script)" if line else ""
                raise _event(message + place) from None

    def is_uninitialized(self, name: str) -> bool:
        """Whether a hoisted `let`, `const` or `class` has this name."""
        try:
            self._context.eval(f"typeof {name}")
        except quickjs.JSException as error:
            return str(error).startswith("ReferenceError")
        return False


class Function:
    """An ECMAScript function that takes strings, booleans and small numbers."""

    __slots__ = ("_call", "_context")

    def __init__(self, call: quickjs.Object, context: quickjs.Context) -> None:
        self._call = call
        self._context = context

    def __call__(self, *arguments: str | float | bool | None) -> quickjs.Object:
        try:
            return self._call(*arguments)
        except quickjs.JSException as error:
            message = str(error).partition("\n")[0]
            # With no memory left to build the error in, QuickJS throws null.
            if message == "null" and self._context.memory()["malloc_size"] > MEMORY_BYTES / 2:
                message = _OUT_OF_MEMORY
            raise _event(message) from None


def _event(message: str) -> Event:
    if message == "InternalError: interrupted":
        return ScriptLimit("error.noresource", f"a script ran for more than {CPU_SECONDS:g} s")
    if message == _OUT_OF_MEMORY:
        return ScriptLimit("error.noresource", f"a script took more than {MEMORY_BYTES >> 20} MB")
    return Event("error.semantic", message)
