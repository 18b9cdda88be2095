"""Recorded clips, made-up sounds and grammars, for the speech tests and benchmarks."""

import csv
from pathlib import Path

import numpy as np
import soundfile

from vxml_engine.fetch.files import read_file
from vxml_engine.grammar.loader import from_phrases, load
from vxml_engine.interpreter.channel import Listening
from vxml_engine.speech.pcm import RATE, to_pcm

ZIP = "builtin:grammar/digits?length=5"


def clips(folder, kind):
    with (folder / "clips.tsv").open() as table:
        return [row for row in csv.DictReader(table, delimiter="\t") if row["set"] == kind]


def sound_of(folder, clip):
    return soundfile.read(folder / clip["file"], dtype="int16")[0].tobytes()


def silence(seconds):
    return bytes(2 * round(seconds * RATE))


def hiss(seconds, size, seed=0):
    return to_pcm(np.random.default_rng(seed).normal(0, size, round(seconds * RATE)))


def tone(seconds, size=5000, hertz=440):
    return to_pcm(size * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE))


async def grammar(source, **options):
    async def fetch(url):
        return read_file(url)

    return await load(source.as_uri() if isinstance(source, Path) else source, fetch, **options)


def listening_for(*phrases, language="en-US", **properties):
    return Listening((from_phrases(phrases, "voice", language=language),), language=language, **properties)
