"""What a simulated caller can do, and the line of text for each."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from vxml_engine.interpreter.channel import Hypothesis

Waiting = Literal["input", "record", "transfer"]


@dataclass(frozen=True, slots=True)
class Say:
    hypotheses: tuple[Hypothesis, ...]
    barge_in: float | None = None
    """Seconds into the prompts at which it comes; with None, it comes after them."""

    @property
    def is_plain(self) -> bool:
        """Whether it is only words, with no doubt about them."""
        return [each.confidence for each in self.hypotheses] == [1]


@dataclass(frozen=True, slots=True)
class Press:
    keys: str
    barge_in: float | None = None


@dataclass(frozen=True, slots=True)
class Silence:
    pass


@dataclass(frozen=True, slots=True)
class HangUp:
    pass


@dataclass(frozen=True, slots=True)
class LeaveMessage:
    """Talk into a `<record>` for so long, then fall silent, press a key or hang up."""

    seconds: float
    then: Press | HangUp | Silence = Silence()


@dataclass(frozen=True, slots=True)
class FarEnd:
    """What the destination of a transfer does."""

    outcome: Literal["answer", "busy", "noanswer", "network_busy"]
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Noise:
    """The line's background level from now on, from 0 to 1. It takes no turn."""

    level: float


Action = Say | Press | Silence | HangUp | LeaveMessage | FarEnd | Noise
ONLY_DURING: dict[type[Action], Waiting] = {FarEnd: "transfer", LeaveMessage: "record"}

USAGE = {
    "say": "/say 0.45 boston | 0.30 austin",
    "dtmf": "/dtmf 1234#",
    "silence": "/silence",
    "record": "/record SECONDS [KEY | hangup]",
    "transfer": "/transfer answer SECONDS | busy | noanswer | network_busy",
    "noise": "/noise LEVEL, from 0 to 1",
    "hangup": "/hangup",
}
_NUMBER = r"(\d{1,9}(?:\.\d*)?|\.\d+)"
_KEY = "[0-9*#A-Da-d]"


def parse_action(line: str) -> Action:
    """Raises `ValueError`, showing the right form, for a command that is unknown or malformed."""
    line = " ".join(line.removeprefix("\ufeff").split())
    if not line.startswith("/"):
        return Say((Hypothesis(line),)) if line else Silence()
    command, _, rest = line[1:].partition(" ")
    match command.lower():
        case "say" if hypotheses := _hypotheses(rest):
            return Say(hypotheses)
        case "dtmf" if re.fullmatch(f"({_KEY}| )+", rest):
            return Press(rest.replace(" ", "").upper())
        case "silence" if not rest:
            return Silence()
        case "hangup" if not rest:
            return HangUp()
        case "record" if found := re.fullmatch(f"{_NUMBER}(?: (hangup)| ({_KEY}))?", rest):
            then = HangUp() if found[2] else Press(found[3].upper()) if found[3] else Silence()
            return LeaveMessage(float(found[1]), then)
        case "transfer" if found := re.fullmatch(f"answer(?: {_NUMBER}s?)?", rest):
            return FarEnd("answer", float(found[1] or 0))
        case "transfer" if rest in ("busy", "noanswer", "network_busy"):
            return FarEnd(rest)  # type: ignore[arg-type]
        case "noise" if re.fullmatch(_NUMBER, rest) and float(rest) <= 1:
            return Noise(float(rest))
        case known if known in USAGE:
            raise ValueError(f"expected {USAGE[known]}")
    raise ValueError(f"there is no command /{command}; there are /{', /'.join(USAGE)}")


def _hypotheses(text: str) -> tuple[Hypothesis, ...]:
    found = [re.fullmatch(f"{_NUMBER} (.+)", each.strip()) for each in text.split("|")]
    hypotheses = [Hypothesis(each[2], float(each[1])) for each in found if each and float(each[1]) <= 1]
    return (
        tuple(sorted(hypotheses, key=lambda each: -each.confidence)) if len(hypotheses) == len(found) else ()
    )
