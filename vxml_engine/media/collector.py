"""Taking one input, by key or by voice: barge-in (section 4.1.5) and the timers of appendix D."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Hypothesis, Input, Listening
from vxml_engine.interpreter.keypad import KeyEntry, Keypad
from vxml_engine.interpreter.prompts import Prompt
from vxml_engine.media.unheard import Unheard
from vxml_engine.speech.client import Line
from vxml_engine.speech.listener import Listener

RECHECK_SECONDS = 0.1
RETRY_SECONDS = 5.0

Judge = Callable[[Input], Awaitable[bool]]
"""Whether the app would understand these words. A learned grammar takes any, and doubts their meaning."""
log = logging.getLogger(__name__)


class Collector:
    """With `hotword`, only a match counts, whatever the prompts say. With `any_key`, one key is an input."""

    def __init__(
        self,
        keypad: Keypad,
        speech: Line,
        listening: Listening,
        judge: Judge | None,
        hotword: bool = False,
        any_key: bool = False,
    ) -> None:
        if any_key:
            listening = replace(listening, interdigittimeout=0, termtimeout=0)
        self._loop = asyncio.get_running_loop()
        self.result: asyncio.Future[Input] = self._loop.create_future()
        self.on_bargein: Callable[[], None] = lambda: None
        self._keypad, self._listening, self._any_key = keypad, listening, any_key
        self._speech, self._judge = speech, judge
        self._always_hotword = self._hotword = hotword
        self._deaf = self._begun = False
        self._entry = KeyEntry(listening)
        self._key_timer: asyncio.TimerHandle | None = None
        self._noinput_timer: asyncio.TimerHandle | None = None
        self._after_listening: asyncio.Task[None] | None = None
        self.listener: Listener | Unheard | None = None
        if "voice" in listening.inputmodes:
            self._listen()

    def prompt_began(self, prompt: Prompt) -> None:
        self._deaf = not prompt.bargein
        self._hotword = self._always_hotword or (prompt.bargein and prompt.bargeintype == "hotword")
        if self.listener:
            self.listener.hotword = self._hotword
        if self._deaf:
            self._forget_keys()
        self.take_keys()

    def prompts_ended(self, timeout: float | None) -> None:
        """The last prompt's `bargeintype` lasts through the timeout."""
        self._deaf = False
        self.take_keys()
        if timeout is not None and not self._begun:
            self._noinput_timer = self._loop.call_later(timeout, self._time_out)

    def hear(self, frame: bytes | None, playing: bytes | None) -> None:
        if self.listener and not self._deaf:
            self.listener.feed(frame, playing)

    def take_keys(self) -> None:
        if self._deaf:
            self._keypad.clear()
        while not self.result.done() and self._keypad.feed(self._entry):
            if self._any_key:
                self._finish(Input("dtmf", (Hypothesis(self._entry.pressed),)))
                return
            if not self._hotword:
                self._begin()
                self._stop_listening()  # Keys win, as a key's own tone may pass for speech.
            elif not self._entry.progress_with(""):
                self._slide()
            if self._key_timer:
                self._key_timer.cancel()
            if self._entry.done:
                self._entry_ended()
            elif self._entry.pressed:
                self._key_timer = self._loop.call_later(self._entry.wait, self._entry_ended)

    def close(self) -> None:
        self.on_bargein = lambda: None  # The playback points back at us.
        for timer in (self._key_timer, self._noinput_timer):
            if timer:
                timer.cancel()
        self._stop_listening()
        if not self.result.cancel() and not self.result.cancelled():
            self.result.exception()  # Its waiter may have gone.

    def _begin(self) -> None:
        self._begun = True
        self.on_bargein()

    def _slide(self) -> None:
        """A stray key must not hide the hotword that follows it."""
        keys = self._entry.keys
        for start in range(1, len(keys) + 1):
            self._entry = KeyEntry(self._listening)
            if self._entry.progress_with(keys[start:]):
                for key in keys[start:]:
                    self._entry.press(key)
                return

    def _entry_ended(self) -> None:
        if self._entry.matched or not self._hotword:
            self._finish(self._entry.input)
        else:
            self._forget_keys()

    def _forget_keys(self) -> None:
        self._entry = KeyEntry(self._listening)
        if self._key_timer:
            self._key_timer.cancel()

    def _listen(self) -> None:
        self._after_listening = None
        if any("voice" in each.modes for each in self._listening.grammars):
            self.listener = self._speech.listen(self._listening, self._begin, self._hotword)
        elif self._always_hotword:
            return
        else:
            self.listener = Unheard(self._listening, self._begin)
        self.listener.result.add_done_callback(self._heard)

    def _heard(self, heard: asyncio.Future[Input]) -> None:
        if heard.cancelled() or not self.listener or self.result.done():
            return
        error = heard.exception()
        if error and self._always_hotword:
            self._after_listening = self._loop.create_task(self._listen_later(error))
        elif error:
            self.result.set_exception(error)
        elif self._judge and not self._begun:
            self._after_listening = self._loop.create_task(self._try_hotword(heard.result(), self._judge))
        else:
            self._finish(heard.result())

    async def _listen_later(self, error: BaseException) -> None:
        """A recogniser's failure must not cut off a caller who is talking to an agent."""
        log.warning("a transfer goes on without its spoken hotword for now: %s", error)
        await asyncio.sleep(RETRY_SECONDS)
        self._listen()

    async def _try_hotword(self, heard: Input, judge: Judge) -> None:
        with suppress(Event):
            if await judge(replace(heard, recording=None)):
                return self._finish(heard)
        return self._listen()

    def _time_out(self) -> None:
        if self._begun:
            return
        speaking = self._after_listening or (self.listener and self.listener.speaking)
        if self._entry.pressed or speaking:  # It may yet be the hotword.
            self._noinput_timer = self._loop.call_later(RECHECK_SECONDS, self._time_out)
        else:
            self._finish(Input())

    def _finish(self, heard: Input) -> None:
        if not self.result.done():
            self.result.set_result(heard)
            self._begin()

    def _stop_listening(self) -> None:
        if self._after_listening:
            self._after_listening.cancel()
        if self.listener:
            self.listener.close()
            self.listener = None
