import pytest

from vxml_engine.grammar import loader
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.prompts import Voice
from vxml_engine.interpreter.recognition import understand
from vxml_engine.speech.interfaces import CALLER
from vxml_engine.speech.offline import OfflineSpeech

PHRASES = ("reservations", "opening hours", "pay a bill", "main menu", "rental car")


@pytest.mark.parametrize("phrase", PHRASES)
async def test_the_synthetic_caller_is_understood(phrase):
    speech, listening = OfflineSpeech(), Listening((loader.from_phrases(PHRASES, "voice"),))
    decision = await speech.recognize(await speech.say(phrase, Voice(name=CALLER)), listening)
    assert [each.interpretation for each in understand(decision.input, listening)] == [phrase]
