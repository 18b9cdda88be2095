"""What the interpreter and the recognisers ask of any grammar."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from enum import Flag
from typing import Any, Literal

Mode = Literal["voice", "dtmf"]

GARBAGE = "<garbage>"
"""In a `WordNetwork`, the word that stands for any speech."""


class Progress(Flag):
    """How far some input has come. DTMF timing and endpointing both hang on this."""

    DEAD = 0
    COMPLETE = 1
    EXTENDABLE = 2


@dataclass(frozen=True, slots=True)
class Meaning:
    interpretation: Any
    """The semantic result, as a JSON value."""
    utterance: str
    """The words as the grammar spells them, or the keys."""
    confidence: float = 1.0
    """Below 1 where the grammar itself is unsure."""
    sole_slot: bool = False
    """A GSL grammar filled just one slot, whose value a field takes whatever the slot's name."""


@dataclass(frozen=True, slots=True)
class WordNetwork:
    """A finite-state network for a recogniser: it accepts at least what the grammar does. State 0 starts."""

    arcs: tuple[tuple[int, int, str | None, float], ...]
    """From, to, the word (None for an empty step), and its probability."""
    final: int
    lexicons: tuple[str, ...] = ()
    """The text of each pronunciation lexicon that the grammar names."""


@dataclass(frozen=True, slots=True)
class OpenSpeech:
    """The grammar wants free text; these sentences show what callers say."""

    examples: tuple[str, ...] = ()


class Grammar(ABC):
    """An immutable, compiled grammar. It pickles cheaply, so requests carry it between processes.

    Voice input is text. DTMF input is a string of keys, such as `12#`.
    """

    digest: str
    """Equal for equal content: the key for every cache of things made from a grammar."""
    modes: frozenset[Mode]
    language: str | None

    @abstractmethod
    def progress(self, text: str, mode: Mode) -> Progress:
        """Runs no tags, so it is safe outside the dialog's process."""

    @abstractmethod
    def match(self, text: str, mode: Mode, now: datetime | None = None) -> Meaning | None:
        """Runs the tags, which may raise `error.semantic`. Phrases like "next Friday" count from `now`."""

    def meanings(self, text: str, mode: Mode, now: datetime | None = None) -> list[Meaning]:
        """Each thing that the input may mean, likeliest first."""
        meaning = self.match(text, mode, now)
        return [meaning] if meaning else []

    @abstractmethod
    def for_recognizer(self) -> WordNetwork | OpenSpeech: ...
