"""From a parse to its semantic result (SISR 1.0 sections 5 and 6).

Default assignment and constant tags are worked out here. Each rule application with real script goes to
`runtime.js`, innermost first, as `[global script, text, steps]`. A step is a script's number, `[constant]`,
or a reference: `[name, text, value]`, whose value is `[constant]` or the number of an earlier application.
"""

from __future__ import annotations

import json
import threading
from datetime import datetime
from pathlib import Path
from typing import Any

from vxml_engine.events import Event, Location
from vxml_engine.grammar.matcher import Parse
from vxml_engine.grammar.rules import Tag
from vxml_engine.grammar.states import CompiledRule
from vxml_engine.grammar.tags.names import scan
from vxml_engine.grammar.tags.styles import Constant

_MAX_SCRIPTS = 10_000
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_threads = threading.local()

Place = tuple[str, int | None]


def interpret(root: CompiledRule, parse: Parse, joiner: str, now: datetime | None) -> Constant | None:
    """The root rule's value, or None if a tag refused the match by setting `SWI_disallow`."""
    applications: list[Any] = []
    scripts: dict[str, tuple[int, Place]] = {}
    tokens: list[str] = []
    outer: list[Any] = []
    steps: list[Any] = []
    value: Any = None
    rule, first, scripted = root, 0, False
    for item in (*parse, None):
        if type(item) is str:
            tokens.append(item)
        elif type(item) is Tag:
            action = rule.scripts.action(item)
            if isinstance(action, str):
                scripted = True
                steps.append(scripts.setdefault(action, (len(scripts), (rule.rule.header.url, item.line)))[0])
            else:
                steps.append(action)
        elif item is not None:
            outer.append((rule, first, scripted, steps))
            rule, first, scripted, steps = item.rule, len(tokens), False, []  # type: ignore[union-attr]
        else:
            text = joiner.join(tokens[first:])
            if scripted:
                value = len(applications)
                applications.append((_global_script(rule, scripts), text, steps))
            elif steps:
                value = next((step for step in steps[::-1] if type(step) is Constant), None) or steps[-1][2]
            else:
                value = Constant(text)
            if outer:
                name = rule.rule.name
                rule, first, scripted, steps = outer.pop()
                steps.append((name, text, value))
    if not applications:
        return value  # type: ignore[no-any-return]
    result = _realm(scripts).run(scripts, applications, value, now)
    return None if "veto" in result else Constant(result.get("value"))


def _global_script(rule: CompiledRule, scripts: dict[str, tuple[int, Place]]) -> int | None:
    if not (prelude := rule.scripts.prelude):
        return None
    header = rule.rule.header
    return scripts.setdefault(prelude, (len(scripts), (header.url, header.tags[0].line)))[0]


def check_syntax(script: str, place: Place) -> None:
    scripts = {script: (0, place)}
    _realm(scripts).run(scripts, [], Constant(None), None)


class _Realm:
    """A script engine with the tags that it has compiled. A shared one is frozen: no match leaves a trace."""

    def __init__(self, shared: bool) -> None:
        from vxml_engine.script.engine import Engine

        source = Path(__file__).with_name("runtime.js").read_text("utf-8")
        self._run = Engine().function(f"{source}({_encode(shared)})")
        self.numbers: dict[str, int] = {}

    def run(
        self, scripts: dict[str, tuple[int, Place]], applications: list[Any], value: Any, now: datetime | None
    ) -> dict[str, Any]:
        fresh = [script for script in scripts if script not in self.numbers]
        definitions = []
        for script in fresh:
            names = scan(script)
            self.numbers[script] = len(self.numbers)
            definitions.append((self.numbers[script], script, list(names.variables), names.functions))
        numbers = [self.numbers[script] for script in scripts]
        # Tags read the date through local-time methods, which must show the clock of `now`'s own zone.
        time = now and now.replace(tzinfo=None).timestamp() * 1000
        places = [place for _, place in scripts.values()]
        try:
            result: dict[str, Any] = json.loads(
                self._run(_encode((time, definitions, numbers, applications, value)))
            )
            if "error" in result:
                raise Event(
                    "error.semantic", f"in a tag: {result['error']}", Location(*places[result["script"]])
                )
        except Event as event:
            if fresh or event.name != "error.semantic":
                _threads.realm = None  # It may lack some of the definitions, or be out of memory.
            event.where = event.where or Location(*places[0])
            raise
        return result


def _realm(scripts: dict[str, tuple[int, Place]]) -> _Realm:
    realm: _Realm | None = getattr(_threads, "realm", None)
    if realm is None or len(realm.numbers) > _MAX_SCRIPTS:
        realm = _threads.realm = _Realm(shared=True)
    # Tags that extend the built-in objects get an engine to themselves, each time.
    if any(script not in realm.numbers and ".prototype" in script for script in scripts):
        return _Realm(shared=False)
    return realm
