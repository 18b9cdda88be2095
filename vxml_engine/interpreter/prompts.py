"""Prompts as a Channel gets them: SSML flattened to a row of segments, with every value filled in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

BargeinType = Literal["speech", "hotword"]


@dataclass(frozen=True, slots=True)
class Voice:
    """The sum of the `<voice>`, `<prosody>` and `<emphasis>` around some text. Factors of 1 are normal."""

    language: str = "en-US"
    name: str | None = None
    gender: str | None = None
    rate: float = 1.0
    pitch: float = 1.0
    volume: float = 1.0


@dataclass(frozen=True, slots=True)
class Speech:
    text: str
    """Plain words, never markup: `<say-as>` and `<sub>` are already expanded."""
    voice: Voice = Voice()
    private: bool = False
    """It holds the output of a `<value>`, so its sound must not rest on disk or in a shared cache."""
    phonemes: str | None = None
    """IPA from `<phoneme>`, for synthesisers that can use it instead of the text."""


@dataclass(frozen=True, slots=True)
class Audio:
    url: str
    data: bytes
    media_type: str | None = None
    private: bool = False
    """A caller's recording, or a response that no cache may share."""


@dataclass(frozen=True, slots=True)
class Break:
    seconds: float


@dataclass(frozen=True, slots=True)
class Mark:
    name: str


Segment = Speech | Audio | Break | Mark


@dataclass(frozen=True, slots=True)
class Prompt:
    segments: tuple[Segment, ...]
    bargein: bool = True
    bargeintype: BargeinType = "speech"
