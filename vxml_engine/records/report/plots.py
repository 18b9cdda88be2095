"""The report's plots, as numbers. The page's template draws them as SVG; positions are percentages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vxml_engine.records.report.statistics import Estimate

MAX_LABELS = 6


@dataclass(frozen=True, slots=True)
class Bar:
    """A table's cell: stacked shares of its width."""

    shares: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Whisker:
    """A table's cell: an estimate and its interval, on an axis that the whole column shares."""

    low: float
    value: float
    high: float
    zero: float


def whiskers(
    estimates: Sequence[Estimate | None], span: tuple[float, float] = (0, 0)
) -> list[Whisker | None]:
    """The axis covers `span`, zero and every interval."""
    ends = [0, *span, *(end for each in estimates if each for end in (each.low, each.high))]
    start, length = min(ends), max(ends) - min(ends) or 1
    return [
        Whisker(*(3 + 94 * (x - start) / length for x in (each.low, each.value, each.high, 0)))
        if each
        else None
        for each in estimates
    ]


@dataclass(frozen=True, slots=True)
class Columns:
    """Counts side by side, as in a histogram."""

    title: str
    labels: list[str]
    counts: list[int]

    @property
    def label_step(self) -> int:
        return math.ceil(len(self.labels) / MAX_LABELS)
