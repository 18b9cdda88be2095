import asyncio
from dataclasses import replace

import pytest
from pytest import approx

from tests.support.audio_call import PCMU, Wire, audio, prompt
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import HANGUP, Transfer, Transferred
from vxml_engine.media.tones import tone

pytestmark = pytest.mark.looptime


class Agent(Wire):
    """Rings at 800 Hz for 3 s, answers, talks at 600 Hz for 10 s, and ends with `outcome`."""

    def __init__(self, call, outcome="far_end_disconnect"):
        super().__init__(replace(PCMU, codec="G722", payload_type=9), jitter=0.025)
        self.call, self.outcome, self.state = call, outcome, "idle"
        call.signalling = self.run

    async def run(self, request):
        try:
            self.call.channel.bridge.attach(self.near)
            self.say(tone(3, 800))
            await asyncio.sleep(3)
            self.call.channel.bridge.answer()
            self.say(tone(10, 600))
            await asyncio.sleep(10)
        except asyncio.CancelledError:
            self.state = "dropped"
            raise
        return self.outcome


async def transfer(call, kind="bridge", prompts=(), hotwords=("*9",), **options):
    try:
        listening = call.expecting(*hotwords)
        return await call.channel.transfer(prompts, Transfer("tel:1", kind, listening, **options))
    finally:
        await asyncio.sleep(0.1)


async def test_a_bridge_relays_ringing_speech_and_keys(dial):
    call = dial()
    agent = Agent(call)
    call.at(2, call.say, tone(4, 1000))
    call.at(7, call.press, "42")
    assert await transfer(call, prompts=(prompt(1),)) == Transferred("far_end_disconnect", approx(10))
    assert [call.seconds_of(each) for each in (400, 800, 600)] == approx([1, 3, 10], abs=0.15)
    assert agent.seconds_of(1000) == approx(2, abs=0.1)
    assert agent.far_keys == ["4", "2"]
    assert (await call.channel.collect((), call.expecting("42"))).mode is None


@pytest.mark.parametrize("callers", [None, 101])
@pytest.mark.parametrize("callees", [None, 101])
async def test_keys_reach_the_callee_once_as_events_or_tones(dial, callers, callees):
    agent = Agent(call := dial())
    call.configure(replace(PCMU, event_payload_type=callers))
    agent.configure(replace(PCMU, event_payload_type=callees))
    call.at(5, call.press, "442")
    await transfer(call, maxtime=3)
    assert agent.far_keys == ["4", "4", "2"]


@pytest.mark.parametrize(("length", "music", "ringing"), [(9, 3, 0), (1, 1, 2)])
async def test_transferaudio_plays_until_the_answer(dial, length, music, ringing):
    call = dial()
    Agent(call)
    await transfer(call, transferaudio=audio(length, 300))
    assert [call.seconds_of(each) for each in (300, 800, 600)] == approx([music, ringing, 10], abs=0.15)


async def test_maxtime_counts_from_the_answer(dial):
    agent = Agent(call := dial())
    assert await transfer(call, maxtime=4) == Transferred("maxtime_disconnect", approx(4))
    assert agent.state == "dropped"


@pytest.mark.parametrize(
    ("kind", "at", "duration", "state"),
    [
        ("blind", 0.2, 0, "idle"),
        ("bridge", 0.2, 0, "idle"),
        ("bridge", 2, 0, "dropped"),
        ("bridge", 6, 2.35, "dropped"),
        ("consultation", 2, 0, "dropped"),
    ],
)
async def test_a_hotword_cancels(dial, kind, at, duration, state):
    agent = Agent(call := dial())
    call.at(at, call.press, "5*9")
    result = await transfer(call, kind, (prompt(1),))
    assert (result.outcome, result.duration) == ("near_end_disconnect", approx(duration, abs=0.06))
    assert (result.input.hypotheses[0].utterance, agent.state) == ("*9", state)


async def test_a_spoken_hotword_cancels(dial, recorded):
    Agent(call := dial())
    call.at(5, call.say, recorded("help"))
    result = await transfer(call, hotwords=["help"])
    assert (result.outcome, result.input.hypotheses[0].utterance) == ("near_end_disconnect", "help")


@pytest.mark.parametrize("kind", ["blind", "consultation"])
async def test_a_hand_over_is_past_cancelling(dial, kind):
    Agent(call := dial(), "transferred")
    call.at(5, call.press, "*9")
    assert await transfer(call, kind) == Transferred("transferred")


@pytest.mark.parametrize("at", [1, 5])
async def test_the_caller_s_hang_up_drops_the_callee(dial, at):
    agent = Agent(call := dial())
    call.at(at, call.channel.caller_left)
    with pytest.raises(Event, match=HANGUP):
        await transfer(call)
    assert agent.state == "dropped"


async def test_refusals_pass_through_and_stop_the_music(dial):
    call, answers = dial(), ["busy", Event("error.connection.noroute")]

    async def refuse(request):
        await asyncio.sleep(1)
        if isinstance(answer := answers.pop(0), Event):
            raise answer
        return answer

    call.signalling = refuse
    assert await transfer(call, transferaudio=audio(9)) == Transferred("busy")
    with pytest.raises(Event, match="noroute"):
        await transfer(call)
    assert call.seconds_of(400) == approx(1, abs=0.05)


async def test_a_bridge_outlives_its_recogniser_and_listens_again(dial, speech, recorded, monkeypatch):
    async def dead(*_):
        raise Event("error.noresource", "the recognition worker stopped")

    workers = [speech.next_recognition_worker(), dead]
    monkeypatch.setattr(speech, "next_recognition_worker", workers.pop)
    Agent(call := dial())
    call.at(8, call.say, recorded("help"))
    result = await transfer(call, hotwords=["help"])
    assert (result.outcome, result.duration) == ("near_end_disconnect", approx(6.5, abs=1))
