"""Which intent a sentence has: a linear SVM over TF-IDF and embeddings, beside the nearest examples."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vxml_engine.grammar.intents.calibration import Evidence
from vxml_engine.grammar.intents.encoder import Encode, Floats
from vxml_engine.grammar.intents.tfidf import Terms, TfIdf

Arrays = Mapping[str, NDArray[Any]]
_FOLDED = 509
_EMBEDDING_WEIGHT = 1.3


def train(intents: Sequence[Sequence[str]], out_of_scope: Sequence[str], encode: Encode | None) -> Arrays:
    from scipy import sparse
    from sklearn.svm import LinearSVC

    # The empty sentence is always out of scope, so an intent scores high only on evidence for it,
    # and never just because the others fit worse.
    classes = [*intents, [*out_of_scope, ""]]
    sentences = [sentence for sentences in classes for sentence in sentences]
    labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    tfidf = TfIdf.fit(sentences)
    rows = [tfidf(sentence) for sentence in sentences]
    columns, values = zip(*rows, strict=True)
    ends = np.cumsum([0, *map(len, columns)])
    features = sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), ends))
    vectors = np.array([encode(s) if encode else _fold(*row) for s, row in zip(sentences, rows, strict=True)])
    vectors[-1] = features.data[ends[-2] :] = 0
    if encode:
        features = sparse.hstack([features, vectors * _EMBEDDING_WEIGHT], "csr")
    importance = np.ones(len(labels))
    importance[-1] = 10
    with warnings.catch_warnings(action="ignore"):  # Many classes for few examples is what we expect.
        svm = LinearSVC(tol=0.01, dual=True, random_state=0).fit(features, labels, importance)
    weights, bias = svm.coef_, svm.intercept_
    if len(classes) == 2:
        weights, bias = np.vstack([-weights, weights]), np.append(-bias, bias)
    return {
        "terms": tfidf.terms,
        "idf": tfidf.idf,
        "weights": np.ascontiguousarray(weights.T, np.float16),
        "bias": bias,
        "vectors": vectors.astype(np.float16),
        "sizes": np.bincount(labels),
    }


def _fold(columns: Terms, values: Floats) -> Floats:
    """A short dense vector that keeps TF-IDF's distances, to stand in for an embedding."""
    signs = 1 - 2 * (columns // _FOLDED % 2)
    return np.bincount(columns % _FOLDED, values * signs, _FOLDED).astype(np.float32)


class Classifier:
    def __init__(self, arrays: Arrays, encode: Encode | None) -> None:
        self._encode = encode
        self._tfidf = TfIdf(arrays["terms"], arrays["idf"])
        self._weights, self._bias, self._sizes = arrays["weights"], arrays["bias"], arrays["sizes"]
        self._dense = self._weights[len(self._tfidf.terms) :].astype(np.float32) * _EMBEDDING_WEIGHT
        self._vectors = arrays["vectors"].astype(np.float32)
        self._starts = np.cumsum(self._sizes) - self._sizes
        centres = np.add.reduceat(self._vectors, self._starts)
        self._lengths = np.linalg.norm(centres, axis=1).clip(1e-6)

    def weigh(self, sentence: str) -> Evidence:
        # einsum, not `@`, which would wake a pool of BLAS threads that then spin.
        columns, values = self._tfidf(sentence)
        svm = self._bias + np.einsum("i,ij", values, self._weights[columns].astype(np.float32))
        vector = self._encode(sentence) if self._encode else _fold(columns, values)
        if self._encode:
            svm += np.einsum("i,ij", vector, self._dense)
        cosines = np.einsum("ij,j", self._vectors, vector)
        return Evidence(
            svm=svm,
            nearest=np.maximum.reduceat(cosines, self._starts),
            centre=np.add.reduceat(cosines, self._starts) / self._lengths,
            tightness=self._lengths / self._sizes,
            sizes=self._sizes,
            familiar=float(np.square(values).sum()),
            words=sentence.count(" ") + 1,
        )
