"""Rules as a finite-state network of spoken words, for a recogniser.

Where an exact network would be infinite or huge, it accepts more: the matcher has the last word.
"""

from __future__ import annotations

from collections import defaultdict, deque

from vxml_engine.grammar.base import GARBAGE, WordNetwork
from vxml_engine.grammar.link import LinkedRule
from vxml_engine.grammar.numerals import Words
from vxml_engine.grammar.rules import (
    NULL,
    Alternatives,
    Expansion,
    Garbage,
    Repeat,
    RuleRef,
    Sequence,
    Tag,
    Token,
)
from vxml_engine.grammar.words import spoken

_MAX_UNROLLED = 24
_ROOMY_ARCS = 30_000
"""Past this many arcs, repeats become loops and a rule's uses share one copy of it."""

_Branch = tuple[Words, Expansion, float]
"""Leading words, what follows them, and a weight."""


def build_network(rules: list[LinkedRule], lexicons: tuple[str, ...]) -> WordNetwork:
    builder = _Builder(rules)
    if rules:
        builder.build()
    return WordNetwork(tuple(builder.arcs), 1, lexicons)


def _untagged(node: Sequence) -> list[Expansion]:
    return [item for item in node.items if not isinstance(item, Tag)]


class _Builder:
    def __init__(self, rules: list[LinkedRule]) -> None:
        self.arcs: list[tuple[int, int, str | None, float]] = []
        self._rules, self._states = rules, 2
        self._entries = {(0, 1): 0}
        """Each copy of a rule: its first state, by the rule's place and the state that it ends in."""
        self._latest: dict[int, int] = {}
        self._waiting: deque[tuple[int, int, dict[int, int]]] = deque([(0, 1, {})])

    def build(self) -> None:
        while self._waiting:
            place, end, callers = self._waiting.popleft()
            self._rule = self._rules[place]
            self._callers = callers | {place: end} if len(callers) < 100 else {}
            self._connect(self._rule.rule.expansion, self._entries[place, end], end, 1.0)

    def _state(self) -> int:
        self._states += 1
        return self._states - 1

    def _connect(self, node: Expansion, start: int, end: int, chance: float) -> None:
        match node:
            case str() | Token():
                self._branch(self._branches(node, 1.0), start, end, chance)
            case Alternatives(items, weights):
                each = (self._branches(item, weights.get(place, 1.0)) for place, item in enumerate(items))
                self._branch([branch for branches in each for branch in branches], start, end, chance)
            case Sequence() if heard := _untagged(node):
                for item in heard[:-1]:
                    self._connect(item, start, middle := self._state(), chance)
                    start, chance = middle, 1.0
                self._connect(heard[-1], start, end, chance)
            case Repeat() if node.most != 0:
                self._repeat(node, start, end, chance)
            case RuleRef(uri):
                self.arcs.append((start, self._enter(self._rule.targets[uri], end), None, chance))
            case Garbage():
                loop = self._state()
                self.arcs += [(start, loop, None, chance), (loop, loop, GARBAGE, 0.5), (loop, end, None, 1.0)]
            case _:
                self.arcs.append((start, end, None, chance))

    def _branches(self, node: Expansion, weight: float) -> list[_Branch]:
        rest: Expansion = NULL
        if isinstance(node, Sequence) and (heard := _untagged(node)):
            node, rest = heard[0], Sequence(heard[1:]) if heard[1:] else NULL
        weight = max(weight, 1e-6)
        if not isinstance(node, str | Token):
            return [((), Sequence([node, rest]) if rest is not NULL else node, weight)]
        ways = spoken(node if isinstance(node, str) else node.text, self._rule.rule.header.language)
        if len(ways) > 1 and rest is not NULL:  # Or each way would get its own copy of the rest.
            return [((), Sequence([node, rest]), weight)]
        return [(words, rest, weight / len(ways)) for words in ways]

    def _branch(self, branches: list[_Branch], start: int, end: int, chance: float) -> None:
        """Lay the branches out as a tree that shares their common beginnings."""
        waiting = [(branches, 0, start, chance)]
        while waiting:
            branches, depth, start, chance = waiting.pop()
            scale = chance / (sum(weight for _, _, weight in branches) or 1)
            groups: dict[str, list[_Branch]] = defaultdict(list)
            for branch in branches:
                if len(branch[0]) > depth:
                    groups[branch[0][depth]].append(branch)
                else:
                    self._connect(branch[1], start, end, min(branch[2] * scale, 1.0))
            for word, group in groups.items():
                last = all(len(words) == depth + 1 and rest is NULL for words, rest, _ in group)
                state = end if last else self._state()
                self.arcs.append(
                    (start, state, word, min(sum(weight for _, _, weight in group) * scale, 1.0))
                )
                if not last:
                    waiting.append((group, depth + 1, state, 1.0))

    def _repeat(self, node: Repeat, start: int, end: int, chance: float) -> None:
        again = 0.5 if node.probability is None else min(max(node.probability, 0.001), 0.999)
        bounded = node.most is not None and node.most <= _MAX_UNROLLED
        passes = node.most if node.most and bounded else min(max(node.least, 1), _MAX_UNROLLED)
        for done in range(passes):
            if done >= node.least:
                self.arcs.append((start, end, None, chance * (1 - again)))
                chance *= again
            last = done == passes - 1
            if bounded and last:
                return self._connect(node.item, start, end, chance)
            if last or len(self.arcs) > _ROOMY_ARCS:
                break
            self._connect(node.item, start, middle := self._state(), chance)
            start, chance = middle, 1.0
        head, tail = self._state(), self._state()
        self.arcs += [(start, head, None, chance), (tail, head, None, again), (tail, end, None, 1 - again)]
        return self._connect(node.item, head, tail, 1.0)

    def _enter(self, place: int, end: int) -> int:
        if (place, end) not in self._entries:
            shared = self._callers.get(place)
            if shared is None and len(self.arcs) > _ROOMY_ARCS:
                shared = self._latest.get(place)
            if shared is None:
                self._entries[place, end] = self._state()
                self._latest[place] = end
                self._waiting.append((place, end, self._callers))
            else:
                self._entries[place, end] = self._entries[place, shared]
                self.arcs.append((shared, end, None, 0.5))
        return self._entries[place, end]
