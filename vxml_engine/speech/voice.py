"""Voice activity detection, cheap enough for every frame of every call. Levels are in dB below full scale."""

from __future__ import annotations

import math
from collections import deque

from vxml_engine.speech.pcm import FRAME_SECONDS, to_samples

QUIET = -75.0
FAINTEST_VOICE = -48.0
SENSITIVITY_RANGE = 30.0
"""How far `sensitivity` moves the faintest voice, from 0 to 1."""
ONSET_OVER_NOISE = 8.0
VOICE_OVER_NOISE = 5.0
VOICE_UNDER_PEAK = 30.0
"""Breath and room echo after a word are fainter than this."""
MASKED_SECONDS = 0.014
"""For each dB of that range that noise hides, a word may go on this much longer than it is heard."""
ECHO_LOSS = 14.0
"""What we play may come back 20 dB down; the rest is margin."""
ECHO_FRAMES = 30
ONSET_FRAMES, ONSET_WINDOW = 4, 6
LOST_FRAMES = 5
"""A longer gap is not packet loss, but a phone that sends nothing in silence."""


def level_of(frame: bytes) -> float:
    samples = to_samples(frame)
    offset = float(samples.sum()) / len(samples)
    power = float(samples @ samples) / len(samples) - offset * offset
    return max(QUIET, 10 * math.log10(max(power, 1) / 32768**2))


class NoiseFloor:
    """The lowest level of the last two seconds: even fluent speech dips to the noise that often."""

    def __init__(self) -> None:
        self.level = 0.0
        self._lows: deque[float] = deque([0.0], maxlen=10)
        self._frames = 0

    def add(self, level: float) -> None:
        self._frames += 1
        if self._frames % 10 == 0:
            self._lows.append(level)
            self.level = min(self._lows)
        self._lows[-1] = min(self._lows[-1], level)
        self.level = min(self.level, level)


class VoiceDetector:
    def __init__(self, sensitivity: float = 0.5, floor: NoiseFloor | None = None) -> None:
        self._floor = floor or NoiseFloor()
        self._faintest = FAINTEST_VOICE + (0.5 - sensitivity) * SENSITIVITY_RANGE
        self._onset_margin = ONSET_OVER_NOISE * (1.5 - min(sensitivity, 0.75))
        self._played: deque[float] = deque(maxlen=ECHO_FRAMES)
        self._lost = 0
        self.echo = False
        """The last frame had a sound, but it may have been our own."""
        self.reset()

    def reset(self) -> None:
        """Wait for a new utterance."""
        self.onset = False
        """There has been enough voice to be speech."""
        self._recent: deque[bool] = deque([False] * ONSET_WINDOW, maxlen=ONSET_WINDOW)
        self._peak = QUIET
        self._silent_frames = 0

    @property
    def silence(self) -> float:
        """Seconds since the last voice."""
        hidden = self._floor.level + VOICE_OVER_NOISE - (self._peak - VOICE_UNDER_PEAK) if self.onset else 0
        return max(0, round(self._silent_frames * FRAME_SECONDS - max(0, hidden) * MASKED_SECONDS, 2))

    @property
    def noise(self) -> float:
        """From 0, where the background is 40 dB under the speech, to 1, where it is as loud."""
        return round(min(1, max(0, 1 - (self._peak - 8 - self._floor.level) / 40)), 2)

    def feed(self, frame: bytes | None, playing: bytes | None = None) -> bool:
        """Whether this frame holds voice. None stands for a packet that did not come."""
        level = level_of(frame) if frame else QUIET
        self._lost = self._lost + 1 if level == QUIET else 0
        if not 0 < self._lost < LOST_FRAMES:
            self._floor.add(level)
        self._played.append(level_of(playing) if playing else QUIET)

        audible = level > self._threshold()
        self.echo = audible and level <= max(self._played) - ECHO_LOSS
        voiced = audible and not self.echo
        # One frame alone is a click.
        self._silent_frames = 0 if voiced and any(list(self._recent)[-2:]) else self._silent_frames + 1
        self._recent.append(voiced)
        if voiced:
            self._peak = max(self._peak, level)
            self.onset = self.onset or sum(self._recent) >= ONSET_FRAMES
        elif not self.onset and not any(self._recent):
            self._peak = QUIET
        return voiced

    def _threshold(self) -> float:
        if self.onset:
            return max(self._floor.level + VOICE_OVER_NOISE, self._peak - VOICE_UNDER_PEAK)
        return max(self._floor.level + self._onset_margin, self._faintest)
