"""Endpointing and barge-in, with a plug-in recogniser that hears whatever the test tells it to."""

import asyncio
import io
import logging
import wave
from dataclasses import replace
from typing import ClassVar

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.speech import hiss, listening_for, silence, tone
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.offline import OfflineSpeech
from vxml_engine.speech.pcm import to_frames
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.speech.voice import VoiceDetector

WORD = silence(0.5) + tone(0.5)
MENU = ("sales", "billing", "billing address", "main menu")


class Scripted:
    says: ClassVar = []
    open: ClassVar = []

    def __init__(self, choice=None):
        self.pcm = b""

    def unheard(self, words, lexicons):
        return [word for word in words if word == "xyzzy"]

    def prepare(self, wanted):
        return self

    def start(self):
        self.open.append(Scripted())
        return self.open[-1]

    def feed(self, pcm):
        self.pcm += pcm

    def so_far(self):
        return self.says[0]

    def finish(self, count):
        self.open.remove(self)
        return [self.says.pop(0)] if count else []


@pytest.fixture
def settings(tmp_path, monkeypatch):
    (tmp_path / "scripted_plugin.py").write_text(f"import sys\nScripted = sys.modules[{__name__!r}].Scripted")
    (info := tmp_path / "scripted-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: scripted\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[vxml_engine.recognizers]\nscripted = scripted_plugin:Scripted\n")
    monkeypatch.syspath_prepend(tmp_path)
    Scripted.open.clear()
    Scripted.says[:] = [Hypothesis("sales", 0.9)]
    return SpeechSettings((("en", "scripted"),), models=tmp_path)


async def feed(listener, pcm, playing=None):
    for frame in to_frames(pcm):
        listener.feed(frame, playing)
        await listener.caught_up()


@pytest.mark.parametrize(
    ("heard", "properties", "pause", "kept"),
    [
        (Hypothesis("sales", 0.9), {}, 0.2, True),
        (Hypothesis("sales", 0.2), {}, 0.7, True),
        (Hypothesis("billing", 0.9), {}, 0.7, True),
        (Hypothesis("main", 0.9), {}, 1.2, False),
        (Hypothesis("", 0), {}, 0.7, False),
        (Hypothesis("sales", 0.9), {"completetimeout": 1.0}, 1.0, True),
        (Hypothesis("sales", 0.9), {"completetimeout": 0}, 0.02, True),
        (Hypothesis("sales", 0.9), {"incompletetimeout": 2.0}, 0.2, True),
        (Hypothesis("billing", 0.9), {"incompletetimeout": 0.4}, 0.4, True),
        (Hypothesis("main", 0.9), {"incompletetimeout": 2.0}, 2.0, False),
    ],
)
async def test_the_pause_depends_on_what_the_grammar_still_allows(speech, heard, properties, pause, kept):
    Scripted.says[:] = [heard]
    decision = await speech.recognize(WORD, listening_for(*MENU, **properties))
    assert decision.at == pytest.approx(1 + pause)
    assert decision.input.mode == "voice"
    assert decision.input.hypotheses == ((heard,) if kept else ())


async def test_speech_past_maxspeechtimeout_is_cut_off(speech):
    rambling = silence(0.5) + (tone(0.3) + silence(0.1)) * 20
    decision = await speech.recognize(rambling, listening_for(*MENU, maxspeechtimeout=2))
    assert decision.input.too_long
    assert 2.5 <= decision.at <= 2.9


async def test_the_pause_after_speech_does_not_count_towards_maxspeechtimeout(speech):
    decision = await speech.recognize(WORD, listening_for(*MENU, maxspeechtimeout=0.6, completetimeout=2))
    assert not decision.input.too_long


async def test_the_utterance_is_recorded_only_on_request_and_with_its_beginning(speech):
    Scripted.says *= 2
    assert (await speech.recognize(WORD, listening_for(*MENU))).input.recording is None
    recording = (await speech.recognize(WORD, listening_for(*MENU, recordutterance=True))).input.recording
    with wave.open(io.BytesIO(recording.data)) as file:
        assert silence(0.2) + tone(0.5) in file.readframes(1 << 20)
        assert file.getnframes() / 8000 == recording.duration


