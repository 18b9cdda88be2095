"""Finding out one field's value: what has been heard, and the next move under each strategy."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from vxml_engine.interpreter.repair.belief import NOISY, Belief, Line, calibrated
from vxml_engine.interpreter.repair.policy import Decision, Means, Move, Policy
from vxml_engine.interpreter.repair.utility import Outlook

MAX_UNANSWERED = 2
"""After so many confirmations in a row without a yes or a no, the question itself is asked again."""
PLAIN_YES = 0.99
"""Whatever the stakes, a caller who is this surely heard to agree is not asked again."""


class Answer(NamedTuple):
    """The confidences of an answer to a value that was read back."""

    yes: float = 0.0
    no: float = 0.0
    """This includes the corrections'."""
    corrections: Mapping[str, float] = {}
    echo: float = 0.0
    """That of "no, Boston" in answer to "Boston?", which is the same mishearing again."""


class Inquiry:
    def __init__(self, policy: Policy, line: Line) -> None:
        self.policy = policy
        self.turns = 0
        self.offered: str | None = None
        """The value last read back."""
        self.unanswered = 0
        self._line = line
        self._belief = Belief()
        self._latest: Mapping[str, float] = {}
        self._refused: set[str] = set()
        self._second_choice = self._agreed = self._troubleshot = False
        self._confirming = self._in_doubt = False

    def hear(self, nbest: Mapping[str, float]) -> None:
        """Take an answer to the field's question. It is empty where nothing matched."""
        self.turns += 1
        self.unanswered, self._in_doubt = 0, False
        self._take(nbest)

    def answer(self, answer: Answer) -> None:
        assert self.offered is not None
        self.turns += 1
        yes, no, corrections, echo = answer
        needed = PLAIN_YES if self.policy.strategy == "utility" else self.policy.answerlevel
        self._agreed = yes > no and yes >= needed
        refused = no >= yes and no > 0 and (bool(corrections) or no >= self.policy.answerlevel)
        self._in_doubt = not (refused or self._agreed)
        self.unanswered = self.unanswered + 1 if self._in_doubt and self._confirming else 0
        # Doubt about a correction is mostly about its value, not about the "no".
        chances = self._chances({"yes": yes, "no": no})
        doubt = (1 - sum(chances.values())) * (0.1 if refused and corrections else 0.5)
        self._belief.judge(self.offered, chances["yes"] + doubt)
        if refused:
            self._refused.add(self.offered)
            self._latest = _without(self._latest, {self.offered})
            self._second_choice = True
            self._line.note(0)
            if corrections:
                left = max(1 - echo, sum(corrections.values()), 0.01)
                self._take({value: each / left for value, each in corrections.items()})

    def decide(self, means: Means) -> Decision:
        if self._agreed:
            confidence = dict(self._belief.ranked())[self.offered or ""]
            decision = Decision("accept", self.offered, confidence, "the caller said yes")
        elif self.policy.strategy == "utility":
            decision = self._by_utility(means)
        else:
            decision = self._by_rule(means)
        self._confirming = decision.move == "explicit"
        if decision.move in ("explicit", "implicit"):
            self.offered = decision.value
        elif decision.move == "troubleshoot":
            self._troubleshot = True
            self._line.advised |= not means.keypad
        return decision

    def _take(self, nbest: Mapping[str, float]) -> None:
        chances = self._chances(nbest)
        self._belief.hear(chances)
        self._line.note(max(_without(chances, self._refused).values(), default=0))
        self._latest, self._second_choice = nbest, False

    def _chances(self, nbest: Mapping[str, float]) -> dict[str, float]:
        slope, shift, for_noise = self.policy.calibration
        return calibrated(nbest, slope, shift - for_noise * self._line.noise)

    def _remedies(self, means: Means) -> tuple[bool, bool]:
        """Whether troubleshooting can offer the keypad, and whether it can advise a quieter place."""
        noisy = self._line.noise >= NOISY and not self._line.advised
        return (False, False) if self._troubleshot else (means.keypad, noisy)

    def _by_utility(self, means: Means) -> Decision:
        policy, line = self.policy, self._line
        (value, first), (_, second), *_ = [*self._belief.ranked(), (None, 0.0), (None, 0.0)]
        giveup = policy.giveupcost if means.giveup else inf
        times_heard = self._belief.times_heard[value or ""]
        outlook = Outlook(
            policy.stakes, giveup, line.clarity, times_heard, means.objection, *self._remedies(means)
        )
        costs = outlook.ending(first)
        spent = means.giveup and self.turns >= policy.maxturns
        if not spent and min(costs.values()) > 1:  # Otherwise no further turn could pay for itself.
            costs = outlook.costs(first, second)
        if self.unanswered >= MAX_UNANSWERED:
            costs.pop("explicit", None)
        costs = {
            move: round(costs[move], 2) for move in sorted(costs, key=costs.__getitem__) if costs[move] < inf
        }
        move = next(iter(costs))
        why = (
            f"the least expected cost{' with no turns left' * spent}, at belief {first:.2f}, stakes "
            f"{policy.stakes:g}, noise {line.noise:.2f} and clarity {line.clarity:.2f}: "
            + ", ".join(f"{each} {cost:g}" for each, cost in costs.items())
        )
        return Decision(move, value, first, why, costs)

    def _by_rule(self, means: Means) -> Decision:
        policy = self.policy
        value, confidence = self._candidate()
        move, why = self._band(value, confidence, means)
        if move in ("accept", "implicit"):
            return Decision(move, value, confidence, why)
        if means.giveup and self.turns >= policy.maxturns:
            move, why = "giveup", f"{why}, after {self.turns} turns"
        elif move == "ask" and self.turns >= policy.troubleshoot and any(self._remedies(means)):
            move, why = "troubleshoot", f"{why}, after {self.turns} turns"
        return Decision(move, value, confidence, why)

    def _candidate(self) -> tuple[str | None, float]:
        """The best of the latest list. A refused value is skipped, unless the list has nothing else."""
        for nbest in (_without(self._latest, self._refused), self._latest):
            value = max(nbest, key=nbest.__getitem__, default=None)
            if value is not None and nbest[value] >= self.policy.confidencelevel:
                return value, nbest[value]
        return None, max(self._latest.values(), default=0.0)

    def _band(self, value: str | None, confidence: float, means: Means) -> tuple[Move, str]:
        policy = self.policy
        if self.unanswered >= MAX_UNANSWERED:
            return "ask", "the caller said neither yes nor no"
        if value is None:
            return "ask", f"no value reaches confidencelevel {policy.confidencelevel:g}"
        if self._second_choice or value in self._refused or confidence != max(self._latest.values()):
            return "explicit", "the caller has refused the likeliest value"
        if policy.strategy == "explicit":
            return "explicit", "every value is confirmed"
        if self._in_doubt:
            return "explicit", "the caller's answer left it in doubt"
        if policy.strategy == "implicit":
            return "implicit", "every value is read back"
        if confidence < policy.explicitlevel:
            return "explicit", f"confidence {confidence:.2f} is below explicitlevel {policy.explicitlevel:g}"
        if confidence >= policy.implicitlevel:
            return "accept", f"confidence {confidence:.2f} reaches implicitlevel {policy.implicitlevel:g}"
        why = f"confidence {confidence:.2f} is below implicitlevel {policy.implicitlevel:g}"
        return (
            ("implicit", why)
            if means.objection
            else ("explicit", f"{why}, and there is no later chance to object")
        )


def _without(nbest: Mapping[str, float], values: set[str]) -> Mapping[str, float]:
    """The others' confidences, given that it is none of these."""
    if values.isdisjoint(nbest):
        return nbest
    others = {value: confidence for value, confidence in nbest.items() if value not in values}
    left = max(1 - sum(nbest.get(value, 0) for value in values), sum(others.values()), 0.01)
    return {value: confidence / left for value, confidence in others.items()}
