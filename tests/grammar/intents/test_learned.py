import asyncio
import os
import pickle
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.learned import need_model, use_cache
from tests.support.needs import VXML, shared
from vxml_engine.events import Event
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar import intents
from vxml_engine.grammar.base import Progress
from vxml_engine.grammar.intents import jobs, store
from vxml_engine.grammar.intents.slots import Lexicon

TRAVEL = """\
nlu:
  - intent: book_flight
    examples: |
      - book a flight from [boston](origin) to [denver](destination) on [friday](day)
      - i need to fly to [chicago](destination) from [new york](origin)
      - get me a ticket to [NYC](destination:New York) on [monday](day) or [tuesday](day)
      - i want a flight to [seattle](destination)
      - i need [2](seats) seats on the next flight
      - i am leaving from [denver](origin) on [sunday](day)
  - intent: lost_luggage
    answer: Go to the desk.
    examples: |
      - my bag is missing
      - i lost my suitcase
      - my luggage never arrived
      - where is my bag
  - intent: refund
    examples: |
      - i want my money back
      - can i get a refund
      - please refund my ticket
  - lookup: destination
    examples: |
      - Salt Lake City
"""
SPANISH = """\
nlu:
  - intent: pagar
    examples: |
      - quiero pagar mi factura
      - cuánto debo este mes
      - necesito hacer un pago
      - dónde puedo abonar el recibo
"""


def resource(text=TRAVEL):
    return Resource("file:///app/travel.intents.yml", text.encode())


def trained(folder, embeddings):
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_cache(monkeypatch, folder, embeddings)
        return asyncio.run(intents.load(resource(), "en-US"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("plain"), "off")


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("embedded"), need_model())


@pytest.fixture(params=["plain", "embedded"])
def grammar(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cache(monkeypatch, tmp_path):
    use_cache(monkeypatch, tmp_path / "cache")
    return tmp_path / "cache"


def meant(grammar, text):
    meaning = grammar.match(text, "voice")
    return meaning.interpretation if meaning and meaning.confidence >= 0.5 else None


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("Uh, book a flight from Denver to Boston, please", {"origin": "denver", "destination": "boston"}),
        ("i need a flight to miami on friday", {"destination": "miami", "day": "friday"}),
        ("i want to fly to nyc", {"destination": "New York"}),
        ("a ticket to salt lake city", {"destination": "salt lake city"}),
        ("book a flight on sunday or monday", {"day": ["sunday", "monday"]}),
        ("i need three seats on a flight", {"seats": "three"}),
        ("book a flight", {}),
    ],
)
def test_slots(grammar, text, slots):
    assert meant(grammar, text) == {"intent": "book_flight", **slots}


def test_an_intent_carries_its_answer(grammar):
    assert meant(grammar, "my suitcase is missing") == {"intent": "lost_luggage", "answer": "Go to the desk."}


@pytest.mark.parametrize(
    "text", ["what is the capital of peru", "play some jazz", "I want to", "zzz", "uh", ""]
)
def test_rejection_needs_no_examples_of_it(grammar, text):
    assert meant(grammar, text) is None


def test_embeddings_know_words_that_no_example_has(embedded):
    assert meant(embedded, "backpack disappeared")["intent"] == "lost_luggage"


def test_a_callers_numbers_are_not_remembered():
    encoded = []
    lexicon = Lexicon({"city": ["boston"]}, np.ones((1, 2)), lambda word: encoded.append(word) or np.ones(2))
    for _ in range(2):
        lexicon.features(["pin", "4821", "ab12"])
    assert encoded == ["pin", "4821", "ab12", "4821", "ab12"]


def test_the_n_best_list(grammar):
    meanings = grammar.meanings("refund my lost bag", "voice")
    assert {meaning.interpretation["intent"] for meaning in meanings[:2]} == {"refund", "lost_luggage"}
    assert meanings[0] == grammar.match("refund my lost bag", "voice")
    assert meanings[0].confidence >= meanings[1].confidence
    assert grammar.meanings("1", "dtmf") == []


@given(text=st.text() | st.just("bag " * 100_000) | st.just("\ud800 bag"))
def test_any_text_gives_probabilities(plain, text):
    confidences = [meaning.confidence for meaning in plain.meanings(text, "voice")]
    assert min(confidences, default=0) >= 0
    assert sum(confidences) < 1


