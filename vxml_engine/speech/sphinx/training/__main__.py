"""Rebuild the telephone front end and its calibration from transcribed 8 kHz clips.

    python -m vxml_engine.speech.sphinx.training clips.tsv

The table has the columns `set`, `file`, `speaker` and `text`. Only rows of the set `train` are read.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from vxml_engine.speech.sphinx.recognizer import WEIGHTS
from vxml_engine.speech.sphinx.training import calibration, corpus, network

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("table", type=Path)
parser.add_argument("--output", type=Path, default=WEIGHTS)
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--trials", type=int, default=3000)
args = parser.parse_args()

random = np.random.default_rng(0)
clips = corpus.read_clips(args.table)
left_out = sorted({clip.speaker for clip in clips})[::4]
heard = [clip for clip in clips if clip.speaker not in left_out]
print("left out of the front end:", *left_out)

plain = network.initial(heard, random)
clips = corpus.label(clips, plain)
weights = network.fit(plain, [clip for clip in clips if clip.speaker not in left_out], args.steps, random)

unheard = [clip for clip in clips if clip.speaker in left_out]
trials = calibration.trials(weights, unheard, args.trials, np.random.default_rng(1))
found, right = map(np.array, zip(*trials, strict=True))
weights["calibration"] = calibration.logistic_regression(found, right)
accepted = found @ weights["calibration"] >= 0
print(
    f"accepted: {accepted[right].mean():.1%} of right hypotheses, {accepted[~right].mean():.1%} of wrong ones"
)
np.savez_compressed(
    args.output, allow_pickle=False, **{name: a.astype(np.float16) for name, a in weights.items()}
)
