import asyncio

import pytest
from pytest import approx

from tests.support.audio_call import audio, prompt
from vxml_engine.events import Event
from vxml_engine.grammar.base import Meaning
from vxml_engine.interpreter.channel import HANGUP, Input, Listening
from vxml_engine.interpreter.prompts import Audio, Break, Mark, Prompt, Speech
from vxml_engine.media.loans import Lender
from vxml_engine.speech.pcm import to_pcm, to_samples

pytestmark = pytest.mark.looptime


def said(heard):
    return heard.mode, heard.hypotheses[0].utterance


async def test_prompts_play_whole_and_in_order_before_the_hang_up(dial):
    call = dial()
    await call.channel.play((prompt(5, 400), Prompt(()), Prompt((Break(4.5), audio(1, 800), audio(4, 600)))))
    assert call.elapsed == approx(14.5, abs=0.05)
    await call.channel.hang_up({"__exit": 1})
    await call.channel.hang_up({})
    assert [call.seconds_of(each) for each in (400, 800, 600)] == approx([5, 1, 4])
    assert call.hang_ups == [{"__exit": 1}]


async def test_speech_is_synthesised(dial):
    call = dial()
    await call.channel.play((Prompt((Speech("Hello there. Goodbye."),)),))
    assert 1 < call.elapsed < 4
    assert to_samples(b"".join(call.heard)).std() > 500


async def test_a_file_that_cannot_be_decoded_is_an_event(dial):
    with pytest.raises(Event, match="not a known kind"):
        await dial().channel.play((Prompt((Audio("a.wav", bytes(range(200))),)),))


async def test_cancelling_stops_the_sound(dial):
    call = dial()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(call.channel.play((prompt(5),)), 1)
    await asyncio.sleep(1)
    assert call.seconds_of(400) == approx(1, abs=0.03)


@pytest.mark.parametrize("prompts", [(), (Prompt(()),), (prompt(2),)])
async def test_the_timeout_runs_from_the_end_of_the_prompts(dial, prompts):
    call = dial()
    assert await call.channel.collect(prompts, call.expecting("1", timeout=3)) == Input()
    assert call.elapsed == approx(3 + call.seconds_of(400), abs=0.05)


async def test_a_key_stops_the_prompts_at_once_and_tells_the_mark(dial):
    call = dial()
    call.at(1.5, call.press, "1")
    call.at(3, call.press, "2")
    first = Prompt((Mark("a"), audio(1), Mark("b"), audio(5), Mark("c")))
    heard = await call.channel.collect(
        (first, prompt(2, 800, bargein=False)), call.expecting("12", timeout=0)
    )
    assert said(heard) == ("dtmf", "12")
    assert heard.mark == ("b", approx(0.5, abs=0.04))
    assert call.seconds_of(400) == approx(1.5, abs=0.04)
    assert not call.seconds_of(800)


@pytest.mark.parametrize(
    ("keys", "entry", "seconds"), [("12", "12", 2.2), ("12#", "12", 0.35), ("9", "9", 2)]
)
async def test_an_entry_ends_by_time_or_by_its_terminating_key(dial, keys, entry, seconds):
    call = dial()
    call.press(keys)
    heard = await call.channel.collect((), call.expecting("12", "123", interdigittimeout=2))
    assert (said(heard), call.elapsed) == (("dtmf", entry), approx(seconds, abs=0.05))


async def test_type_ahead_skips_prompts_unless_one_forbids_barge_in(dial):
    call = dial()
    call.press("123")
    await asyncio.sleep(1)
    expecting = call.expecting("1", "2", "3", "4", "5")
    assert said(await call.channel.collect((prompt(2),), expecting)) == ("dtmf", "1")
    assert said(await call.channel.collect((), expecting)) == ("dtmf", "2")
    call.at(2, call.press, "4")
    call.at(3.5, call.press, "5")
    prompts = (prompt(2, 800, bargein=False), prompt(2, 600))
    assert said(await call.channel.collect(prompts, expecting)) == ("dtmf", "5")
    assert [call.seconds_of(each) for each in (400, 800, 600)] == approx([0, 2, 0.5], abs=0.05)


async def test_type_ahead_never_skips_a_later_prompt_that_must_be_heard(dial):
    call = dial()
    call.press("1")
    await asyncio.sleep(1)
    heard = await call.channel.collect((prompt(1, 600), prompt(2, 800, bargein=False)), call.expecting("1"))
    assert (heard.mode, call.seconds_of(800)) == (None, approx(2, abs=0.05))


@pytest.mark.parametrize(("bargein", "mode"), [(True, "dtmf"), (False, None)])
async def test_keys_pressed_between_questions_wait_for_the_next(dial, bargein, mode):
    call = dial()
    call.at(0.5, call.press, "1")
    await call.channel.play((prompt(1, bargein=bargein),))
    assert (await call.channel.collect((), call.expecting("1"))).mode == mode


