"""A grammar made of rules, whatever format they were written in."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from cachetools import LRUCache

from vxml_engine.events import Event
from vxml_engine.grammar import matcher
from vxml_engine.grammar.base import Grammar, Meaning, Mode, OpenSpeech, Progress, WordNetwork
from vxml_engine.grammar.link import LinkedRule, reachable
from vxml_engine.grammar.numerals import Words
from vxml_engine.grammar.rules import Token, leaves
from vxml_engine.grammar.states import CompiledRule, compile_rules
from vxml_engine.grammar.tags.evaluate import check_syntax, interpret
from vxml_engine.grammar.words import keys, readings, spell_codes, spoken, unaccented

MAX_INPUT = 20_000
"""Characters. Longer input matches nothing."""


class RuleGrammar(Grammar):
    def __init__(
        self,
        digest: str,
        modes: frozenset[Mode],
        language: str,
        get_rules: Callable[[Mode], list[LinkedRule]],
        lexicons: tuple[str, ...] = (),
    ) -> None:
        self.digest, self.modes, self.language = digest, modes, language
        self._language, self._get_rules, self._lexicons = language, get_rules, lexicons
        self._linked: dict[Mode, list[LinkedRule]] = {}
        self._compiled: dict[Mode, list[CompiledRule]] = {}

    def rules(self, mode: Mode) -> list[LinkedRule]:
        """The rule form for one of `modes`, root first."""
        if mode not in self._linked:
            self._linked[mode] = self._get_rules(mode)
        return self._linked[mode]

    def compiled(self, mode: Mode) -> list[CompiledRule]:
        if mode not in self._compiled:
            self._compiled[mode] = compile_rules(self.rules(mode), mode)
        return self._compiled[mode]

    def prepare(self) -> None:
        """Build now what the first input would otherwise wait for: indexes, and the copy for workers."""
        for each in self._every_rule():
            _ = each.start
        _ = "voice" in self.modes and self._accented, self._packed

    def progress(self, text: str, mode: Mode) -> Progress:
        progress = Progress.DEAD
        for words in self._readings(text, mode):
            found = matcher.progress(self.compiled(mode)[0], words)
            progress = found if progress is Progress.DEAD else progress | found
        return progress

    def parse(self, text: str, mode: Mode) -> matcher.Parse | None:
        """The logical parse, with no tags run."""
        for words in self._readings(text, mode):
            if (found := matcher.parse(self.compiled(mode)[0], words)) is not None:
                return found
        return None

    def match(self, text: str, mode: Mode, now: datetime | None = None) -> Meaning | None:
        joiner = " " if mode == "voice" else ""
        for words in self._readings(text, mode):
            root = self.compiled(mode)[0]
            if (found := matcher.parse(root, words)) is None:
                continue
            utterance = joiner.join([item for item in found if type(item) is str])
            if not self._has_semantics(mode):
                return Meaning(utterance, utterance)
            if result := interpret(root, found, joiner, now):
                value = result.value
                sole_slot = root.rule.header.format == "gsl" and isinstance(value, dict) and len(value) == 1
                return Meaning(value, utterance, sole_slot=sole_slot)
        return None

    def for_recognizer(self) -> WordNetwork | OpenSpeech:
        return self._network

    def generate(self, count: int, mode: Mode = "voice", seed: int = 0) -> list[str]:
        """Up to `count` different inputs that match, the same for the same seed."""
        from vxml_engine.grammar.generate import generate

        return generate(self, count, mode, seed) if mode in self.modes else []

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """The spoken words, as a recogniser spells them."""
        return frozenset(word for token in self._tokens() for words in spoken(*token) for word in words)

    def _tokens(self) -> set[tuple[str, str]]:
        """Each spoken token as it is written, with its language."""
        return {
            (token, rule.header.language)
            for rule in (reachable(self.rules("voice")) if "voice" in self.modes else [])
            for leaf in leaves(rule.expansion)
            if isinstance(leaf, str | Token)
            for token in (leaf if isinstance(leaf, str) else leaf.text).split()
        }

    @cached_property
    def dialects(self) -> frozenset[str]:
        """The formats and tag styles in use that are not W3C's, such as `gsl` or `dollar-tags`."""
        found: set[str] = set()
        for each in self._every_rule():
            found |= {each.rule.header.format, *each.scripts.styles()}
        return frozenset(found - {"srgs-xml", "srgs-abnf", "phrases"})

    def tag_faults(self) -> list[Event]:
        """The syntax errors in the tags, which a call meets only when it runs them."""
        faults = {}
        for each in self._every_rule():
            header = each.rule.header
            scripts = [(each.scripts.prelude, tag) for tag in header.tags[:1]]
            for script, tag in scripts + [(each.scripts.action(tag), tag) for tag in each.rule.tags]:
                try:
                    if isinstance(script, str):
                        check_syntax(script, (header.url, tag.line))
                except Event as fault:
                    faults[str(fault)] = fault
        return list(faults.values())

    def _every_rule(self) -> list[CompiledRule]:
        return [each for mode in sorted(self.modes) for each in self.compiled(mode)]

    def _readings(self, text: str, mode: Mode) -> Iterator[Words]:
        if mode not in self.modes or len(text) > MAX_INPUT:
            return
        if mode == "dtmf":
            if (pressed := keys(text)) is not None:
                yield pressed
            return
        found = readings(text, self._language)
        yield from found
        if (spelt := spell_codes(text)) != text:
            yield from readings(spelt, self._language)
        if self._accented:
            for words in found:
                if (restored := tuple(self._accented.get(word, word) for word in words)) != words:
                    yield restored

    @cached_property
    def _accented(self) -> dict[str, str]:
        """The grammar's words by how they are typed without accents, unless that is another of its words."""
        if all(each.rule.ascii for each in self.rules("voice")):
            return {}
        written = {token.casefold() for token, _ in self._tokens()}
        words = {word for token in written if not token.isascii() for word in readings(token, "")[0]}
        return {
            plain: word
            for word in sorted(words)
            if (plain := unaccented(word)) not in written and plain != word
        }

    def _has_semantics(self, mode: Mode) -> bool:
        """Without tags or a tag format, the result is the utterance (VoiceXML 2.0 section 3.1.5)."""
        return any(each.rule.tags or each.rule.header.tag_format for each in self.rules(mode))

    @cached_property
    def _network(self) -> WordNetwork:
        from vxml_engine.grammar.network import build_network

        return build_network(self.rules("voice") if "voice" in self.modes else [], self._lexicons)

    @cached_property
    def _packed(self) -> tuple[tuple[Mode, bytes], ...]:
        # One blob for each mode, so that following keys never unpacks the words.
        return tuple((mode, zlib.compress(pickle.dumps(self.rules(mode)), 1)) for mode in self.modes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _revive, (self.digest, self._language, self._packed, self._lexicons)


_REVIVED_BYTES = 4 * 1024 * 1024
_revived: LRUCache[str, RuleGrammar] = LRUCache(
    _REVIVED_BYTES,
    getsizeof=lambda grammar: min(4096 + sum(len(blob) for _, blob in grammar._packed), _REVIVED_BYTES // 2),
)


def _revive(
    digest: str, language: str, packed: tuple[tuple[Mode, bytes], ...], lexicons: tuple[str, ...]
) -> RuleGrammar:
    if (grammar := _revived.get(digest)) is None:
        blobs = dict(packed)
        grammar = RuleGrammar(digest, frozenset(blobs), language, partial(_unpack, blobs), lexicons)
        grammar._packed = packed
        _revived[digest] = grammar
    return grammar


def _unpack(blobs: dict[Mode, bytes], mode: Mode) -> list[LinkedRule]:
    return pickle.loads(zlib.decompress(blobs[mode]))  # type: ignore[no-any-return]
