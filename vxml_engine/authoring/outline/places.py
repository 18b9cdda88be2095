"""Each element that a call can run, with its surroundings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from vxml_engine.document.tree import CATCHES, Catch, Dialog, Document, Element, Item, Level

LEAVES = frozenset({"disconnect", "exit", "goto", "return", "submit", "throw"})
"""Nothing after one of these runs."""


@dataclass(eq=False)
class Sheet:
    """A document of the app."""

    document: Document
    url: str
    base: str
    saved_as: str | None = None
    root: Sheet | None = None
    root_unknown: bool = False
    """It names a root that could not be read."""
    leaves: list[Sheet] = field(default_factory=list)

    @cached_property
    def places(self) -> list[Place]:
        return list(_places(self))

    @property
    def language(self) -> str:
        return self.document.language or (self.root and self.root.document.language) or "en-US"


class Place(NamedTuple):
    element: Element
    sheet: Sheet
    dialog: Dialog | None = None
    item: Item | None = None
    ancestors: tuple[Element, ...] = ()
    """Outermost first, from below the item, dialog or document."""
    dead: bool = False
    """It follows a jump, or its condition is plainly false."""

    @property
    def outermost(self) -> Element:
        return self.ancestors[0] if self.ancestors else self.element

    @property
    def is_inherited(self) -> bool:
        """Whether it runs wherever the call then is, as handlers and links do (section 5.2)."""
        return self.outermost.tag in CATCHES or self.outermost.tag in ("link", "grammar")

    @property
    def scope(self) -> Element | Dialog | Sheet:
        """Whose the variables are that it declares: a block, a handler and a `<filled>` have their own."""
        if self.ancestors and (self.outermost.tag in CATCHES or self.outermost.tag == "filled"):
            return self.outermost
        if self.item and self.item.element.tag == "block" and self.element is not self.item.element:
            return self.item.element
        return self.dialog or self.sheet

    @property
    def levels(self) -> list[Level]:
        root = self.sheet.root
        return [
            each for each in (self.item, self.dialog, self.sheet.document, root and root.document) if each
        ]

    def inner_levels(self) -> Iterator[Level]:
        """Those that it may run in besides its own."""
        if self.item or not self.is_inherited:
            return
        documents = [] if self.dialog else [each.document for each in (self.sheet, *self.sheet.leaves)]
        yield from documents
        for dialog in [self.dialog] if self.dialog else [d for each in documents for d in each.dialogs]:
            yield from (dialog, *dialog.items)

    def handler(self, event: str) -> Catch | None:
        """One that may catch the event, if it arises here."""
        for level in (*self.levels, *self.inner_levels()):
            for catch in level.catches:
                # A handler that always throws to itself goes round for ever.
                if catches(catch, event) and (catch.element is not self.outermost or len(self.ancestors) > 1):
                    return catch
        return None


def catches(catch: Catch, event: str) -> bool:
    return any(not name or f"{event}.".startswith(f"{name}.") for name in catch.events)


def _places(sheet: Sheet) -> Iterator[Place]:
    document = sheet.document
    gotos = [each for each in document.element.walk() if each.tag == "goto"]
    jumped_to = {each.get("nextitem") or (each.get("expritem") and "*") for each in gotos}
    yield from _level(Place(document.element, sheet), document, document.declarations)
    for dialog in document.dialogs:
        filled: dict[Item | None, list[Element]] = {}
        for each in dialog.filled:
            filled.setdefault(each.item, []).append(each.element)
        declarations = [each for each in dialog.declarations if isinstance(each, Element)]
        yield from _level(Place(dialog.element, sheet, dialog), dialog, declarations, filled.get(None, ()))
        for item in dialog.items:
            # A <goto> disregards the condition, and a form's grammar may fill any field.
            dead = _is_off(item.element) and jumped_to.isdisjoint(("*", item.name or "*"))
            place = Place(
                item.element, sheet, dialog, item, dead=dead and not (item.is_input and dialog.grammars)
            )
            parts = (*item.choices, *item.element.elements("param"), *filled.get(item, ()))
            if item.element is dialog.element:
                yield from _sequence(place, (*item.content, *parts), ())
            else:
                yield from _level(place, item, item.content, parts)


def _level(
    place: Place, level: Level, content: Iterable[Element], parts: Iterable[Element] = ()
) -> Iterator[Place]:
    yield place
    handlers = [each.element for each in level.catches]
    others = (*level.properties, *level.element.elements("grammar", "link"), *handlers, *parts)
    yield from _sequence(place, content, ())
    yield from _sequence(place, others, ())


def _sequence(outer: Place, elements: Iterable[Element], ancestors: tuple[Element, ...]) -> Iterator[Place]:
    dead = outer.dead or (bool(ancestors) and _is_off(outer.element))
    for element in elements:
        place = Place(element, outer.sheet, outer.dialog, outer.item, ancestors, dead)
        yield place
        yield from _sequence(place, element.elements(), (*ancestors, element))
        dead = dead or _always_leaves(element) or (element.tag == "branch" and _is_on(element))


def _is_off(element: Element) -> bool:
    return element.tag != "if" and element.get("cond", "").strip() in ("false", "0")


def _is_on(element: Element) -> bool:
    return element.get("cond", "true").strip() in ("true", "1")


def _always_leaves(element: Element) -> bool:
    if element.tag != "if":
        return element.tag in LEAVES
    branches = element.elements()
    return any(map(_is_on, branches)) and all(any(map(_always_leaves, each.elements())) for each in branches)
