"""One exploring call: it keeps to this machine and sends no POST, unless it is told that it may."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from ipaddress import ip_address
from typing import NamedTuple, Self
from urllib.parse import quote, urlsplit

from vxml_engine.authoring.pages import NOT_SAVED, bare
from vxml_engine.authoring.scripts.phone import Turn
from vxml_engine.authoring.scripts.text_phone import TextPhone
from vxml_engine.authoring.target import Target
from vxml_engine.document.tree import Dialog
from vxml_engine.events import Event, Location
from vxml_engine.fetch.policy import Policy
from vxml_engine.fetch.resource import Request, Resource
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.trace import Ended, Entered, Repaired, Thrown, TraceEvent
from vxml_engine.simulator.actions import ONLY_DURING, Action

WITHHELD = "error.badfetch.withheld"
_MOST_REPEATS = 10


@dataclass(frozen=True)
class Leave:
    """What the person who explores has allowed."""

    post: bool = False
    remote: bool = False


class State(NamedTuple):
    """Where a dialog waits, in growing detail."""

    situation: Hashable
    way: Hashable
    """What else ran in the turn that led here."""
    variables: Hashable
    answers: Hashable


class LocalPolicy(Policy):
    """Redirects are checked against the policy too, which is why this is one."""

    def check(self, url: str) -> None:
        if not is_local(url):
            raise Event(WITHHELD, "it is not on this machine; --allow-remote would ask for it", Location(url))
        super().check(url)


def is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname
        return url.startswith("file:") or not host or host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class ExploringPhone(TextPhone):
    def __init__(self, target: Target, leave: Leave, start: str = "") -> None:
        """`start` is a document of the app to begin at, in place of its first."""
        app = target.app
        own = replace(app, url=start or app.url, proxy=app.proxy if leave.remote else None)
        super().__init__(replace(target, app=own))
        self.fetcher.policy = (Policy if leave.remote else LocalPolicy)(
            app.url, app.allow_hosts, app.rewrites
        )
        self._may_post = leave.post or target.replay is not None
        self._called_from: Location | None = None
        self._only_files = True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def follow(self, actions: tuple[Action, ...]) -> Turn | None:
        """The last turn, or None if the actions do not fit the call."""
        turn = await self.dial()
        for action in actions:
            if (
                not turn.waiting
                or withheld(turn)
                or ONLY_DURING.get(type(action), turn.waiting) != turn.waiting
            ):
                return None
            turn = await self.act(action)
        return turn

    @property
    def waiting_in(self) -> tuple[Frame, Dialog, Location]:
        assert self.frame and self.frame.form and self.frame.item
        return self.frame, self.frame.form.dialog, self.frame.item.element.where

    @property
    def question(self) -> Hashable:
        """Generated pages may all have one address, line and variable, but they differ in what they say."""
        frame, dialog, where = self.waiting_in
        assert frame.item
        element = frame.item.element
        files = tuple(bare(each.get("src", "")) for each in element.walk())
        return where, dialog.id, frame.item.variable, re.sub(r"\d+", "", element.text), files

    @property
    def address(self) -> str | None:
        """Where a new call might start to be where this one is. Not once a server may remember it."""
        frame, dialog, _ = self.waiting_in
        if frame.context.depth or not self._only_files:
            return None
        return f"{frame.page.url}#{quote(dialog.id or '')}"

    def state(self, turn: Turn) -> State:
        frame, dialog, where = self.waiting_in
        assert frame.item
        counts = [catch.threshold for level in frame.levels for catch in level.catches]
        counts += [int(each.get("count", 1)) for each in frame.item.content]
        most = min(max(counts, default=1), _MOST_REPEATS) - 1  # With one more, the highest count is reached.
        repeats = frozenset((name, min(count, most)) for name, count in frame.event_counters.items() if most)
        try:
            variables = self.variables()
        except Event:  # The app has taken a name that listing them needs.
            variables = {}
        answers = tuple(variables.pop(f"dialog.{item.name}", "undefined") for item in dialog.items)
        filled = tuple(each != "undefined" for each in answers)
        caller = frame.context.depth and self._called_from
        way = (
            *((each.where, each.name) for each in turn.of(Entered) if each.where is not where),
            *(each.move for each in turn.of(Repaired)),
        )
        situation = (self.question, caller, repeats, filled)
        return State(situation, way, tuple(variables.items()), answers)

    def _trace(self, event: TraceEvent) -> None:
        if isinstance(event, Entered) and event.tag == "subdialog":
            self._called_from = event.where
        super()._trace(event)

    def _intercept(self, request: Request) -> Resource | None:
        is_file = self.fetcher.policy.rewrite(request.url).startswith("file:")
        self._only_files &= is_file
        if request.method != "GET" and not (self._may_post or is_file):
            raise Event(WITHHELD, "it is a POST; --allow-post would send it", Location(request.url))
        return None


def withheld(turn: Turn) -> str | None:
    """Why a request was not made, so that the rest of the call says nothing of the app."""
    for event in turn.events:
        if isinstance(event, Thrown) and event.name in (WITHHELD, NOT_SAVED):
            return f"{event.where}: {event.message}"
        if isinstance(event, Ended) and event.error in (WITHHELD, NOT_SAVED):
            return event.message
    return None
