"""What the standard allows of each element's attributes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from vxml_engine.document.tree import CATCHES, FORM_ITEMS, SPEECH_MARKUP

VXML = "http://www.w3.org/2001/vxml"
STANDARD_NAMESPACES = {"", VXML, "http://www.w3.org/2001/06/grammar", "http://www.w3.org/2001/10/synthesis"}

EXECUTABLE = frozenset(
    {"assign", "clear", "data", "disconnect", "exit", "foreach", "goto", "if", "log", "prompt", "reprompt"}
    | {"return", "script", "submit", "throw", "var"}
)
ELEMENTS = (
    EXECUTABLE
    | FORM_ITEMS
    | CATCHES
    | SPEECH_MARKUP
    | {"choice", "desc", "else", "elseif", "filled", "form", "grammar", "lexicon", "link", "menu", "meta"}
    | {"metadata", "option", "param", "property", "vxml"}
)

TIME = re.compile(r"\+?(\d+(?:\.\d*)?|\.\d+)(ms|s)")
TIMES = frozenset(
    {
        "completetimeout",
        "connecttimeout",
        "fetchaudiodelay",
        "fetchaudiominimum",
        "fetchtimeout",
        "finalsilence",
    }
    | {
        "incompletetimeout",
        "interdigittimeout",
        "maxspeechtimeout",
        "maxtime",
        "termtimeout",
        "time",
        "timeout",
    }
)
"""The attributes and properties that hold a time designation."""

_BOOLEAN = ("true", "false")
WORDS: Mapping[str | tuple[str, str], tuple[str, ...]] = {
    "accept": ("exact", "approximate"),
    "bargein": _BOOLEAN,
    "bargeintype": ("speech", "hotword"),
    "beep": _BOOLEAN,
    "bridge": _BOOLEAN,
    "dtmfterm": _BOOLEAN,
    "fetchhint": ("prefetch", "safe"),
    "method": ("get", "post"),
    "modal": _BOOLEAN,
    "scope": ("dialog", "document"),
    ("filled", "mode"): ("all", "any"),
    ("grammar", "mode"): ("voice", "dtmf"),
    ("menu", "dtmf"): _BOOLEAN,
    ("transfer", "type"): ("blind", "bridge", "consultation"),
}
_COUNT = re.compile(r"0*[1-9]\d{0,8}")
_SECONDS = re.compile(r"\d{1,12}")
_PATTERNS = {"count": _COUNT, "maxage": _SECONDS, "maxstale": _SECONDS} | dict.fromkeys(TIMES, TIME)
_VERSION = re.compile(r"\s*[12](\.\d+)?\s*")

_MESSAGE = ("message", "messageexpr")
_SOURCE = ("src", "srcexpr")
_TARGET = ("next", "expr", "event", "eventexpr")
EXACTLY_ONE: Mapping[str, tuple[tuple[str, ...], ...]] = {
    "assign": (("name",), ("expr",)),
    "audio": (("src", "expr"),),
    "choice": (_TARGET,),
    "data": (_SOURCE,),
    "elseif": (("cond",),),
    "foreach": (("array",), ("item",)),
    "goto": (("next", "expr", "nextitem", "expritem"),),
    "if": (("cond",),),
    "link": (_TARGET,),
    "mark": (("name", "nameexpr"),),
    "meta": (("name", "http-equiv"),),
    "param": (("name",), ("expr", "value")),
    "property": (("name",), ("value", "expr")),
    "subdialog": (_SOURCE,),
    "submit": (("next", "expr"),),
    "throw": (("event", "eventexpr"),),
    "transfer": (("dest", "destexpr"),),
    "value": (("expr",),),
    "var": (("name",),),
    "vxml": (("version",),),
}
AT_MOST_ONE: Mapping[str, tuple[tuple[str, ...], ...]] = {
    "choice": (_MESSAGE,),
    "exit": (("expr", "namelist"),),
    "grammar": (_SOURCE,),
    "link": (_MESSAGE,),
    "return": (("event", "eventexpr", "namelist"), _MESSAGE),
    "script": (_SOURCE,),
    "throw": (_MESSAGE,),
    "transfer": (("aai", "aaiexpr"), ("bridge", "type")),
}


def seconds(time: str) -> float:
    """The value of a time designation (section 6.5.2)."""
    if not (parts := TIME.fullmatch(time)):
        raise ValueError("expected a time such as 3s or 850ms")
    return float(parts[1]) / (1000 if parts[2] == "ms" else 1)


def words_for(tag: str, name: str) -> tuple[str, ...] | None:
    return WORDS.get(name) or WORDS.get((tag, name))


def is_valid(tag: str, name: str, value: str) -> bool:
    if pattern := _VERSION if (tag, name) == ("vxml", "version") else _PATTERNS.get(name):
        return pattern.fullmatch(value) is not None
    words = words_for(tag, name)
    return words is None or value in words


def conflicts(tag: str, attributes: Mapping[str, str]) -> Iterator[tuple[str, list[str]]]:
    """Each broken rule on which attributes go together: its wording, and those of them that are present."""
    for table, fewest in ((EXACTLY_ONE, 1), (AT_MOST_ONE, 0)):
        for group in table.get(tag, ()):
            present = [name for name in group if name in attributes]
            if len(present) > 1:
                yield f"<{tag}> may have only one of {', '.join(present)}", present
            elif len(present) < fewest:
                yield f"<{tag}> needs {' or '.join(group)}", present
