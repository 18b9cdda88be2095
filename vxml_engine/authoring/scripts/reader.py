"""Reading the text of dialog scripts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from vxml_engine.authoring.pages import INDEX
from vxml_engine.authoring.scripts.expectations import KINDS, validate
from vxml_engine.authoring.scripts.steps import SUFFIX, Address, Expect, Script, Setup, Step, Stub, as_typed
from vxml_engine.authoring.target import shown
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.interpreter.properties import DEFAULTS
from vxml_engine.interpreter.settings import START_DOCUMENT
from vxml_engine.simulator import circumstances
from vxml_engine.simulator.actions import Action, Press, Say, parse_action

_SETTINGS = ("app", *circumstances.NAMES, "property", "allow-host", "allow-transfer")
_ACTIONS = ("say", "press", "silence", "barge", "record", "transfer", "noise", "hangup")
_LINE = re.compile(
    r"(not\s+)?(hang\s+up|barge\s+in|transfer\s+to|[^\s:]*)\s*:?\s*(.*)", re.IGNORECASE | re.DOTALL
)
_SPELLINGS = {"hang up": "hangup", "barge in": "barge"}


class ScriptError(Event):
    def __init__(self, cause: str, path: Path, line: int | None = None) -> None:
        super().__init__("error.script", cause, Location(shown(path), line))


def find_scripts(paths: Iterable[Path]) -> list[Path]:
    from vxml_engine.authoring.outline.sources import files_in

    return list(
        dict.fromkeys(
            each for path in paths for each in (files_in(path, SUFFIX) if path.is_dir() else [path])
        )
    )


def read_scripts(path: Path) -> list[Script]:
    """Steps before the first `call` are a call of their own; settings and stubs there are for every call."""
    shared = Script(path, 1, path.stem, Setup(_nearest_app(path)))
    scripts = [shared]
    for number, line in lines_of(Resource(str(path), path.read_bytes()).text()):
        script = scripts[-1]
        try:
            negated, verb, rest = split_line(line)
            if verb == "call" and not negated:
                scripts.append(Script(path, number, rest or f"call {len(scripts)}", shared.setup))
            elif verb in _SETTINGS and not negated:
                if not all(isinstance(step.does, Stub) for step in script.steps):
                    raise ValueError(f"`{verb}` must come before the call's first step")
                script.setup = with_setting(script.setup, verb, rest, path.parent)
            elif (
                isinstance(does := parse_step(line, path.parent), Stub)
                and script is shared
                and not script.steps
            ):
                script.setup = replace(script.setup, stubs=(*script.setup.stubs, does))
            else:
                script.steps.append(Step(number, line.partition("\n")[0], does))
        except (ValueError, OSError, Event) as error:
            raise ScriptError(str(error), path, number) from None
    for script in scripts[1:] or scripts:
        if all(isinstance(step.does, Stub) for step in script.steps):
            raise ScriptError("this call has no steps", path, script.line)
    return [script for script in scripts if script.steps]


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Each step and its number. A line that starts with `|` goes on from the one before."""
    steps: list[tuple[int, list[str]]] = []
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = " ".join(as_typed(written).split())
        if line.startswith("|") and steps:
            steps[-1][1].append(written.partition("|")[2].strip())
        elif line and not line.startswith("#"):
            steps.append((number, [line]))
    return ((number, "\n".join(lines)) for number, lines in steps)


def split_line(line: str) -> tuple[bool, str, str]:
    """Whether it is negated, its verb, and the rest."""
    parts = _LINE.fullmatch(line)
    assert parts  # Each group may be empty.
    return bool(parts[1]), _SPELLINGS.get(parts[2].lower(), parts[2].lower()), parts[3].strip()


