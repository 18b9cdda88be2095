"""A learned grammar, as the interpreter and the recognisers see it."""

from __future__ import annotations

import json
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vxml_engine.grammar.base import Grammar, Meaning, Mode, OpenSpeech, Progress
from vxml_engine.grammar.words import spoken

if TYPE_CHECKING:
    from vxml_engine.grammar.intents.model import Model


class LearnedGrammar(Grammar):
    """It finds its likeliest intent in any words. A low confidence is how it rejects them."""

    modes = frozenset({"voice"})

    def __init__(self, path: Path, language: str | None, model: Model | None = None) -> None:
        self.digest = path.stem
        self.language = language
        self._path = path
        self._model = model

    def __reduce__(self) -> tuple[Any, ...]:
        # The model stays in the dialog's process: media and speech workers never ask for a meaning.
        return LearnedGrammar, (self._path, self.language)

    def progress(self, text: str, mode: Mode) -> Progress:
        if mode != "voice":
            return Progress.DEAD
        return Progress.COMPLETE | Progress.EXTENDABLE if text.strip() else Progress.EXTENDABLE

    def match(self, text: str, mode: Mode, now: datetime | None = None) -> Meaning | None:
        return next(iter(self._meanings(text, mode, 1)), None)

    def meanings(self, text: str, mode: Mode, now: datetime | None = None) -> list[Meaning]:
        return self._meanings(text, mode, 5)

    def _meanings(self, text: str, mode: Mode, count: int) -> list[Meaning]:
        assert self._model, "only the process that loaded a learned grammar can match with it"
        return self._model.meanings(text, count) if mode == "voice" else []

    def for_recognizer(self) -> OpenSpeech:
        try:
            return _open_speech(self._path, self.language or "en")
        except OSError:  # The cache was cleared under a running server.
            return OpenSpeech()


@lru_cache(16)
def _open_speech(path: Path, language: str) -> OpenSpeech:
    import numpy as np

    with np.load(path) as arrays:
        sentences = json.loads(arrays["speech"].tobytes())
    return OpenSpeech(tuple(" ".join(spoken(sentence, language)[0]) for sentence in sentences))
