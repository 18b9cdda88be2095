"""Which dialogs, fields, handlers and choices some calls reached."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from vxml_engine.authoring.outline.places import Place, Sheet
from vxml_engine.authoring.outline.site import Site
from vxml_engine.authoring.target import shown
from vxml_engine.document.tree import CATCHES, FORM_ITEMS
from vxml_engine.interpreter.trace import MASK, Entered, TraceEvent

KINDS = {
    **dict.fromkeys(("form", "menu"), "dialogs"),
    **dict.fromkeys(FORM_ITEMS, "fields and blocks"),
    **dict.fromkeys((*CATCHES, "filled"), "handlers"),
    **dict.fromkeys(("choice", "link"), "choices and links"),
}


class Part(NamedTuple):
    place: Place
    title: str
    reached: bool


class Coverage:
    """Each element has a `Location` object of its own, which tells apart those that share a line."""

    def __init__(self) -> None:
        self._entered: dict[int, Entered] = {}

    def add(self, events: Iterable[TraceEvent]) -> None:
        self._entered.update((id(each.where), each) for each in events if isinstance(each, Entered))

    def parts(self, site: Site) -> list[Part]:
        places = [place for sheet in site.sheets for place in sheet.places if place.element.tag in KINDS]
        known = {id(place.element.where) for place in places}
        # Of a document that has been parsed again since, only lines and names can be compared.
        others = {
            (each.where, each.tag, each.name) for key, each in self._entered.items() if key not in known
        }
        shapes = {sheet: _shape(sheet) for sheet in site.sheets}
        parts: dict[Hashable, Part] = {}
        alike: Counter[Hashable] = Counter()
        for place in places:
            where, tag, name = place.element.where, place.element.tag, _name(place)
            reached = id(where) in self._entered or not others.isdisjoint(
                [(where, tag, name), (where, tag, MASK)]
            )
            key = (shapes[place.sheet], where, tag, name)
            alike[place.sheet, key] += 1
            part = (key, alike[place.sheet, key])  # A server's variants of one page share their parts.
            if reached or part not in parts:
                count = f" (count {count})" if (count := place.element.get("count")) else ""
                parts[part] = Part(place, f"<{tag}> {name}".strip() + count, reached)
        return list(parts.values())


def _shape(sheet: Sheet) -> str:
    """What the variants of a page have in common, and other pages from the same address do not."""
    dialogs = sheet.document.dialogs
    return repr([(each.id, [(item.element.tag, item.name) for item in each.items]) for each in dialogs])


def _name(place: Place) -> str:
    """As the trace has it."""
    element = place.element
    if element.tag in ("choice", "link"):
        return " ".join(element.text.split())
    if element.tag == "filled":
        return (place.item and place.item.name) or ""
    return element.get(
        "event" if element.tag in CATCHES else "name" if element.tag in FORM_ITEMS else "id", ""
    )


def percent(parts: list[Part]) -> int:
    """Rounded down, so that 100 means all."""
    return 100 * sum(each.reached for each in parts) // len(parts) if parts else 0


def describe(name: str, parts: list[Part]) -> Iterator[str]:
    by_kind = {
        kind: [p.reached for p in parts if KINDS[p.place.element.tag] == kind] for kind in KINDS.values()
    }
    counts = ", ".join(f"{sum(row)}/{len(row)} {kind}" for kind, row in by_kind.items() if row)
    yield f"Coverage of {name}: {percent(parts)} % ({counts or 'no documents'})"
    for part in sorted(parts, key=lambda each: each.place.element.where):
        if not part.reached:
            yield f"  {shown(part.place.element.where)}: never reached: {part.title}"
