"""Time to train on each of three public corpora, and to understand one sentence.

    python -m benchmarks.intents

Training is timed from an empty cache, with the embedding model already downloaded.
"""

import asyncio
import json
import os
import time
from statistics import mean, quantiles

from benchmarks.harness import run
from tests.support.needs import shared
from vxml_engine.fetch.files import read_file
from vxml_engine.grammar import intents, robust
from vxml_engine.grammar.intents import encoder
from vxml_engine.grammar.loader import from_phrases

SHARED = shared("intents")
MAX_TRAINING_SECONDS = 120
MAX_SENTENCE_MS = 10


def milliseconds(grammar, text):
    start = time.perf_counter()
    grammar.meanings(text, "voice")
    return 1000 * (time.perf_counter() - start)


def learned(name):
    start, before = time.perf_counter(), os.times().children_user
    grammar = asyncio.run(intents.load(read_file((SHARED / f"{name}.intents.yml").as_uri())))
    seconds, cpu = time.perf_counter() - start, os.times().children_user - before
    lines = (SHARED / f"{name}.jsonl").read_text("utf-8").splitlines()
    before = time.process_time()
    times = [milliseconds(grammar, json.loads(line)["text"]) for line in lines[:: len(lines) // 700]]
    each = 1000 * (time.process_time() - before) / len(times)
    print(
        f"{name}: trained in {seconds:.0f} s ({cpu:.0f} s of CPU); a sentence takes {mean(times):.1f} ms "
        f"({each:.1f} of CPU), and {quantiles(times, n=20)[-1]:.1f} ms at the 95th percentile"
    )
    return seconds <= MAX_TRAINING_SECONDS and mean(times) <= MAX_SENTENCE_MS


def tolerant(count):
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    names = ["".join(syllables[n // 70**place % 70] for place in range(3)).title() for n in range(count)]
    grammar = robust.tolerant(from_phrases(tuple(names), "voice"))
    texts = [f"uh I want {names[0]} no wait {name} I guess" for name in names[:: count // 10]]
    first, *times = [milliseconds(grammar, text) for text in texts * 10]
    print(f"robust parsing among {count:,} names: {mean(times):.2f} ms, after {first:.0f} ms for the first")
    return mean(times) <= MAX_SENTENCE_MS


def main(cache):
    if not encoder.present():
        encoder.download()
    os.environ.update(VXML_EMBEDDINGS=str(encoder.folder()), VXML_INTENTS_CACHE=str(cache))
    return all([*map(tolerant, [10, 50_000]), *map(learned, ["banking77", "clinc150", "snips"])])


if __name__ == "__main__":
    run(main)
