"""Type-ahead (section 4.1.8) and the DTMF timing rules (appendix D), without I/O, for every Channel."""

from __future__ import annotations

import math
from collections import deque

from vxml_engine.grammar.base import Progress
from vxml_engine.interpreter.channel import Hypothesis, Input, Listening
from vxml_engine.interpreter.prompts import Prompt

MAX_KEYS = 256
RUN_ON_SECONDS = 1.0


class KeyEntry:
    """One entry of keys. It is over when `done`, or when `wait` seconds pass without another key."""

    def __init__(self, listening: Listening) -> None:
        self.listening = listening
        self.pressed = ""
        """Every key, the terminating one included."""
        self.keys = ""
        self.matched = False
        self.run_on = False
        self.done = False
        self.wait = listening.timeout

    @property
    def input(self) -> Input:
        return Input("dtmf", (Hypothesis(self.keys),), run_on=self.run_on)

    def progress_with(self, key: str) -> Progress:
        progress = Progress.DEAD
        for grammar in self.listening.grammars:
            if "dtmf" in grammar.modes:
                progress |= grammar.progress(self.keys + key, "dtmf")
        return progress

    def press(self, key: str) -> None:
        listening, progress = self.listening, self.progress_with(key)
        self.pressed += key
        # A grammar that spells out the terminating key takes it as input.
        if key == listening.termchar and not progress:
            self.done = True
            return
        self.keys += key
        self.matched = Progress.COMPLETE in progress
        if progress == Progress.COMPLETE:
            self.wait = listening.termtimeout if listening.termchar else 0.0
        else:
            # Even a dead entry runs to its end, or its remaining keys would answer the next question.
            self.wait = listening.interdigittimeout
        self.done = self.wait == 0 or len(self.keys) >= MAX_KEYS


class Keypad:
    """One call's keys, from when they are pressed until an entry takes them."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, float]] = deque()
        self._spare_termchar: tuple[str, float] | None = None
        self._last_taken = -math.inf

    def expect(self, prompts: tuple[Prompt, ...]) -> None:
        """Before they play. Type-ahead would skip them all, so one that must be heard deletes it."""
        if not all(prompt.bargein for prompt in prompts):
            self.clear()

    def press(self, key: str, now: float) -> None:
        if len(self._waiting) < MAX_KEYS:
            self._waiting.append((key, now))

    def clear(self) -> None:
        self._waiting.clear()

    def feed(self, entry: KeyEntry) -> bool:
        """Give the entry the waiting keys, until it is done. True if it took any, which is a barge-in."""
        listening, before = entry.listening, entry.pressed
        if "dtmf" not in listening.inputmodes:
            self.clear()
        while self._waiting and not entry.done:
            key, pressed_at = self._waiting.popleft()
            spare, self._spare_termchar = self._spare_termchar, None
            # Callers end even fixed-length entries with "#". That must not fail the next question.
            if spare and key == spare[0] and pressed_at <= spare[1] and not entry.progress_with(key):
                continue
            if not entry.pressed:
                entry.run_on = pressed_at - self._last_taken < RUN_ON_SECONDS
            self._last_taken = pressed_at
            entry.press(key)
            if entry.done and key != listening.termchar:
                self._spare_termchar = (listening.termchar, pressed_at + listening.interdigittimeout)
        return entry.pressed != before
