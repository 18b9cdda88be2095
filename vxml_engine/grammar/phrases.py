"""Grammars made from the text of `<choice>` and `<option>`, and from `dtmf` attributes."""

from __future__ import annotations

import hashlib
import json
from functools import lru_cache

from vxml_engine.events import Event
from vxml_engine.grammar.base import Grammar, Mode
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.grammar.link import link
from vxml_engine.grammar.rules import Alternatives, Expansion, Header, Repeat, RuleRef, Sequence, Source, Tag
from vxml_engine.grammar.words import keys, readings


@lru_cache(maxsize=4096)
def from_phrases(
    phrases: tuple[str, ...], mode: Mode, *, approximate: bool = False, language: str = "en-US"
) -> Grammar:
    """Matches any of the phrases, or if `approximate` any of a phrase's words in order (VoiceXML 2.2.5).

    The interpretation is the phrase as it was given: the first that fits, a whole one before a part of one.
    """
    if mode == "dtmf" and (wrong := [phrase for phrase in phrases if keys(phrase) is None]):
        raise Event("error.badfetch", f"{wrong[0]!r} is not a sequence of keys: use 0-9, *, # or A-D")
    source = Source(Header("", "", mode, language, "phrases", root="main"))
    wholes: list[Expansion] = []
    parts: list[Expansion] = []
    for phrase in phrases:
        if words := [word for word in phrase.split() if mode == "dtmf" or any(readings(word, language))]:
            result = Tag(f"out = {json.dumps(phrase)}")
            wholes.append(Sequence([" ".join(phrase.split()), result]))
            if approximate and mode == "voice" and len(words) > 1:
                parts.append(Sequence([_some_of(words, source), result]))
    source.define("main", Alternatives(wholes + parts))
    rules = link({"": source}, "", "", strict=False)
    digest = hashlib.sha256(repr((phrases, mode, approximate, language)).encode()).hexdigest()[:32]
    return RuleGrammar(digest, frozenset(rules), language, rules.__getitem__)


def _some_of(words: list[str], source: Source) -> Expansion:
    """One rule for each word: it and perhaps some later ones, or only later ones."""
    later: Expansion = words[-1]
    for word in reversed(words[:-1]):
        name = f"from{len(source.rules)}"
        source.define(name, Alternatives([Sequence([word, Repeat(later, 0, 1)]), later]))
        later = RuleRef(f"#{name}")
    return later
