"""VoiceXML's scope chain (section 5.1.2), as the interpreter uses it. Faults are `error.semantic`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from time import thread_time
from typing import Any, NewType

from vxml_engine.events import Event
from vxml_engine.script.declarations import declarations
from vxml_engine.script.engine import Engine, Function

Value = NewType("Value", object)
"""An ECMAScript value, held without conversion."""

_IDENTIFIER = r"(?!\d)[\w$]+"
_REFERENCE = re.compile(rf"({_IDENTIFIER})(?:\.({_IDENTIFIER})|((?:\.{_IDENTIFIER}|\[.+\])*))")
_RESERVED = frozenset(
    """break case catch class const continue debugger default delete do else enum export extends false finally
    for function if import in instanceof new null return super switch this throw true try typeof var void
    while with""".split()  # noqa: SIM905
)


@cache
def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


@cache
def _operations() -> dict[str, str]:
    functions = re.finditer(r"^function (\w+).*(?:\n.+)*", _source("operations.js"), re.MULTILINE)
    return {each[1]: f"({each[0]})" for each in functions}


class Realm:
    """One call's ECMAScript engine."""

    def __init__(
        self, session: Mapping[str, Any], now: datetime | None = None, qualified: Iterable[str] = ()
    ) -> None:
        """`now` starts the scripts' clock. The session variables in `qualified` always need their prefix."""
        self._engine = Engine()
        self._compile = self._engine.function(_source("runtime.js"))
        self._operations: dict[str, Function] = {}
        self._libraries: dict[str, Function] = {}
        self.seconds = 0.0
        """The CPU time spent in scripts so far."""
        if now:
            self.library("date.js")(now.timestamp() * 1000)
        self._session = self.operate("session", json.dumps(session), json.dumps(dict.fromkeys(qualified, 1)))

    @property
    def session(self) -> Scope:
        return Scope(self, self._session, 0)

    def operate(self, name: str, *arguments: Any) -> Any:
        """Call a function of operations.js."""
        start = thread_time()
        try:
            if name not in self._operations:
                self._operations[name] = self._engine.wrap(self._compile(_operations()[name]))
            return self._operations[name](*arguments)
        finally:
            self.seconds += thread_time() - start

    def library(self, name: str) -> Function:
        """Loaded on first use, as a waiting call's memory is mostly its engine's."""
        if name not in self._libraries:
            self._libraries[name] = self._engine.function(_source(name))
        return self._libraries[name]

    def value(self, plain: Any) -> Value:
        return self.parse_json(json.dumps(plain))

    def parse_json(self, text: str) -> Value:
        return Value(self.operate("load", text))

    def dom(self, tree: str) -> Value:
        return Value(self.library("dom.js")(tree))

    def describe(self, value: Value) -> str:
        return str(json.loads(self.operate("describe", value)))

    def plain(self, value: Value) -> Any:
        """The value as JSON has it; undefined becomes None."""
        return json.loads(self.operate("dump", value))


class Scope:
    __slots__ = ("_chain", "_operate", "depth", "realm")

    def __init__(self, realm: Realm, chain: object, depth: int) -> None:
        self.realm = realm
        self.depth = depth
        self._chain = chain
        self._operate = realm.operate

    def enter(self, name: str | None = None) -> Scope:
        """A new scope inside this one. Without a name it is anonymous."""
        return Scope(self.realm, self._operate("enter", self._chain, name), self.depth + 1)

    def also_named(self, name: str) -> Scope:
        """This scope, with a second name that scopes entered directly from it do not see."""
        return Scope(self.realm, self._operate("share", self._chain, name), self.depth + 1)

    def evaluate(self, expr: str) -> Value:
        return Value(self._operate("evaluate", self._chain, _as_expression(expr)))

    def test(self, cond: str | None) -> bool:
        return cond is None or bool(self._operate("test", self._chain, _as_expression(cond)))

    def text(self, expr: str) -> str:
        return str(json.loads(self._operate("text", self._chain, _as_expression(expr))))

    def plain(self, expr: str) -> Any:
        return self.realm.plain(self.evaluate(expr))

    def run(self, source: str) -> None:
        """Run a `<script>`: what it declares belongs to this scope."""
        if "RegExp.$" in source:
            self.realm.library("regexp.js")
        self._operate("script", self._chain, *_as_script(source))

    def declare(self, name: str, value: Value | None = None) -> None:
        """Without a value, a variable that exists keeps the one it has."""
        self._operate("declare", self._chain, name, value)

    def store(self, variables: Mapping[str, Any]) -> None:
        """Declare and set variables from JSON values."""
        self._operate("store", self._chain, json.dumps(variables))

    def assign(self, name: str, value: Value | None, must_be_declared: bool = True) -> None:
        """Set the nearest variable of this name, or a property of one; None is undefined."""
        if not (reference := _REFERENCE.fullmatch(name)):
            raise Event("error.semantic", f"{name!r} cannot be assigned to")
        owner, member = reference.group(1, 2) if must_be_declared else (None, None)
        self._operate("assign", self._chain, name, owner, member, value)

    def depth_of(self, name: str) -> int:
        """The `depth` of the nearest scope that declares this name, or -1."""
        return int(self._operate("owns", self._chain, name))

    def is_set(self, name: str) -> bool:
        """Whether this scope's own variable has a value."""
        return bool(self._operate("isSet", self._chain, name))

    def first_unset(self, names: Value, start: int) -> int:
        """The index, from `start`, of the first of these variables without a value; or their number."""
        return int(self._operate("firstUnset", self._chain, names, start))

    def set_last_result(self, results: list[dict[str, Any]] | None) -> None:
        self._operate("result", self._chain, results and json.dumps(results))

    def namelist(self, names: Iterable[str]) -> Value:
        """An object with a property for each variable."""
        return Value(self._operate("namelist", self._chain, json.dumps(list(names))))

    def fields(self, names: Iterable[str]) -> list[tuple[str, str | int]]:
        """What to submit for these variables: strings, or the numbers of recordings."""
        return [
            (name, value)
            for name, value in json.loads(self._operate("fields", self._chain, json.dumps([*names])))
        ]

    def is_recording(self, expr: str) -> bool:
        return isinstance(dict(self.fields([expr])).get(expr), int)

    def each(self, expr: str) -> Iterable[Value]:
        """The elements of a shallow copy of an array."""
        array = self._operate("array", self._chain, _as_expression(expr))
        for index in range(int(self._operate("length", array))):
            yield Value(self._operate("element", array, index))


@lru_cache(maxsize=1024)
def check_name(name: str) -> str:
    """The name, if a variable may have it (section 5.1)."""
    if name in _RESERVED or not re.fullmatch(_IDENTIFIER, name):
        raise Event("error.semantic", f"{name!r} is not a legal variable name")
    return name


def _as_expression(expr: str) -> str:
    """Expressions run as statements, as real ones end in semicolons; only these few would be misread."""
    if expr.lstrip().startswith(("{", "function ", "function(")):
        return f"({expr.rstrip().rstrip(';')}\n)"
    return expr


@lru_cache(maxsize=256)
def _as_script(source: str) -> tuple[str, str]:
    variables, lexical = declarations(source)
    # `let` and `const` live in the script itself, so the scope gets accessors for them.
    accessors = "".join(
        f"Object.defineProperty(this, '{name}', {{get: () => {name}, set: ($new$) => {name} = $new$,"
        " enumerable: true, configurable: true});"
        for name in lexical
    )
    return f"{accessors}\n{source}", json.dumps(variables)
