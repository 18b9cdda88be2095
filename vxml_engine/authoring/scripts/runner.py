"""Taking a script's steps on any phone."""

from __future__ import annotations

from dataclasses import dataclass, field
from time import perf_counter
from typing import Literal

from vxml_engine.authoring.scripts.expectations import KINDS, Unevaluable
from vxml_engine.authoring.scripts.phone import LineFault, Phone, Turn, Unchecked
from vxml_engine.authoring.scripts.steps import Expect, Script, Step, Stub
from vxml_engine.interpreter.trace import TraceEvent
from vxml_engine.simulator.actions import ONLY_DURING, Action, HangUp
from vxml_engine.simulator.transcript import ending


@dataclass
class Failure(Exception):
    step: Step
    expected: str
    actual: str


@dataclass
class Result:
    script: Script
    history: list[TraceEvent | Step] = field(default_factory=list)
    """The trace, with the caller's actions in their places."""
    failure: Failure | None = None
    checked: int = 0
    unchecked: list[tuple[Step, str]] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def status(self) -> Literal["passed", "failed", "incomplete"]:
        return "failed" if self.failure else "incomplete" if self.unchecked else "passed"


class Conversation:
    """`take` and `finish` raise `Failure`, or `Unchecked` if the call cannot go on as it is written."""

    def __init__(self, phone: Phone, result: Result) -> None:
        self.phone, self.result = phone, result
        self._turn: Turn | None = None
        self._stubs: list[Step] = []

    async def turn(self) -> Turn:
        """The latest. The call is placed only now, so that stubs can come first."""
        return self._turn or self._keep(await self.phone.dial())

    async def take(self, step: Step) -> None:
        try:
            match step.does:
                case Stub():
                    self.phone.stub(step.does)
                    self._stubs.append(step)
                case Expect():
                    self._check(step, step.does, await self.turn())
                case action:
                    await self._act(step, action, await self.turn())
        except LineFault as fault:
            raise Failure(step, "a working call", str(fault)) from None

    async def finish(self, last: Step) -> None:
        """Hang up. An error that nothing caught fails the script, unless it expects that."""
        if not (await self.turn()).ended:
            await self.take(Step(last.line, "hangup", HangUp()))
        turn = await self.turn()
        if turn.ended and turn.ended.error and not turn.matched["error"]:
            raise Failure(last, "no uncaught error", ending(turn.ended))
        for step in self._stubs:
            if isinstance(step.does, Stub) and not self.phone.was_used(step.does):
                raise Failure(step, "a request for this stub to answer", "none came after this step")

    def _check(self, step: Step, expect: Expect, turn: Turn) -> None:
        expected = f"{'not ' * expect.negated}{expect.kind} {expect.text}".strip()
        try:
            holds, actual = KINDS[expect.kind](expect, turn, self.phone)
        except Unchecked as reason:
            self.result.unchecked.append((step, str(reason)))
            return
        except Unevaluable as reason:
            raise Failure(step, expected, str(reason)) from None
        if holds == expect.negated:
            raise Failure(step, expected, actual)
        self.result.checked += 1

    async def _act(self, step: Step, action: Action, turn: Turn) -> None:
        if turn.ended:
            raise Failure(step, "the dialog waits for the caller", f"the call ended: {ending(turn.ended)}")
        if (needed := ONLY_DURING.get(type(action), turn.waiting)) != turn.waiting:
            raise Failure(step, f"the dialog waits in a <{needed}>", f"the dialog waits ({turn.waiting})")
        self.result.history.append(step)
        if caveat := self._keep(await self.phone.act(action)).caveat:
            self.result.unchecked.append((step, caveat))

    def _keep(self, turn: Turn) -> Turn:
        self._turn = turn
        self.result.history += turn.events
        return turn


async def run_script(script: Script, phone: Phone) -> Result:
    result, start, done = Result(script), perf_counter(), 0
    conversation = Conversation(phone, result)
    try:
        for step in script.steps:
            await conversation.take(step)
            done += 1
        await conversation.finish(script.steps[-1])
    except Failure as failure:
        result.failure = failure
    except Unchecked as reason:
        stopper, *rest = script.steps[min(done, len(script.steps) - 1) :]
        result.unchecked.append((stopper, str(reason)))
        result.unchecked += [(step, "not reached") for step in rest if isinstance(step.does, Expect)]
    finally:
        await phone.close()
    result.seconds = perf_counter() - start
    return result
