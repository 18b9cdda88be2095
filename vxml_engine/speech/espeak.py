"""pyttsx3's eSpeak NG driver: the embedded synthesiser, and the source of pronunciations by rule.

pyttsx3's own event loop renders on a second thread into a file. Its binding of the library is used
here in the synchronous mode instead, so there is nothing to race with and no sound reaches the disk.
"""

from __future__ import annotations

import ctypes
import os
from functools import cache, lru_cache
from typing import Any
from unittest.mock import patch

import espeakng_loader

from vxml_engine.events import Event
from vxml_engine.interpreter.prompts import Speech
from vxml_engine.speech.interfaces import CALLER, Choice
from vxml_engine.speech.pcm import resampled, to_samples
from vxml_engine.speech.settings import normal_tag, primary

ESPEAK_RATE = 22050
WORDS_A_MINUTE = 165
VARIANTS = {"female": "+f3", CALLER: "+klatt3"}
DONT_EXIT = 0x8000
IPA_WITH_SPACES = 0x02 | ord(" ") << 8


@cache
def _binding() -> Any:
    # pyttsx3 looks only for a system's library: hand it the one that is installed with this package.
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    with patch.object(ctypes.cdll, "LoadLibrary", return_value=library):
        from pyttsx3.drivers import _espeak
    data = os.fsencode(espeakng_loader.get_data_path())
    if _espeak.Initialize(_espeak.AUDIO_OUTPUT_SYNCHRONOUS, 1000, data, DONT_EXIT) != ESPEAK_RATE:
        raise Event("error.noresource", "eSpeak NG could not read its data")
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    return _espeak


@cache
def _voices() -> dict[str, str]:
    """Identifiers by name and by language."""
    voices = {}
    for voice in _binding().ListVoices():
        identifier = voice.identifier.decode()
        for name in (voice.languages[1:], voice.name):  # The first byte is a priority.
            voices[name.decode().lower()] = identifier
    return voices | {"zh": voices["cmn"], "no": voices["nb"], "en": voices["en-us"], "fr": voices["fr-fr"]}


@lru_cache(maxsize=1)  # Setting a voice reads its files, so do it only on a change.
def _use(language: str, name: str | None = None, gender: str | None = None) -> None:
    known = _voices()
    of_language = known.get(normal_tag(language)) or known.get(primary(language))
    if not (voice := known.get((name or "").lower(), of_language)):
        raise Event("error.unsupported.language", f"no voice speaks {language}")
    variant = VARIANTS.get(name or "") or VARIANTS.get(gender or "", "")
    _binding().SetVoiceByName((voice + variant).encode())


def to_ipa(word: str) -> str:
    """How American English spelling rules would say it."""
    espeak = _binding()
    _use("en-US")
    text = ctypes.c_char_p(word.encode(errors="ignore"))
    clauses = []
    while text.value:  # Each call moves the pointer on by a clause.
        clauses.append(
            espeak.dll.espeak_TextToPhonemes(ctypes.byref(text), espeak.CHARS_UTF8, IPA_WITH_SPACES)
        )
    return b" ".join(clauses).decode()


class Pyttsx3:
    def __init__(self, choice: Choice) -> None:
        _use("en-US")

    def synthesize(self, sentence: Speech) -> bytes:
        espeak, voice = _binding(), sentence.voice
        _use(voice.language, voice.name, voice.gender)
        espeak.SetParameter(espeak.RATE, round(min(max(WORDS_A_MINUTE * voice.rate, 80), 450)), 0)
        espeak.SetParameter(espeak.PITCH, round(min(max(50 + 100 * (voice.pitch - 1), 0), 99)), 0)
        chunks = []

        def collect(samples: Any, count: int, _events: Any) -> int:
            chunks.append(ctypes.string_at(samples, 2 * count) if count > 0 else b"")
            return 0

        espeak.SetSynthCallback(collect)
        pause = espeak.ENDPAUSE if sentence.text.endswith(tuple(".!?,;:。！？")) else 0
        if status := espeak.Synth(sentence.text.encode(), flags=espeak.CHARS_UTF8 | pause):
            raise Event("error.noresource", f"eSpeak NG failed with status {status}")
        return resampled(to_samples(b"".join(chunks)) * voice.volume, ESPEAK_RATE)
