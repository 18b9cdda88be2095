"""What the turns so far say of the value that the caller means, and of the line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from math import exp

RIVALS = 30
"""How many values a mishearing is spread over."""
SLIP = 0.03
"""The chance that a caller says yes to a wrong value, or no to the right one."""
LEAST_DOUBT = 0.003
NOISY = 0.5


def damping(times_heard: int) -> float:
    """What divides the log-evidence for a value that was heard before, since a caller's errors repeat."""
    return 1 + 0.5 * times_heard


def calibrated(nbest: Mapping[str, float], slope: float, shift: float) -> dict[str, float]:
    """Confidences as chances that add up to less than 1. Their log-odds are scaled, then shifted."""
    doubt = max(1 - sum(nbest.values()), LEAST_DOUBT) ** slope * exp(-shift)
    odds = {value: confidence**slope for value, confidence in nbest.items()}
    total = max(doubt + sum(odds.values()), sum(odds.values()) / (1 - LEAST_DOUBT))
    return {value: each / total for value, each in odds.items()}


class Belief:
    """A weight for each value heard, against 1 for each of `RIVALS` values not heard yet."""

    def __init__(self) -> None:
        self._weights: dict[str, float] = {}
        self.times_heard: Counter[str] = Counter()

    def hear(self, chances: Mapping[str, float]) -> None:
        doubt = 1 - sum(chances.values())
        for value, chance in chances.items():
            evidence = max(chance * RIVALS / doubt, 1)
            self._weigh(value, evidence ** (1 / damping(self.times_heard[value])))
            self.times_heard[value] += evidence > 1

    def judge(self, value: str, yes: float) -> None:
        """`yes` is the chance that the caller agreed to it. No answer rules a value out for good."""
        if yes < 0.5:  # However sure we were, a caller who says no is likelier to be right.
            self._weights[value] = min(self._weights[value], 9 * RIVALS)
        agreed = SLIP + yes * (1 - 2 * SLIP)
        self._weigh(value, agreed / (1 - agreed))

    def ranked(self) -> list[tuple[str, float]]:
        total = RIVALS + sum(self._weights.values())
        return sorted(((value, each / total) for value, each in self._weights.items()), key=lambda x: -x[1])

    def _weigh(self, value: str, factor: float) -> None:
        self._weights[value] = min(self._weights.get(value, 1) * factor, 1e9)


class Line:
    """How well this caller is being heard, whatever the question."""

    def __init__(self) -> None:
        self.noise = 0.0
        self.advised = False
        """The caller has been asked to find a quieter place."""
        self._turns = 0
        self._understood = 0.0

    def note(self, confidence: float) -> None:
        self._turns += 1
        self._understood += confidence

    @property
    def clarity(self) -> float:
        """The chance of hearing the next answer rightly. What the noise suggests counts as two turns."""
        return (2 * (0.95 - 0.6 * self.noise) + self._understood) / (2 + self._turns)
