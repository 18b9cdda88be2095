"""What a script can assert of a turn. Each check gives whether it holds, and what was there instead."""

from __future__ import annotations

import json
import re
import shlex
import unicodedata
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, get_args
from urllib.parse import parse_qsl, urlsplit

from vxml_engine.authoring.scripts.phone import Phone, Turn
from vxml_engine.authoring.scripts.steps import Address, Expect, as_typed
from vxml_engine.events import Event
from vxml_engine.interpreter.trace import Fetched, Logged, Prompted, Reason, Thrown, TransferStarted
from vxml_engine.simulator import transcript

Verdict = tuple[bool, str]

# A number keeps its sign, point and unit, "can't" is not "can", and unspaced scripts go by letters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
"""Accents and the vowel signs of India's scripts, which `\\w` leaves out."""
_WORD = re.compile(
    rf"(?<!\w)-(?=[$€£¥₹]\.?\d)|(?<![\w.])-?\.\d+|(?<!\w)-?\d+(?:[.,:]\d+)*(?!\w)|[{_UNSPACED}*#%$€£¥₹]"
    rf"|(?:[^\W{_UNSPACED}]|[{_MARKS}])+(?:(?<=n)'t\b)?"
)
_EQUATION = re.compile(r"(.+?)(?: ={1,3} |(?<![=!<>])=(?![=>]))(.+)")
_NOTHING = ("null", "undefined")


class Unevaluable(Exception):
    """Neither an expectation nor its negation holds."""


def words(text: str) -> str:
    plain = unicodedata.normalize("NFC", text.casefold()).replace("’", "'").replace("\u2212", "-")
    return f" {' '.join(_WORD.findall(plain))} "


def _find(wanted: str, text: str, start: int) -> int | None:
    """Where the words end. `...` stands for any others."""
    for piece in filter(str.strip, map(words, wanted.split("..."))):
        if (found := text.find(piece, start)) < 0:
            return None
        start = found + len(piece) - 1
    return start


def _in_order(expect: Expect, turn: Turn, texts: list[str], nothing: str) -> Verdict:
    """Each search starts where the turn's last one ended."""
    text = " ".join(texts)
    end = _find(expect.text, words(text), 0 if expect.negated else turn.matched[expect.kind])
    if end is not None:
        turn.matched[expect.kind] = end
    elif _find(expect.text, words(text), 0) is not None:
        text += "  (the words are there, but not after those of the step before)"
    return end is not None, text or nothing


