"""G.711 and G.722. Each makes 8 bytes a millisecond, and counts RTP time at 8 kHz (RFC 3551, 4.5.2)."""

from __future__ import annotations

import io
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np
import soundfile

from vxml_engine.media.parameters import CodecName
from vxml_engine.speech.pcm import FRAME_BYTES, RATE, SILENT_FRAME

FRAME_SAMPLES = FRAME_BYTES // 2
REMEMBERED_FRAMES = 16384
"""Callers hear the same prompts, and finding a frame's code is quicker than making it. This is 5 minutes."""


class Codec(Protocol):
    def encode(self, frame: bytes | None, /) -> bytes:
        """One 20 ms frame of PCM, or of silence."""

    def decode(self, payload: bytes) -> bytes: ...


def make_codec(name: CodecName) -> Codec:
    return G722() if name == "G722" else _g711({"PCMU": "ULAW", "PCMA": "ALAW"}[name])


class G711:
    """Look-up tables, which libsndfile fills."""

    def __init__(self, law: str) -> None:
        coded = io.BytesIO()
        soundfile.write(coded, np.arange(1 << 16, dtype=np.uint16).view(np.int16), RATE, law, format="RAW")
        self._codes = np.frombuffer(coded.getvalue(), np.uint8)
        with soundfile.SoundFile(io.BytesIO(bytes(range(256))), "r", RATE, 1, law, format="RAW") as file:
            self._samples = file.read(dtype="int16")
        self.encode = lru_cache(REMEMBERED_FRAMES)(self._encode)

    def _encode(self, frame: bytes | None) -> bytes:
        return self._codes.take(np.frombuffer(frame or SILENT_FRAME, np.uint16)).tobytes()

    def decode(self, payload: bytes) -> bytes:
        return bytes(self._samples.take(np.frombuffer(payload, np.uint8)))


_g711 = cache(G711)


class G722:
    """FFmpeg's codec, resampled to and from the engine's 8 kHz. It has state, so a stream needs its own."""

    def __init__(self) -> None:
        import av

        self._av: Any = av
        self._encoder, self._decoder = (self._av.CodecContext.create("g722", mode) for mode in "wr")
        for context in (self._encoder, self._decoder):
            context.format, context.layout, context.sample_rate = "s16", "mono", 2 * RATE
        self._up = self._av.AudioResampler("s16", "mono", 2 * RATE)
        self._down = self._av.AudioResampler("s16", "mono", RATE)
        self.encode(None)  # Fills the resampler, so that every later frame comes out whole.

    def encode(self, frame: bytes | None) -> bytes:
        narrow = self._av.AudioFrame("s16", "mono", FRAME_SAMPLES)
        narrow.sample_rate = RATE
        narrow.planes[0].update(frame or SILENT_FRAME)
        return b"".join(
            bytes(part) for wide in self._up.resample(narrow) for part in self._encoder.encode(wide)
        )

    def decode(self, payload: bytes) -> bytes:
        return b"".join(
            bytes(narrow.planes[0])[: narrow.samples * 2]
            for wide in self._decoder.decode(self._av.Packet(payload))
            for narrow in self._down.resample(wide)
        )
