import subprocess
import sys

import numpy as np

from tests.support.needs import shared
from tests.support.speech import clips
from vxml_engine.speech.sphinx.recognizer import WEIGHTS, read_weights


def test_the_documented_command_rebuilds_weights_of_the_shipped_shape(tmp_path):
    folder = shared("speech")
    rows = [
        f"train\t{folder / clip['file']}\t{clip['speaker']}\t{clip['text']}"
        for clip in clips(folder, "train")[::30]
    ]
    table, output = tmp_path / "clips.tsv", tmp_path / "out.npz"
    table.write_text("\n".join(["set\tfile\tspeaker\ttext", *rows, "zip\tabsent.wav\tx\tone"]))
    module = [sys.executable, "-m", "vxml_engine.speech.sphinx.training"]
    subprocess.run([*module, table, "--output", output, "--steps", "12", "--trials", "30"], check=True)
    built, shipped = read_weights(output), read_weights(WEIGHTS)
    assert {name: array.shape for name, array in built.items()} == {
        name: array.shape for name, array in shipped.items()
    }
    assert all(np.isfinite(array).all() and array.any() for array in built.values())
