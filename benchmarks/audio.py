"""Decoding audio files, storing recordings and synthesis, for a short sound and a long one.

The target is that each runs at 50 times real time, or more, on the long one.

python -m benchmarks.audio
"""

import io
import time

import numpy as np
import soundfile

from benchmarks.harness import run
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files
from vxml_engine.sip.caller import synthesize
from vxml_engine.speech.pcm import RATE

LENGTHS, TIMES_REAL = (2, 120), 50
FILES = {
    "µ-law WAV": (8000, 1, "WAV", "ULAW"),
    "44.1 kHz stereo WAV": (44100, 2, "WAV", "PCM_16"),
    "GSM WAV": (8000, 1, "WAV", "GSM610"),
    "MP3": (44100, 1, "MP3", "MPEG_LAYER_III"),
    "FLAC": (16000, 1, "FLAC", "PCM_16"),
}


def noise(seconds, rate=RATE, channels=1):
    return np.random.default_rng(1).normal(0, 3000, (seconds * rate, channels)).astype(np.int16)


def timed(action, *arguments):
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started


def decoding(seconds, rate, channels, container, coding):
    soundfile.write(file := io.BytesIO(), noise(seconds, rate, channels), rate, coding, format=container)
    return timed(files.decode, Audio(f"sound.{container.lower()}", file.getvalue()))


async def speaking(seconds):
    started, made, number = time.process_time(), 0, seconds * 1000
    while made < 2 * RATE * seconds:
        made += len(await synthesize(f"Order {(number := number + 1)} has been sent."))
    return (time.process_time() - started) * 2 * RATE * seconds / made


async def main(_):
    await synthesize("This loads the voice.")
    decoding(1, *FILES["MP3"])
    times = {f"play {name}": [decoding(each, *form) for each in LENGTHS] for name, form in FILES.items()}
    for kind in ("audio/x-wav", "audio/basic"):
        times[f"record {kind}"] = [timed(files.encode, noise(each).tobytes(), kind) for each in LENGTHS]
    times["synthesise"] = [await speaking(each) for each in LENGTHS]
    print(f"{'CPU-ms, for seconds of sound':28}{LENGTHS[0]:7}{LENGTHS[1]:8}")
    for name, (short, long) in times.items():
        print(f"{name:28}{short * 1000:7.1f}{long * 1000:8.1f}")
    return all(long * TIMES_REAL <= LENGTHS[1] for _, long in times.values())


if __name__ == "__main__":
    run(main)
