"""Estimates with their 95 % confidence intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def proportion(share: float, count: int) -> Estimate:
    """Wilson's score interval, which holds for few trials and for shares near 0 or 1."""
    shrink = 1 + Z**2 / count
    centre = (share + Z**2 / (2 * count)) / shrink
    margin = Z * math.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2) / shrink
    return Estimate(share, min(share, max(0.0, centre - margin)), max(share, min(1.0, centre + margin)))


def mean(values: Numbers) -> Estimate | None:
    if len(values) < 2:
        return None
    return around(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)), len(values) - 1)


def difference(new: Estimate, old: Estimate) -> Estimate:
    """Of independent estimates, by squaring and adding their margins. For shares, Newcombe's method."""
    value = new.value - old.value
    below = math.hypot(new.value - new.low, old.high - old.value)
    above = math.hypot(new.high - new.value, old.value - old.low)
    return Estimate(value, value - below, value + above)


def around(value: float, standard_error: float, freedom: int) -> Estimate:
    margin = t_critical(freedom) * standard_error
    return Estimate(value, value - margin, value + margin)


def t_tails(t: float, freedom: int) -> float:
    """The chance that Student's t is at least this far from 0, by its finite series in cos²θ."""
    angle = math.atan2(abs(t), math.sqrt(freedom))
    steps = np.arange(1 + freedom % 2, freedom - 2, 2)
    series = 1 + float(np.cumprod(steps / (steps + 1) * math.cos(angle) ** 2).sum())
    if freedom % 2 == 0:
        within = math.sin(angle) * series
    else:
        within = (angle + (math.sin(angle) * math.cos(angle) * series if freedom > 1 else 0)) * 2 / math.pi
    return max(0.0, 1 - within)


@cache
def t_critical(freedom: int) -> float:
    low, high = Z, 13.0  # Its values for endless freedom and, nearly, for one degree.
    while high - low > 1e-8:
        middle = (low + high) / 2
        low, high = (middle, high) if t_tails(middle, freedom) > ALPHA else (low, middle)
    return high


@dataclass(frozen=True, slots=True)
class Fit:
    weights: list[Estimate]
    p_values: list[float]
    r_squared: float
    predicted_r_squared: float
    """With each row predicted from all the others, so that a fit to noise earns nothing."""


def least_squares(predictors: Numbers, response: Numbers) -> Fit:
    """Fit with an intercept, which is not reported. The columns must be independent."""
    design = np.column_stack([np.ones(len(response)), predictors])
    inverse = np.linalg.inv(design.T @ design)
    weights = inverse @ (design.T @ response)
    residuals = response - design @ weights
    freedom = len(response) - design.shape[1]
    errors = np.sqrt(np.diag(inverse) * (residuals @ residuals) / freedom).clip(1e-12)
    leverage = ((design @ inverse) * design).sum(axis=1)
    left_out = residuals / (1 - leverage).clip(1e-9)
    total = response.var() * len(response)
    slopes = list(zip(weights[1:].tolist(), errors[1:].tolist(), strict=True))
    return Fit(
        [around(weight, error, freedom) for weight, error in slopes],
        [t_tails(weight / error, freedom) for weight, error in slopes],
        float(1 - residuals @ residuals / total),
        float(1 - left_out @ left_out / total),
    )
