"""The parameters of builtin grammars, such as `digits?minlength=3;maxlength=5` and `boolean?y=7;n=9`."""

from __future__ import annotations

from vxml_engine.events import Event, Location
from vxml_engine.grammar.rules import Alternatives, Expansion, Repeat, RuleRef, Sequence, Source, Tag
from vxml_engine.grammar.words import keys

MAX_LENGTH = 256
_COUNTED = ("digits", "alphanumeric")
_RUNS = {"one": (1, 1.0), "two": (2, 0.02), "three": (3, 0.005)}
"""The rules by which a counted grammar says one, two or three characters at once, and their weights."""


def check(name: str, values: dict[str, str], where: Location) -> None:
    """Parameters that contradict each other are refused. Other platforms' own are ignored."""
    try:
        if name in _COUNTED:
            _lengths(values)
        elif name == "boolean":
            _answer_keys(values)
    except ValueError as error:
        raise Event("error.badfetch", str(error), where) from None


def apply(name: str, values: dict[str, str], source: Source) -> None:
    root: Expansion
    if name in _COUNTED and (lengths := _lengths(values)) != (1, None):
        keyed = source.header.mode == "dtmf"
        root = _keyed_run(*lengths) if keyed else _spoken_run(*lengths, source)
    elif name == "boolean" and source.header.mode == "dtmf":
        yes, no = _answer_keys(values)
        root = Alternatives([Sequence([yes, Tag("out = true")]), Sequence([no, Tag("out = false")])])
    else:
        return
    del source.rules[name]
    source.define(name, root, public=True)


def _answer_keys(values: dict[str, str]) -> tuple[str, str]:
    yes, no = values.get("y", "1"), values.get("n", "2")
    if not keys(yes) or not keys(no) or keys(yes) == keys(no):
        raise ValueError(f"y and n must be different keys, not {yes!r} and {no!r}")
    return yes, no


def _lengths(values: dict[str, str]) -> tuple[int, int | None]:
    given = {}
    for name in ("length", "minlength", "maxlength"):
        if (value := values.get(name)) is not None:
            if not (value.isdecimal() and len(value) < 9 and (name == "minlength" or int(value) > 0)):
                raise ValueError(f"{name} must be a whole number above 0, not {value!r}")
            given[name] = int(value)
    least = max(given.get("length", 1), given.get("minlength", 1), 1)
    most = min((given[name] for name in ("length", "maxlength") if name in given), default=None)
    if most is not None and most < least:
        raise ValueError("the lengths contradict each other")
    if least > MAX_LENGTH:
        raise ValueError(f"a length may be at most {MAX_LENGTH}")
    return least, most and min(most, MAX_LENGTH)


def _keyed_run(least: int, most: int | None) -> Expansion:
    return Sequence([Repeat(RuleRef("#one"), least, most), Tag("out = meta.current().text")])


def _spoken_run(least: int, most: int | None, source: Source) -> Expansion:
    """A rule for each count of characters heard so far, as "double five" takes two places."""
    last = most or least
    for heard in range(last + 1):
        choice = Alternatives([])
        for run, (size, weight) in _RUNS.items():
            if run in source.rules and (most is None or heard + size <= most):
                rest = RuleRef(f"#after{min(heard + size, last)}")
                choice.weights[len(choice.items)] = weight
                choice.items.append(
                    Sequence([RuleRef(f"#{run}"), rest, Tag(f"out = rules.{run} + rules.latest()")])
                )
        if heard >= least:
            choice.items.append(Tag('out = ""'))
        source.define(f"after{heard}", choice)
    return RuleRef("#after0")