async def test_only_a_match_stops_a_hotword_prompt(dial):
    call = dial()
    call.at(1, call.press, "5#*")
    call.at(3, call.press, "**9")
    heard = await call.channel.collect((prompt(9, bargeintype="hotword"),), call.expecting("*9"))
    assert said(heard) == ("dtmf", "*9")
    assert call.seconds_of(400) == approx(3.33, abs=0.05)


async def test_a_hotword_prompt_never_gives_nomatch(dial):
    call = dial()
    call.at(2, call.press, "5")
    assert await call.channel.collect((prompt(1, bargeintype="hotword"),), call.expecting("1")) == Input()


async def test_keys_are_ignored_outside_the_input_modes(dial):
    call = dial()
    call.press("1")
    assert await call.channel.collect((), call.expecting("1", inputmodes=frozenset({"voice"}))) == Input()


async def test_speech_barges_in(dial, spoken):
    call = dial()
    call.at(1, call.say, spoken["operator"])
    heard = await call.channel.collect((prompt(9),), call.expecting("operator", "cancel", "1"))
    assert said(heard) == ("voice", "operator")
    assert 1.2 < call.seconds_of(400) < 1.6


async def test_an_utterance_is_kept_in_the_type_asked_for(dial, spoken):
    call = dial()
    call.say(spoken["operator"])
    expecting = call.expecting("operator", recordutterance=True, utterance_type="audio/basic")
    kept = (await call.channel.collect((), expecting)).recording
    assert (kept.media_type, len(kept.data)) == ("audio/basic", approx(kept.duration * 8000))


async def test_the_prompt_s_echo_does_not_barge_in(dial):
    call = dial()
    call.far.source = lambda: to_pcm(to_samples(call.heard[-5]) / 10) if len(call.heard) > 5 else None
    question = Prompt((Speech("You can say operator, or you can say cancel."),))
    assert await call.channel.collect((question,), call.expecting("operator", "cancel")) == Input()


async def test_only_the_spoken_hotword_stops_its_prompt(dial, recorded):
    call = dial()
    call.at(1, call.say, recorded("repeat"))
    call.at(5, call.say, recorded("help"))
    heard = await call.channel.collect((prompt(9, bargeintype="hotword"),), call.expecting("help"))
    assert said(heard) == ("voice", "help")
    assert 5.5 < call.seconds_of(400) < 7.5


@pytest.mark.parametrize("seconds", [1, 3])
async def test_a_hang_up_is_raised_then_and_ever_after(dial, seconds):
    call = dial()
    call.at(seconds, call.channel.caller_left, "Q.850;cause=16")
    for waiting in (call.channel.collect((prompt(2),), call.expecting("1")), call.channel.play(())):
        with pytest.raises(Event) as raised:
            await waiting
        assert (raised.value.name, raised.value.cause) == (HANGUP, "Q.850;cause=16")
    await call.channel.hang_up({})
    assert (call.elapsed, call.hang_ups) == (approx(seconds), [])


@pytest.mark.parametrize(
    ("properties", "bargeintype", "heard", "played"),
    [
        ({}, "speech", ("voice", False), 1.2),
        ({"maxspeechtimeout": 0.2}, "speech", ("voice", True), 1.2),
        ({}, "hotword", (None, False), 4),
        ({"inputmodes": frozenset({"dtmf"})}, "speech", (None, False), 4),
    ],
)
async def test_speech_where_only_keys_can_match(dial, spoken, properties, bargeintype, heard, played):
    call = dial()
    call.at(1, call.say, spoken["operator"])
    got = await call.channel.collect((prompt(4, bargeintype=bargeintype),), call.expecting("1", **properties))
    assert (got.mode, got.too_long, got.hypotheses) == (*heard, ())
    assert call.seconds_of(400) == approx(played, abs=0.3)


async def test_a_key_wins_over_the_talk_around_it(dial, spoken):
    call = dial()
    call.at(1, call.say, spoken["operator"] * 2)
    call.at(2, call.press, "1")
    call.at(4.5, call.press, "2")
    assert said(await call.channel.collect((prompt(4),), call.expecting("12"))) == ("dtmf", "12")


@pytest.mark.parametrize(("sureness", "mode", "played"), [([0.1, 0.9], "voice", 6.5), ([0.1, 0.1], None, 9)])
async def test_a_hotword_must_have_a_sure_meaning(dial, recorded, sureness, mode, played):
    class Doubting:
        """Like a learned grammar, it takes the words and is unsure of what they mean."""

        modes = frozenset({"voice"})

        def meanings(self, text, mode, now):
            return [Meaning("help", text, sureness.pop(0))]

    async def judge(heard):
        await asyncio.sleep(0.05)
        return lender.understands(heard)

    call, lender = dial(), Lender()
    call.channel.judge, lender.listening = judge, Listening((Doubting(),))
    for moment in (1, 5):
        call.at(moment, call.say, recorded("help"))
    heard = await call.channel.collect((prompt(9, bargeintype="hotword"),), call.expecting("help"))
    assert (heard.mode, sureness, call.seconds_of(400)) == (mode, [], approx(played, abs=1))
