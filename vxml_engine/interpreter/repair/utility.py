"""The expected cost of each move, in turns (after Paek and Horvitz), looking two turns ahead.

A belief is cut down here to `first` and `second`: the chances of the two likeliest values.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from vxml_engine.interpreter.repair.belief import RIVALS, SLIP, damping
from vxml_engine.interpreter.repair.policy import Move

LOOK_AHEAD = 2

# What things cost, beyond the turn that they are part of.
READ_BACK = 0.2
ADVICE = 0.5
KEYING = 1.0

# The shares of callers who do these things.
OBJECTS = 0.7
CORRECTS = 0.5
"""Having said no, gives the right value unasked."""
USES_KEYS = 0.8

SAME_AGAIN = 0.5
"""The chance that a value is heard again just as doubtfully, so that asking taught nothing."""
ADVICE_HELPS = 0.25
"""The share of mishearings that a quieter place prevents."""


@dataclass(frozen=True)
class Outlook:
    stakes: float
    giveup: float
    """Infinite where the app has no way to give up."""
    clarity: float
    times_heard: int
    objection: bool
    keypad: bool
    advice: bool

    def costs(self, first: float, second: float, depth: int = LOOK_AHEAD) -> dict[Move, float]:
        """Infinite for a move that cannot be made."""
        costs = self.ending(first)
        answer = self._after_answer(first, second, depth)
        costs["ask"] = 1 + answer
        if first:
            costs["explicit"] = self._explicit(first, second, depth)
        if self.keypad:
            costs["troubleshoot"] = 1 + KEYING + (1 - USES_KEYS) * answer
        elif self.advice:
            quieter = replace(self, clarity=self.clarity + ADVICE_HELPS * (1 - self.clarity), advice=False)
            costs["troubleshoot"] = 1 + ADVICE + quieter._after_answer(first, second, depth)
        return costs

    def ending(self, first: float) -> dict[Move, float]:
        """The moves that ask nothing more. However low the stakes, what is probably wrong is not taken."""
        if first < 0.5:
            return {"giveup": self.giveup}
        return {"accept": (1 - first) * self.stakes, "implicit": self._implicit(first), "giveup": self.giveup}

    def _implicit(self, first: float) -> float:
        if not self.objection:
            return inf
        wrong = OBJECTS * (1 + self._afresh - CORRECTS) + (1 - OBJECTS) * self.stakes
        return READ_BACK + (1 - first) * wrong

    def _explicit(self, first: float, second: float, depth: int) -> float:
        slip = self._slip
        no = first * slip + (1 - first) * (1 - slip)
        after_no = self._least(first * slip / no, second * (1 - slip) / no, depth - 1)
        return 1 + (1 - first) * slip * self.stakes + no * (after_no - CORRECTS)

    def _after_answer(self, first: float, second: float, depth: int) -> float:
        """The cost that is left once the caller has said the value again."""
        total = 0.0
        for share, right, echo in self._hearings:
            # Each known value may be heard again, rightly or not; or else a new one is.
            new, miss = 1.0, 1 - right
            for known, other in ((first, second), (second, first)):
                if known > 0.01:
                    chance = known * right + (1 - known) * echo
                    total += (
                        share * chance * self._least(known * right / chance, other * echo / chance, depth - 1)
                    )
                    new -= chance
            unheard = (1 - first - second) * right
            new = max(new, unheard + first * miss / 2)
            total += share * new * self._least(unheard / new, first * miss / 2 / new, depth - 1)
        if not first:
            return total
        return SAME_AGAIN * self._least(first, second, depth - 1) + (1 - SAME_AGAIN) * total

    def _least(self, one: float, other: float, depth: int) -> float:
        first, second = (one, other) if one > other else (other, one)
        ending = self.giveup  # As `ending` has it, without the cost of a dictionary for each leaf.
        if first >= 0.5:
            ending = min(ending, (1 - first) * self.stakes, self._implicit(first))
        if ending <= 1:
            return ending
        if depth:
            return min(self.costs(first, second, depth).values())
        confirming = 1 + (1 - first) * (self._slip * self.stakes + self._afresh - CORRECTS)
        return min(ending, confirming, self._afresh)

    @cached_property
    def _hearings(self) -> list[tuple[float, float, float]]:
        """Good, fair and poor: how often each comes, is right, and wrongly repeats a given value."""
        good, poor = self.clarity, 1 - self.clarity
        power = 1 / damping(max(self.times_heard, 1))
        return [
            (share, right, min(right / (right * RIVALS / (1 - right)) ** power, (1 - right) / 2))
            for share, right in ((good * good, 0.98), (2 * good * poor, 0.6), (poor * poor, 0.1))
        ]

    @cached_property
    def _slip(self) -> float:
        """On a poor line, even yes and no are misheard."""
        return SLIP * (2 - self.clarity)

    @cached_property
    def _afresh(self) -> float:
        """Roughly what it costs to start from nothing: ask and confirm until a value is right."""
        poor = 1 - self.clarity
        speaking = (2 - self.clarity**2 + poor * self._slip * self.stakes) / self.clarity
        keying = 1 + KEYING + (1 - USES_KEYS) * speaking if self.keypad else inf
        return min(speaking, keying, self.giveup)
