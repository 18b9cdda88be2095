"""Audio files, read and written by libsndfile. Inside the engine all sound is 8 kHz mono 16-bit PCM."""

from __future__ import annotations

import io
import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from vxml_engine.events import Event, Location
from vxml_engine.interpreter.prompts import Audio

RATE, MIN_RATE, MAX_RATE = 8000, 4000, 384_000
MAX_SECONDS = 3600

# Files with no header are known only by their media type or their suffix.
_HEADERLESS = {
    **dict.fromkeys(["audio/basic", "audio/pcmu", "audio/mulaw", "audio/x-mulaw", "audio/ulaw"], "ULAW"),
    **dict.fromkeys([".ul", ".ulaw", ".mulaw", ".mu", ".pcmu", ".au", ".snd"], "ULAW"),
    **dict.fromkeys(["audio/x-alaw-basic", "audio/pcma", "audio/alaw", ".al", ".alaw", ".pcma"], "ALAW"),
    **dict.fromkeys(["audio/vox", "audio/x-vox", "audio/voxware", ".vox"], "VOX_ADPCM"),
    **dict.fromkeys(["audio/gsm", "audio/x-gsm", ".gsm"], "GSM610"),
    ".sln": "PCM_16",
}
_HEADER = re.compile(rb"RIFF|RIFX|\.snd|FORM|OggS|fLaC|ID3")
# What a server sends in place of a missing file: markup, JSON, or a few plain words.
_ERROR_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<(!doctype|html|\?xml|head|body|h1|!--)|\{\s*\"|[\t\r\n -~]{0,400}\Z)", re.I
)
_RECORDED = {
    **dict.fromkeys(["audio/x-wav", "audio/wav", "audio/wave", "audio/vnd.wave"], ("WAV", "PCM_16")),
    "audio/basic": ("RAW", "ULAW"),
    "audio/x-alaw-basic": ("RAW", "ALAW"),
}


def is_playable(audio: Audio) -> bool:
    """Whether it begins as sound in a known format."""
    try:
        with _open(audio) as file:
            return bool(len(file.read(2)))
    except (Event, RuntimeError):
        return False


def decode(audio: Audio) -> bytes:
    """The file's sound, up to `MAX_SECONDS` of it."""
    import numpy as np
    import soxr

    pcm = bytearray()
    try:
        with _open(audio) as file:
            resampler = soxr.ResampleStream(file.samplerate, RATE, 1) if file.samplerate != RATE else None
            last = False
            while not last and len(pcm) < MAX_SECONDS * RATE * 2:
                block = file.read(RATE * 4, dtype="float32", always_2d=True).mean(axis=1)
                last = len(block) < RATE * 4
                if resampler:
                    block = resampler.resample_chunk(block, last)
                pcm += (
                    np.rint(np.nan_to_num(block).clip(-1, 32767 / 32768) * 32768).astype(np.int16).tobytes()
                )
    except RuntimeError as error:
        if not pcm:  # A file that was cut short plays as far as it goes.
            raise Event(
                "error.unsupported.format", "not a known kind of audio", Location(audio.url)
            ) from error
    return bytes(pcm)


def check_recordable(media_type: str) -> None:
    if _essence(media_type) not in _RECORDED:
        raise Event("error.unsupported.format", f"cannot record {media_type}; use {', '.join(_RECORDED)}")


def encode(pcm: bytes, media_type: str) -> bytes:
    import numpy as np
    import soundfile

    check_recordable(media_type)
    container, subtype = _RECORDED[_essence(media_type)]
    file = io.BytesIO()
    soundfile.write(file, np.frombuffer(pcm, np.int16), RATE, subtype, format=container)
    return file.getvalue()


def _open(audio: Audio) -> Any:
    if _ERROR_PAGE.match(audio.data):
        raise Event("error.unsupported.format", "empty, or text instead of audio", Location(audio.url))
    import soundfile

    media_type, suffix = _essence(audio.media_type or ""), PurePosixPath(urlsplit(audio.url).path).suffix
    # Web servers call any .vox or .alaw file audio/basic, so the suffix is trusted first.
    subtype = _HEADERLESS.get(suffix.lower()) or _HEADERLESS.get(media_type)
    if subtype and not media_type.startswith("text/html") and not _HEADER.match(audio.data):
        return soundfile.SoundFile(io.BytesIO(audio.data), "r", RATE, 1, subtype, format="RAW")
    file = soundfile.SoundFile(io.BytesIO(audio.data))
    if not MIN_RATE <= file.samplerate <= MAX_RATE:
        raise Event("error.unsupported.format", f"a sample rate of {file.samplerate}", Location(audio.url))
    return file


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()
