"""From text, typed or written in a grammar, to the words or keys that are compared."""

from __future__ import annotations

import re
import unicodedata
from itertools import chain, islice, product

from vxml_engine.grammar.numerals import NUMERAL, Words, say_numeral

MAX_READINGS = 24

_SYMBOLS = {
    "en": {"&": "and", "+": "plus", "%": "percent", "@": "at", "*": "star", "#": "pound"},
    "es": {"&": "y", "+": "más", "%": "por ciento", "@": "arroba", "*": "asterisco", "#": "numeral"},
}
_PLAIN = re.compile(r"[a-zà-öø-ÿ\s,.'-]*")
_SYMBOL = re.compile(r"@hes@|[&+%@]|(?<!\S)[*#](?!\S)")
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_LONG_NUMBER = re.compile(r"(?:\d[ ()-]{0,2}){7}")
_CODE = re.compile(r"\b(?:(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]+|[A-Z]{2,})\b")
_KEY_NAME = re.compile(r"DTMF-|STAR|POUND|HASH|\s+")
_KEY_NAMES = {"STAR": "*", "POUND": "#", "HASH": "#"}
_KEYS = frozenset("0123456789*#ABCD")


class _Punctuation(dict[int, str]):
    """A table for `str.translate` that leaves letters, marks, digits and apostrophes."""

    def __missing__(self, code: int) -> str:
        kind = unicodedata.category(chr(code))
        self[code] = chr(code) if kind[0] in "LMN" else "" if kind == "Cf" else " "
        return self[code]


_PUNCTUATION = _Punctuation({ord(mark): "'" for mark in "'’ʼ"})


def spoken(text: str, language: str) -> list[Words]:
    """The ways to say `text`, likeliest first, as a recogniser spells them: lower case, numerals as words."""
    language = language.partition("-")[0].lower()
    text = unicodedata.normalize("NFKC", text.replace("´", "'")).lower()
    symbols = _SYMBOLS.get(language, {})
    text = _SYMBOL.sub(lambda found: f" {symbols.get(found[0], '')} ", text)  # Nuance's @hes@ is a pause.
    parts = [
        say_numeral(part, language) if place % 2 else (_plain_words(part),)
        for place, part in enumerate(NUMERAL.split(text))
    ]
    if len(parts) == 1:
        return [parts[0][0]]
    # People keep to one manner, so "202 555 0143" is read all in digits before any mixture is tried.
    manners = (-1, 0, 1, 2) if _LONG_NUMBER.search(text) else (0, -1, 1, 2)
    uniform = ([ways[min(manner, len(ways) - 1)] for ways in parts] for manner in manners)
    choices = islice(chain(uniform, product(*parts)), MAX_READINGS)
    return list(dict.fromkeys(tuple(chain.from_iterable(choice)) for choice in choices))


def _plain_words(text: str) -> Words:
    return tuple(filter(None, (word.strip("'") for word in text.translate(_PUNCTUATION).split())))


def readings(text: str, language: str) -> list[Words]:
    """The ways to say `text`, in the form that is compared: no case, punctuation or Unicode variants."""
    if _PLAIN.fullmatch(lower := text.lower()):  # The same result, five times as quickly.
        return [tuple(lower.replace("'", "").replace(",", " ").replace(".", " ").replace("-", " ").split())]
    folded = (" ".join(words).casefold().replace("'", "") for words in spoken(text, language))
    # Chinese and Japanese are written without spaces, so each character counts as a word.
    return [tuple(_IDEOGRAPH.sub(r" \g<0> ", words).split()) for words in folded]


def spell_codes(text: str) -> str:
    """With a space after each character of what looks like a code, such as "IBM" or "b52"."""
    return _CODE.sub(lambda code: " ".join(code[0]), text)


def keys(text: str) -> Words | None:
    """The keys that `text` names, as in `12#`, `1 2 pound` or `dtmf-1`; None if it holds anything else."""
    if not _KEYS.issuperset(text):
        text = _KEY_NAME.sub(lambda found: _KEY_NAMES.get(found[0], ""), text.upper())
    return tuple(text) if _KEYS.issuperset(text) else None


def unaccented(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
