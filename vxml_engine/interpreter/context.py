"""An execution context (sections 1.5.2 and 2.3.4): a root document, perhaps a leaf, and their variables."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NoReturn

from vxml_engine.events import Event, Fatal, Location
from vxml_engine.interpreter import navigation
from vxml_engine.interpreter.catching import handle
from vxml_engine.interpreter.executable import execute
from vxml_engine.interpreter.form import Form
from vxml_engine.interpreter.frame import Destination, Exit, Frame, Page, Return, Transition
from vxml_engine.interpreter.limits import MAX_SUBDIALOG_DEPTH, STEP
from vxml_engine.interpreter.properties import DEFAULTS
from vxml_engine.script.scope import Scope, Value

if TYPE_CHECKING:
    from vxml_engine.interpreter.session import Session


class Context:
    root: Page
    page: Page
    """The document that is running: the leaf, or else the root."""
    application: Scope
    _root_frame: Frame
    _frame: Frame

    def __init__(self, session: Session, depth: int = 0) -> None:
        self.depth = depth
        """How many subdialog calls lead here."""
        self._outermost = Frame(session, self, session.realm.session, (), DEFAULTS, Counter())
        for name, value in session.app.properties.items():
            self._outermost.properties = self._outermost.properties.overridden(name, value)

    async def start(self) -> NoReturn:
        await self._run(None, {})

    async def call(self, destination: Destination, params: dict[str, Value], where: Location) -> Value:
        """Run a subdialog in a context of its own, until it returns a value or an event."""
        if self.depth >= MAX_SUBDIALOG_DEPTH:
            raise Fatal(
                "error.noresource", f"subdialogs are nested more than {MAX_SUBDIALOG_DEPTH} deep", where
            )
        session = self._outermost.session
        try:
            fresh = destination._replace(keeps_root=False, keeps_document=False)
            await Context(session, self.depth + 1)._run(fresh, params)
        except Return as returned:
            outcome = returned.outcome
        session.language = self.page.language
        if isinstance(outcome, Event):
            raise outcome
        return outcome

    async def _run(self, destination: Destination | None, params: dict[str, Value]) -> NoReturn:
        try:
            await self._loop(destination or await navigation.first(self._outermost), params)
        finally:
            # Its frames refer back to it, and the collector cannot see how large a script engine is.
            vars(self).clear()

    async def _loop(self, destination: Destination, params: dict[str, Value]) -> NoReturn:
        while True:
            try:
                await self._outermost.session.budget.spend(STEP, destination.page.document.element.where)
                await self._enter(destination)
                if destination.dialog is None:
                    raise Exit
                await Form(self._frame, destination.dialog).run(params, destination.utterance)
            except Transition as transition:
                destination, params = transition.destination, {}

    async def _enter(self, destination: Destination) -> None:
        if not destination.keeps_root:
            self.root = self.page = destination.root
            self.application = self._outermost.scope.enter("application")
            self.application.set_last_result(None)
            scope = self.application.also_named("document")
            self._frame = self._root_frame = self._outermost.within(self.root.document, scope, Counter())
            await self._initialize()
        if destination.page is self.root:
            self.page, self._frame = self.root, self._root_frame
        elif not destination.keeps_document:
            # A leaf that names no language speaks its root's.
            self.page = destination.page._replace(
                language=destination.page.document.language or self.root.language
            )
            self._frame = self._root_frame.within(
                self.page.document, self.application.enter("document"), Counter()
            )
            await self._initialize()
        self._frame.session.language = self.page.language

    async def _initialize(self) -> None:
        frame = self._frame
        frame.session.language = self.page.language
        try:
            frame.apply_properties()
            await execute(self.page.document.declarations, frame)
        except Event as event:
            await handle(event, frame)
            raise Exit from None  # Section 2.1.6.2.1: outside a form, there is nowhere to go on.
