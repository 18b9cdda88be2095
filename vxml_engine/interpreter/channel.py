"""The Channel: all that the interpreter knows of the caller. Text and audio are its two implementations.

Requests and results are immutable values that pickle, as the two sides may be in different processes.
Times are in seconds.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from vxml_engine.grammar.base import Grammar, Mode
from vxml_engine.interpreter.prompts import Audio, Prompt

HANGUP = "connection.disconnect.hangup"

TransferType = Literal["blind", "bridge", "consultation"]
TransferOutcome = Literal[
    "transferred",  # A blind or consultation transfer took the caller away.
    "busy",
    "network_busy",
    "noanswer",
    "near_end_disconnect",
    "far_end_disconnect",
    "network_disconnect",
    "maxtime_disconnect",
    "unknown",
]


@dataclass(frozen=True, slots=True)
class Connection:
    """Who is calling whom: the source of `session.connection` (section 5.1.4)."""

    local_uri: str = "tel:+18005550100"
    remote_uri: str = "tel:+12025550199"
    protocol: str = "sim"
    version: str = "1.0"
    originator: Literal["local", "remote"] = "remote"
    aai: Any = None
    redirect: tuple[dict[str, Any], ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """JSON for `session.connection.protocol[name]`: for SIP, `headers`, `uri`, `requesturi`, `media`."""
    id: str = "simulated"


@dataclass(frozen=True, slots=True)
class Listening:
    """The active grammars, and the properties of section 6.3 that shape how input is taken."""

    grammars: tuple[Grammar, ...] = ()
    inputmodes: frozenset[Mode] = frozenset({"voice", "dtmf"})
    language: str = "en-US"
    timeout: float = 5.0
    interdigittimeout: float = 3.0
    termtimeout: float = 0.0
    termchar: str = "#"
    completetimeout: float | None = None
    incompletetimeout: float | None = None
    """With None, the endpointer chooses by what the grammars still allow."""
    maxspeechtimeout: float = 30.0
    sensitivity: float = 0.5
    speedvsaccuracy: float = 0.5
    confidencelevel: float = 0.5
    """A Channel needs this only to judge hotwords; it returns unsure hypotheses too."""
    maxnbest: int = 1
    recordutterance: bool = False
    utterance_type: str = "audio/x-wav"
    weights: tuple[float, ...] = ()
    """One for each grammar, where any is not 1."""
    private: bool = False
    """A grammar may have been made for this caller, as one for a spoken password is."""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    utterance: str
    """Words, or keys such as `1234` without the terminating one."""
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Recording:
    data: bytes
    duration: float
    media_type: str = "audio/x-wav"


@dataclass(frozen=True, slots=True)
class Input:
    """What the caller did. The interpreter finds its meaning, or throws `nomatch` if it has none."""

    mode: Mode | None = None
    """None where the timeout passed with no input."""
    hypotheses: tuple[Hypothesis, ...] = ()
    """Best first. Empty where the speech could not be decoded."""
    too_long: bool = False
    """Speech went on past `maxspeechtimeout`."""
    mark: tuple[str, float] | None = None
    """The last `<mark>` reached, and the time from it to the barge-in or to the end of the prompts."""
    recording: Recording | None = None
    run_on: bool = False
    """These keys came hard on the heels of the last entry's, so they may be the rest of it."""
    noise: float | None = None
    """The line's background level, from 0 (quiet) to 1 (as loud as the speech), where it is known."""


@dataclass(frozen=True, slots=True)
class Record:
    listening: Listening
    beep: bool = False
    maxtime: float = 120.0
    finalsilence: float = 3.0
    dtmfterm: bool = True
    media_type: str = "audio/x-wav"


@dataclass(frozen=True, slots=True)
class Recorded:
    recording: Recording | None
    """None where the caller was silent until the timeout, or gave input before recording began."""
    input: Input = Input()
    """The keys or words that ended it, if any."""
    maxtime: bool = False
    hung_up: bool = False
    """Hanging up ends a recording without losing it, so `record` reports it here instead of raising."""


@dataclass(frozen=True, slots=True)
class Transfer:
    dest: str
    type: TransferType
    listening: Listening
    """A match of these grammars, as a hotword, ends a bridge or a consultation that is still ringing."""
    connecttimeout: float = 30.0
    maxtime: float | None = None
    aai: str | None = None
    transferaudio: Audio | None = None


@dataclass(frozen=True, slots=True)
class Transferred:
    outcome: TransferOutcome
    duration: float = 0.0
    input: Input = Input()
    """The hotword, for `near_end_disconnect`."""


class Channel(Protocol):
    """One caller. Once the caller has gone, waiting methods raise the event `HANGUP`.

    Each method first plays its `prompts`, in order. Keys pressed early are kept as type-ahead, and are
    dropped if one of them has `bargein` off. Failures are raised as the events of section 5.2.6.
    """

    async def can_play(self, audio: Audio) -> bool:
        """Whether this is sound in a known format; if not, the `<audio>` falls back on its content."""

    async def play(self, prompts: tuple[Prompt, ...]) -> None:
        """Return when the prompts have ended. Cancelling it stops the sound at once."""

    async def collect(self, prompts: tuple[Prompt, ...], listening: Listening) -> Input: ...

    async def record(self, prompts: tuple[Prompt, ...], request: Record) -> Recorded: ...

    async def transfer(self, prompts: tuple[Prompt, ...], request: Transfer) -> Transferred: ...

    async def hang_up(self, values: dict[str, Any]) -> None:
        """Release the caller, if still there. `values` are those of `<exit>` or `<disconnect>`, by name;
        as in RFC 5552, an `expr` is `__exit`, and `__reason` says which element it was."""
