"""Recognition of real voices, clean and over bad lines, through the endpointer and rejection of a call.

    python -m benchmarks.speech_accuracy [--asr vosk] [--conditions clean noise10]

A clip counts if it is accepted at the default confidencelevel and means what was said.
"""

import argparse
import asyncio
import os
import statistics
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from tests.support.needs import shared
from tests.support.speech import ZIP, clips, grammar, sound_of
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.recognition import understand
from vxml_engine.speech.offline import OfflineSpeech
from vxml_engine.speech.pcm import to_frames, to_pcm, to_samples
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.speech.sphinx.training.lines import loudness, not_speech

FOLDER = shared("speech")
COMMANDS = FOLDER / "commands.grxml"
SETS = {
    "command": (COMMANDS, 0.95),
    "zip": (ZIP, 0.90),
    "phone": ("builtin:grammar/digits?minlength=7;maxlength=10", 0.80),
    "digit": ("builtin:grammar/digits?length=1", 0.80),
    "date": ("builtin:grammar/date", 0),
}
STRAYS = [("digit", "builtin:grammar/boolean"), ("date", COMMANDS), ("command", ZIP)]
CONDITIONS = ["clean", "noise20", "noise10", "loss5"]


def degraded(pcm, condition, random):
    """White noise is measured against the speech itself, not against its pauses."""
    if condition.startswith("noise"):
        samples = to_samples(pcm)
        size = loudness(samples) / 10 ** (int(condition.removeprefix("noise")) / 20)
        return to_pcm(samples + random.normal(0, size, len(samples)))
    return [None if condition == "loss5" and random.random() < 0.05 else frame for frame in to_frames(pcm)]


async def outcomes(speech, kind, source, condition):
    """For each clip: whether it was accepted, whether rightly, and how long after its speech."""
    active, random = await grammar(source), np.random.default_rng(1)
    listening, results = Listening((active,)), []
    for clip in clips(FOLDER, kind):
        decision = await speech.recognize(degraded(sound_of(FOLDER, clip), condition, random), listening)
        heard, meant = understand(decision.input, listening), active.match(clip["text"], "voice")
        right = bool(heard and meant) and heard[0].interpretation == meant.interpretation
        delay = decision.at - float(clip["speech_end"])
        results.append(
            clip | {"accepted": bool(heard), "right": right, "delay": delay, "seconds": decision.at}
        )
    return results


def share(results, key="right"):
    count = sum(each[key] for each in results)
    return f"{count}/{len(results)} ({count / len(results):.0%})"


async def main(args):
    speech = OfflineSpeech(SpeechSettings((("*", args.asr),)))
    left_out, holds = sorted({clip["speaker"] for clip in clips(FOLDER, "train")})[::4], True
    for condition in args.conditions:
        began = time.process_time()
        runs = {kind: await outcomes(speech, kind, source, condition) for kind, (source, _) in SETS.items()}
        strays = [each for job in STRAYS for each in await outcomes(speech, *job, condition)]
        spoken = [each for results in runs.values() for each in results]
        cost = (time.process_time() - began) / sum(each["seconds"] for each in spoken + strays)
        delay = statistics.median(each["delay"] for each in runs["command"] + runs["zip"] if each["right"])
        print(f"{condition}:", ", ".join(f"{kind} {share(results)}" for kind, results in runs.items()))
        wrong = [{"wrong": each["accepted"] and not each["right"]} for each in spoken]
        print(f"  wrong value accepted {share(wrong, 'wrong')}, false accepts {share(strays, 'accepted')}")
        print(f"  median decision {delay * 1000:.0f} ms, {cost:.3f} CPU-seconds a second")
        shared = [each for each in spoken if each["set"] != "digit"]
        unheard, heard = (
            [each for each in shared if (each["speaker"] in left_out) == out] for out in (True, False)
        )
        print(f"  speakers left out of the front end {share(unheard)}, the others {share(heard)}", flush=True)
        if condition == "clean":
            holds = all(np.mean([each["right"] for each in runs[kind]]) >= SETS[kind][1] for kind in SETS)
            holds &= np.mean([each["accepted"] for each in strays]) <= 0.1 and delay <= 0.33
    listening, random = Listening((await grammar(COMMANDS),)), np.random.default_rng(1)
    noises = [await speech.recognize(to_pcm(not_speech(random)), listening) for _ in range(100)]
    accepted = sum(bool(understand(each.input, listening)) for each in noises)
    print(f"synthetic notes and bursts accepted: {accepted}/{len(noises)}")
    return 0 if holds else 1


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--asr", default="pocketsphinx")
parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
sys.exit(asyncio.run(main(parser.parse_args())))
