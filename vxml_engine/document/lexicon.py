"""Pronunciation lexicons, in W3C's Pronunciation Lexicon Specification (PLS) 1.0."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

from lxml import etree

from vxml_engine.document.xml import parse_xml
from vxml_engine.events import Event

_DECLARATION = re.compile(r"<\?xml [^>]*>")  # Its encoding is no longer true of decoded text.


@dataclass(slots=True)
class Lexeme:
    ipa: list[str] = field(default_factory=list)
    arpabet: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    """Other spellings, to be said in the word's place."""


@lru_cache(maxsize=32)
def read_lexicons(texts: tuple[str, ...]) -> dict[str, Lexeme]:
    """Lexemes by their case-folded spelling."""
    lexemes: dict[str, Lexeme] = {}
    for text in texts:
        root = parse_xml(_DECLARATION.sub("", text).encode(), "a pronunciation lexicon")
        for entry in root.iterfind("{*}lexeme"):
            for grapheme in entry.iterfind("{*}grapheme"):
                lexeme = lexemes.setdefault(_text(grapheme).casefold(), Lexeme())
                lexeme.aliases += map(_text, entry.iterfind("{*}alias"))
                for phoneme in entry.iterfind("{*}phoneme"):
                    alphabet = phoneme.get("alphabet", root.get("alphabet", "ipa")).lower()
                    if alphabet == "ipa":
                        lexeme.ipa.append(_text(phoneme))
                    elif "arpabet" in alphabet or "cmu" in alphabet:
                        lexeme.arpabet.append(_text(phoneme))
                    else:
                        cause = f"a lexicon uses the alphabet {alphabet!r}, not ipa or x-arpabet"
                        raise Event("error.unsupported.format", cause)
    return lexemes


def _text(element: etree._Element) -> str:
    return " ".join((element.text or "").split())
