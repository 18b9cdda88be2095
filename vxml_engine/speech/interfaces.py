"""What a recogniser or a synthesiser must do. Plug-ins implement these; all sound is as in `pcm`.

An engine's class is called with a `Choice`, once in each worker, and is used from one thread.
It reports a failure by raising; the call then gets `error.noresource`.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from vxml_engine.grammar.base import OpenSpeech, WordNetwork
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.interpreter.prompts import Speech

CALLER = "caller"
"""The name of the voice that synthetic callers ask for: one that recognisers hear well."""


@dataclass(frozen=True, slots=True)
class Choice:
    engine: str
    model: str | None = None
    """What followed the colon in `engine:model`. For the built-in engines, a path."""
    language: str | None = None
    """Given to plug-ins. A built-in engine's model implies it."""

    def __str__(self) -> str:
        return f"{self.engine} ({self.model})" if self.model else self.engine


class Decoding(Protocol):
    """One utterance under way."""

    def feed(self, pcm: bytes) -> None: ...

    def so_far(self) -> Hypothesis:
        """The best guess at a pause. A confidence under 0.5 makes the endpointer wait for more."""

    def finish(self, count: int) -> list[Hypothesis]:
        """Up to `count` guesses, best first, each with the chance that it is right. Always called, once."""


class Search(Protocol):
    """Grammars made ready for decoding. Many utterances may use it at once."""

    def start(self) -> Decoding: ...


class Recognizer(Protocol):
    def prepare(self, wanted: WordNetwork | OpenSpeech) -> Search: ...

    def unheard(self, words: Collection[str], lexicons: Sequence[str]) -> list[str]:
        """Those of the words that it can never recognise."""


class Synthesizer(Protocol):
    def synthesize(self, sentence: Speech) -> bytes:
        """May raise the event `error.unsupported.language`."""
