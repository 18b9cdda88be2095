import asyncio

import pytest

from tests.support.audio_call import Wire
from tests.support.needs import shared
from vxml_engine.grammar.loader import from_phrases
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media.channel import AudioChannel
from vxml_engine.media.files import decode
from vxml_engine.media.sounds import SoundFiles
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.offline import OfflineSpeech
from vxml_engine.speech.settings import SpeechSettings


class Call(Wire):
    """A phone, the server's Channel to it, and the signalling between them."""

    def __init__(self, speech):
        super().__init__()
        self.channel = AudioChannel(self.near, self, speech.line(SpeechSettings()), SoundFiles())
        self.hang_ups, self.signalling = [], None
        self.began = self.loop.time()

    @property
    def elapsed(self):
        return self.loop.time() - self.began

    def at(self, seconds, action, *args):
        self.loop.call_at(self.began + seconds, action, *args)

    def expecting(self, *phrases, **properties):
        keys, words = [each for each in phrases if not each.isalpha()], filter(str.isalpha, phrases)
        grammars = [from_phrases((each,), "dtmf") for each in keys]
        grammars += [from_phrases((each,), "voice") for each in words]
        return Listening(tuple(grammars), **properties)

    def hang_up(self, values):
        self.hang_ups.append(values)

    async def transfer(self, request):
        return await self.signalling(request)


@pytest.fixture(scope="session")
def speech():
    return SpeechClient.in_process()


@pytest.fixture(scope="session")
def spoken():
    words = ("operator", "banana")
    return {word: asyncio.run(OfflineSpeech().say(word)) for word in words}


@pytest.fixture
def recorded():
    """A person's voice, for the tests that need a confident match."""
    clips = {"help": "an143-mcrt-b.wav", "repeat": "an133-fkdo-b.wav"}
    return lambda word: decode(Audio("clip", shared("speech", "command", clips[word]).read_bytes()))


@pytest.fixture
def dial(speech, monkeypatch):
    """Makes a call. Files are decoded in place, as waiting for a thread would mix real time with virtual."""

    def in_place(self, executor, function, *args):
        (future := self.create_future()).set_result(function(*args))
        return future

    def make():
        monkeypatch.setattr(type(asyncio.get_running_loop()), "run_in_executor", in_place)
        return Call(speech)

    return make
