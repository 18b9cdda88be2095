"""Dialog scripts as pytest's items, and calls that a Python test leads."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import pytest

from vxml_engine.authoring.scripts import reader, reports
from vxml_engine.authoring.scripts.runner import Conversation, Failure, Result
from vxml_engine.authoring.scripts.steps import Script, Setup, Step
from vxml_engine.authoring.scripts.suite import Suite
from vxml_engine.authoring.scripts.text_phone import TextPhone
from vxml_engine.authoring.target import Targets, connections
from vxml_engine.events import Event
from vxml_engine.interpreter.trace import Ended, Prompted, TraceEvent
from vxml_engine.simulator.actions import HangUp

Outcome = TypeVar("Outcome")


def _runner() -> asyncio.Runner:
    """With a factory, it leaves the thread's own event loop as it was."""
    return asyncio.Runner(loop_factory=asyncio.new_event_loop)


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            scripts = reader.read_scripts(self.path)
        except reader.ScriptError as error:
            raise self.CollectError(str(error)) from None
        for script in scripts:
            yield ScriptItem.from_parent(self, name=script.name, script=script)


class ScriptItem(pytest.Item):
    def __init__(self, *, script: Script, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.script = script

    def runtest(self) -> None:
        with _runner() as runner:
            if complaint := runner.run(self._complaint()):
                pytest.fail(complaint, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.script.line - 1, self.name

    async def _complaint(self) -> str:
        try:
            async with connections():
                return reports.explain(await Suite(Targets()).run(self.script))
        except Event as event:
            return str(event)


class Call:
    """For tests that are not `async`. It is placed at the first step that is no stub."""

    def __init__(self, app: str | Path, *settings: str) -> None:
        setup = Setup()
        for line in settings:
            setup = reader.with_setting(setup, *reader.split_line(line)[1:], Path())
        self._runner = _runner()
        self._result = Result(Script(Path("steps"), 1, "", setup))
        self._phone = TextPhone(Targets().get(str(app)), setup)
        self._conversation = Conversation(self._phone, self._result)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            try:
                if self._result.history and not self._result.failure:
                    self._run(self._conversation.finish(Step(0, "the end of the test", HangUp())))
            finally:
                self._runner.run(self._close())

    def steps(self, text: str) -> Self:
        """Take the steps of a script, one a line. One that does not hold fails the test."""
        __tracebackhide__ = True
        for number, line in reader.lines_of(text):
            self._run(self._conversation.take(Step(number, line, reader.parse_step(line, Path()))))
        return self

    def say(self, words: str) -> Self:
        return self.steps(f"say {words}")

    def press(self, keys: str) -> Self:
        return self.steps(f"press {keys}")

    @property
    def events(self) -> list[TraceEvent]:
        """The trace of the latest turn."""
        return self._run(self._conversation.turn()).events

    @property
    def text(self) -> str:
        """What the caller heard in the latest turn."""
        return " ".join(each.fallback or each.text for each in self.events if isinstance(each, Prompted))

    @property
    def ended(self) -> Ended | None:
        return self._run(self._conversation.turn()).ended

    def value(self, expression: str) -> Any:
        self._run(self._conversation.turn())
        return self._phone.value(expression)

    def _run(self, work: Coroutine[Any, Any, Outcome]) -> Outcome:
        __tracebackhide__ = True
        try:
            return self._runner.run(work)
        except Failure as failure:
            self._result.failure = failure
        pytest.fail(f"the call went otherwise:\n{reports.explain(self._result)}")

    async def _close(self) -> None:
        async with connections():
            await self._phone.close()
