"""What rooms, handsets and lines do to speech, made up at random; and sounds that are not speech."""

from __future__ import annotations

import numpy as np

from vxml_engine.speech.pcm import RATE, Floats
from vxml_engine.speech.sphinx.training.corpus import Random

PACKET = 160


def loudness(samples: Floats) -> float:
    """The root mean square of the louder packets."""
    powers = (samples[: len(samples) // PACKET * PACKET].reshape(-1, PACKET) ** 2).mean(1)
    return float(np.sqrt(powers[powers >= powers.max() / 100].mean())) + 1e-9


def coloured(samples: Floats, random: Random, depth: float, tilt: float = 0, band: bool = False) -> Floats:
    """Through a smooth random filter, `depth` dB uneven and falling by `tilt` dB an octave."""
    size = 1 << len(samples).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / RATE) + 1
    decibels = np.interp(np.sqrt(hertz), np.linspace(10, 63, 6), random.normal(0, depth, 6))
    gains = 10 ** ((decibels - tilt * np.log2(hertz.clip(min=100) / 1000)) / 20)
    if band:
        gains /= np.sqrt(
            (1 + (random.uniform(100, 350) / hertz) ** 8) * (1 + (hertz / random.uniform(3200, 3800)) ** 40)
        )
    return np.fft.irfft(np.fft.rfft(samples, size) * gains)[: len(samples)].astype(np.float32)


def _in_a_room(samples: Floats, random: Random) -> Floats:
    echoes = random.normal(size=2000) * np.exp(-np.arange(2000) / random.uniform(60, 400))
    echoes *= random.uniform(0.1, 0.7) / np.linalg.norm(echoes)
    echoes[0] = 1
    size = 1 << (len(samples) + len(echoes)).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(echoes, size))[: len(samples)].astype(
        np.float32
    )


def over_a_line(clean: Floats, other: Floats, random: Random, worst: float = 5) -> Floats:
    """`other` is speech for the background; `worst` is the lowest signal-to-noise ratio, in dB."""
    samples = _in_a_room(clean, random) if random.random() < 0.3 else clean
    level = loudness(samples)
    if random.random() < 0.7:
        noise = coloured(random.standard_normal(len(samples), np.float32), random, 3, random.uniform(-3, 6))
        samples = samples + noise * (level / loudness(noise) / 10 ** (random.uniform(worst, 30) / 20))
    if random.random() < 0.15:
        echo = np.resize(np.roll(other, random.integers(len(other))), len(samples))
        samples = samples + echo * (level / loudness(other) / 10 ** (random.uniform(18, 30) / 20))
    samples = coloured(samples, random, random.uniform(0, 7), random.normal(0, 1.5), random.random() < 0.4)
    if random.random() < 0.1:  # Lost packets, concealed as a listener does.
        for at in np.flatnonzero(random.random(len(samples) // PACKET - 1) < 0.06) * PACKET:
            samples[at + PACKET : at + 2 * PACKET] = samples[at : at + PACKET]
    if random.random() < 0.35:  # A phone that sends comfort noise, or nothing, until it detects speech.
        loud = np.flatnonzero(np.abs(clean) > loudness(clean) * random.uniform(0.1, 0.6))
        start, stop = loud[0] - random.integers(500), loud[-1] + random.integers(800)
        muted = np.r_[: max(start, 0), stop : len(samples)]
        samples[muted] = random.normal(
            0, loudness(samples) * random.choice([0, 0.002, 0.005, 0.01]), len(muted)
        )
    return samples * (random.uniform(500, 4000) / loudness(samples))


def in_noise(samples: Floats, random: Random, decibels: float, tilt: float) -> Floats:
    noise = coloured(random.standard_normal(len(samples), np.float32), random, 1, tilt)
    return samples + noise * (loudness(samples) / loudness(noise) / 10 ** (decibels / 20))


def with_click(samples: Floats, random: Random) -> Floats:
    """A smack of the lips or a knock on the handset, before or after the words."""
    click = coloured(random.standard_normal(random.integers(80, 500), np.float32), random, 5)
    click *= loudness(samples) * random.uniform(0.2, 1.5) / click.std()
    at = random.integers(800) if random.random() < 0.5 else len(samples) - len(click) - random.integers(800)
    return samples + np.roll(np.pad(click, (0, len(samples) - len(click))), at)


def not_speech(random: Random) -> Floats:
    """Notes, or bursts of noise like coughs, knocks and crackle, after a moment's quiet."""
    parts = [np.zeros(2400)]
    musical = random.random() < 0.5
    for _ in range(random.integers(1, 7 if musical else 4)):
        time = np.arange(random.integers(800, 4000)) / RATE
        if musical:
            pitches = random.uniform(110, 700) * np.array([1, 1.26, 1.5])[: random.integers(1, 4)]
            partials = [(pitch * n, n) for pitch in pitches for n in range(1, random.integers(2, 12))]
            sound = np.sum([np.sin(2 * np.pi * f * time) / n for f, n in partials if f < RATE / 2], 0)
        else:
            sound = coloured(random.standard_normal(len(time), np.float32), random, 8, random.uniform(-2, 8))
        parts.append(sound / sound.std() * np.exp(-time * random.uniform(0, 15)) * (time / 0.01).clip(max=1))
    samples = np.concatenate([*parts, np.zeros(2000)])
    return (2000 * samples + random.normal(0, 10, len(samples))).astype(np.float32)
