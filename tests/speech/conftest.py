import pytest

from tests.support.needs import shared
from tests.support.speech import clips, sound_of
from vxml_engine.speech.offline import OfflineSpeech
from vxml_engine.speech.settings import SpeechSettings


@pytest.fixture
def settings(tmp_path):
    """The embedded engines, whatever models this machine has."""
    return SpeechSettings(models=tmp_path / "models")


@pytest.fixture
def speech(settings):
    return OfflineSpeech(settings)


@pytest.fixture
def recorded():
    """Real voices saying a command: the sound, and when the speech in it ends."""
    folder = shared("speech")

    def find(text, kind="command"):
        found = [clip for clip in clips(folder, kind) if clip["text"] == text]
        return [(sound_of(folder, clip), float(clip["speech_end"])) for clip in found]

    return find
