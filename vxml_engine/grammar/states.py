"""Rules as graphs of states for the matcher, built as far as input needs them."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from typing import TypeAlias

from vxml_engine.grammar.base import Mode
from vxml_engine.grammar.link import LinkedRule
from vxml_engine.grammar.numerals import Words
from vxml_engine.grammar.rules import Alternatives, Expansion, Repeat, RuleRef, Sequence, Tag, Token
from vxml_engine.grammar.tags.styles import RuleScripts
from vxml_engine.grammar.words import readings

_MAX_LEADS = 32
_MAX_LEAD_DEPTH = 12

Leads: TypeAlias = list[tuple[Words, bool]]
"""Words that an expansion's matches begin with, each marked True if it is a whole match."""
_UNKNOWN: Leads = [((), False)]


class Expect:
    """Take these words, if any, and add the items to the parse."""

    __slots__ = ("items", "next", "size", "words")

    def __init__(self, words: Words, items: tuple[str | Tag, ...], next: State) -> None:
        if type(next) is Expect and len(next.items) < _MAX_LEADS:
            words, items, next = words + next.words, items + next.items, next.next
        self.words: Words = words
        self.size = len(words)
        self.items: tuple[str | Tag, ...] = items
        self.next: State = next


class Choice:
    """Alternatives, indexed by their leading words, so that their number costs nothing."""

    __slots__ = ("_sorted", "branches", "index", "items", "next", "rule", "sizes")

    def __init__(self, rule: CompiledRule, items: list[Expansion], next: State) -> None:
        self.rule, self.items, self.next = rule, items, next
        self.branches: list[State | None] = [None] * len(items)
        self.index: dict[Words, list[int]] = {}
        for place, item in enumerate(items):
            for words, _ in rule.leads(item):
                self.index.setdefault(words, []).append(place)
        self.sizes = sorted(set(map(len, self.index)))
        self._sorted: list[Words] | None = None

    def branch(self, place: int) -> State:
        state = self.branches[place] = self.rule.compile(self.items[place], self.next)
        return state

    def goes_beyond(self, words: Words) -> bool:
        """Do some leading words begin with these, and go on?"""
        if self._sorted is None:
            self._sorted = sorted(self.index)
        place = bisect_right(self._sorted, words)
        return place < len(self._sorted) and self._sorted[place][: len(words)] == words


class Fork:
    """Try `first`, and failing that `second`."""

    __slots__ = ("first", "second")

    def __init__(self, first: State, second: State) -> None:
        self.first, self.second = first, second


class Loop:
    """The end of each pass through a repeat, which keeps a count rather than being unrolled."""

    __slots__ = ("body", "least", "may_be_empty", "most", "next")
    body: State

    def __init__(self, least: int, most: int | None, may_be_empty: bool, next: State) -> None:
        self.least, self.most, self.may_be_empty, self.next = least, most, may_be_empty, next


class EnterLoop:
    __slots__ = ("loop",)

    def __init__(self, loop: Loop) -> None:
        self.loop = loop


class Call:
    __slots__ = ("next", "reference", "rule")

    def __init__(self, rule: CompiledRule, reference: RuleRef, next: State) -> None:
        self.rule, self.reference, self.next = rule, reference, next


class Skip:
    """GARBAGE."""

    __slots__ = ("next",)

    def __init__(self, next: State) -> None:
        self.next = next


State: TypeAlias = Expect | Choice | Fork | Loop | EnterLoop | Call | Skip | None
"""None is the end of a rule."""


class CompiledRule:
    def __init__(self, linked: LinkedRule, mode: Mode, siblings: list[CompiledRule]) -> None:
        self.rule, self._targets, self._siblings = linked.rule, linked.targets, siblings
        self._language = linked.rule.header.language if mode == "voice" else None
        self._leads: Leads | None = None

    @cached_property
    def start(self) -> State:
        return self.compile(self.rule.expansion, None)

    @cached_property
    def scripts(self) -> RuleScripts:
        return RuleScripts(self.rule, {self._siblings[place].rule.name for place in self._targets.values()})

    def compile(self, node: Expansion, next: State) -> State:
        match node:
            case str(text) | Token(text):
                tokens = (text,) if isinstance(node, Token) else tuple(text.split())
                *others, last = (Expect(words, tokens, next) for words in self._readings(text))
                state: State = last
                for other in reversed(others):
                    state = Fork(other, state)
                return state
            case Tag():
                return Expect((), (node,), next)
            case RuleRef(uri):
                return Call(self._siblings[self._targets[uri]], node, next)
            case Sequence(items):
                for item in reversed(items):
                    next = self.compile(item, next)
                return next
            case Alternatives(items):
                return Choice(self, items, next)
            case Repeat(item, 0, 1):
                return Fork(self.compile(item, next), next)
            case Repeat(item, least, most):
                loop = Loop(least, most, not all(words for words, _ in self.leads(item)), next)
                loop.body = self.compile(item, loop)
                return EnterLoop(loop)
        return Skip(next)

    def _readings(self, text: str) -> list[Words]:
        return readings(text, self._language) if self._language is not None else [tuple(text.split())]

    def leads(self, node: Expansion, depth: int = 0) -> Leads:
        if type(node) is str:
            return [(words, True) for words in self._readings(node)]
        if depth > _MAX_LEAD_DEPTH:
            return _UNKNOWN
        match node:
            case Sequence(items):
                return self._sequence_leads(items, depth + 1)
            case Tag() | Repeat(most=0):
                return [((), True)]
            case Token(text):
                return self.leads(text)
            case Alternatives(items) if len(items) <= _MAX_LEADS:
                found = [lead for item in items for lead in self.leads(item, depth + 1)]
                return found if len(found) <= _MAX_LEADS else _UNKNOWN
            case Repeat(item, least, most):
                found = [(words, whole and most == 1) for words, whole in self.leads(item, depth + 1)]
                return found if least else [*found, ((), True)]
            case RuleRef(uri):
                rule = self._siblings[self._targets[uri]]
                if rule._leads is None:
                    rule._leads = _UNKNOWN  # What it is to itself, should it recurse.
                    rule._leads = rule.leads(rule.rule.expansion, depth + 1)
                return rule._leads
        return _UNKNOWN

    def _sequence_leads(self, items: list[Expansion], depth: int) -> Leads:
        found: Leads | None = None
        for item in items:
            if type(item) is Tag:
                continue
            if found is None:
                found = self.leads(item, depth)
                continue
            if not any(whole for _, whole in found):
                break
            more = self.leads(item, depth)
            if len(found) * len(more) > _MAX_LEADS or any(len(words) > _MAX_LEADS for words, _ in found):
                return [(words, False) for words, _ in found]
            found = [
                (words + rest, complete)
                for words, whole in found
                for rest, complete in (more if whole else _UNKNOWN)
            ]
        return [((), True)] if found is None else found


def compile_rules(linked: list[LinkedRule], mode: Mode) -> list[CompiledRule]:
    compiled: list[CompiledRule] = []
    compiled += [CompiledRule(each, mode, compiled) for each in linked]
    return compiled