@pytest.mark.parametrize(
    ("size", "sensitivity", "mode"), [(90, 0.5, None), (90, 1, "voice"), (600, 0.5, "voice"), (600, 0, None)]
)
async def test_sensitivity_sets_how_faint_a_voice_may_be(speech, size, sensitivity, mode):
    decision = await speech.recognize(
        silence(0.5) + tone(0.5, size), listening_for(*MENU, sensitivity=sensitivity)
    )
    assert decision.input.mode == mode


@pytest.mark.parametrize(
    "sound",
    [hiss(6, 1500), tone(6, hertz=50), (silence(0.3) + hiss(0.02, 9000)) * 20],
    ids=["hiss", "hum", "clicks"],
)
async def test_line_noise_is_no_input(speech, sound):
    assert (await speech.recognize(sound, listening_for(*MENU))).input.mode is None


async def test_lost_packets_do_not_make_a_noisy_line_seem_to_speak(speech):
    frames = [None if at % 17 < 2 else frame for at, frame in enumerate(to_frames(hiss(6, 1500)))]
    assert (await speech.recognize(frames, listening_for(*MENU))).input.mode is None


async def test_a_hotword_waits_out_other_speech_without_barging_in(settings):
    Scripted.says[:] = [Hypothesis("sales", 0.3), Hypothesis("main", 0.9), Hypothesis("main menu", 0.9)]
    barged = []
    line = SpeechClient.in_process().line(settings)
    listener = line.listen(listening_for(*MENU), lambda: barged.append(True), hotword=True)
    await feed(listener, (WORD + silence(1)) * 2 + silence(0.5))
    assert not listener.result.done()
    await feed(listener, WORD + silence(0.3))
    assert listener.result.result().hypotheses == (Hypothesis("main menu", 0.9),)
    assert not barged


async def test_a_decoder_is_leased_at_the_onset_and_given_back_on_closing(settings):
    barged = []
    listener = (
        SpeechClient.in_process().line(settings).listen(listening_for(*MENU), lambda: barged.append(True))
    )
    await feed(listener, hiss(1, 10))
    assert not Scripted.open
    await feed(listener, tone(0.08))
    assert barged == [True]
    assert len(Scripted.open) == 1
    listener.close()
    await asyncio.sleep(0)
    assert not Scripted.open


async def test_a_stuck_worker_never_blocks_the_caller_and_ends_in_an_event(settings):
    async def stuck(*_):
        await asyncio.Event().wait()

    listener = SpeechClient([stuck], stuck).line(settings).listen(listening_for(*MENU))
    for frame in to_frames(WORD + silence(6)):
        listener.feed(frame)
    with pytest.raises(Event, match="overloaded") as raised:
        listener.result.result()
    assert raised.value.name == "error.noresource"


async def test_a_fault_in_an_engine_is_an_event(speech):
    Scripted.says.clear()
    with pytest.raises(Event, match="IndexError") as raised:
        await speech.recognize(WORD, listening_for(*MENU))
    assert raised.value.name == "error.noresource"


async def test_the_operator_is_told_of_languages_and_words_that_cannot_be_heard(settings, caplog):
    speech = OfflineSpeech(settings)
    welsh = listening_for("ie", language="cy-GB")
    mixed = replace(welsh, grammars=welsh.grammars + listening_for("sales", "xyzzy").grammars)
    with caplog.at_level(logging.WARNING):
        assert (await speech.recognize(WORD, welsh)).input.mode is None
        assert (await speech.recognize(WORD, mixed)).input.hypotheses[0].utterance == "sales"
    assert caplog.text.count("No recogniser for cy-GB") == 1
    assert "cannot hear these words: xyzzy" in caplog.text


async def test_the_words_of_a_private_grammar_are_only_counted(settings, caplog):
    await OfflineSpeech(settings).recognize(WORD, listening_for("sales", "xyzzy", private=True))
    assert "cannot hear 1 of" in caplog.text and "xyzzy" not in caplog.text


@given(st.lists(st.tuples(st.integers(0, 12000), st.integers(1, 12)), max_size=20), st.integers(0, 25))
def test_no_prompt_barges_in_on_itself_through_a_20_db_echo(bursts, delay):
    played = [size for size, frames in bursts for _ in range(frames)]
    detector = VoiceDetector()
    for size, echo in zip(played + [0] * delay, [0] * delay + played, strict=True):
        detector.feed(tone(0.02, echo / 10), tone(0.02, size))
    assert not detector.onset
