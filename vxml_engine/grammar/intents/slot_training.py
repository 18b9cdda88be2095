"""Training the slot taggers, on the examples and on variations of them."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite

from vxml_engine.grammar.intents.encoder import Encode
from vxml_engine.grammar.intents.examples import Example, Examples, Piece, sentence
from vxml_engine.grammar.intents.slots import Lexicon, labels, vocabulary
from vxml_engine.grammar.words import spoken

_SETTINGS = {"c2": 0.3, "max_iterations": 60, "feature.possible_transitions": True}
_ONE_KIND = 0.42
"""The mean cosine between two cities is above this, and between unrelated words it is far below."""
_ENOUGH = 200
"""An intent with fewer examples is made up to this many with variations."""
_BEFORE = ("hi", "hello", "yes", "yeah", "well", "okay so", "please", "i think", "actually")
_AFTER = ("please", "thanks", "thank you", "i guess", "i think", "if possible", "if you can", "for me")


class SlotTrainer:
    def __init__(self, examples: Examples, encode: Encode | None) -> None:
        self._counts: Counter[str] = Counter()
        values: dict[str, set[str]] = {}
        self._uses: dict[str, list[Example]] = {}
        for example in chain.from_iterable(examples.intents.values()):
            for piece in example:
                if piece.slot:
                    values.setdefault(piece.slot, set()).add(phrase := " ".join(piece.words))
                    self._counts[phrase] += 1
                    self._uses.setdefault(piece.slot, []).append(example)
        for slot, phrases in values.items():
            for name, listed in examples.lookups.items():
                if slot == name or slot.endswith(f"_{name}"):
                    phrases.update(listed)
            meant = {examples.synonyms.get(phrase) for phrase in phrases}
            phrases.update(said for said, value in examples.synonyms.items() if value in meant)
        self.values = {slot: sorted(phrases) for slot, phrases in values.items()}
        words = map(vocabulary, self.values.values())
        self.sums = np.array([sum(map(encode, some)) if encode else [0] for some in words], np.float32)
        self._lexicon = Lexicon(self.values, self.sums, encode)
        self._pools = self._pool(values) if values else {}
        self._random = random.Random(0)

    def _pool(self, values: dict[str, set[str]]) -> dict[str, list[str]]:
        """Slots of one kind, such as an origin and a destination, trade values, so that only the
        words around them tell them apart."""
        means = self.sums / [[len(vocabulary(phrases))] for phrases in self.values.values()]
        pools = {}
        for (slot, own), cosines in zip(values.items(), means @ means.T, strict=True):
            kin = (
                other
                for other, cosine in zip(values.values(), cosines, strict=True)
                if cosine > _ONE_KIND or len(own & other) >= 0.2 * min(len(own), len(other))
            )
            pools[slot] = sorted(own.union(*kin))
        return pools

    def sentences_for_unused_values(self) -> Iterator[str]:
        """A recogniser must also hear the values that are only in a lookup or among the synonyms."""
        for slot, phrases in self.values.items():
            for phrase in phrases:
                if not self._counts[phrase]:
                    example, value = self._random.choice(self._uses[slot]), Piece(tuple(phrase.split()))
                    yield sentence(tuple(value if piece.slot == slot else piece for piece in example))

    def train(self, examples: list[Example]) -> bytes | None:
        if not any(piece.slot for example in examples for piece in example):
            return None
        trainer = pycrfsuite.Trainer(params=_SETTINGS, verbose=False)
        for example, unlisted, unseen in self._lessons(examples):
            words = [word for piece in example for word in piece.words]
            truth = [label for piece in example for label in labels(piece.slot, len(piece.words))]
            trainer.append(self._lexicon.features(words, unlisted, unseen), truth)
        with TemporaryDirectory() as folder:
            trainer.train(str(path := Path(folder, "field")))
            return path.read_bytes()

    def _lessons(self, examples: list[Example]) -> Iterator[tuple[Example, set[str], set[int]]]:
        for example in examples:
            # A value that no other example has shows what a caller's new value will look like.
            phrases = (" ".join(piece.words) for piece in example if piece.slot)
            yield example, {phrase for phrase in phrases if self._counts[phrase] == 1}, set()
        for example in self._random.choices(examples, k=max(0, _ENOUGH - len(examples))):
            yield self._vary(example)

    def _vary(self, example: Example) -> tuple[Example, set[str], set[int]]:
        chance, choose = self._random.random, self._random.choice
        pieces = [Piece(tuple(choose(self._pools[p.slot]).split()), p.slot) if p.slot else p for p in example]
        if chance() < 0.5:  # A recogniser writes "three", not "3".
            pieces = [Piece(spoken(" ".join(p.words), "en")[0] or p.words, p.slot) for p in pieces]
        if chance() < 0.15:
            pieces.insert(0, Piece(tuple(choose(_BEFORE).split())))
        if chance() < 0.25:
            pieces.append(Piece(tuple(choose(_AFTER).split())))
        unlisted: set[str] = set()
        unseen: set[int] = set()
        at = 0
        for piece in pieces:
            places = range(at, at := at + len(piece.words))
            if not piece.slot:
                unseen.update(place for place in places if chance() < 0.2)
            elif chance() < 0.5:
                unlisted.add(" ".join(piece.words))
                unseen.update(places)
        return tuple(pieces), unlisted, unseen
