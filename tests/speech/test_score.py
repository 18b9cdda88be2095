import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support.needs import VXML, shared
from tests.support.speech import ZIP, silence
from vxml_engine.speech.pcm import to_wav


@pytest.fixture(autouse=True)
def no_models(monkeypatch, tmp_path):
    monkeypatch.setitem(os.environ, "VXML_MODELS", str(tmp_path))


def recognize(*arguments):
    return subprocess.run([*VXML, "recognize", *arguments], capture_output=True, encoding="utf-8")


@pytest.mark.timeout(600)
def test_accuracy_false_accepts_and_delay_on_real_voices():
    command = [sys.executable, shared("speech", "score.py"), "--vxml", shlex.join(VXML)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_each_file_is_reported_in_order_and_a_bad_one_stops_nothing(tmp_path):
    quiet, text = tmp_path / "quiet.wav", tmp_path / "text.wav"
    quiet.write_bytes(to_wav(silence(1)))
    text.write_text("not sound")
    spoken, stray = (
        shared("speech", "zip", "cen6-fwxs-b.wav"),
        shared("speech", "command", "an133-fkdo-b.wav"),
    )
    run = recognize(ZIP, spoken, text, quiet, stray, "--json")
    results = [json.loads(line) for line in run.stdout.splitlines()]
    assert [(each["file"], each["result"], each["interpretation"]) for each in results] == [
        (str(spoken), "match", "15143"),
        (str(quiet), "noinput", None),
        (str(stray), "nomatch", None),
    ]
    assert results[1]["decided_at"] == 5
    assert run.returncode == 2
    assert "text.wav: " in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ZIP, "a.wav", "--asr", "siri"], "'siri' is not among the recognizers: vosk, pocketsphinx"),
        ([ZIP, "a.wav", "--asr", "vosk"], "no vosk model for en-US is installed"),
        ([ZIP, "a.wav", "--asr", "vosk:nowhere"], "there is no vosk model at"),
        ([ZIP, "a.wav", "--language", "es-MX"], "vxml models pull es"),
        (["builtin:dtmf/digits", "a.wav"], "for keys, not speech"),
    ],
)
def test_what_cannot_be_used_is_named(arguments, message):
    run = recognize(*arguments)
    assert run.returncode == 2
    assert message in run.stderr
