"""The same call, but each prompt is synthesised, and each thing said is spoken to the real recogniser."""

from __future__ import annotations

from dataclasses import replace

from vxml_engine.authoring.scripts.phone import Turn, Unchecked
from vxml_engine.authoring.scripts.steps import Setup
from vxml_engine.authoring.scripts.text_phone import TextPhone
from vxml_engine.authoring.target import Target
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Input, Listening
from vxml_engine.interpreter.prompts import Break, Prompt, Speech, Voice
from vxml_engine.simulator.actions import Action, Say, Silence, Waiting
from vxml_engine.simulator.channel import Actor, TextChannel
from vxml_engine.speech.interfaces import CALLER
from vxml_engine.speech.offline import OfflineSpeech
from vxml_engine.speech.pcm import RATE

_LEAD_IN = RATE // 2
"""The bytes of silence before what `OfflineSpeech` says."""


class SpeechPhone(TextPhone):
    def __init__(self, target: Target, setup: Setup, speech: OfflineSpeech) -> None:
        self._speech = speech
        self._is_recording = False
        super().__init__(target, setup)

    async def act(self, action: Action) -> Turn:
        if not isinstance(action, Say) or self._is_recording:
            return await super().act(action)
        if not action.is_plain:
            return replace(
                await super().act(action), caveat="given as text, as a voice cannot be given a confidence"
            )
        language = self.listening.language
        if self._speech.unheard([], language) is None:
            raise Unchecked(f"there is no recogniser for {language}")
        try:
            sound = await self._speech.say(action.hypotheses[0].utterance, Voice(language, CALLER))
            # The caller starts to speak at once, so no timeout may pass first.
            heard = (
                await self._speech.recognize(sound, replace(self.listening, timeout=len(sound) / RATE / 2))
            ).input
        except Event as event:
            raise Unchecked(str(event)) from None
        return await super().act(replace(action, hypotheses=heard.hypotheses) if heard.mode else Silence())

    def _channel(self) -> TextChannel:
        return _SpeakingChannel(self._wait, self._speech)

    async def _wait(self, waiting: Waiting, listening: Listening) -> Action:
        self._is_recording = waiting == "record"
        return await super()._wait(waiting, listening)


class _SpeakingChannel(TextChannel):
    """Prompts take their true time, and fail as they would in a call."""

    def __init__(self, actor: Actor, speech: OfflineSpeech) -> None:
        super().__init__(actor)
        self._speech = speech

    async def play(self, prompts: tuple[Prompt, ...]) -> None:
        await super().play(tuple([await self._timed(each) for each in prompts]))

    async def collect(self, prompts: tuple[Prompt, ...], listening: Listening) -> Input:
        return await super().collect(tuple([await self._timed(each) for each in prompts]), listening)

    async def _timed(self, prompt: Prompt) -> Prompt:
        segments = [
            Break((len(await self._speech.say(each.text, each.voice)) - _LEAD_IN) / RATE / 2)
            if isinstance(each, Speech)
            else each
            for each in prompt.segments
        ]
        return replace(prompt, segments=tuple(segments))
