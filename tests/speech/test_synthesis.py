import os
import tempfile
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.needs import absent
from tests.support.speech import listening_for
from vxml_engine.events import Event
from vxml_engine.interpreter.prompts import Speech, Voice
from vxml_engine.speech import downloads
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.engines import describe
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.offline import OfflineSpeech
from vxml_engine.speech.pcm import to_samples
from vxml_engine.speech.synthesis import LONGEST_SENTENCE, SoundCache, SynthesisService, sentences


@pytest.fixture
def rendered():
    return []


@pytest.fixture
def client(rendered):
    service = SynthesisService()

    async def call(method, choice, sentence):
        rendered.append(sentence.text)
        return service.synthesize(choice, sentence)

    return SpeechClient([], call)


async def sound(line, text, private=False, **voice):
    return b"".join([pcm async for pcm in line.synthesize(Speech(text, Voice(**voice), private))])


def pitch_of(pcm):
    """The lowest harmonic, in the middle one of the loud stretches."""
    stretches = to_samples(pcm)[: len(pcm) // 800 * 400].reshape(-1, 400)
    spectra = np.abs(np.fft.rfft(stretches[stretches.std(1) > 1000] * np.hanning(400), 8000))[:, :400]
    return np.median((spectra > spectra.max(1, keepdims=True) / 10).argmax(1))


def test_text_is_cut_at_the_ends_of_sentences_only():
    text = "Dr. J. Smith owes $4.50, e.g. today.  Is that\nright? Yes!"
    assert [each.text for each in sentences(Speech(text))] == [
        "Dr. J. Smith owes $4.50, e.g. today.",
        "Is that right?",
        "Yes!",
    ]


@given(st.text("ab .!?A\n", max_size=900))
def test_cutting_loses_nothing_and_bounds_each_piece(text):
    pieces = [each.text for each in sentences(Speech(text))]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(0 < len(piece) <= LONGEST_SENTENCE for piece in pieces)


async def test_the_first_sentence_comes_before_the_second_is_rendered(client, settings, rendered):
    first = await anext(client.line(settings).synthesize(Speech("Hello there. Goodbye now.")))
    assert rendered == ["Hello there."]
    assert np.abs(to_samples(first[:800])).max() > 100


async def test_prosody_and_voice_change_the_sound(client, settings):
    line, text = client.line(settings), "all our lines are low"
    plain = await sound(line, text)
    assert len(await sound(line, text, rate=2)) < 0.65 * len(plain)
    assert to_samples(await sound(line, text, volume=0.5)).std() == pytest.approx(
        to_samples(plain).std() / 2, rel=0.1
    )
    assert pitch_of(await sound(line, text, pitch=1.4)) > 1.15 * pitch_of(plain)
    assert pitch_of(await sound(line, text, gender="female")) > 1.4 * pitch_of(plain)


async def test_languages_may_alternate_and_an_unknown_one_is_an_event(client, settings):
    line = client.line(settings)
    for language in ("es-MX", "en-GB", "fr-CA", "de", "zh-CN", "pt-BR"):
        assert len(await sound(line, "1234", language=language)) > 8000
    with pytest.raises(Event) as raised:
        await sound(line, "1234", language="qq-QQ")
    assert raised.value.name == "error.unsupported.language"


async def test_odd_text_is_only_text(client, settings):
    line = client.line(settings)
    assert await sound(line, " \n") == b""
    assert len(await sound(line, "one\0 two\x0180S three \ud800")) >= len(await sound(line, "one two three"))


async def test_private_sound_is_kept_for_its_own_call_only(client, settings, rendered, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # Any temporary file would fail.
    first, second = client.line(settings), client.line(settings)
    for line in (first, first, second):
        await sound(line, "Welcome.")
        await sound(line, "Your PIN is 1234.", private=True)
    assert rendered == ["Welcome.", "Your PIN is 1234.", "Your PIN is 1234."]


def test_the_worker_keeps_no_private_sound():
    service, choice = SynthesisService(), Choice("pyttsx3")
    assert service.synthesize(choice, Speech("Hello")) is service.synthesize(choice, Speech("Hello"))
    secret = Speech("1234", private=True)
    assert service.synthesize(choice, secret) is not service.synthesize(choice, secret)


async def test_static_prompts_are_rendered_ahead(client, settings, rendered):
    ahead = [Speech("Bad.", Voice("qq")), Speech("One. Two."), Speech("Secret.", private=True)]
    await client.render_ahead(ahead, settings)
    await sound(client.line(settings), "Two.")
    assert rendered == ["Bad.", "One.", "Two."]


def test_the_cache_is_bounded():
    cache = SoundCache(50_000)
    for size in (20_000, 20_001, 20_002, 90_000):
        cache.keep(Choice("pyttsx3"), Speech(str(size)), bytes(size))
    assert sorted(map(len, cache.values())) == [20_001, 20_002]


async def test_a_pulled_piper_voice_is_used_and_understood(settings):
    if not find_spec("piper"):
        absent("the extra `piper` is not installed")
    if not os.environ.get("CI") and not os.environ.get("VXML_TEST_DOWNLOADS"):
        pytest.skip("it downloads 64 MB: set VXML_TEST_DOWNLOADS=1")
    downloads.pull_piper("en_US-ljspeech-medium", settings.models)
    assert "synthesis by piper" in describe(settings)[0]
    speech, menu = OfflineSpeech(settings), listening_for("technical support", "billing", "rental car")
    said = await speech.say("Technical support.")
    assert (await speech.recognize(said, menu)).input.hypotheses[0].utterance == "technical support"
    assert len(await speech.say("Technical support.", Voice(rate=0.5))) > 1.2 * len(said)
    assert len(await speech.say("Hola.", Voice("es-MX"))) > 8000
