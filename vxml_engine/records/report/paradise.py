"""PARADISE (Walker, Litman, Kamm and Abella, 1997): satisfaction as task success less the dialog's costs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from vxml_engine.records.report.statistics import Estimate, Numbers, least_squares, proportion

MIN_CALLS = 30
CALLS_A_PREDICTOR = 10
MIN_UNUSUAL = 5
"""A weight would rest on a few calls if no more than they differed from the rest."""
MAX_INFLATION = 10
"""Past this factor of variance, a predictor tells nothing that those before it do not."""


@dataclass(frozen=True, slots=True)
class Declined:
    declined: str


@dataclass(frozen=True, slots=True)
class Kappa:
    calls: int
    agreement: float
    chance: float
    kappa: Estimate


@dataclass(frozen=True, slots=True)
class Weight:
    predictor: str
    weight: Estimate
    p: float


@dataclass(frozen=True, slots=True)
class Regression:
    calls: int
    weights: list[Weight]
    left_out: dict[str, str]
    r_squared: float
    predicted_r_squared: float


@dataclass(slots=True)
class Confusion:
    """Of the matrix of values got against values wanted, kappa needs the diagonal and the columns' sums."""

    calls: int = 0
    agreed: int = 0
    wanted: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, wanted: Mapping[str, str], got: Mapping[str, str]) -> float:
        """Count a call, and return its own share of agreement."""
        if not wanted:
            return np.nan
        agreed = sum(got.get(attribute) == value for attribute, value in wanted.items())
        self.calls += 1
        self.agreed += agreed
        self.wanted.update(wanted.items())
        return agreed / len(wanted)

    def kappa(self) -> Kappa | Declined:
        if self.calls < MIN_CALLS:
            return Declined(f"it needs {MIN_CALLS} calls that log wanted.NAME, and has {self.calls}")
        if len(self.wanted) == 1:
            return Declined("every caller wanted the same value, so all agreement could be chance")
        total = self.wanted.total()
        chance = sum((count / total) ** 2 for count in self.wanted.values())
        # One call's values tend to go wrong together, so the interval counts calls and not values.
        agreement = proportion(self.agreed / total, self.calls)
        bounds = (agreement.value, agreement.low, agreement.high)
        return Kappa(
            self.calls, agreement.value, chance, Estimate(*((p - chance) / (1 - chance) for p in bounds))
        )


def regress(satisfaction: Numbers, predictors: Mapping[str, Numbers]) -> Regression | Declined:
    """Regress on z-scores, over the calls that have every measure. Earlier predictors take precedence."""
    complete = ~np.isnan(np.column_stack([satisfaction, *predictors.values()])).any(axis=1)
    calls = int(complete.sum())
    if calls < MIN_CALLS:
        return Declined(f"it needs at least {MIN_CALLS} calls with survey scores, and has {calls}")
    if _unusual(satisfaction[complete]) < MIN_UNUSUAL:
        return Declined("nearly all callers gave the same scores")
    kept: dict[str, Numbers] = {}
    left_out = {}
    for name, values in predictors.items():
        if _unusual(values[complete]) < MIN_UNUSUAL:
            left_out[name] = "it hardly varies"
        elif kept and _repeats(_z(values[complete]), np.column_stack(list(kept.values()))):
            left_out[name] = f"it follows from {', '.join(kept)}"
        else:
            kept[name] = _z(values[complete])
    if not kept:
        return Declined("neither success nor any cost varies among the surveyed calls")
    if calls < (needed := CALLS_A_PREDICTOR * len(kept)):
        return Declined(f"{len(kept)} predictors need {needed} calls with survey scores, and it has {calls}")
    fit = least_squares(np.column_stack(list(kept.values())), _z(satisfaction[complete]))
    weights = [Weight(*each) for each in zip(kept, fit.weights, fit.p_values, strict=True)]
    return Regression(calls, weights, left_out, fit.r_squared, fit.predicted_r_squared)


def _z(values: Numbers) -> Numbers:
    scores: Numbers = (values - values.mean()) / values.std(ddof=1)
    return scores


def _unusual(values: Numbers) -> int:
    """How many differ from the commonest."""
    return len(values) - int(np.unique(values.round(9), return_counts=True)[1].max())


def _repeats(column: Numbers, others: Numbers) -> bool:
    return 1 - least_squares(others, column).r_squared < 1 / MAX_INFLATION
