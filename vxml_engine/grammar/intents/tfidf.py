"""TF-IDF over words, pairs of words and runs of letters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from vxml_engine.grammar.intents.encoder import Floats

Terms = NDArray[np.int64]
MAX_TERMS = 100_000
_LETTERS = 1 << 32
"""Terms are checksums, so that a vocabulary is one array. This bit marks a run of letters."""


@lru_cache(1 << 14)
def _runs(word: str) -> list[int]:
    padded = f" {word} "
    runs = (padded[i : i + n] for n in range(2, 6) for i in range(len(padded) - n + 1))
    return [crc32(run.encode(errors="replace")) | _LETTERS for run in runs]


def _count(sentence: str) -> Counter[int]:
    words = sentence.split()
    phrases = [*words, *map(" ".join, pairwise(["", *words, ""]))]
    counts = Counter(crc32(phrase.encode(errors="replace")) for phrase in phrases)
    for word in words:
        counts.update(_runs(word))
    return counts


class TfIdf:
    def __init__(self, terms: Terms, idf: Floats) -> None:
        self.terms = terms
        self.idf = idf
        self._rarest = idf.max()

    @classmethod
    def fit(cls, sentences: Sequence[str]) -> TfIdf:
        seen = Counter(term for sentence in sentences for term in _count(sentence))
        terms, counts = np.array(sorted(seen.most_common(MAX_TERMS))).T
        return cls(terms, (1 + np.log((1 + len(sentences)) / (1 + counts))).astype(np.float32))

    def __call__(self, sentence: str) -> tuple[Terms, Floats]:
        """The columns and values of a sparse vector. Unknown terms shorten it, as they should:
        one familiar word in a strange sentence is little evidence."""
        counts = _count(sentence)
        terms = np.fromiter(counts, np.int64)
        columns = np.searchsorted(self.terms, terms).clip(max=len(self.terms) - 1)
        known = self.terms[columns] == terms
        values = 1 + np.log(np.fromiter(counts.values(), np.float32))
        values *= np.where(known, self.idf[columns], self._rarest)
        for part in (terms < _LETTERS, terms >= _LETTERS):
            values[part] /= np.linalg.norm(values[part]) * 2**0.5
        return columns[known], values[known]
