"""What a report needs of one call, read from its timeline. Events of unknown kinds are passed over."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from vxml_engine.interpreter.channel import HANGUP
from vxml_engine.interpreter.trace import MASK

DIALOGS = {"form", "menu"}
ITEMS = {"field", "initial", "record", "transfer", "subdialog", "object", "block"}
MAX_SCORE = 1e6


class Turn(NamedTuple):
    field: str
    result: str
    phrase: str
    """What went unmatched, in a field that is marked safe."""


@dataclass(slots=True)
class Dialogue:
    seconds: float
    """The task's time and turns stop where a survey begins."""
    task_turns: int = 0
    turns: list[Turn] = field(default_factory=list)
    transferred: bool = False
    last_place: str = "(before the first dialog)"
    outcome: str | None = None
    answers: dict[str, float] = field(default_factory=dict)
    wanted: dict[str, str] = field(default_factory=dict)
    got: dict[str, str] = field(default_factory=dict)
    unusable: set[str] = field(default_factory=set)
    """Labels whose text was masked, or was no score."""

    def count(self, result: str) -> int:
        return sum(turn.result == result for turn in self.turns[: self.task_turns])

    @property
    def satisfaction(self) -> float:
        return sum(self.answers.values()) / len(self.answers) if self.answers else math.nan


def read(call: dict[str, Any]) -> Dialogue:
    dialogue = Dialogue(call["duration"])
    places = _Places()
    connected, survey_began = True, None
    for event in call["events"]:
        match event["event"]:
            case "entered" if connected:
                places.enter(event)
            case "heard":
                unmatched = event["result"] == "nomatch" and event.get("safe")
                phrase = " ".join(event.get("utterance", "").lower().split()) if unmatched else ""
                name = _name(places.document, event.get("dialog", ""), event.get("item", ""))
                dialogue.turns.append(Turn(name, event["result"], phrase))
            case "thrown" if event["name"] == HANGUP:
                connected = False  # Handlers may go on to other dialogs, which the caller never heard.
            case "transfer_started":
                dialogue.transferred = True
            case "logged" if event.get("label") == "survey":
                survey_began = survey_began or (event["at"], len(dialogue.turns))
            case "logged":
                _take_log(dialogue, event.get("label", ""), event.get("text", "").strip().lower())
    dialogue.seconds, dialogue.task_turns = survey_began or (call["duration"], len(dialogue.turns))
    dialogue.last_place = places.current() or dialogue.last_place
    return dialogue


def _take_log(dialogue: Dialogue, label: str, text: str) -> None:
    kind, _, name = label.partition(".")
    if label != "outcome" and not (name and kind in ("survey", "wanted", "got")):
        return
    if MASK in text:
        dialogue.unusable.add(label)
    elif kind == "outcome":
        dialogue.outcome = text
    elif kind != "survey":
        (dialogue.wanted if kind == "wanted" else dialogue.got)[name] = text
    elif (score := _score(text)) is not None:
        dialogue.answers[name] = score
    else:
        dialogue.unusable.add(label)


def _score(text: str) -> float | None:
    try:
        return score if abs(score := float(text)) <= MAX_SCORE else None
    except ValueError:
        return None


class _Places:
    """Follows control through documents, dialogs and items."""

    def __init__(self) -> None:
        self.document = self._item = ""
        self._line = 0
        self._dialogs: dict[tuple[str, int], str] = {}

    def enter(self, event: dict[str, Any]) -> None:
        if event["tag"] in ITEMS:
            self.document, self._line = _split(event["where"])
            self._item = event.get("name", "")
        elif event["tag"] in DIALOGS:
            self.document, self._line = place = _split(event["where"])
            self._dialogs[place], self._item = event.get("name", ""), ""

    def current(self) -> str:
        # After a subdialog returns, the last dialog entered is not the item's. The nearest above it is.
        above = [place for place in self._dialogs if place[0] == self.document and place[1] <= self._line]
        return _name(self.document, self._dialogs[max(above)] if above else "", self._item)


@lru_cache(maxsize=4096)
def _split(where: str) -> tuple[str, int]:
    """The file's name and the line. Its folder goes, as that differs between versions."""
    name = where.replace("\\", "/").rpartition("/")[2]
    document, _, line = name.rpartition(":")
    return (document, int(line)) if line.isdecimal() else (name, 0)


@lru_cache(maxsize=4096)
def _name(document: str, dialog: str, item: str) -> str:
    return "#".join(filter(None, [document, ".".join(filter(None, [dialog, item]))]))
