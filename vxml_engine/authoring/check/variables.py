"""Scripts' syntax, and variables that are used where nothing declares them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from functools import cache

from vxml_engine.authoring.check.findings import Report, did_you_mean
from vxml_engine.authoring.outline.expressions import assigned, expressions, variables_read
from vxml_engine.authoring.outline.places import Place, Sheet
from vxml_engine.authoring.outline.site import Site
from vxml_engine.document.tree import FORM_ITEMS, Dialog
from vxml_engine.events import Event, Location
from vxml_engine.script.declarations import declarations
from vxml_engine.script.engine import Engine
from vxml_engine.script.scope import check_name

_SCOPES = {"application", "dialog", "document", "session"}
_PLATFORM = _SCOPES | {"_dtmf", "_event", "_message", "_prompt", "connection", "lastresult$"}
_SENT_BY = {"clear", "data", "disconnect", "exit", "return", "subdialog", "submit"}
_SCOPE = r"\b(?:application|dialog|document|globalThis)\s*"
_COMPUTED_NAME = re.compile(rf"{_SCOPE}\[[^]]*\]\s*=(?!=)|assign\(\s*{_SCOPE},")
_ANY = "*"
"""Stands among the declared names for those of a script that is unread, or that computes them."""


@cache
def _globals() -> set[str]:
    names = Engine().function("() => JSON.stringify(Object.getOwnPropertyNames(globalThis))")()
    return {*json.loads(names), *_PLATFORM}


class Variables:
    def __init__(self, site: Site, report: Report) -> None:
        self._site, self._report = site, report
        self._engine = Engine()
        self._declared: dict[Dialog | Sheet, set[str]] = {}
        self._anywhere = _globals() | set(site.app.session)
        """With those that a script or a lenient document makes by assigning to them."""
        self._params: set[str] = set()
        self._visible = cache(self._visible_in)

    async def check(self) -> None:
        places = [place for sheet in self._site.sheets for place in sheet.places]
        for place in places:
            self._declared.setdefault(place.dialog or place.sheet, set()).update(await self._declares(place))
        for place in places:
            for attribute, source in expressions(place.element):
                if self._is_well_formed(place, attribute, source):
                    self._check_reads(place, source)
            if place.element.tag in _SENT_BY:
                for name in place.element.get("namelist", "").replace(",", " ").split():
                    self._check_reads(
                        place, name, fails=place.element.tag != "clear" or place.sheet.document.strict
                    )
            elif place.element.tag == "assign" and place.sheet.document.strict:
                self._check_assignment(place, place.element.get("name", ""))

    async def _declares(self, place: Place) -> Iterable[str]:
        element = place.element
        name = element.get("item" if element.tag == "foreach" else "name", "")
        for _, source in expressions(element):
            self._anywhere |= assigned(source)
        if element.tag == "script":
            return await self._read_script(place)
        if element.tag == "data":
            self._anywhere.add("Node")  # The DOM brings it.
        if element.tag == "param":
            self._params.add(name)
        elif (
            element.tag == "assign" or (element.tag == "var" and "." in name)
        ) and not place.sheet.document.strict:
            self._anywhere.add(name.rpartition(".")[2])
        elif name and (element.tag in FORM_ITEMS or element.tag in ("data", "foreach", "var")):
            try:
                if place.sheet.document.strict or element.tag not in FORM_ITEMS:
                    check_name(name)
            except Event as event:
                self._report.fault(place._replace(item=None) if element.tag in FORM_ITEMS else place, event)
            return (name, f"{name}$") if element.tag in FORM_ITEMS else (name,)
        return ()

    async def _read_script(self, place: Place) -> Iterable[str]:
        element, source, start = place.element, place.element.text, place.element.where
        if element.get("srcexpr"):
            return (_ANY,)
        try:
            if reference := element.get("src"):
                resource = await self._site.sources.get(
                    self._site.sources.resolve(place.sheet.base, reference)
                )
                source, start = resource.text(element.get("charset")), Location(resource.url, 1)
            self._anywhere |= assigned(source) - set((found := declarations(source)).variables)
            self._anywhere.update(_ANY for _ in _COMPUTED_NAME.findall(source))
            return (*found.variables, *found.lexical)
        except Event as event:
            if line := re.search(r" \(line (\d+) of the script\)", event.cause):
                where = Location(start.url, (start.line or 1) + int(line[1]) - 1)
                event = Event(event.name, event.cause.replace(line[0], ""), where)
            self._report.fault(place, event)
            return (_ANY,)

    def _is_well_formed(self, place: Place, attribute: str, source: str) -> bool:
        is_literal = source.lstrip().startswith(("{", "function ", "function("))
        try:
            self._engine.hoist(f"{{({source.rstrip().rstrip(';')}\n)}}" if is_literal else f"{{{source}\n}}")
        except Event as event:
            cause = event.cause.partition(" (line ")[0]
            self._report.fault(place, Event(event.name, f'{attribute}="{source}": {cause}'))
            return False
        return True

    def _check_reads(self, place: Place, source: str, fails: bool = True) -> None:
        visible = self._visible(place.sheet, place.dialog, place.is_inherited)
        fails = fails and not (place.element.tag == "var" and place.element.get("name") in self._params)
        for name, always in variables_read(source):
            if not self._is_declared(name, visible):
                doubt = "" if always and fails else "if this part is evaluated"
                self._undeclared(place, name, visible, doubt)

    def _check_assignment(self, place: Place, name: str) -> None:
        self._check_reads(place, name)
        scope, _, member = name.partition(".")
        visible = self._visible(place.sheet, place.dialog, place.is_inherited)
        if scope in _SCOPES and member.isidentifier() and not self._is_declared(member, visible):
            self._undeclared(place, member, visible, "")

    def _is_declared(self, name: str, visible: set[str]) -> bool:
        return any(name in names or _ANY in names for names in (visible, self._anywhere))

    def _undeclared(self, place: Place, name: str, visible: set[str], doubt: str) -> None:
        hint = did_you_mean(name, visible) or f'; declare it with <var name="{name}"/>'
        self._report.fault(
            place, Event("error.semantic", f"the variable {name!r} is not declared"), hint, doubt
        )

    def _visible_in(self, sheet: Sheet, dialog: Dialog | None, inherited: bool) -> set[str]:
        holders: list[Dialog | Sheet | None] = [dialog, sheet, sheet.root]
        if inherited and not dialog:
            for each in (sheet, *sheet.leaves):
                holders += (each, *each.document.dialogs)
        names = {name for holder in holders if holder for name in self._declared.get(holder, ())}
        return (
            names
            | ({_ANY} if sheet.root_unknown else set())
            | (set() if sheet.document.strict else self._params)
        )
