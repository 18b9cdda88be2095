"""The ways that people say what is written in figures: "25", "3:15", "$12.50", "21st"."""

from __future__ import annotations

import re
from functools import lru_cache

Words = tuple[str, ...]

NUMERAL = re.compile(
    r"((?:(?<!\S)[-−])?[$€£]?(?:\d+(?:[.,:]\d+)*|(?<![\w.])\.\d+)(?:(?:st|nd|rd|th)\b)?)", re.ASCII
)
_LONGEST_CARDINAL = 12
_WORDS = {
    "en": {"-": "minus", ".": "point", "$": "dollar", "€": "euro", "£": "pound", "and": "and", "¢": "cent"},
    "es": {"-": "menos", ".": "punto", "$": "peso", "€": "euro", "£": "libra", "and": "con", "¢": "centavo"},
}
_DECIMAL = re.compile(r"(\d{1,3}(?:,\d{3})+|\d*)(?:\.(\d+))?")


@lru_cache(maxsize=8192)
def say_numeral(numeral: str, language: str) -> tuple[Words, ...]:
    """The plainest way comes first, and digit by digit last."""
    try:
        ways = _ways(numeral.replace("−", "-"), language)
    except NotImplementedError:  # A language whose numbers we cannot spell keeps its figures.
        ways = [numeral]
    return tuple(tuple(re.split(r"[\s,-]+", way.strip("-").lower())) for way in ways)


def _ways(numeral: str, language: str) -> list[str]:
    words = _WORDS.get(language, {})
    if numeral.isdigit():
        return _whole(numeral, language)
    if numeral[0] == "-":
        return [f"{words.get('-', 'minus')} {way}" for way in _ways(numeral[1:], language)]
    if numeral[0] in "$€£":
        return _money(numeral[0], numeral[1:], language)
    if numeral[-1].isalpha():
        figures = re.sub(r"\D", "", numeral)
        return _spell(figures, language, "ordinal") if len(figures) <= _LONGEST_CARDINAL else [numeral]
    if clock := re.fullmatch(r"(\d\d?):(\d\d)", numeral):
        return _clock(clock[1], clock[2], language)
    if language != "en" and not re.fullmatch(r"\d+\.\d\d?", numeral):  # Their comma is the decimal mark.
        numeral = numeral.translate({ord(","): ".", ord("."): ","})
    if decimal := _DECIMAL.fullmatch(numeral):
        wholes = _whole(decimal[1].replace(",", ""), language)[:2] if decimal[1] else [""]
        fraction = f" {words.get('.', 'point')} {_digits(decimal[2], language)}" if decimal[2] else ""
        return [(whole + fraction).strip() for whole in wholes]
    groups = re.findall(r"\d+", numeral)
    return [" ".join(_whole(group, language)[manner] for group in groups) for manner in (0, -1)]


@lru_cache(maxsize=1024)
def _spell(figures: str, language: str, to: str = "cardinal") -> list[str]:
    from num2words import num2words

    said: str = num2words(int(figures), lang=language, to=to)
    if language == "es" and said.endswith("uno"):
        return [said, said[:-1], said[:-1] + "a"]
    return [said.replace(" and ", " "), said] if language == "en" else [said]


def _digits(figures: str, language: str) -> str:
    return " ".join(_spell(figure, language)[0] for figure in figures)


def _whole(figures: str, language: str) -> list[str]:
    ways = []
    if figures[0] != "0" and len(figures) <= _LONGEST_CARDINAL:
        ways += _spell(figures, language)
        if language == "en" and len(figures) in (3, 4):
            ways.append(f"{_spell(figures[:-2], language)[0]} {_pair(figures[-2:], 'hundred')}")
        if ways[0].startswith(("one hundred", "one thousand", "one million")):
            ways.append("a" + ways[1].removeprefix("one"))
    digits = _digits(figures, language)
    oh = [digits.replace("zero", "oh")] if language == "en" and "0" in figures else []
    if not ways:  # "05" may be a day or a month.
        ways = [digits, *_spell(figures, language)[:1]] if len(figures) == 2 else [digits]
    return [*dict.fromkeys(ways + oh), digits]


def _pair(figures: str, round_word: str) -> str:
    """The last two figures of a year or a time, in English."""
    if figures == "00":
        return round_word
    return ("oh " if figures[0] == "0" else "") + _spell(figures, "en")[0]


def _clock(hour: str, minute: str, language: str) -> list[str]:
    hours = _spell(hour, language)
    if language == "en":
        ways = [f"{hours[0]} {_pair(minute, word)}".strip() for word in ("o'clock", "", "hundred")]
        return ways if hour[0] != "0" else ways + [f"oh {way}" for way in ways]
    return hours if minute == "00" else [f"{way} {_spell(minute, language)[0]}" for way in hours]


def _money(sign: str, amount: str, language: str) -> list[str]:
    words, plain = _WORDS.get(language), _ways(amount, language)
    if not words:
        return plain

    def counted(figures: str, unit: str) -> str:
        number = _whole(figures.lstrip("0") or "0", language)[0]
        return f"{number} {words[unit]}{'' if figures.lstrip('0') == '1' else 's'}"

    if not (parts := re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d*)(?:[.,](\d\d?))?", amount)):
        return [f"{way} {words[sign]}s" for way in plain]
    whole, cents = counted(parts[1].replace(",", ""), sign), (parts[2] or "").ljust(2, "0")
    if cents == "00":
        return [whole, *plain]
    return [f"{whole} {words['and']} {counted(cents, '¢')}", f"{whole} {counted(cents, '¢')}", *plain]