def with_setting(setup: Setup, name: str, text: str, folder: Path) -> Setup:
    text = _unquoted(text)
    if name not in _SETTINGS or not text:
        raise ValueError(f"expected one of {', '.join(_SETTINGS)}, and its value")
    match name:
        case "app" if "://" in text:
            return replace(setup, app=text)
        case "app":
            location = folder / text.replace("\\", "/")
            if not Path(str(location).partition("#")[0]).exists() and not location.exists():
                raise ValueError(f"there is no app at {location}")
            return replace(setup, app=str(location.resolve()))
        case "allow-host":
            return replace(setup, allow_hosts=(*setup.allow_hosts, text))
        case "allow-transfer":
            return replace(setup, allow_transfers=(*(setup.allow_transfers or ()), *{text} - {"none"}))
        case "property":
            key, value = re.split(r" ?= ?| |$", text, maxsplit=1)
            DEFAULTS.overridden(key, value)
            return replace(setup, properties=(*setup.properties, (key, value)))
    return replace(setup, circumstances=setup.circumstances.but(name, text))


def parse_step(line: str, folder: Path) -> Action | Expect | Stub:
    """Raises `ValueError`, showing the right form."""
    negated, verb, rest = split_line(line)
    if verb in KINDS:
        return validate(Expect(verb, " ".join(rest.split()), negated))
    if negated:
        raise ValueError(f"`not` goes only with {', '.join(KINDS)}")
    if verb == "stub":
        return _stub(rest, folder)
    if verb in _ACTIONS:
        return _action(verb, " ".join(rest.split()))
    if verb in (*_SETTINGS, "call"):
        raise ValueError(f"`{verb}` cannot come within a call")
    known = (*_ACTIONS, *KINDS, "stub", "call", *_SETTINGS)
    like = " or ".join(f"`{each}`" for each in get_close_matches(verb, known, 2, 0.7))
    hint = f"did you mean {like}?" if like else f"the steps are {', '.join(known)}"
    raise ValueError(f"unknown step `{verb[:40]}`; {hint}")


def _action(verb: str, rest: str) -> Action:
    if verb == "barge":
        parts = re.fullmatch(
            r"(?:(?:at|after) )?(\d{1,9}(?:\.\d+)?|\.\d+)? ?s?:? ?\b(say|press)\b:? ?(.*)", rest, re.I
        )
        if not parts:
            raise ValueError("expected barge [SECONDS] say WORDS, or barge [SECONDS] press KEYS")
        action = _action(parts[2].lower(), parts[3])
        assert isinstance(action, Say | Press)
        return replace(action, barge_in=float(parts[1] or 0))
    if verb == "say" and not re.match(r"[01]?\.\d+ ", rest):
        if not _unquoted(rest):
            raise ValueError("expected say WORDS, or say 0.45 boston | 0.30 austin")
        return Say((Hypothesis(_unquoted(rest)),))
    try:
        return parse_action(
            f"/{'dtmf' if verb == 'press' else verb} {rest if verb == 'say' else _unquoted(rest).lower()}"
        )
    except ValueError as error:
        raise ValueError(str(error).replace("/dtmf", "press").replace("/", "")) from None


def _stub(text: str, folder: Path) -> Stub:
    if not (parts := re.fullmatch(r"(?:(GET|POST) )?(\S+)\s+(.+)", text, re.IGNORECASE | re.DOTALL)):
        raise ValueError(
            "expected stub [GET | POST] URL, and then a body, a status, `timeout` or `file PATH`"
        )
    address, reply = Address(parts[1] and parts[1].upper(), parts[2]), parts[3]
    if "?" in address.pattern:
        raise ValueError("a stub's URL has no query; check that with `request`")
    if re.fullmatch(r"[45]\d\d|timeout", reply.lower()):
        return Stub(address, failure=reply.lower())
    if reply.lower().startswith("file "):
        return Stub(address, (folder / _unquoted(reply[5:]).replace("\\", "/")).read_bytes())
    return Stub(address, re.sub(r"^2\d\d(?:\s+|$)", "", reply).encode())


def _unquoted(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _nearest_app(path: Path) -> str | None:
    folders = path.resolve().parents
    return next(
        (str(each) for each in folders if (each / START_DOCUMENT).is_file() or (each / INDEX).is_file()), None
    )
