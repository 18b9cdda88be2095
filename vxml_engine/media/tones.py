"""Keys as tones in the audio (ITU-T Q.23 and Q.24), and the beep."""

from __future__ import annotations

import numpy as np

from vxml_engine.media.keys import Keys
from vxml_engine.speech.pcm import RATE, Floats, to_pcm, to_samples

GRID = "123A456B789C*0#D"
ROWS, COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477, 1633)

# Short enough to pass a tone that is 1.5 % off, and taken every 10 ms so that 40 ms fill three.
WINDOW, HOP, STEADY_WINDOWS = 110, 80, 3
PURITY = 0.7
"""The share of a window's energy that the two tones must hold."""
FAINTEST = WINDOW * 150**2 / 2
"""The energy of one tone at about -44 dBm0."""
TWIST = 10.0
"""How many times stronger one tone may be than the other."""
RIVAL = 0.25
"""How strong a third tone may be, beside the one of its group."""

_WAVES = np.exp(2j * np.pi * np.outer(np.arange(WINDOW), ROWS + COLUMNS) / RATE).astype(np.complex64)


def tone(seconds: float, *frequencies: float) -> bytes:
    time = np.arange(round(seconds * RATE)) / RATE
    return to_pcm(np.sin(2 * np.pi * np.outer(frequencies, time)).sum(axis=0) * 6000)


def key_tone(key: str, seconds: float) -> bytes:
    row, column = divmod(GRID.index(key), 4)
    return tone(seconds, ROWS[row], COLUMNS[column])


class ToneDetector:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._tail = b""
        self._pressed: str | None = None
        self._candidate: str | None = None
        self._steady = self._absent = 0

    def feed(self, frame: bytes | None) -> None:
        if frame is None:  # One or two lost packets must not split a press in two.
            self._tail = b""
            self._see(None)
            return
        pcm = self._tail + frame
        samples = to_samples(pcm)
        starts = range(0, len(samples) - WINDOW + 1, HOP)
        for start in starts:
            self._see(_key_in(samples[start : start + WINDOW]))
        self._tail = pcm[len(starts) * HOP * 2 :]

    def _see(self, key: str | None) -> None:
        self._steady = self._steady + 1 if key == self._candidate else 1
        self._candidate = key
        self._absent = 0 if key == self._pressed else self._absent + 1
        if self._absent >= STEADY_WINDOWS:
            self._pressed = None
        if key and key == self._pressed:
            self._keys.still_pressed()
        elif key and self._steady >= STEADY_WINDOWS:
            self._pressed, self._absent = key, 0
            self._keys.report(key, "tone")


def _key_in(window: Floats) -> str | None:
    if (energy := float(window @ window)) < 2 * FAINTEST:
        return None
    energies = (np.abs(window @ _WAVES) ** 2 * (2 / WINDOW)).tolist()
    (*_, low_rival, low), (*_, high_rival, high) = sorted(energies[:4]), sorted(energies[4:])
    pure = low + high > PURITY * energy and low_rival < RIVAL * low and high_rival < RIVAL * high
    if pure and min(low, high) > max(FAINTEST, max(low, high) / TWIST):
        return GRID[energies.index(low) * 4 + energies.index(high, 4) - 4]
    return None
