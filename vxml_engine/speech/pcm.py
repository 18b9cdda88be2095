"""The one form of sound in this package: 8 kHz, mono, 16-bit samples, in frames of 20 ms."""

from __future__ import annotations

import io
import wave

import numpy as np
from numpy.typing import NDArray

RATE = 8000
FRAME_SECONDS = 0.02
FRAME_BYTES = 320
SILENT_FRAME = bytes(FRAME_BYTES)

Floats = NDArray[np.float32]


def to_samples(pcm: bytes) -> Floats:
    return np.frombuffer(pcm, np.int16).astype(np.float32)


def to_pcm(samples: Floats) -> bytes:
    return samples.round().clip(-32768, 32767).astype(np.int16).tobytes()


def seconds(pcm: bytes) -> float:
    return len(pcm) / 2 / RATE


def to_frames(pcm: bytes) -> list[bytes]:
    return [pcm[at : at + FRAME_BYTES].ljust(FRAME_BYTES, b"\0") for at in range(0, len(pcm), FRAME_BYTES)]


def to_wav(pcm: bytes) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()


def resampled(samples: Floats, rate: int) -> bytes:
    """A synthesiser's output as PCM, less the silence before it, which a caller would hear as delay."""
    import soxr

    audible = np.flatnonzero(np.abs(samples) > 100)
    start = max(0, int(audible[0]) - rate // 100) if len(audible) else 0
    return to_pcm(soxr.resample(samples[start:], rate, RATE))
