"""All the documents that can be found from an app's start, and the transitions between them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vxml_engine.authoring.outline.expressions import Constants
from vxml_engine.authoring.outline.places import Place, Sheet
from vxml_engine.authoring.outline.sources import Sources, documents_in
from vxml_engine.authoring.pages import bare
from vxml_engine.authoring.target import Target
from vxml_engine.document.parser import parse_document
from vxml_engine.document.tree import Dialog
from vxml_engine.events import Event
from vxml_engine.fetch.files import to_path
from vxml_engine.fetch.resource import Resource
from vxml_engine.interpreter.frame import located
from vxml_engine.interpreter.resources import resolve

_NEXT = ("next", "expr")
_TARGETS = {"choice": _NEXT, "goto": _NEXT, "link": _NEXT, "submit": _NEXT, "subdialog": ("src", "srcexpr")}


class Transition(NamedTuple):
    place: Place
    context: Sheet
    """The document that is running: a root's links and handlers lead on from each of its leaves."""
    reference: str | None
    """None where a script computes it."""
    sheet: Sheet | None = None
    dialog: Dialog | None = None
    fault: Event | None = None


class Site:
    def __init__(self, target: Target, offline: bool = False) -> None:
        self.app = target.app
        self.sources = Sources(target, offline)
        self.sheets: list[Sheet] = []
        self.start: tuple[Sheet, Dialog | None] | None = None
        self.transitions: list[Transition] = []
        self.unreadable: list[Event] = []
        """Why each document that may start a call cannot."""
        self.root_faults: dict[Sheet, Event] = {}
        self._by_content: dict[tuple[str, bytes], Sheet] = {}
        self._referred: set[str] = set()
        self._constants = cache(Constants)

    async def read(self, others: Iterable[Path] | None = None, has_start: bool = True) -> Site:
        """`others` are documents to take in even if nothing leads to them: by default, the folder's."""
        if others is None:
            index = to_path(self.app.url)
            is_folder = (
                self.app.url.startswith("file:") and index.name == "index.vxml" and index.parent.is_dir()
            )
            others = documents_in(index.parent) if is_folder else ()
        if has_start:
            try:
                url, _, fragment = self.app.url.partition("#")
                sheet = await self._sheet(await self.sources.get(url))
                self.start = (sheet, _dialog(sheet, fragment))
            except Event as event:
                self.unreadable.append(event)
                self._referred.add(self.app.url)
        faults = {}
        for path in others:
            try:
                await self._sheet(await self.sources.get(url := path.resolve().as_uri()))
            except Event as event:
                faults[url] = event
        for resource in self.sources.known_documents():
            try:
                await self._sheet(resource)
            except Event as event:
                faults[bare(resource.url)] = event
        await self._follow_all()
        self.unreadable += [event for url, event in faults.items() if url not in self._referred]
        return self

    def constants(self, sheet: Sheet) -> Constants:
        return self._constants(sheet.root or sheet)

    async def named_by(self, place: Place, reference: str, sends_data: bool = False) -> Resource:
        """A script, sound or data file. A root's handlers look for theirs from the leaf that is running."""
        own = next((each.get("xml:base", "") for each in place.ancestors if each.get("xml:base")), "")
        leaves = place.sheet.leaves if place.is_inherited and not place.dialog else []
        faults = []
        for url in dict.fromkeys(
            self.sources.resolve(resolve(each.base, own), reference) for each in (place.sheet, *leaves)
        ):
            try:
                return (await self.sources.variants(url, sends_data))[0]
            except Event as event:
                faults.append(event)
        raise faults[0]

    async def _sheet(self, resource: Resource) -> Sheet:
        key = (bare(resource.url), resource.body)
        if key not in self._by_content:
            document = parse_document(resource.body, resource.url, resource.charset)
            try:
                base = resolve(resource.url, document.element.get("xml:base", ""))
            except Event as event:
                raise located(event, document.element.where) from None
            sheet = self._by_content[key] = Sheet(
                document, key[0], base, self.sources.saved_as.get(resource.body)
            )
            self.sheets.append(sheet)
            if reference := document.element.get("application"):
                await self._attach_root(sheet, reference)
        return self._by_content[key]

    async def _attach_root(self, sheet: Sheet, reference: str) -> None:
        try:
            url = self.sources.resolve(sheet.base, reference).partition("#")[0]
            self._referred.add(url)
            root = await self._sheet(await self.sources.get(url))
            if root.document.element.get("application") and (root.document.strict or root.root):
                raise Event("error.semantic", "it names a root of its own")
        except Event as event:
            sheet.root_unknown, self.root_faults[sheet] = True, event
        else:
            if root is not sheet:
                sheet.root = root
                root.leaves.append(sheet)

    async def _follow_all(self) -> None:
        for sheet in self.sheets:  # It grows meanwhile.
            inherited = (
                [p for p in sheet.root.places if p.is_inherited and not p.dialog] if sheet.root else []
            )
            for place in (*sheet.places, *inherited):
                if not (names := _TARGETS.get(place.element.tag)):
                    continue
                written, source = map(place.element.get, names)
                references = self.constants(place.sheet).values(source) if source else [written]
                if source and not references:
                    self.transitions.append(Transition(place, sheet, None))
                for reference in references:
                    if reference is not None:
                        await self._follow(Transition(place, sheet, reference), reference.strip())

    async def _follow(self, transition: Transition, reference: str) -> None:
        element, context = transition.place.element, transition.context
        path, _, fragment = reference.partition("#")
        sends = element.tag == "submit" or bool(element.get("namelist")) or element.get("method") == "post"
        try:
            if path or sends:
                url = self.sources.resolve(context.base, path)
                self._referred.add(bare(url))
                sheets = [await self._sheet(each) for each in await self.sources.variants(url, sends)]
            else:
                root = context.root
                forgiven = root and not root.document.strict and fragment in root.document.ids
                sheets = [root if root and forgiven and fragment not in context.document.ids else context]
        except Event as event:
            self.transitions.append(transition._replace(fault=event))
            return
        found = []
        for sheet in sheets:
            with suppress(Event):
                found.append(transition._replace(sheet=sheet, dialog=_dialog(sheet, fragment)))
        self.transitions += found or [transition._replace(sheet=sheets[0], fault=_no_dialog(fragment))]


def _dialog(sheet: Sheet, fragment: str) -> Dialog | None:
    if not fragment:
        return next(iter(sheet.document.dialogs), None)
    if dialog := sheet.document.ids.get(unquote(fragment)):
        return dialog
    raise _no_dialog(fragment)


def _no_dialog(fragment: str) -> Event:
    return Event("error.badfetch", f"there is no dialog with the id {fragment!r}")