def _hear(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    return _in_order(expect, turn, [each.fallback or each.text for each in turn.of(Prompted)], "no words")


def _log(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    return _in_order(expect, turn, list(map(transcript.logged, turn.of(Logged))), "no log")


def _play(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    played = [url for prompt in turn.of(Prompted) for url in prompt.audio]
    actual = ", ".join(map(transcript.file_name, played)) or "no audio file"
    wanted = Address(None, expect.text.strip("'\""))
    for index in range(0 if expect.negated else turn.matched["play"], len(played)):
        if wanted.fits("GET", played[index]):
            turn.matched["play"] = index + 1
            return True, actual
    return False, actual


def _request(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    address, wanted = _parse_request(expect.text)
    requests = turn.of(Fetched)
    sent = [
        [*parse_qsl(urlsplit(each.url).query, keep_blank_values=True), *(each.fields or {}).items()]
        for each in requests
        if address.fits(each.method, each.url)
    ]
    holds = any(
        all(any(key == name and fnmatchcase(value, glob) for key, value in fields) for name, glob in wanted)
        for fields in sent
    )
    return holds, "; ".join(map(transcript.request, requests)) or "no request"


def _parse_request(text: str) -> tuple[Address, list[tuple[str, str]]]:
    parts = shlex.split(text)
    method = parts.pop(0).upper() if parts[0].upper() in ("GET", "POST") else None
    if not parts or not all("=" in each for each in parts[1:]):
        raise ValueError('expected request [GET | POST] URL [NAME=VALUE ...], with "quotes" around spaces')
    pattern, _, query = parts[0].partition("?")
    fields = [*parse_qsl(query), *(each.split("=", 1) for each in parts[1:])]
    return Address(method, pattern), [(name, re.sub(r"[\[?]", r"[\g<0>]", value)) for name, value in fields]


def _event(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    names = [each.name for each in turn.of(Thrown)]
    return any(_is_named(name, expect.text) for name in names), ", ".join(names) or "no event"


def _transfer(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    def plain(dest: str) -> str:
        return dest if "@" in dest else re.sub(r"^tel:|[-.() ]", "", dest)

    destinations = [each.dest for each in turn.of(TransferStarted)]
    return plain(expect.text) in map(plain, destinations), ", ".join(destinations) or "no transfer"


def _var(expect: Expect, turn: Turn, phone: Phone) -> Verdict:
    equation = _EQUATION.fullmatch(expect.text)
    assert equation
    try:
        value = phone.value(equation[1])
        if value is None and (text := phone.value(f"String({equation[1].rstrip(';')})")) not in _NOTHING:
            return text == equation[2].strip(), text  # JSON has null for NaN, infinities and functions.
    except Event as event:
        raise Unevaluable(event.cause) from None
    return _equals(value, equation[2].strip()), json.dumps(value, ensure_ascii=False)


def _at(expect: Expect, turn: Turn, phone: Phone) -> Verdict:
    if turn.ended:
        return False, _state(turn)
    dialog, item = phone.position()
    return expect.text in (dialog, item, f"{dialog}.{item}"), ".".join(
        filter(None, (dialog, item))
    ) or "no name"


def _end(expect: Expect, turn: Turn, _: Phone) -> Verdict:
    reason, _space, rest = expect.text.partition(" ")
    if not (ended := turn.ended) or reason.lower() not in ("", ended.reason):
        return False, _state(turn)
    names_error = bool(ended.error) and (
        _is_named(ended.error or "", rest) if rest else reason.lower() == "error"
    )
    turn.matched["error"] |= names_error
    return not rest or names_error or _equals(ended.value, rest), _state(turn)


def _state(turn: Turn) -> str:
    return (
        f"the call ended: {transcript.ending(turn.ended)}"
        if turn.ended
        else f"the dialog waits ({turn.waiting})"
    )


def _is_named(event: str, prefix: str) -> bool:
    return f"{event}.".startswith(f"{prefix}.")


def _equals(value: Any, written: str) -> bool:
    """A string needs no quotes."""
    if isinstance(value, str) and written in (text := as_typed(value), f"'{text}'", f'"{text}"'):
        return True
    try:
        return _canonical("null" if written == "undefined" else written) == _canonical(json.dumps(value))
    except ValueError:
        return False


def _canonical(text: str) -> str:
    return as_typed(json.dumps(json.loads(text, parse_int=float), sort_keys=True, ensure_ascii=False))


KINDS: dict[str, Callable[[Expect, Turn, Phone], Verdict]] = {
    "hear": _hear,
    "play": _play,
    "log": _log,
    "var": _var,
    "request": _request,
    "event": _event,
    "transfer to": _transfer,
    "at": _at,
    "end": _end,
}


def validate(expect: Expect) -> Expect:
    """Raises `ValueError` for one that could never fail, or never hold."""
    kind, text = expect.kind, expect.text
    if kind == "end":
        if text and text.split()[0].lower() not in get_args(Reason):
            raise ValueError(f"expected end, and perhaps one of {', '.join(get_args(Reason))}")
    elif not text or (kind in ("hear", "log") and not words(text).strip()):
        raise ValueError(f"`{kind}` needs something to look for")
    elif kind == "var" and not _EQUATION.fullmatch(text):
        raise ValueError("expected var EXPRESSION = VALUE")
    elif kind in ("at", "event") and re.search(r"""[\s'"]""", text):
        raise ValueError(f"`{kind}` takes one name, with no quotes or comment")
    elif kind == "play" and re.search(r"[?#]", text):
        raise ValueError("`play` takes a file's name with no query or comment; check a query with `request`")
    elif kind == "request":
        _parse_request(text)
    return expect
