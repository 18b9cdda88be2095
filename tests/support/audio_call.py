"""RTP streams joined by a lossy wire in memory, for tests in virtual time."""

import asyncio
import random
from dataclasses import replace

import numpy as np

from vxml_engine.interpreter.prompts import Audio, Prompt
from vxml_engine.media import files
from vxml_engine.media.clock import Clock
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.media.rtp import RtpStream
from vxml_engine.media.tones import tone
from vxml_engine.speech.pcm import SILENT_FRAME, to_frames

NEAR, FAR = ("127.0.0.1", 1000), ("127.0.0.1", 2000)
PCMU = RtpParameters(FAR, "PCMU", 0, 101)


class Wire:
    """`near` is the server's stream, and `far` the phone's."""

    def __init__(self, parameters=PCMU, loss=0.0, jitter=0.0, doubles=0.0, seed=1, timeout=0, clock=None):
        self.loss, self.jitter, self.doubles, self.random = loss, jitter, doubles, random.Random(seed)
        self.loop, clock = asyncio.get_running_loop(), clock or Clock()
        self.sent, self.reports, self.heard, self.keys, self.far_keys = [], [], [], [], []
        self.near = RtpStream(clock.phase(), self._from_near, self._report, timeout)
        self.far = RtpStream(clock.phase(), self._from_far, lambda packet, to: None)
        self.near.on_key, self.far.on_key = self.keys.append, self.far_keys.append
        self.far.sink = lambda frame, _: self.heard.append(frame or SILENT_FRAME)
        self.configure(parameters)

    def configure(self, parameters):
        keys = parameters.srtp
        swapped = keys and replace(keys, local=keys.remote, remote=keys.local)
        self.near.configure(parameters)
        self.far.configure(replace(parameters, remote=NEAR, srtp=swapped))

    def say(self, pcm):
        frames = iter(to_frames(pcm))
        self.far.source = lambda: next(frames, None)

    def press(self, keys):
        for key in keys:
            self.far.send_key(key)

    def seconds_of(self, frequency):
        """How long the phone has heard this tone."""
        return sum(pitch(frame) == frequency for frame in self.heard) * 0.02

    def _report(self, packet, to):
        self.reports.append((packet, to))

    def _from_near(self, packet, to):
        self.sent.append((packet, to))
        self._carry(self.far, packet, NEAR)

    def _from_far(self, packet, to):
        self._carry(self.near, packet, FAR)

    def _carry(self, stream, packet, source):
        for _ in range((self.random.random() >= self.loss) + (self.random.random() < self.doubles)):
            self.loop.call_later(
                0.001 + self.random.random() * self.jitter, stream.receive_rtp, packet, source
            )


def pitch(pcm):
    """The strongest frequency, to 50 Hz, or None for silence."""
    samples = np.frombuffer(pcm, np.int16)
    if samples.std() < 500:
        return None
    return round(np.abs(np.fft.rfft(samples)).argmax() * 8000 / len(samples) / 50) * 50


def audio(seconds, frequency=400):
    return Audio(f"test:{frequency}", files.encode(tone(seconds, frequency), "audio/x-wav"))


def prompt(seconds, frequency=400, **options):
    return Prompt((audio(seconds, frequency),), **options)
