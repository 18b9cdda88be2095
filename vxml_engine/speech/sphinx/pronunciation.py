"""How words are said: by a grammar's lexicons, else by the dictionary, else by rule."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from pocketsphinx import get_model_path

from vxml_engine.document.lexicon import Lexeme, read_lexicons
from vxml_engine.speech.espeak import to_ipa

DICTIONARY = Path(get_model_path("en-us/cmudict-en-us.dict"))
MAX_PHONES = 60

_SOUNDS = {
    "AA": "ɑ ɒ a", "AE": "æ", "AH": "ʌ ə ɐ", "AO": "ɔ", "AW": "aʊ", "AY": "aɪ", "B": "b", "CH": "tʃ ʧ",
    "D": "d", "DH": "ð", "EH": "ɛ", "ER": "ɜ ɝ ɚ ɜɹ ɚɹ", "EY": "eɪ e", "F": "f", "G": "ɡ g", "HH": "h ç",
    "IH": "ɪ ᵻ ɨ", "IY": "i", "JH": "dʒ ʤ", "K": "k x", "L": "l ɫ ɬ", "M": "m", "N": "n", "NG": "ŋ",
    "OW": "oʊ əʊ o", "OY": "ɔɪ", "P": "p", "R": "ɹ r ʁ", "S": "s", "SH": "ʃ", "T": "t ɾ ʔ", "TH": "θ",
    "UH": "ʊ", "UW": "u y", "V": "v", "W": "w ʍ", "Y": "j", "Z": "z", "ZH": "ʒ",
    "AH N": "n̩", "AH L": "l̩", "AH M": "m̩", "N Y": "ɲ",
}  # fmt: skip
_ARPABET = {sound: phones for phones, sounds in _SOUNDS.items() for sound in sounds.split()}
_IPA = re.compile("|".join(sorted(_ARPABET, key=len, reverse=True)))


def from_ipa(ipa: str) -> str:
    return " ".join(_ARPABET[sound] for sound in _IPA.findall(re.sub("[ː͡]", "", ipa)))


@cache
def dictionary() -> dict[str, str]:
    """Further pronunciations of a word are under `word(2)`, `word(3)` and so on."""
    return dict(line.split(" ", 1) for line in DICTIONARY.read_text("utf-8").splitlines())


def pronunciations(word: str, lexicons: Sequence[str] = ()) -> tuple[str, ...]:
    """Each is a row of the model's phones. A word with none cannot be heard."""
    lexeme = read_lexicons(tuple(lexicons)).get(word.casefold())
    ways = (lexeme and _from_lexeme(lexeme)) or _usual(word.lower().replace("’", "'"))
    return tuple(way for way in ways if 0 < len(way.split()) <= MAX_PHONES)


def _from_lexeme(lexeme: Lexeme) -> tuple[str, ...]:
    spelled = [
        " ".join(way for word in alias.split() for way in pronunciations(word)[:1])
        for alias in lexeme.aliases
    ]
    arpabet = [re.sub(r"\d", "", phones).upper().split() for phones in lexeme.arpabet]
    valid = [" ".join(phones) for phones in arpabet if all(phone in _SOUNDS for phone in phones)]
    return tuple(filter(None, [*map(from_ipa, lexeme.ipa), *valid, *spelled]))


@lru_cache(maxsize=100_000)
def _usual(word: str) -> tuple[str, ...]:
    known = dictionary()
    if word in known:
        return tuple(known[key] for key in (word, *(f"{word}({n})" for n in (2, 3, 4))) if key in known)
    if word == "0":
        return _usual("zero") + _usual("oh")
    if not all("LATIN" in unicodedata.name(letter, "") for letter in word if letter.isalpha()):
        return ()  # The rules would only name the script.
    return (from_ipa(to_ipa(word.replace("_", " "))),)
