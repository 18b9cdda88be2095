"""Which words fill which slots: a conditional random field for each intent."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pycrfsuite

from vxml_engine.grammar.intents.encoder import Encode, Floats

OUTSIDE = "O"
_LONGEST_VALUE = 8


class Lexicon:
    """What is known of each slot's values, and the features that words have in the light of it."""

    def __init__(self, values: Mapping[str, Collection[str]], sums: Floats, encode: Encode | None) -> None:
        self._slots: dict[str, list[str]] = {}
        for slot, phrases in values.items():
            for phrase in phrases:
                self._slots.setdefault(phrase, []).append(slot)
        self._names = list(values)
        self._words = [set(vocabulary(phrases)) for phrases in values.values()]
        self._sums, self._encode = sums, encode
        self._likeness = lru_cache(1 << 14)(self._likeness_of)

    def _likeness_of(self, word: str) -> dict[str, float]:
        """How near a word's meaning is to each slot's other words: "denver" is like "boston"."""
        if not self._encode:
            return {}
        vector = self._encode(word)
        others = self._sums - np.outer([word in words for words in self._words], vector)
        cosines = np.einsum("ij,j", others, vector) / np.linalg.norm(others, axis=1).clip(0.1)
        return {
            f"like:{s}": 4 * (c - 0.4) for s, c in zip(self._names, cosines.tolist(), strict=True) if c > 0.4
        }

    def features(
        self, words: Sequence[str], unlisted: Collection[str] = (), unseen: Collection[int] = ()
    ) -> list[dict[str, float]]:
        """Training pretends that some phrases are not listed, and that the words at some places are new."""
        padded = ["^", "^", *("?" if at in unseen else word for at, word in enumerate(words)), "$", "$"]
        rows = []
        for at, word in enumerate(words):
            far_before, before, here, after, far_after = padded[at : at + 5]
            names = ["bias", f"-2:{far_before}", f"-1:{before}", f"+1:{after}", f"+2:{far_after}"]
            names += [f"--:{far_before} {before}", f"++:{after} {far_after}"]
            if at not in unseen:
                names += [f"0:{here}", f"-0:{before} {here}", f"0+:{here} {after}"]
                names += [f"starts:{here[:3]}", f"ends:{here[-3:]}"]
            if word[0].isdigit():
                names += ["digits", f"digits:{len(word)}"]
            likeness = self._likeness if word.isalpha() else self._likeness_of  # No cache may hold a PIN.
            rows.append(dict.fromkeys(names, 1.0) | likeness(word))
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_VALUE, len(words)) + 1):
                phrase = " ".join(words[start:end])
                for slot in () if phrase in unlisted else self._slots.get(phrase, ()):
                    for row, label in zip(rows[start:end], labels(slot, end - start), strict=True):
                        row[f"listed:{label}"] = 1.0
        return rows


def vocabulary(phrases: Collection[str]) -> list[str]:
    """The words of a slot's values: of a long list, an even sample."""
    words = sorted(set(" ".join(phrases).split()))
    return words[:: 1 + len(words) // 5000]


def labels(slot: str | None, length: int) -> list[str]:
    return [f"B{slot}", *[f"I{slot}"] * (length - 1)] if slot else [OUTSIDE] * length


class Tagger:
    def __init__(self, field: bytes, lexicon: Lexicon) -> None:
        self._field = field  # CRFsuite reads it in place.
        self._lexicon = lexicon
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(field)

    def __call__(self, words: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each slot that is filled, with its words, in order."""
        runs: list[tuple[str, list[str]]] = []
        previous = OUTSIDE
        for word, label in zip(words, self._tagger.tag(self._lexicon.features(words)), strict=True):
            if label[0] == "I" and label[1:] == previous[1:]:
                runs[-1][1].append(word)
            elif label != OUTSIDE:
                runs.append((label[1:], [word]))
            previous = label
        return ((slot, " ".join(said)) for slot, said in runs)