def test_a_worker_gets_the_examples_and_not_the_model(plain):
    script = (
        "import pickle, sys; grammar = pickle.load(sys.stdin.buffer);"
        "print(grammar.for_recognizer().examples);"
        "assert not {'sklearn', 'onnxruntime', 'pycrfsuite', 'yaml'} & set(sys.modules)"
    )
    packed = pickle.dumps(plain)
    assert len(packed) < 600
    heard = subprocess.run(
        [sys.executable, "-c", script], input=packed, capture_output=True, check=True
    ).stdout
    assert b"my bag is missing" in heard
    assert b"i need two seats" in heard
    assert b"salt lake city" in heard
    assert plain.progress("any words", "voice") == Progress.COMPLETE | Progress.EXTENDABLE


async def test_a_call_never_waits_for_training(cache):
    intents.never_wait_for_training()
    broken = resource(TRAVEL.replace("(day)", "(day", 1))
    for examples in (resource(), broken):
        with pytest.raises(Event, match="still being trained") as raised:
            await intents.load(examples)
        assert raised.value.name == "error.noresource"
        await asyncio.to_thread(jobs._busy.acquire)
        jobs._busy.release()
    assert meant(await intents.load(resource()), "a refund please") == {"intent": "refund"}
    with pytest.raises(Event, match=r"travel\.intents\.yml:4: a slot is written"):
        await intents.load(broken)


async def test_training_ahead_is_kept_by_content_and_redone_if_damaged(cache, tmp_path, monkeypatch):
    (tmp_path / "app" / "grammars").mkdir(parents=True)
    (tmp_path / "app" / "grammars" / "Other.INTENTS.yml").write_bytes(TRAVEL.encode())
    await intents.train_ahead(tmp_path / "app")
    [path] = cache.glob("*.npz")
    path.write_bytes(path.read_bytes()[:-100])
    await intents.train_ahead(tmp_path / "app")
    monkeypatch.setattr(jobs, "train", None)
    assert meant(await intents.load(resource()), "a refund please") == {"intent": "refund"}


async def test_without_the_hub_it_learns_from_tfidf_until_the_model_comes(cache, monkeypatch, caplog):
    monkeypatch.delenv("VXML_EMBEDDINGS")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(cache / "hub"))
    assert meant(await intents.load(resource()), "a refund please") == {"intent": "refund"}
    assert "without the embedding model" in caplog.text

    with monkeypatch.context() as outside:
        outside.delenv("VXML_INTENTS_CACHE")
        outside.delenv("HF_HUB_OFFLINE")
        model = need_model()
    shutil.copytree(model, cache / model.name, dirs_exist_ok=True)
    intents._models.clear()
    assert meant(await intents.load(resource()), "backpack disappeared")["intent"] == "lost_luggage"


async def test_one_intent_in_a_language_that_the_model_lacks(monkeypatch, tmp_path):
    use_cache(monkeypatch, tmp_path, need_model())
    grammar = await intents.load(resource(SPANISH))
    assert meant(grammar, "me gustaría pagar la factura") == {"intent": "pagar"}
    assert meant(grammar, "el perro de los vecinos ladra toda la noche") is None


async def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(Event, match="uv sync --extra intents"):
        await intents.load(resource(TRAVEL + "# never trained"))


async def test_a_cache_that_cannot_be_written_names_the_setting(cache):
    cache.write_text("a file, where a folder should be")
    with pytest.raises(Event, match="set VXML_INTENTS_CACHE"):
        await intents.load(resource())


def test_the_models_opened_longest_ago_are_pruned(cache, monkeypatch):
    cache.mkdir()
    for age, name in enumerate("abc"):
        (cache / f"{name}.npz").write_bytes(b"12345")
        os.utime(cache / f"{name}.npz", (0, 1000 - age))
    monkeypatch.setattr(store, "MAX_BYTES", 10)
    store.prune()
    assert sorted(path.stem for path in cache.iterdir()) == ["a", "b"]


@pytest.mark.timeout(900)
def test_accuracy_on_three_public_corpora(monkeypatch, tmp_path):
    score = shared("intents", "score.py")
    if not os.environ.get("CI"):
        pytest.skip("it trains for over a minute; set CI=1 to run it")
    use_cache(monkeypatch, tmp_path, need_model())
    run = subprocess.run([sys.executable, score, "--vxml", shlex.join(VXML)], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
