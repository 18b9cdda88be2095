"""The call flow as data: a node for each dialog, and an edge for each way from one to another."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from vxml_engine.authoring.coverage import Coverage
from vxml_engine.authoring.outline.places import LEAVES, Place, Sheet
from vxml_engine.authoring.outline.site import Site, Transition
from vxml_engine.authoring.outline.sources import UNEXAMINED
from vxml_engine.authoring.pages import bare
from vxml_engine.authoring.target import Target
from vxml_engine.document.tree import CATCHES, Dialog
from vxml_engine.interpreter.settings import App

Kind = Literal["start", "dialog", "handlers", "transfer", "end", "unknown", "broken"]


@dataclass
class Node:
    id: str
    kind: Kind
    title: str
    document: str = ""
    line: int | None = None
    asks: list[str] = field(default_factory=list)
    """The names of its input items."""
    reached: int | None = None
    """With coverage, how many of its parts the scripts reached."""
    missed: list[str] = field(default_factory=list)


@dataclass
class Edge:
    source: str
    target: str
    labels: list[str] = field(default_factory=list)
    subdialog: bool = False


@dataclass
class Flow:
    name: str
    nodes: list[Node]
    edges: list[Edge]


async def flow_of_app(app: App) -> Flow:
    site = Site(Target(app))
    async with site.sources.fetcher:
        return flow_of(await site.read())


def flow_of(site: Site, coverage: Coverage | None = None) -> Flow:
    drawing = _Drawing(site)
    start = drawing.node("start", "start", "call")
    for sheet in site.sheets:
        for dialog in sheet.document.dialogs:
            drawing.holder(sheet, dialog)
    if site.start:
        drawing.join(start, drawing.holder(*site.start))
    elif site.unreadable:
        drawing.join(start, drawing.node("unreadable", "broken", site.unreadable[0].cause))
    for transition in site.transitions:
        drawing.add_transition(transition)
    for sheet in site.sheets:
        drawing.add_endings(sheet)
    for part in coverage.parts(site) if coverage else ():
        node = drawing.holder(part.place.sheet, part.place.dialog)
        node.reached = (node.reached or 0) + part.reached
        node.missed += [] if part.reached else [f"line {part.place.element.where.line}: {part.title}"]
    return Flow(site.app.name, list(drawing.nodes.values()), list(drawing.edges.values()))


class _Drawing:
    def __init__(self, site: Site) -> None:
        self.nodes: dict[object, Node] = {}
        self.edges: dict[tuple[str, str, bool], Edge] = {}
        self._folder = posixpath.dirname(bare(site.app.url)) + "/"

    def node(self, key: object, kind: Kind, title: str) -> Node:
        return self.nodes.setdefault(key, Node(f"n{len(self.nodes)}", kind, title))

    def holder(self, sheet: Sheet, dialog: Dialog | None) -> Node:
        """A dialog's node, or the one for a document's own links and handlers."""
        if (node := self.nodes.get(dialog or sheet)) is None:
            if dialog:
                node = self.node(dialog, "dialog", dialog.id or dialog.element.tag)
                node.asks = [item.name for item in dialog.items if item.name and item.is_input]
            else:
                node = self.node(sheet, "handlers", "at any time")
            node.document = unquote(sheet.url.removeprefix(self._folder))
            node.line = (dialog or sheet.document).element.where.line
        return node

    def join(self, source: Node, target: Node, label: str = "", subdialog: bool = False) -> None:
        edge = self.edges.setdefault(
            (source.id, target.id, subdialog), Edge(source.id, target.id, [], subdialog)
        )
        if label and label not in edge.labels:
            edge.labels.append(label)

    def add_transition(self, transition: Transition) -> None:
        place, reference, fault = transition.place, transition.reference, transition.fault
        if place.dead or (
            fault and place.sheet.leaves and transition.context is place.sheet and not place.dialog
        ):
            return
        if transition.sheet and not fault:
            target = self.holder(transition.sheet, transition.dialog)
        else:
            title = reference or place.element.get("expr") or place.element.get("srcexpr", "")
            kind: Kind = "broken" if fault and fault.name != UNEXAMINED else "unknown"
            target = self.node((kind, title), kind, title)
        self.join(
            self.holder(place.sheet, place.dialog), target, _label(place), place.element.tag == "subdialog"
        )

    def add_endings(self, sheet: Sheet) -> None:
        jumping = set()
        for place in sheet.places:
            element = place.element
            if place.dead:
                continue
            clears_all = element.tag == "clear" and not element.get("namelist")
            if (clears_all or element.tag in LEAVES) and _always_runs(place):
                jumping.add(place.dialog)
            if element.tag == "transfer":
                dest = element.get("dest") or element.get("destexpr", "")
                target = self.node(("transfer", dest), "transfer", dest)
                self.join(self.holder(sheet, place.dialog), target, "transfer")
            elif element.tag in ("exit", "disconnect"):
                self.join(self.holder(sheet, place.dialog), self.node("end", "end", "end"), _label(place))
            elif element.tag == "return":
                self.join(
                    self.holder(sheet, place.dialog),
                    self.node((sheet, "return"), "end", "return"),
                    _label(place),
                )
            elif element.tag in ("throw", "choice", "link") and (event := element.get("event")):
                catch = place.handler(event)
                for home in filter(None, (sheet, sheet.root)) if place.dialog else ():
                    if catch in home.document.catches:
                        self.join(
                            self.holder(sheet, place.dialog), self.holder(home, None), _label(place) or event
                        )
        for dialog in sheet.document.dialogs:
            if dialog not in jumping and dialog.element.tag == "form":
                self.join(self.holder(sheet, dialog), self.node("end", "end", "end"), "done")


def _always_runs(place: Place) -> bool:
    """Whether a form that is filled in gets here, or to a jump in each other branch of the same `<if>`."""
    if place.is_inherited or (place.item and place.item.element.get("cond")):
        return False
    return all(
        not each.elements()[-1].get("cond")
        and all(branch.elements(*LEAVES, "clear", "if") for branch in each.elements())
        for each in place.ancestors
        if each.tag == "if"
    )


def _label(place: Place) -> str:
    """What makes a call go this way."""
    for element in (place.element, *reversed(place.ancestors)):
        if element.tag in ("choice", "link"):
            keys = element.get("dtmf") and f"(key {element.get('dtmf')})"
            return " ".join(filter(None, (*element.text.split(), keys))) or "link"
        if element.tag == "branch":
            return element.get("cond", "else")
        if element.tag in CATCHES:
            count = f" ×{element.get('count')}" if element.get("count", "1") != "1" else ""
            return element.get("event", element.tag).replace(" ", "/") + count
    return "subdialog" if place.element.tag == "subdialog" else ""
