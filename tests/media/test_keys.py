import asyncio
from dataclasses import replace

import numpy as np
import pytest

from tests.support.audio_call import PCMU, Wire
from tests.support.needs import shared
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files
from vxml_engine.media.keys import END, EVENT, KEYS, Keys
from vxml_engine.media.tones import COLUMNS, GRID, ROWS, ToneDetector, key_tone, tone
from vxml_engine.speech.pcm import to_frames, to_pcm, to_samples

pytestmark = pytest.mark.looptime


def press(key, timestamp, marker=True, ends=3, frames=4):
    packets = [(key, timestamp, 160 * n, False, marker and n == 1) for n in range(1, frames + 1)]
    return packets + [(key, timestamp, 160 * frames + 160, True, False)] * ends


CASES = {
    "no marker": (press(1, 0, marker=False) + press(2, 2000, marker=False), "12"),
    "lost ends": (press(1, 0, ends=0) + press(1, 1600, ends=0), "11"),
    "lost ends and marker": (press(1, 0, ends=0) + press(1, 1600, marker=False), "11"),
    "ends only": (press(1, 0)[-3:] + press(1, 1600)[-1:], "11"),
    "marker on every packet": ([(*packet[:4], True) for packet in press(1, 0)], "1"),
    "a late end": (press(1, 0, ends=0) + press(2, 1600) + press(1, 0)[-1:], "12"),
    "the first packet last": (press(1, 0)[1:] + press(1, 0)[:1], "1"),
    "ten seconds": (press(5, 0, ends=0, frames=409) + press(5, 0xFFFF, marker=False, frames=90), "5"),
    "a timestamp that creeps": ([(p[0], 160 * n, *p[2:]) for n, p in enumerate(press(3, 0))], "3"),
    "a capture played twice": ([*press(1, 0), *[None] * 10, *press(1, 0)], "11"),
    "one timestamp for two keys": (press(1, 0) + press(2, 0), "12"),
    "flash is no key": (press(16, 0), ""),
}


@pytest.mark.parametrize("case", CASES)
async def test_each_event_counts_once(case):
    (packets, expected), heard = CASES[case], []
    keys = Keys(heard.append)
    for packet in packets:
        if packet:
            code, timestamp, duration, end, marker = packet
            keys.event(EVENT.pack(code, END * end, duration), 1, timestamp, marker)
        await asyncio.sleep(0.02)
    assert "".join(heard) == expected


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("events", "loss"), [(101, 0.2), (None, 0.03)])
async def test_keys_survive_a_bad_network(events, loss, seed):
    wire = Wire(replace(PCMU, event_payload_type=events), loss=loss, jitter=0.035, doubles=0.1, seed=seed)
    wire.press(keys := "".join(wire.random.choices("1112#", k=30)))
    await asyncio.sleep(6)
    assert "".join(wire.keys) == keys


async def test_a_press_told_by_both_event_and_info_counts_once():
    wire = Wire()
    for key in "112":
        wire.press(key)
        await asyncio.sleep(0.15)
        wire.near.press(key)
    await asyncio.sleep(1)
    for key in "22":
        wire.near.press(key)
    assert "".join(wire.keys) == "11222"


def detect(pcm):
    heard = []
    detector = ToneDetector(Keys(heard.append))
    for frame in to_frames(pcm):
        detector.feed(frame)
    return "".join(heard)


@pytest.mark.parametrize("offset", range(0, 160, 23))
async def test_the_shortest_tones_and_pauses_are_heard_and_shorter_ones_not(offset):
    keys = "".join(key * 2 for key in KEYS)
    assert detect(bytes(2 * offset) + b"".join(key_tone(key, 0.04) + bytes(640) for key in keys)) == keys
    assert detect(bytes(2 * offset) + b"".join(key_tone(key, 0.02) + bytes(640) for key in keys)) == ""
    assert detect(bytes(2 * offset) + key_tone("5", 1) + bytes(160) + key_tone("5", 1)) == "5"


@pytest.mark.parametrize(
    ("drift", "low", "high", "noise"),
    [(0.985, 1, 1, 0), (1.015, 1, 1, 0), (1, 1, 0.4, 0), (1, 0.6, 1, 0), (1, 0.05, 0.05, 0), (1, 1, 1, 1000)],
)
async def test_tones_within_tolerance_are_heard(drift, low, high, noise):
    parts = [
        np.pad(low * to_samples(tone(0.06, row * drift)) + high * to_samples(tone(0.06, column * drift)), 250)
        for row in ROWS
        for column in COLUMNS
    ]
    sound = np.concatenate(parts)
    assert detect(to_pcm(sound + np.random.default_rng(1).normal(0, noise, len(sound)))) == GRID


async def test_speech_presses_no_key():
    clips = sorted(shared("speech").glob("*/*.wav"))
    assert len(clips) > 100
    assert [clip.name for clip in clips if detect(files.decode(Audio(clip.name, clip.read_bytes())))] == []
