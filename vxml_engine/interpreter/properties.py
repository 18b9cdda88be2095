"""Properties (section 6.3): their defaults, their types, and how inner ones override outer ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

from vxml_engine.document.schema import seconds
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Listening


def _one_of(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in words:
            raise ValueError(f"expected one of {', '.join(words)}")
        return text

    return parse


def _boolean(text: str) -> bool:
    return _one_of("true", "false")(text.strip().lower()) == "true"


def _fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError("expected a number from 0 to 1")
    return float(text)


def _cost(text: str) -> float:
    if not 0 <= float(text) <= 1e6:
        raise ValueError("expected a number of turns, from 0 to a million")
    return float(text)


def _calibration(text: str) -> tuple[float, ...]:
    numbers = tuple(map(float, text.split()))
    if len(numbers) != 3 or not (numbers[0] > 0 and all(abs(each) <= 10 for each in numbers)):
        raise ValueError("expected a slope above 0, a shift and a weight for noise, none beyond 10")
    return numbers


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < least:
            raise ValueError(f"expected a whole number, {least} or more")
        return int(text)

    return parse


def _modes(text: str) -> frozenset[str]:
    return frozenset(map(_one_of("dtmf", "voice"), text.replace(",", " ").split()))


def _key(text: str) -> str:
    return _one_of("", *"0123456789*#ABCD")(text.strip())


def _universals(text: str) -> tuple[str, ...]:
    every = ("help", "cancel", "exit")
    return every if text.strip() == "all" else tuple(name for name in every if name in text.split())


_USUAL = Listening()
_LISTENING: Mapping[str, Callable[[str], Any]] = {
    "completetimeout": seconds,
    "confidencelevel": _fraction,
    "incompletetimeout": seconds,
    "inputmodes": _modes,
    "interdigittimeout": seconds,
    "maxnbest": _whole(1),
    "maxspeechtimeout": seconds,
    "recordutterance": _boolean,
    "sensitivity": _fraction,
    "speedvsaccuracy": _fraction,
    "termchar": _key,
    "termtimeout": seconds,
    "timeout": seconds,
}
_FETCHED = ("audio", "data", "document", "grammar", "object", "script")

KNOWN: Mapping[str, tuple[Callable[[str], Any], Any]] = {
    **{name: (parse, getattr(_USUAL, name)) for name, parse in _LISTENING.items()},
    **{f"{kind}{limit}": (_whole(0), None) for kind in _FETCHED for limit in ("maxage", "maxstale")},
    **{f"{kind}fetchhint": (_one_of("prefetch", "safe"), "safe") for kind in _FETCHED},
    "bargein": (_boolean, True),
    "bargeintype": (_one_of("speech", "hotword"), "speech"),
    "fetchaudio": (str.strip, None),
    "fetchaudiodelay": (seconds, 1.0),
    "fetchaudiominimum": (seconds, 0.0),
    "fetchtimeout": (seconds, 10.0),
    "recordutterancetype": (str.strip, _USUAL.utterance_type),
    "universals": (_universals, ()),
    "vxml.confirm": (_one_of("none", "explicit", "implicit", "thresholds", "utility"), "none"),
    "vxml.confirm.answerlevel": (_fraction, 0.5),
    "vxml.confirm.calibration": (_calibration, (1.0, 0.0, 0.3)),
    "vxml.confirm.explicitlevel": (_fraction, 0.8),
    "vxml.confirm.giveupcost": (_cost, 20.0),
    "vxml.confirm.implicitlevel": (_fraction, 0.95),
    "vxml.confirm.maxturns": (_whole(1), 8),
    "vxml.confirm.stakes": (_cost, 50.0),
    "vxml.confirm.troubleshoot": (_whole(1), 2),
    "vxml.robust": (_boolean, False),
    "vxml.sensitive": (_boolean, True),
}
"""Each property's parser and default. Any other property is ignored (section 6.3.1)."""


class Properties:
    """The properties in force somewhere. Calls share these, so each value is parsed once."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def overridden(self, name: str, text: str) -> Properties:
        """Raises `error.semantic` for a value that the property cannot have."""
        return _overridden(self, name, text) if name in KNOWN else self

    @cached_property
    def listening(self) -> dict[str, Any]:
        """As arguments for a `Listening`."""
        return {name: self[name] for name in _LISTENING} | {"utterance_type": self["recordutterancetype"]}


@lru_cache(maxsize=4096)
def _overridden(outer: Properties, name: str, text: str) -> Properties:
    try:
        return Properties({**outer._values, name: KNOWN[name][0](text)})
    except ValueError as error:
        raise Event("error.semantic", f"the property {name} cannot be {text!r}: {error}") from None


DEFAULTS = Properties({name: default for name, (_, default) in KNOWN.items()})
