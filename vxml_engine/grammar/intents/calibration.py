"""From a classifier's raw scores to the probability that an intent is the right one.

A handful of examples cannot show what a score is worth, least of all with none out of scope. So two
small regressions are fitted once, over hundreds of apps of all sizes, by `benchmarks/intents_calibrate.py`:
one says whether a sentence is in scope, the other shares that probability among the intents.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]
Weights = dict[str, list[float]]
WEIGHTS = Path(__file__).with_name("calibration.json")


@dataclass(frozen=True, slots=True)
class Evidence:
    """Each array has a number for each intent, and a last one for out of scope."""

    svm: Numbers
    nearest: Numbers
    """The cosine to the nearest example."""
    centre: Numbers
    """The cosine to the mean of the examples."""
    tightness: Numbers
    """How alike the examples are."""
    sizes: Numbers
    familiar: float
    """How much of the sentence's wording occurs in any example."""
    words: int

    def of_intents(self) -> Numbers:
        scores = np.stack([self.svm, self.nearest, self.centre], axis=1)[:-1]
        return np.hstack([scores, scores * np.log(self.sizes[:-1].mean())])

    def of_scope(self, best: int) -> Numbers:
        others = np.delete(self.svm[:-1], best)
        signs = [
            1,
            self.svm[best],
            others.max(initial=-1),
            self.nearest[best],
            self.centre[best],
            self.tightness[best],
            self.familiar,
            np.log(min(self.words, 20)),
            self.svm[-1] if self.sizes[-1] > 1 else -1,
            max(self.nearest[-1] - self.nearest[best], -0.2) if self.sizes[-1] > 1 else -0.2,
        ]
        return np.outer([1, np.log(self.sizes[best]), np.log(len(others) + 1)], signs).ravel()


@cache
def shipped(embedded: bool) -> Weights:
    weights: Weights = json.loads(WEIGHTS.read_bytes())["embeddings" if embedded else "tfidf"]
    return weights


def probabilities(evidence: Evidence, weights: Weights) -> Numbers:
    """One for each intent. What they leave of 1 is the probability that none fits."""
    scores = evidence.of_intents() @ weights["intents"]
    shares: Numbers = np.exp(scores - scores.max())
    in_scope = 1 / (1 + np.exp(-evidence.of_scope(int(scores.argmax())) @ weights["scope"]))
    return shares * float(in_scope / shares.sum())
