"""PocketSphinx behind the recogniser interface."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vxml_engine.grammar.base import OpenSpeech, WordNetwork
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.sphinx.acoustics import acoustic_model
from vxml_engine.speech.sphinx.decoding import Decoding
from vxml_engine.speech.sphinx.frontend import Weights
from vxml_engine.speech.sphinx.pronunciation import dictionary, pronunciations
from vxml_engine.speech.sphinx.searches import AnyEnglish, Blueprint, Examples, Network

WEIGHTS = Path(__file__).with_name("telephone.npz")


def read_weights(path: Path) -> Weights:
    with np.load(path) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


@dataclass(frozen=True, slots=True)
class Search:
    weights: Weights
    blueprint: Blueprint

    def start(self) -> Decoding:
        return Decoding(self.weights, self.blueprint)


class PocketSphinx:
    def __init__(self, choice: Choice) -> None:
        self._weights = read_weights(WEIGHTS)
        acoustic_model()
        dictionary()

    def prepare(self, wanted: WordNetwork | OpenSpeech) -> Search:
        if isinstance(wanted, WordNetwork):
            return Search(self._weights, Network(wanted))
        return Search(self._weights, Examples(wanted.examples) if wanted.examples else AnyEnglish())

    def unheard(self, words: Collection[str], lexicons: Sequence[str]) -> list[str]:
        return [word for word in words if not pronunciations(word, lexicons)]
