import io
import wave

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.support.audio_call import pitch
from vxml_engine.events import Event
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files
from vxml_engine.media.tones import tone


def written(container, subtype, rate=8000, channels=1):
    sound = np.tile(0.4 * np.sin(np.arange(rate) * 2 * np.pi * 500 / rate)[:, None], channels)
    soundfile.write(file := io.BytesIO(), sound, rate, subtype, format=container)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "media_type", "form"),
    [
        *(
            ("a.wav", None, ("WAV", kind))
            for kind in ("PCM_U8", "PCM_16", "ULAW", "ALAW", "GSM610", "IMA_ADPCM")
        ),
        ("a.wav", "audio/x-wav", ("WAV", "PCM_24", 48000, 2)),
        ("a.wav", "text/plain", ("WAV", "FLOAT", 44100, 2)),
        ("a.wav", None, ("WAVEX", "PCM_32", 11025)),
        ("a.vox", "audio/basic", ("WAV", "PCM_16", 16000)),
        ("a.au", "audio/basic", ("AU", "ULAW")),
        ("a.au", None, ("AU", "PCM_16", 22050)),
        ("get?id=1", "audio/basic", ("RAW", "ULAW")),
        ("A.ULAW?v=2", "application/octet-stream", ("RAW", "ULAW")),
        ("get", "Audio/X-Alaw-Basic; rate=8000", ("RAW", "ALAW")),
        ("a.alaw", "audio/basic", ("RAW", "ALAW")),
        ("a.vox", None, ("RAW", "VOX_ADPCM")),
        ("a.gsm", None, ("RAW", "GSM610")),
        ("a.mp3", "audio/mpeg", ("MP3", "MPEG_LAYER_III", 44100, 2)),
        ("get", None, ("MP3", "MPEG_LAYER_III", 22050)),
    ],
)
def test_each_format_gives_its_sound(name, media_type, form):
    audio = Audio(f"http://host/{name}", written(*form), media_type)
    assert files.is_playable(audio)
    pcm = files.decode(audio)
    assert len(pcm) == pytest.approx(16000, rel=0.05)
    assert pitch(pcm) == 500
    assert np.frombuffer(pcm, np.int16).std() == pytest.approx(0.4 * 32768 / 2**0.5, rel=0.12)


@pytest.mark.parametrize("name", ["a.wav", "a.ulaw", "a.mp3"])
@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\n<!DOCTYPE html><p>Not found",
        b'{"error": 404}',
        b"Not found\n",
        b"RIFF\0\0",
        written("WAV", "PCM_16")[:44],
    ],
)
def test_what_is_not_sound_is_not_playable(name, data):
    assert not files.is_playable(Audio(name, data))


def test_a_file_cut_short_plays_as_far_as_it_goes():
    assert len(files.decode(Audio("a.wav", written("WAV", "PCM_16")[:8044]))) == 8000


@given(st.sampled_from(["WAV", "AU"]), st.integers(0, 43), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_is_played_or_refused(container, at, damage):
    data = written(container, "PCM_16")[:2000]
    audio = Audio("a", data[:at] + damage + data[at + len(damage) :])
    assert not files.is_playable(audio) or len(files.decode(audio)) <= 16000


def test_recordings_are_written_in_the_type_asked_for():
    pcm = tone(1, 500)
    with wave.open(io.BytesIO(files.encode(pcm, "audio/x-wav"))) as file:
        assert file.readframes(9999) == pcm
    for media_type in ("audio/basic", "audio/x-alaw-basic"):
        assert len(data := files.encode(pcm, media_type)) == 8000
        assert pitch(files.decode(Audio("recording", data, media_type))) == 500
    with pytest.raises(Event, match="cannot record video/mp4"):
        files.encode(pcm, "video/mp4")
