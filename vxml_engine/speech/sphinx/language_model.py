"""A trigram model of example sentences, in the ARPA format, with absolute discounting and back-off."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log10

DISCOUNT = 0.75
Gram = tuple[str, ...]


def to_arpa(sentences: Iterable[Sequence[str]]) -> str:
    padded = [("<s>", *words, "</s>") for words in sentences]
    counts = [
        Counter(row[at : at + n] for row in padded for at in range(len(row) - n + 1)) for n in (1, 2, 3)
    ]
    words = counts[0].total()
    chances: dict[Gram, float] = {gram: count / words for gram, count in counts[0].items()}
    left_over: dict[Gram, float] = {}
    for grams in counts[1:]:
        totals: Counter[Gram] = Counter()
        for gram, count in grams.items():
            totals[gram[:-1]] += count
        for history, kinds in Counter(gram[:-1] for gram in grams).items():
            left_over[history] = DISCOUNT * kinds / totals[history]
        for gram, count in grams.items():
            chances[gram] = (count - DISCOUNT) / totals[gram[:-1]] + left_over[gram[:-1]] * chances[gram[1:]]

    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(counts, 1))]
    for n, grams in enumerate(counts, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in sorted(grams):
            back_off = f" {log10(left_over.get(gram, 1)):.4f}" if n < 3 else ""
            lines.append(f"{log10(chances[gram]):.4f} {' '.join(gram)}{back_off}")
    return "\n".join([*lines, "", "\\end\\", ""])
