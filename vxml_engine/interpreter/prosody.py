"""SSML's voice, prosody, emphasis and break, as numbers. A value that makes no sense changes nothing."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache

from vxml_engine.document.schema import seconds
from vxml_engine.document.tree import Element
from vxml_engine.interpreter.prompts import Break, Voice

MAX_BREAK = 300.0

_LABELS = {
    "rate": {"x-slow": 0.6, "slow": 0.8, "medium": 1.0, "fast": 1.25, "x-fast": 1.6},
    "pitch": {"x-low": 0.7, "low": 0.85, "medium": 1.0, "high": 1.2, "x-high": 1.4},
    "volume": {"silent": 0.0, "x-soft": 0.3, "soft": 0.6, "medium": 1.0, "loud": 1.4, "x-loud": 1.8},
}
_RANGES = {"rate": (0.3, 3.0), "pitch": (0.5, 2.0), "volume": (0.0, 2.0)}
_STRENGTHS = {"none": 0.0, "x-weak": 0.05, "weak": 0.15, "medium": 0.4, "strong": 0.7, "x-strong": 1.2}
_EMPHASIS = {"strong": (0.8, 1.3), "moderate": (0.9, 1.15), "none": (1.0, 1.0), "reduced": (1.1, 0.8)}
_NUMBER = re.compile(r"([+-]?)(\d+\.?\d*|\.\d+)(%|st|Hz|dB)?")
_NORMAL_HERTZ = 120
_NORMAL_WORDS_A_MINUTE = 170


@lru_cache(maxsize=64)
def plain_voice(language: str) -> Voice:
    return Voice(language)


def pause(element: Element) -> Break:
    if time := element.get("time"):
        return Break(min(seconds(time), MAX_BREAK))
    return Break(_STRENGTHS.get(element.get("strength", "medium"), _STRENGTHS["medium"]))


def adjusted(voice: Voice, element: Element) -> Voice:
    get = element.get
    voice = replace(voice, language=get("xml:lang") or voice.language)
    if element.tag == "voice":
        return replace(voice, name=get("name") or voice.name, gender=get("gender") or voice.gender)
    if element.tag == "emphasis":
        rate, volume = _EMPHASIS.get(get("level", "moderate"), _EMPHASIS["moderate"])
        return replace(voice, rate=voice.rate * rate, volume=voice.volume * volume)
    rate, pitch, volume = (
        min(max(_factor(name, get(name, "").strip(), getattr(voice, name)), least), most)
        for name, (least, most) in _RANGES.items()
    )
    return replace(voice, rate=rate, pitch=pitch, volume=volume)


def _factor(name: str, text: str, current: float) -> float:
    if not (parts := _NUMBER.fullmatch(text)):
        return 1.0 if text == "default" else _LABELS[name].get(text, current)
    relative, number = bool(parts[1]), min(max(float(parts[1] + parts[2]), -1000), 1000)
    match parts[3], name:
        case "%", _:  # Without a sign, authors mean a share of normal, as in SSML 1.1.
            return current * (relative + number / 100)
        case "st", _:
            return float(current * 2 ** (number / 12))
        case "dB", _:
            return float(current * 10 ** (number / 20))
        case _, "pitch":
            return current * relative + number / _NORMAL_HERTZ
        case _, "rate":  # VoiceXML 1.0 counts words a minute.
            return current * relative + (number / _NORMAL_WORDS_A_MINUTE if abs(number) > 10 else number)
        case _:  # VoiceXML 1.0's volume runs to 1, and SSML's to 100.
            return current * relative + (number / 100 if abs(number) > 1 else number)
