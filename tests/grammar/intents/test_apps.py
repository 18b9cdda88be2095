import json
import subprocess

import pytest

from tests.support.learned import need_model, use_cache
from tests.support.needs import ROOT, VXML


@pytest.fixture
def call(monkeypatch, tmp_path_factory):
    use_cache(monkeypatch, tmp_path_factory.getbasetemp() / "app-models", need_model())

    def call(app, *lines):
        command = [*VXML, "sim", ROOT / "apps" / app, "--json"]
        run = subprocess.run(
            command, input="\n".join([*lines, ""]), capture_output=True, text=True, check=True
        )
        events = [json.loads(line) for line in run.stdout.splitlines()]
        return [event.get("text") or event.get("dest") for event in events if {"text", "dest"} & set(event)]

    return call


@pytest.mark.parametrize(
    ("lines", "question", "number"),
    [
        (["uh hi my wifi has been out since yesterday"], "How may I help you?", "0102"),
        (["it stopped working", "uh, the phone I guess"], "Is the trouble with", "0102"),
        (["/say 0.7 you overcharged me", "yes"], "Do you want billing?", "0101"),
        (["what is the capital of france", "", "/dtmf 3"], "For billing, press 1.", "0103"),
        (["/dtmf 0"], "How may I help you?", "0100"),
    ],
)
def test_the_router(call, lines, question, number):
    *_, last_question, _, destination = call("router", *lines)
    assert last_question.startswith(question)
    assert destination == f"tel:+1202555{number}"


def test_the_question_answering_line(call):
    said = call("answers", "what time do you shut on saturday", "who won the game", "no thanks")
    assert [text[:20] for text in said[2:]] == [
        "We are open from nin",
        "What else would you ",
        "I have no answer to ",
        "Thank you for callin",
    ]
