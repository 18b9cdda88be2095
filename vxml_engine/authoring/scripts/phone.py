"""What a script's runner needs of a call, whether it goes by text, through speech or over SIP."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from vxml_engine.authoring.scripts.steps import Stub
from vxml_engine.interpreter.trace import Ended, TraceEvent
from vxml_engine.simulator.actions import Action, Waiting

Kind = TypeVar("Kind")


class Unchecked(Exception):
    """This kind of phone cannot do or tell that."""


class LineFault(Exception):
    """The call did not go through as the trace says it did."""


@dataclass(slots=True)
class Turn:
    """All that the app did in answer to one action, or to being called."""

    events: list[TraceEvent]
    waiting: Waiting | None
    """None once the call is over."""
    caveat: str = ""
    """How the action fell short of what the script says."""
    matched: Counter[str] = field(default_factory=Counter)
    """How far each kind of expectation has come."""

    def of(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def ended(self) -> Ended | None:
        return last if self.events and isinstance(last := self.events[-1], Ended) else None


class Phone(Protocol):
    """One call. Any method but `close` may raise `Unchecked`."""

    async def dial(self) -> Turn: ...

    async def act(self, action: Action) -> Turn: ...

    def stub(self, stub: Stub) -> None: ...

    def was_used(self, stub: Stub) -> bool: ...

    def value(self, expression: str) -> Any:
        """As JSON, where the dialog waits or last was."""

    def position(self) -> tuple[str, str]:
        """The id of the dialog that waits, and the name of its item."""

    async def close(self) -> None: ...
