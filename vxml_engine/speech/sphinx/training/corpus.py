"""Transcribed clips, and the state that each of their frames belongs to."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import soundfile

from vxml_engine.grammar.base import WordNetwork
from vxml_engine.speech.pcm import Floats, to_pcm
from vxml_engine.speech.sphinx.acoustics import Ints
from vxml_engine.speech.sphinx.alignment import Segment
from vxml_engine.speech.sphinx.decoding import Decoding
from vxml_engine.speech.sphinx.frontend import HOP, Weights
from vxml_engine.speech.sphinx.searches import Network

Random = np.random.Generator
T = TypeVar("T")


@dataclass(slots=True)
class Clip:
    speaker: str
    words: list[str]
    samples: Floats
    segments: list[Segment] = field(default_factory=list)
    """Of the words alone."""
    senones: Ints = field(default_factory=lambda: np.zeros(0, np.intp))


def pick(items: Sequence[T], random: Random) -> T:
    return items[int(random.integers(len(items)))]


def read_clips(table: Path) -> list[Clip]:
    with table.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["set"] == "train"]
    return [
        Clip(
            row["speaker"],
            row["text"].split(),
            soundfile.read(table.parent / row["file"], dtype="float32")[0] * 32768,
        )
        for row in rows
    ]


def slots(choices: Sequence[Mapping[str, float]]) -> WordNetwork:
    """A network for one word from each of the choices in turn. Each maps words to their chances."""
    arcs = [(at, at + 1, word, chance) for at, words in enumerate(choices) for word, chance in words.items()]
    return WordNetwork(tuple(arcs), len(choices))


def label(clips: Sequence[Clip], weights: Weights) -> list[Clip]:
    """Those that could be aligned with their words."""
    for clip in clips:
        decoding = Decoding(weights, Network(slots([{word: 1} for word in clip.words])))
        decoding.feed(to_pcm(clip.samples))
        decoding.finish(0)
        if path := decoding.path():
            clip.segments = [part.segment for part in path if part.segment.word]
            clip.senones = np.concatenate([part.senones[part.states] for part in path])
    return [clip for clip in clips if clip.segments]


def excerpt(clip: Clip, length: int, random: Random) -> Clip:
    """Some words in a row, between the clip's own silences: most of what callers say is short."""
    first = random.integers(max(1, len(clip.segments) - length + 1))
    chosen = clip.segments[first : first + length]
    before, after = clip.segments[0].start, clip.segments[-1].stop
    frames = np.r_[
        max(0, before - random.integers(15, 36)) : before,
        chosen[0].start : chosen[-1].stop,
        after : min(after + random.integers(20, 70), len(clip.senones)),
    ]
    hops = np.r_[frames, frames[-1] + 1, frames[-1] + 2]  # A window is longer than a hop.
    samples = clip.samples[(hops[:, None] * HOP + np.arange(HOP)).ravel()]
    return Clip(
        clip.speaker, [str(segment.word) for segment in chosen], samples, senones=clip.senones[frames]
    )
