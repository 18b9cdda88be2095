"""Sample inputs that a grammar matches."""

from __future__ import annotations

import random
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING

from vxml_engine.events import Event
from vxml_engine.grammar.base import Mode
from vxml_engine.grammar.link import LinkedRule
from vxml_engine.grammar.rules import Alternatives, Expansion, Repeat, RuleRef, Sequence, Token

if TYPE_CHECKING:
    from vxml_engine.grammar.compiled import RuleGrammar

_MAX_STEPS = 5000
_PATIENCE = 300
"""Tries in a row that bring nothing new, after which the grammar is taken to have no more."""


def generate(grammar: RuleGrammar, count: int, mode: Mode, seed: int) -> list[str]:
    sampler = _Sampler(grammar.rules(mode), random.Random(seed))
    found: dict[str, None] = {}
    misses = 0
    while len(found) < count and misses < _PATIENCE:
        misses += 1
        tokens = sampler.sample()
        text = " ".join(tokens or ())
        text = text if mode == "voice" else text.replace(" ", "")
        if tokens is None or text in found:
            continue
        with suppress(Event):  # A faulty tag is for the caller to find, with this very input.
            if grammar.match(text, mode) is None:
                continue
        found[text], misses = None, 0
    return list(found)


class _Sampler:
    def __init__(self, rules: list[LinkedRule], chance: random.Random) -> None:
        self._rules, self._chance = rules, chance
        self._weights: dict[int, list[float]] = {}

    def sample(self) -> list[str] | None:
        """The tokens of one random derivation, or None if it ran on too long."""
        tokens: list[str] = []
        waiting: list[tuple[Expansion, LinkedRule]] = [(self._rules[0].rule.expansion, self._rules[0])]
        for _ in range(_MAX_STEPS):
            if not waiting:
                return tokens
            node, rule = waiting.pop()
            match node:
                case str(text) | Token(text):
                    tokens += text.split()
                case Sequence(items):
                    waiting += [(item, rule) for item in reversed(items)]
                case Alternatives(items):
                    if not items:
                        break
                    waiting.append((self._choose(node), rule))
                case Repeat(item):
                    waiting += [(item, rule)] * self._passes(node)
                case RuleRef(uri):
                    callee = self._rules[rule.targets[uri]]
                    waiting.append((callee.rule.expansion, callee))
            if len(waiting) > _MAX_STEPS:
                break
        return None

    def _choose(self, node: Alternatives) -> Expansion:
        if id(node) not in self._weights:
            weights = (max(node.weights.get(place, 1.0), 1e-6) for place in range(len(node.items)))
            self._weights[id(node)] = list(accumulate(weights))
        return self._chance.choices(node.items, cum_weights=self._weights[id(node)])[0]

    def _passes(self, node: Repeat) -> int:
        passes, again = node.least, 0.5 if node.probability is None else min(node.probability, 0.9)
        while passes != node.most and self._chance.random() < again:
            passes += 1
        return min(passes, _MAX_STEPS + 1)
