"""The search: breadth first, and new questions before new ways to old ones. Each step is a fresh call."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import NamedTuple

from vxml_engine.authoring.check.findings import Severity
from vxml_engine.authoring.coverage import Coverage
from vxml_engine.authoring.explore.calls import ExploringPhone, Leave, State, withheld
from vxml_engine.authoring.explore.inputs import are_all, inputs
from vxml_engine.authoring.scripts.phone import Turn
from vxml_engine.authoring.target import Target
from vxml_engine.document.tree import Dialog
from vxml_engine.events import Location
from vxml_engine.fetch.policy import Policy
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.trace import Entered, Thrown
from vxml_engine.simulator.actions import Action, HangUp, Silence

Path = tuple[Action, ...]
DialogName = tuple[Location, str]
Place = tuple[Location, Hashable]
"""A form item: its line, and what tells it from others there."""

_VARIANTS = 8
"""How many sets of variables are tried in one situation, and how many sets of answers with each."""
_DEEP = 8
"""After so many turns, it pays to look for a shortcut."""


class Shortcut(NamedTuple):
    """A call that starts at this address is where the first `turns` of a path lead."""

    address: str = ""
    turns: int = 0


@dataclass(frozen=True)
class Fault:
    severity: Severity
    where: str
    message: str
    path: Path
    assertion: str
    """A step that fails for as long as the fault is there."""


@dataclass
class _Question:
    """A place where the dialog waits, and where its answers led."""

    dialog: DialogName
    path: Path
    answers: list[Action]
    listening: Listening = field(default_factory=Listening)
    branches: bool = False
    """Its dialog has conditions, which an answer that was not tried might meet."""
    untried: int = 0
    onward: set[Place] = field(default_factory=set)
    leaves_dialog: bool = False
    ends_call: bool = False

    @property
    def is_guessed(self) -> bool:
        return self.branches and not are_all(self.listening)


class Explorer:
    def __init__(self, target: Target, leave: Leave, seed: int = 0) -> None:
        self.calls = 0
        self.coverage = Coverage()
        self.withheld: set[str] = set()
        self._target, self._leave, self._seed = target, leave, seed
        self._faults: dict[tuple[str, str], Fault] = {}
        self._questions: dict[Place, _Question] = {}
        self._variants: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._expanded: set[State] = set()
        self._queue: list[tuple[int, int, int, Path, Shortcut, _Question | None]] = []
        self._order = count()

    @property
    def is_exhausted(self) -> bool:
        return not self._queue

    async def explore(self, known: Iterable[Path], most_calls: int, seconds: float) -> list[Fault]:
        """`known` are calls that get past what cannot be guessed, such as a PIN."""
        deadline = monotonic() + seconds
        for path in dict.fromkeys([(), *(each[: end + 1] for each in known for end in range(len(each)))]):
            self._push(0, path, Shortcut(), None)
        while self._queue and self.calls < most_calls and monotonic() < deadline:
            *_, path, shortcut, asked = heapq.heappop(self._queue)
            await self._visit(path, shortcut, asked)
        deadline = monotonic() + seconds / 3
        faults = [await self._shortened(key, fault, deadline) for key, fault in self._faults.items()]
        return sorted([*faults, *self._traps()], key=lambda each: (each.severity, len(each.path)))

    def _push(self, novelty: int, path: Path, shortcut: Shortcut, asked: _Question | None) -> None:
        heapq.heappush(self._queue, (novelty, len(path), next(self._order), path, shortcut, asked))

    def _call(self, start: str = "") -> ExploringPhone:
        return ExploringPhone(self._target, self._leave, start)

    async def _visit(self, path: Path, shortcut: Shortcut, asked: _Question | None) -> None:
        self.calls += 1
        asked = asked or _Question((Location(""), ""), (), [])
        asked.untried -= 1
        async with self._call(shortcut.address) as phone:
            turn = await phone.follow(path[shortcut.turns :])
            if turn is None or (reason := withheld(turn)):
                self.withheld.update([reason] if turn and reason else ())
                asked.leaves_dialog = asked.ends_call = True  # For all that is known.
                return
            self.coverage.add(turn.events)
            for key, fault in _faults_in(turn, path):
                is_better = key not in self._faults or len(path) < len(self._faults[key].path)
                if is_better and (not shortcut.turns or await self._reproduced(key, path)):
                    self._faults[key] = fault
            if turn.waiting:
                place = await self._expand(phone, turn, path, shortcut)
                dialogs = {
                    (each.where, each.name) for each in turn.of(Entered) if each.tag in ("form", "menu")
                }
                asked.onward.add(place)
                asked.leaves_dialog |= dialogs | {self._questions[place].dialog} != {asked.dialog}
            elif turn.ended and turn.ended.reason != "hangup":
                asked.leaves_dialog = asked.ends_call = True

    async def _expand(self, phone: ExploringPhone, turn: Turn, path: Path, shortcut: Shortcut) -> Place:
        frame, dialog, where = phone.waiting_in
        assert turn.waiting
        name = (dialog.element.where, dialog.id or "")
        place, state = (where, phone.question), phone.state(turn)
        variables, answers = self._variants[state[:2]], self._variants[state[:3]]
        if state.variables not in variables:
            variables.append(state.variables)
        novelty = variables.index(state.variables)
        if state in self._expanded or max(novelty, len(answers)) >= _VARIANTS:
            return place
        self._expanded |= {state, state._replace(way=())}  # Merely being asked again is nothing new.
        actions = inputs(turn.waiting, phone.listening, frame, self._seed)
        if place in self._questions:
            novelty += 1
        else:
            self._questions[place] = _Question(name, path, actions, phone.listening, _branches(dialog))
            if len(path) > _DEEP and (address := phone.address) and await self._starts_in(address, state):
                shortcut = Shortcut(address, len(path))
        self._questions[place].untried += len(actions)
        for action in actions:
            self._push(novelty + len(answers), (*path, action), shortcut, self._questions[place])
        answers.append(state.answers)
        return place

    async def _starts_in(self, address: str, state: State) -> bool:
        async with self._call(address) as phone:
            phone.fetcher.policy = Policy(
                self._target.app.url
            )  # No real call starts here, so no server may hear.
            turn = await phone.dial()
            return bool(turn.waiting) and phone.state(turn)._replace(way=state.way) == state

    async def _reproduced(self, key: tuple[str, str], path: Path) -> Fault | None:
        async with self._call() as phone:
            turn = await phone.follow(path)
        return dict(_faults_in(turn, path)).get(key) if turn else None

    async def _shortened(self, key: tuple[str, str], fault: Fault, deadline: float) -> Fault:
        """Without each run of actions that it does not need."""
        path = fault.path
        for size in range(len(path) - 1, 0, -1):
            for start in range(len(path) - size + 1):
                if monotonic() > deadline:
                    return fault
                if shorter := await self._reproduced(key, path[:start] + path[start + size :]):
                    return await self._shortened(key, shorter, deadline)
        return fault

    def _traps(self) -> Iterator[Fault]:
        questions = self._questions
        free = self._leading_to(
            place for place, each in questions.items() if each.leaves_dialog or each.untried
        )
        finite = self._leading_to(
            place for place, each in questions.items() if each.ends_call or each.untried
        )
        trapped = {
            each.dialog: (place, each) for place, each in reversed(questions.items()) if place not in free
        }
        guessed = {each.dialog for each in questions.values() if each.dialog in trapped and each.is_guessed}
        for (where, *_), each in trapped.values():
            message = (
                f"a trap: none of {len(each.answers) - 1} inputs, however repeated, leads out of this dialog"
            )
            path = (*each.path, *(action for action in each.answers[:1] if action != HangUp()))
            assertion = f"not at {each.dialog[1]}" if each.dialog[1] else "end"
            if each.dialog in guessed:
                yield Fault("warning", str(where), f"{message}, though another may", path, assertion)
            else:
                yield Fault("error", str(where), message, path, assertion)
        endless = [(place, each) for place, each in questions.items() if place not in finite]
        for (where, *_), each in [] if trapped else endless[:1]:
            path = (*each.path, *[Silence()] * 3)
            yield Fault("warning", str(where), "from here on, only hanging up ends the call", path, "end")

    def _leading_to(self, goals: Iterable[Place]) -> set[Place]:
        before: dict[Place, list[Place]] = defaultdict(list)
        for place, question in self._questions.items():
            for onward in question.onward:
                before[onward].append(place)
        found = list(goals)
        for place in found:
            found += before.pop(place, ())
        return set(found)


def _branches(dialog: Dialog) -> bool:
    return any("cond" in each.attributes for each in dialog.element.walk())


def _faults_in(turn: Turn, path: Path) -> Iterator[tuple[tuple[str, str], Fault]]:
    for event in turn.of(Thrown):
        if event.caught and event.name.startswith(("error.semantic", "error.badfetch", "error.unsupported")):
            message = f"{event.name}, which is caught: {event.message}"
            fault = Fault("warning", str(event.where), message, path, f"not event {event.name}")
            yield (f"caught {event.name}", fault.where), fault
    if (ended := turn.ended) and ended.error:
        where, _, cause = ended.message.partition(": ")
        yield (
            (ended.error, where),
            Fault("error", where, f"uncaught {ended.error}: {cause}", path, "not end error"),
        )
