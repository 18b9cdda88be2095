"""Writing a call down as a script."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from vxml_engine.authoring.scripts.expectations import words
from vxml_engine.authoring.scripts.phone import Turn
from vxml_engine.fetch.resource import Resource
from vxml_engine.interpreter.trace import Ended, Logged, Prompted, TransferStarted
from vxml_engine.simulator.actions import Action, FarEnd, HangUp, LeaveMessage, Noise, Press, Say, Silence
from vxml_engine.simulator.transcript import file_name, logged


def append(path: Path, calls: str) -> None:
    """The file is written again in UTF-8, as an editor may have saved it otherwise."""
    before = Resource("", path.read_bytes()).text().rstrip() if path.is_file() else ""
    text = f"{before}\n\n{calls}" if before else calls
    path.write_text(text.replace("\r\n", "\n"), "utf-8", newline="\r\n" if "\r\n" in before else None)


def app_line(location: str, script: Path) -> str:
    if "://" in location:
        return f"app {location}"
    return f"app {Path(os.path.relpath(Path(location).resolve(), script.resolve().parent)).as_posix()}"


def action_line(action: Action) -> str:
    if isinstance(action, Say | Press) and action.barge_in is not None:
        return f"barge {action.barge_in:g} {_plain_line(action)}"
    return _plain_line(action)


def _plain_line(action: Action) -> str:
    match action:
        case Say() if action.is_plain:
            text = action.hypotheses[0].utterance
            return f"say {text}" if text[:1].isalpha() else f'say "{text}"'
        case Say():
            return "say " + " | ".join(
                f"{each.confidence:.3f} {each.utterance}" for each in action.hypotheses
            )
        case Press():
            return f"press {action.keys}"
        case LeaveMessage(seconds, Press(keys)):
            return f"record {seconds:g} {keys}"
        case LeaveMessage(seconds, then):
            return f"record {seconds:g}{' hangup' * isinstance(then, HangUp)}"
        case Noise(level):
            return f"noise {level:g}"
        case FarEnd(outcome, seconds):
            return f"transfer answer {seconds:g}" if outcome == "answer" else f"transfer {outcome}"
    return "silence" if isinstance(action, Silence) else "hangup"


def expectation_lines(turn: Turn) -> Iterator[str]:
    for event in turn.events:
        match event:
            case Prompted():
                yield from (f"play {file_name(url)}" for url in event.audio)
                if words(text := event.fallback or event.text).strip():
                    yield f"hear {text}"
            case Logged() if words(logged(event)).strip():
                yield f"log {logged(event)}"
            case TransferStarted():
                yield f"transfer to {event.dest}"
            case Ended(error=None):  # An uncaught error is left to fail the script.
                value = "" if event.value is None else re.sub("(?<= ) ", r"\\u0020", json.dumps(event.value))
                yield f"end {event.reason} {value}".strip()
