"""Callers for `repair.py`, and two ways of hearing them: a model of a recogniser, and the real one.

They share no code or constant with the policies that they test.
"""

import csv
import hashlib
import math
import pickle
import random
from pathlib import Path

from vxml_engine.interpreter.channel import Hypothesis

NOTICES = 0.75  # A wrong value that is read back in passing.
CORRECTS = 0.6  # Says "no, Austin" and not just "no".
USES_KEYS = 0.85
SLIPS = 0.02  # Answers a confirmation wrongly.
FIELDS = ("first", "second", "third")
SHARED = Path(__file__).resolve().parents[2] / "shared" / "speech"


class Caller:
    """What one caller wants and does. The same seed behaves alike under every policy."""

    def __init__(self, seed, ears):
        self.seed, self.ears = seed, ears
        rng = random.Random(f"caller {seed}")
        self.wants = {field: rng.choice(ears.values) for field in FIELDS}
        self.uses_keys = rng.random() < USES_KEYS
        self.voice = ears.voice(rng)
        self._heard, self._luck = {}, {}

    def luck(self, field, kind, count):
        if (key := (field, kind, count)) not in self._luck:
            self._luck[key] = random.Random(f"{self.seed} {key}").random()
        return self._luck[key]

    def reply(self, field, offered, count, in_passing):
        """To a value read back. None is letting it pass."""
        right, luck = offered == self.wants[field], self.luck(field, "reply", count)
        if in_passing and (right or luck > NOTICES):
            return None
        if not in_passing and right != (luck < SLIPS):
            return "yes"
        corrects = not right and self.luck(field, "corrects", count) < CORRECTS
        return f"no {self.wants[field]}" if corrects else "no"

    async def say(self, field, words, context, count, advised):
        """The n-best list and the noise, the `count`th time that they say this of the field."""
        if (key := (field, words, context, count, advised)) not in self._heard:
            self._heard[key] = await self.ears.hear(self.voice, f"{self.seed} {field}", words, *key[2:])
        return self._heard[key]


class Modelled:
    """Each word gets a score: a signal if it was said, plus Gaussian noise. Confidence is the posterior,
    under a misjudged signal. Part of the noise is the caller's own, so their errors repeat."""

    values = tuple(
        "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa "  # noqa: SIM905
        "quebec romeo sierra tango".split()
    )
    REPEATS = 0.35
    UNINTELLIGIBLE = 0.03

    def __init__(self, signal):
        self.signal = signal

    def voice(self, rng):
        """Callers differ, and the line's noise explains part of that."""
        line = rng.gauss(0, 0.6)
        signal = max(self.signal + line + rng.gauss(0, 0.4), 0.5)
        return signal, min(max((4.5 - self.signal - line) / 4, 0), 1)

    async def hear(self, voice, who, words, context, count, advised):
        signal, noise = voice
        rng, habit = random.Random(f"{who} {words} {count}"), random.Random(who)
        signal = max(signal + 0.3 * advised + rng.gauss(0, 0.3), 0.3)
        if rng.random() < self.UNINTELLIGIBLE:
            return (), noise
        first, _, value = words.partition(" ")
        if first in ("yes", "no") and not value:
            heard = self._posterior(("yes", "no"), first, signal, rng, rng)
        else:
            heard = self._posterior(self.values, value or first, signal, rng, habit)
        best = sorted(heard.items(), key=lambda pair: -pair[1])[:5]
        lead = "no " if value else ""
        return tuple(
            Hypothesis(lead + word, round(chance, 3)) for word, chance in best if chance > 0.01
        ), noise

    def _posterior(self, words, said, signal, rng, habit):
        assumed = signal * rng.lognormvariate(0, 0.2)
        own, fresh = math.sqrt(self.REPEATS), math.sqrt(1 - self.REPEATS)
        odds = {
            word: math.exp(
                assumed * (signal * (word == said) + own * habit.gauss(0, 1) + fresh * rng.gauss(0, 1))
            )
            for word in words
        }
        total = sum(odds.values())
        return {word: each / total for word, each in odds.items()}


class Recorded:
    """Spoken digits, "yes" and "no", with white noise added, through the recogniser that calls use.

    "No, seven" is two clips joined. Tuning and testing share speakers, but no clip.
    """

    values = tuple("zero one two three four five six seven eight nine".split())  # noqa: SIM905
    NOISES = 2

    def __init__(self, decibels, half, listenings, cache):
        from vxml_engine.speech.offline import OfflineSpeech

        self._decibels, self._listenings, self._cache = decibels, listenings, cache
        self._speech, self._known = OfflineSpeech(), {}
        with (SHARED / "clips.tsv").open() as table:
            rows = [
                row for row in csv.DictReader(table, delimiter="\t") if row["set"] in ("digit", "command")
            ]
        clips = {}
        for row in rows:
            clips.setdefault((row["set"] == "digit" and row["speaker"], row["text"]), []).append(row)
        self._clips = {key: each[half::2] for key, each in clips.items()}
        self._speakers = sorted({speaker for speaker, _ in clips if speaker})

    def voice(self, rng):
        return rng.choice(self._speakers)

    async def hear(self, speaker, who, words, context, count, advised):
        turn = random.Random(who).randrange(1000) + count
        takes = self._clips.get((speaker, words.split()[-1])) or self._clips[False, words]
        take = turn % (len(takes) * self.NOISES)
        rows = [takes[take % len(takes)]]
        if " " in words:
            noes = self._clips[False, "no"]
            rows.insert(0, noes[(take + self.values.index(words.split()[1])) % len(noes)])
        key = (*(row["file"] for row in rows), take, self._decibels, context)
        if key not in self._known:
            path = self._cache / hashlib.sha256(repr(key).encode()).hexdigest()
            if not path.exists():
                decision = await self._speech.recognize(self._sound(rows, take), self._listenings[context])
                path.write_bytes(pickle.dumps((decision.input.hypotheses, decision.input.noise)))
            self._known[key] = pickle.loads(path.read_bytes())
        return self._known[key]

    def _sound(self, rows, seed):
        import numpy as np
        import soundfile

        parts = []
        for row in rows:
            samples = soundfile.read(SHARED / row["file"])[0]
            loud = np.flatnonzero(np.convolve(samples**2, np.ones(80), "same") > 0.02 * 80 * samples.var())
            parts += [samples[loud[0] : loud[-1]], np.zeros(800)]
        level = np.concatenate(parts[::2]).std()
        sound = np.concatenate([np.zeros(8000), *parts, np.zeros(16000)])
        sound += np.random.default_rng(seed).normal(0, level / 10 ** (self._decibels / 20), len(sound))
        return (sound.clip(-1, 1) * 32767).astype(np.int16).tobytes()
