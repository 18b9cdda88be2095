"""Where execution stands, and the ways in which it leaves."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from vxml_engine.document.tree import Dialog, Document, Element, Item, Level
from vxml_engine.events import Event, Location
from vxml_engine.interpreter.properties import Properties
from vxml_engine.script.scope import Scope, Value

if TYPE_CHECKING:
    from vxml_engine.interpreter.context import Context
    from vxml_engine.interpreter.form import Form
    from vxml_engine.interpreter.results import Utterance
    from vxml_engine.interpreter.session import Session


class Page(NamedTuple):
    """A document as one call fetched it."""

    document: Document
    name: str
    """The URL that was asked for: for a root document, the name of the application."""
    url: str
    """Where it was found, after any redirects."""
    base: str
    language: str
    private: bool
    """A server made it for this caller, so even its plain text may be the caller's data."""


@dataclass(slots=True)
class Frame:
    """All that an element needs of its surroundings. A catch runs in the frame where its event arose."""

    session: Session
    context: Context
    scope: Scope
    levels: tuple[Level, ...]
    """The form item, the dialog, the document and the root, as far as there are any."""
    properties: Properties
    event_counters: Counter[str]
    form: Form | None = None
    item: Item | None = None

    @property
    def page(self) -> Page:
        return self.context.page

    def with_scope(self, scope: Scope) -> Frame:
        return Frame(
            self.session,
            self.context,
            scope,
            self.levels,
            self.properties,
            self.event_counters,
            self.form,
            self.item,
        )

    def within(self, level: Level, scope: Scope, event_counters: Counter[str]) -> Frame:
        """One level further in. Follow it with `apply_properties`, whose errors that level may catch."""
        item = level if isinstance(level, Item) else None
        levels = (level, *self.levels)
        return Frame(
            self.session, self.context, scope, levels, self.properties, event_counters, self.form, item
        )

    def apply_properties(self) -> None:
        for element in self.levels[0].properties:
            try:
                self.properties = self.properties.overridden(
                    element.get("name", ""), self.text(element, "value") or ""
                )
            except Event as event:
                if self.page.document.strict:
                    raise located(event, element.where) from None

    def text(self, element: Element, name: str, expr: str = "expr") -> str | None:
        """An attribute that may be given as it is, or by an expression."""
        source = element.get(expr)
        return element.get(name) if source is None else self.scope.text(source)

    def need(self, element: Element, name: str, expr: str = "") -> str:
        """The same, where a lenient document got this far without it."""
        text = self.text(element, name, expr)
        if text is None:
            raise Event("error.badfetch", f"<{element.tag}> needs {name}", element.where)
        return text


def located(event: Event, where: Location) -> Event:
    event.where = event.where or where
    return event


class AppEvent(Event):
    """An event that the app threw, with the value for `_message`."""

    message: Value | None = None


class Destination(NamedTuple):
    page: Page
    root: Page
    dialog: Dialog | None
    keeps_root: bool = False
    keeps_document: bool = False
    utterance: Utterance | None = None
    """Input for that dialog's grammar, given while another dialog was running."""


@dataclass
class Transition(Exception):
    destination: Destination


@dataclass
class NextItem(Exception):
    name: str
    where: Location


@dataclass
class Return(Exception):
    outcome: Value | Event


@dataclass
class Exit(Exception):
    values: dict[str, Any] | None = None
    """Those of an `<exit>` element, in the form that `Channel.hang_up` takes."""
    uncaught: Event | None = None
