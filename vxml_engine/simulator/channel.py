"""The text Channel: a caller made of actions, in virtual time."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import (
    HANGUP,
    Hypothesis,
    Input,
    Listening,
    Record,
    Recorded,
    Recording,
    Transfer,
    Transferred,
)
from vxml_engine.interpreter.keypad import KeyEntry, Keypad
from vxml_engine.interpreter.prompts import Audio, Break, Mark, Prompt, Segment, Speech
from vxml_engine.interpreter.recognition import understand
from vxml_engine.media import files
from vxml_engine.simulator.actions import Action, FarEnd, HangUp, LeaveMessage, Noise, Press, Say, Waiting

SECONDS_A_WORD = 0.35
MESSAGE_SECONDS = 2.0

Actor = Callable[[Waiting, Listening], Awaitable[Action]]
"""Asked for one action each time the dialog waits. An action that makes no sense there counts as silence."""


class TextChannel:
    def __init__(self, actor: Actor) -> None:
        self.now = 0.0
        """Virtual seconds since the call began."""
        self._actor = actor
        self._keypad = Keypad()
        self._gone = False
        self._noise: float | None = None

    async def can_play(self, audio: Audio) -> bool:
        return files.is_playable(audio)

    async def play(self, prompts: tuple[Prompt, ...]) -> None:
        self._check_caller()
        self._keypad.expect(prompts)
        self._listen_to(prompts, None)

    async def collect(self, prompts: tuple[Prompt, ...], listening: Listening) -> Input:
        hotword = bool(prompts) and _wants_hotword(prompts[0])
        if heard := self._typed_ahead(prompts, lambda: self._keyed(listening, hotword)):
            return heard
        while True:
            action = await self._next("input", listening)
            barge_in = action.barge_in if isinstance(action, Say | Press) else None
            playing = None if barge_in is None else _playing_at(prompts, barge_in)
            if playing is None or playing.bargein:
                break
        # The last one's type lasts through the timeout.
        deciding = playing or (prompts[-1] if prompts else None)
        start, mark = self.now, self._listen_to(prompts, barge_in)
        heard = self._hear(action, listening, hotword=deciding is not None and _wants_hotword(deciding))
        if not heard:
            self.now = start  # Nothing interrupted the prompts after all.
            mark = self._listen_to(prompts, None)
            self.now += listening.timeout
            return Input(mark=mark)
        return replace(heard, mark=mark) if mark else heard

    async def record(self, prompts: tuple[Prompt, ...], request: Record) -> Recorded:
        files.check_recordable(request.media_type)
        if early := self._typed_ahead(prompts, lambda: self._record_key(request)):
            return Recorded(None, early)
        mark = self._listen_to(prompts, None)
        recorded = await self._record(request)
        return replace(recorded, input=replace(recorded.input, mark=mark))

    async def _record(self, request: Record) -> Recorded:
        action = await self._next("record", request.listening)
        if isinstance(action, Say):
            action = LeaveMessage(MESSAGE_SECONDS)
        if not isinstance(action, LeaveMessage):
            self._press(action)
            return Recorded(None, self._record_key(request) or Input())
        recording = self._recording(min(action.seconds, request.maxtime), request.media_type)
        if action.seconds > request.maxtime:
            return Recorded(recording, maxtime=True)
        self._gone = isinstance(action.then, HangUp)
        self._press(action.then)
        return Recorded(recording, self._record_key(request) or Input(), hung_up=self._gone)

    async def transfer(self, prompts: tuple[Prompt, ...], request: Transfer) -> Transferred:
        if early := self._typed_ahead(prompts, lambda: self._keyed(request.listening, hotword=True)):
            return Transferred("near_end_disconnect", 0, early)
        mark = self._listen_to(prompts, None)
        transferred = await self._connect(request)
        return replace(transferred, input=replace(transferred.input, mark=mark))

    async def _connect(self, request: Transfer) -> Transferred:
        if request.type == "blind":
            self._gone = True
            return Transferred("transferred")
        start, heard = self.now, None
        while not heard:
            action = await self._next("transfer", request.listening)
            if isinstance(action, FarEnd):
                return self._far_end(action, request)
            if not isinstance(action, Say | Press):
                connected = self.now > start and request.type == "bridge"
                talk = FarEnd("answer", self.now - start + (request.maxtime or 0))
                return self._far_end(talk if connected else FarEnd("noanswer"), request)
            self.now += 1
            heard = self._hear(action, request.listening, hotword=True)
        return Transferred("near_end_disconnect", self.now - start if request.type == "bridge" else 0, heard)

    async def hang_up(self, values: dict[str, Any]) -> None:
        self._gone = True

    def _check_caller(self) -> None:
        if self._gone:
            raise Event(HANGUP)

    def _typed_ahead(self, prompts: tuple[Prompt, ...], take: Callable[[], Input | None]) -> Input | None:
        """Waiting keys barge in on the first prompt, and so skip all the others (section 4.1.5)."""
        self._check_caller()
        self._keypad.expect(prompts)
        return take()

    async def _next(self, waiting: Waiting, listening: Listening) -> Action:
        while isinstance(action := await self._actor(waiting, listening), Noise):
            self._noise = action.level
        if isinstance(action, HangUp):
            self._gone = True
            raise Event(HANGUP)
        return action

    def _listen_to(self, prompts: tuple[Prompt, ...], until: float | None) -> tuple[str, float] | None:
        """Let the prompts' time pass. Gives the last mark reached, and the time since."""
        elapsed, mark = 0.0, None
        for prompt in prompts:
            for segment in prompt.segments:
                if isinstance(segment, Mark) and (until is None or elapsed <= until):
                    mark = (segment.name, elapsed)
                elapsed += _duration(segment)
        elapsed = elapsed if until is None else min(elapsed, until)
        self.now += elapsed
        return mark and (mark[0], elapsed - mark[1])

    def _hear(self, action: Action, listening: Listening, hotword: bool) -> Input | None:
        if not isinstance(action, Say):
            self._press(action)
            return self._keyed(listening, hotword)
        if "voice" not in listening.inputmodes or (hotword and not _is_hotword(action.hypotheses, listening)):
            return None
        seconds = sum(len(each.utterance.split()) for each in action.hypotheses[:1]) * SECONDS_A_WORD
        if seconds > listening.maxspeechtimeout:
            self.now += listening.maxspeechtimeout
            return Input("voice", too_long=True)
        if listening.recordutterance:
            recording = self._recording(seconds, listening.utterance_type)
            return Input("voice", action.hypotheses, recording=recording, noise=self._noise)
        self.now += seconds
        return Input("voice", action.hypotheses, noise=self._noise)

    def _press(self, action: Action) -> None:
        for key in action.keys if isinstance(action, Press) else "":
            self._keypad.press(key, self.now)

    def _keyed(self, listening: Listening, hotword: bool) -> Input | None:
        """The next entry from the keys pressed so far; for a hotword, the first run of them that matches."""
        entry = KeyEntry(listening)
        if self._keypad.feed(entry) and not entry.done:
            self.now += entry.wait
        while hotword and entry.pressed and not entry.matched:
            stray, entry = entry, KeyEntry(listening)
            for key in stray.pressed[1:]:
                if not entry.done:
                    entry.press(key)
            self._keypad.feed(entry)
        return entry.input if entry.pressed else None

    def _record_key(self, request: Record) -> Input | None:
        if not request.dtmfterm:
            return self._keyed(request.listening, hotword=True)
        one_key = KeyEntry(replace(request.listening, interdigittimeout=0, termtimeout=0))
        return Input("dtmf", (Hypothesis(one_key.pressed),)) if self._keypad.feed(one_key) else None

    def _recording(self, seconds: float, media_type: str) -> Recording:
        self.now += seconds
        return Recording(
            files.encode(bytes(2 * round(seconds * files.RATE)), media_type), seconds, media_type
        )

    def _far_end(self, action: FarEnd, request: Transfer) -> Transferred:
        if action.outcome != "answer":
            self.now += request.connecttimeout if action.outcome == "noanswer" else 0
            return Transferred(action.outcome)
        if request.type == "consultation":
            self._gone = True
            return Transferred("transferred")
        seconds = min(action.seconds, request.maxtime or action.seconds)
        self.now += seconds
        return Transferred(
            "maxtime_disconnect" if seconds < action.seconds else "far_end_disconnect", seconds
        )


def _duration(segment: Segment) -> float:
    """A rough one, which is all that marks and barge-in need."""
    match segment:
        case Speech():
            return (segment.text.count(" ") + 1) * SECONDS_A_WORD
        case Audio():
            return len(segment.data) / files.RATE
        case Break():
            return segment.seconds
    return 0.0


def _playing_at(prompts: tuple[Prompt, ...], moment: float) -> Prompt | None:
    for prompt in prompts:
        moment -= sum(map(_duration, prompt.segments))
        if moment < 0:
            return prompt
    return None


def _wants_hotword(prompt: Prompt) -> bool:
    return prompt.bargein and prompt.bargeintype == "hotword"


def _is_hotword(hypotheses: tuple[Hypothesis, ...], listening: Listening) -> bool:
    try:
        return bool(understand(Input("voice", hypotheses), listening))
    except Event:  # A tag failed, so the words matched; the interpreter will throw it.
        return True
