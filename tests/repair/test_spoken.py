"""Repair through synthesised speech and the real recogniser, which get only what a Channel gets."""

import pickle

from tests.repair.test_dialogs import trip
from tests.support.dialogs import Spy
from vxml_engine.speech.offline import OfflineSpeech


async def test_spoken_corrections(call):
    speech, sentences = OfflineSpeech(), iter(["Boston", "no, Denver", "yes", "Monday"])

    class Spoken(Spy):
        async def collect(self, prompts, listening):
            sound = await speech.say(next(sentences))
            return (await speech.recognize(sound, pickle.loads(pickle.dumps(listening)))).input

    document = '<property name="confidencelevel" value="0.05"/>' + trip("explicit", answerlevel=0.05)
    result = await call(document, channel=Spoken)
    assert result.prompts == ["Which city?", "Did you say Boston?", "Did you say Denver?", "Which day?"]
    assert result.logs == ["Denver"]
