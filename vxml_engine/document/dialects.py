"""What real documents say where the standard says something else, and what their authors meant by it."""

from __future__ import annotations

import re

from vxml_engine.document.schema import TIMES, words_for

# VoiceXML 1.0 and the drafts of SSML.
OLD_ELEMENTS = {
    "div": "s",
    "dtmf": "grammar",
    "emp": "emphasis",
    "paragraph": "p",
    "pros": "prosody",
    "sayas": "say-as",
    "sentence": "s",
}
OLD_ATTRIBUTES = {
    ("break", "msecs"): "time",
    ("break", "size"): "strength",
    ("grammar", "expr"): "srcexpr",
    ("prosody", "vol"): "volume",
    ("say-as", "class"): "interpret-as",
    ("say-as", "type"): "interpret-as",
    ("say-as", "sub"): "alias",
    ("script", "expr"): "srcexpr",
    ("data", "expr"): "srcexpr",
    ("value", "class"): "interpret-as",
    ("vxml", "base"): "xml:base",
    ("vxml", "lang"): "xml:lang",
}
OLD_EVENTS = {
    "telephone.disconnect": "connection.disconnect",
    "error.telephone": "error.connection",
}
_OLD_VALUES = {
    "strength": {"small": "weak", "large": "strong"},
    "bargeintype": {"energy": "speech", "recognition": "hotword"},
    "fetchhint": {"stream": "safe"},
    "inputmodes": {"both": "dtmf voice", "speech": "voice"},
    "mode": {"speech": "voice"},
}
_TRUTH = {"yes": "true", "on": "true", "1": "true", "no": "false", "off": "false", "0": "false"}

# Vendors had these in their own namespaces before VoiceXML 2.1 took them in.
ADOPTED = frozenset({"data", "foreach"})

# Extensions that platforms put in VoiceXML's own namespace, where anything else unknown is an error.
UNPREFIXED_EXTENSIONS = frozenset(
    {"cisco-debug", "cisco-typeaheadflush", "createcall", "enroll", "fetch", "join", "listen", "receive"}
    | {"register", "release", "rethrow", "send", "unjoin", "verify", "while"}
)
_FLOW_WORDS = re.compile(
    r"assign|bridge|conference|connect|createcall|dial(?!og)|enrol|exit|goto|hangup|include|invoke|join"
    r"|listen|queue|receive|redirect|register|release|return|route|send|subdialog|submit|throw|transfer"
    r"|verify|while|(?<!thres)hold(?!er)|(?<!de)(?<!tran)script|^(?:call|collect|if|record|var)$"
)
_FLOW_ATTRIBUTES = frozenset({"dest", "destexpr", "event", "eventexpr", "next", "nextitem", "src", "target"})
_LOOSE_TIME = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|msecs?|s|secs?|seconds?|m|mins?)?", re.IGNORECASE)


def old_session_variables(caller: str, called: str, call_id: str, aai: object) -> dict[str, object]:
    """What VoiceXML 1.0 and the commonest platforms call the facts in `session.connection`."""
    ani, dnis = (uri.partition(":")[2].partition("@")[0].partition(";")[0] for uri in (caller, called))
    telephone = {"ani": ani, "dnis": dnis} | ({"uui": aai} if aai is not None else {})
    return {"telephone": telephone, "callerid": ani, "calledid": dnis, "id": call_id, "sessionid": call_id}


def changes_flow(name: str, attributes: dict[str, str], holds_voicexml: bool) -> bool:
    """Whether a vendor's element does more than annotate, so that skipping it would derail the call."""
    return holds_voicexml or bool(_FLOW_WORDS.search(name) or _FLOW_ATTRIBUTES & attributes.keys())


def standard_value(tag: str, name: str, value: str) -> str:
    """The standard spelling of the value of an attribute, or of a property."""
    if name in TIMES:
        return _standard_time(value.strip(), is_pause=tag == "break")
    words = words_for(tag, name)
    if words or name in _OLD_VALUES:
        value = value.strip().lower()
        return (_TRUTH if words == ("true", "false") else _OLD_VALUES.get(name, {})).get(value, value)
    if name.endswith(("maxage", "maxstale")):
        return value.strip().removesuffix("s")
    if name == "event":
        return " ".join(map(_standard_event, value.split()))
    return value.strip() if name in _TRIMMED else value


_TRIMMED = frozenset({"application", "count", "dest", "id", "name", "next", "nextitem", "src", "type"})


def _standard_event(name: str) -> str:
    for old, new in OLD_EVENTS.items():
        if name.startswith(old):
            return new + name.removeprefix(old)
    return name


def _standard_time(value: str, is_pause: bool) -> str:
    if not (parts := _LOOSE_TIME.fullmatch(value)):
        return value
    number, unit = parts[1], (parts[2] or "").lower()
    if not unit:
        # Platforms disagreed on the unit, but nobody means a timeout of 5 ms or of 4,000 s.
        unit = "s" if float(number) < (10 if is_pause else 100) else "ms"
    if unit.startswith("ms"):
        return f"{number}ms"
    return f"{float(number) * 60:f}s" if unit.startswith("m") else f"{number}s"
