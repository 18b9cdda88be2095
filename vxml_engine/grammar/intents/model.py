"""A trained model, opened from its file: arrays and JSON, nothing that runs."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from vxml_engine.grammar.base import Meaning
from vxml_engine.grammar.intents import calibration, encoder
from vxml_engine.grammar.intents.classifier import Classifier
from vxml_engine.grammar.intents.slots import Lexicon, Tagger
from vxml_engine.grammar.intents.words import unfinished, words

_SURE = 0.99
"""Below 1, so that an exact match of a rule grammar always beats a learned one."""


class Model:
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        about = json.loads(arrays["about"].tobytes())
        encode = encoder.installed() if about["embedded"] else None
        self.provisional: bool = about["provisional"]
        """Trained on TF-IDF alone, only because the embedding model was not to be had."""
        self._intents: list[str] = about["intents"]
        self._answers: dict[str, str] = about["answers"]
        self._synonyms: dict[str, str] = about["synonyms"]
        self._taught: dict[str, int] = about["taught"]
        self._weights = calibration.shipped(about["embedded"])
        self._classifier = Classifier(arrays, encode)
        lexicon = Lexicon(about["values"], arrays["sums"], encode)
        self._taggers = {
            label: Tagger(arrays[name].tobytes(), lexicon)
            for label in range(len(self._intents))
            if (name := f"slots{label}") in arrays
        }

    @classmethod
    def open(cls, path: Path) -> Model | None:
        """None where it must be trained: the file is missing or damaged, or the embedding model is gone."""
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file))
        except (OSError, ValueError, EOFError, BadZipFile):
            return None
        if json.loads(arrays["about"].tobytes())["embedded"] and not encoder.present():
            return None
        with suppress(OSError):  # The cache may be read-only.
            os.utime(path)
        return cls(arrays)

    def meanings(self, text: str, count: int) -> list[Meaning]:
        if not (said := words(text)):
            return []
        sentence = " ".join(said)
        chances = calibration.probabilities(self._classifier.weigh(sentence), self._weights)
        if (taught := self._taught.get(sentence)) is not None:  # The author has said what this one means.
            chances = (1 - _SURE) * chances + _SURE * (np.arange(len(chances)) == taught)
        elif unfinished(sentence):
            chances *= 0.2
        best, *others = np.argsort(-chances)[:count].tolist()
        return [
            Meaning(
                self._interpret(label, said), " ".join(text.split()), round(_SURE * chances[label].item(), 4)
            )
            for label in [best, *(label for label in others if chances[label] >= 0.01)]
        ]

    def _interpret(self, label: int, said: list[str]) -> dict[str, Any]:
        intent = self._intents[label]
        slots: dict[str, list[str]] = {}
        for slot, phrase in self._taggers[label](said) if label in self._taggers else ():
            slots.setdefault(slot, []).append(self._synonyms.get(phrase, phrase))
        answer = {"answer": self._answers[intent]} if intent in self._answers else {}
        return {"intent": intent} | answer | {s: v if len(v) > 1 else v[0] for s, v in slots.items()}
