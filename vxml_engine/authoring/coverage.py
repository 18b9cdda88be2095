"""Which dialogs, fields, handlers and choices some calls reached."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vxml_engine.authoring.outline.places import Place
from vxml_engine.authoring.outline.site import Site
from vxml_engine.authoring.target import shown
from vxml_engine.document.tree import CATCHES, FORM_ITEMS
from vxml_engine.events import Location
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
    def __init__(self) -> None:
        self._entered: set[tuple[Location, str, str]] = set()

    def add(self, events: Iterable[TraceEvent]) -> None:
        self._entered.update(
            (each.where, each.tag, each.name) for each in events if isinstance(each, Entered)
        )

    def parts(self, site: Site) -> Iterator[Part]:
        listed = set()
        for place in (place for sheet in site.sheets for place in sheet.places):
            where, tag = place.element.where, place.element.tag
            if tag in KINDS and (key := (where, tag, name := _name(place))) not in listed:
                listed.add(key)  # A server's variants of one page share their parts.
                count = f" (count {count})" if (count := place.element.get("count")) else ""
                reached = key in self._entered or (where, tag, MASK) in self._entered
                yield Part(place, f"<{tag}> {name}".strip() + count, reached)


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
