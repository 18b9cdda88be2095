import asyncio

import pytest
from pytest import approx

from tests.support.audio_call import prompt
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Record, Recorded
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media import files
from vxml_engine.speech.pcm import seconds, to_samples

pytestmark = pytest.mark.looptime


async def test_a_message_is_kept_from_after_the_beep_until_the_final_silence(dial, spoken):
    call, message = dial(), spoken["operator"] + spoken["banana"]
    call.at(3, call.say, message)
    result = await call.channel.record((prompt(1),), Record(call.expecting(), beep=True, finalsilence=2))
    assert call.seconds_of(1000) == approx(0.25, abs=0.02)
    assert call.elapsed == approx(3 + seconds(message) + 2, abs=0.5)
    pcm = files.decode(Audio("recording", result.recording.data))
    assert seconds(pcm) == result.recording.duration == approx(seconds(message) + 0.4, abs=0.5)
    assert sum(to_samples(pcm) ** 2) == approx(sum(to_samples(message) ** 2), rel=0.02)
    assert result == Recorded(result.recording)


async def test_silence_leaves_no_recording(dial):
    call = dial()
    assert await call.channel.record((prompt(1),), Record(call.expecting(timeout=4))) == Recorded(None)
    assert call.elapsed == approx(5, abs=0.1)


async def test_maxtime_cuts_it(dial, spoken):
    call = dial()
    call.say(spoken["operator"] * 9)
    result = await call.channel.record((), Record(call.expecting(), maxtime=3, media_type="audio/basic"))
    assert (result.maxtime, result.recording.duration, len(result.recording.data)) == (True, 3, 24000)


@pytest.mark.parametrize(("dtmfterm", "key", "ends"), [(True, "#", 2), (False, "1", 2.33)])
async def test_a_key_ends_it(dial, spoken, dtmfterm, key, ends):
    call = dial()
    call.say(spoken["operator"] * 9)
    call.at(2, call.press, "#51")
    result = await call.channel.record((), Record(call.expecting("1"), dtmfterm=dtmfterm))
    assert result.input.hypotheses[0].utterance == key
    assert result.recording.duration == approx(ends, abs=0.15)


async def test_a_key_during_the_prompt_leaves_no_recording(dial):
    call = dial()
    call.at(1, call.press, "5")
    result = await call.channel.record((prompt(3),), Record(call.expecting(), beep=True))
    assert (result.recording, result.input.hypotheses[0].utterance) == (None, "5")


async def test_hanging_up_keeps_the_message(dial, spoken):
    call = dial()
    call.say(spoken["operator"] * 9)
    call.at(4, call.channel.caller_left)
    result = await call.channel.record((), Record(call.expecting()))
    assert (result.hung_up, result.recording.duration) == (True, approx(4, abs=0.1))


async def test_an_unknown_type_is_refused_before_the_caller_speaks(dial):
    call = dial()
    with pytest.raises(Event) as raised:
        await call.channel.record((prompt(3),), Record(call.expecting(), media_type="audio/x-none"))
    assert (raised.value.name, call.elapsed) == ("error.unsupported.format", 0)


async def test_only_one_key_of_type_ahead_is_spent(dial):
    call = dial()
    call.press("51")
    await asyncio.sleep(1)
    result = await call.channel.record((prompt(3),), Record(call.expecting()))
    heard = await call.channel.collect((), call.expecting("1"))
    assert [each.hypotheses[0].utterance for each in (result.input, heard)] == ["5", "1"]
