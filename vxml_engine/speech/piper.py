"""Piper, the natural-sounding synthesiser of the extra `piper`."""

from __future__ import annotations

import json
import unicodedata
from pathlib import Path

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

from vxml_engine.events import Event
from vxml_engine.interpreter.prompts import Speech
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.models import voice_file
from vxml_engine.speech.pcm import resampled

PEAK = 20000
SENTENCE_PAUSE = 0.15


class Piper:
    def __init__(self, choice: Choice) -> None:
        if not (file := voice_file(Path(choice.model or ""))):
            raise Event("error.noresource", f"there is no piper model at {choice.model}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are for calls.
        self._voice = PiperVoice(
            session=onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"]),
            config=PiperConfig.from_dict(json.loads(Path(f"{file}.json").read_bytes())),
        )

    def synthesize(self, sentence: Speech) -> bytes:
        voice, config = sentence.voice, self._voice.config
        # Piper has no pitch control: speak slower and play faster, or the reverse.
        pitch = min(max(voice.pitch, 0.7), 1.4)
        how = SynthesisConfig(
            speaker_id=config.speaker_id_map.get(voice.name or ""),
            length_scale=config.length_scale * pitch / min(max(voice.rate, 0.4), 3),
        )
        parts = [
            np.asarray(self._voice.phoneme_ids_to_audio(self._voice.phonemes_to_ids(phonemes), how))
            for phonemes in self._phonemes(sentence)
            if phonemes
        ]
        pause = SENTENCE_PAUSE if sentence.text.endswith(tuple(".!?")) else 0
        samples = np.concatenate([*parts, np.zeros(int(pause * config.sample_rate), np.float32)])
        gain = PEAK * voice.volume / np.abs(samples).max(initial=0.1)
        return resampled(samples * gain, round(config.sample_rate * pitch))

    def _phonemes(self, sentence: Speech) -> list[list[str]]:
        if sentence.phonemes:
            return [list(unicodedata.normalize("NFD", sentence.phonemes))]
        return list(self._voice.phonemize(sentence.text.replace("[", " ")))  # "[[" would start raw phonemes.
