"""The caller, as the interpreter sees them: the prompt queue (section 4.1.8), and whether they are there."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import HANGUP, Channel, Input
from vxml_engine.interpreter.frame import Exit
from vxml_engine.interpreter.limits import Budget
from vxml_engine.interpreter.prompts import Prompt, Speech
from vxml_engine.interpreter.trace import Prompted, Reason, TraceEvent, Tracer

Request = TypeVar("Request")
Result = TypeVar("Result")


class Caller:
    def __init__(self, channel: Channel, trace: Tracer, budget: Budget) -> None:
        self.channel = channel
        self.released: Reason | None = None
        """Why the caller has gone: the interpreter is then in the final processing state (section 1.5.4)."""
        self.timeout: float | None = None
        """That of the last prompt in the queue."""
        self.private_turn = False
        """The last turn that was traced was masked."""
        self.spilled = False
        """The last input may be the end of a private entry, such as a PIN too long for its field."""
        self._trace = trace
        self._budget = budget
        self._queue: list[tuple[Prompt, Prompted]] = []
        self._hangup_unreported = False

    def queue(self, prompt: Prompt, told: Prompted, timeout: float | None = None) -> None:
        if not self.released:
            self._queue.append((prompt, told))
            self.timeout = timeout

    def say(self, speech: Speech, bargein: bool = True) -> None:
        """Queue one of the platform's own messages."""
        self.queue(Prompt((speech,), bargein), Prompted(speech.text, speech.text))

    def check_present(self) -> None:
        """Call this before waiting: once the app has been told that the caller left, waiting ends it."""
        self.report_hangup()
        if self.released:
            raise Exit

    async def wait(
        self,
        operation: Callable[[tuple[Prompt, ...], Request], Awaitable[Result]],
        request: Request,
        start: TraceEvent | None = None,
    ) -> Result:
        """Enter the waiting state, through one of the Channel's methods."""
        self.check_present()
        prompts = self._take_prompts()
        if start:
            self._trace(start)
        try:
            result = await operation(prompts, request)
        except Event as event:
            if event.name == HANGUP:
                self.released = "hangup"
            raise
        self.spilled = self.private_turn and isinstance(result, Input) and result.run_on
        self._budget.renew()
        return result

    async def flush(self) -> None:
        """Play the queue to its end. A hang-up is kept for later, so that the work in hand is finished."""
        if prompts := self._take_prompts():
            await self.play(prompts)

    async def play(self, prompts: tuple[Prompt, ...]) -> None:
        try:
            await self.channel.play(prompts)
        except Event as event:
            if event.name != HANGUP:
                raise
            self.released, self._hangup_unreported = "hangup", True

    async def release(self, reason: Reason, values: dict[str, Any]) -> None:
        """Play what is queued, and end the call if it has not ended."""
        with suppress(Event):  # A prompt that cannot be played must not keep the line open.
            await self.flush()
        self._hangup_unreported = False
        self.released = self.released or reason
        await self.channel.hang_up(values)

    def report_hangup(self) -> None:
        """Throw a hang-up that came while the interpreter was not waiting."""
        if self._hangup_unreported:
            self._hangup_unreported = False
            raise Event(HANGUP)

    def _take_prompts(self) -> tuple[Prompt, ...]:
        queue, self._queue, self.timeout = self._queue, [], None
        for _, told in queue:
            if told.text or told.audio:
                self._trace(told)
        return tuple([prompt for prompt, _ in queue])
