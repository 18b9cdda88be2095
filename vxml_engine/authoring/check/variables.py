"""Scripts' syntax, and variables that are used where nothing declares them."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from vxml_engine.authoring.check.findings import Report, did_you_mean
from vxml_engine.authoring.outline.expressions import (
    created,
    expressions,
    hides_variables,
    probed,
    variables_read,
)
from vxml_engine.authoring.outline.places import Place, Sheet
from vxml_engine.authoring.outline.site import Site
from vxml_engine.document.dialects import old_session_variables
from vxml_engine.document.tree import CATCHES, FORM_ITEMS, Dialog, Element
from vxml_engine.events import Event, Location
from vxml_engine.script.declarations import declarations
from vxml_engine.script.engine import Engine
from vxml_engine.script.scope import check_name

_SCOPES = {"application", "dialog", "document", "session"}
_PLATFORM = _SCOPES | {"_dtmf", "_prompt", "connection", "lastresult$"}
_SENT_BY = {"clear", "data", "disconnect", "exit", "return", "subdialog", "submit"}
_SCOPE = r"\b(?:application|dialog|document|globalThis)\s*"
_COMPUTED_NAME = re.compile(rf"{_SCOPE}\[[^]]*\]\s*=(?!=)|assign\(\s*{_SCOPE},")
_SESSION = re.compile(r"(?<![\w$.'\"/])session\.((?:connection\.)?\w+)")
_CONNECTION = {"connection"} | {
    f"connection.{name}" for name in ("aai", "local", "originator", "protocol", "redirect", "remote")
}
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
        self._declared: dict[Element | Dialog | Sheet, set[str]] = defaultdict(set)
        self._anywhere = _globals() | set(site.app.session)
        """With those that a script or a lenient document makes by assigning to them."""
        self._params: set[str] = set()
        self._scripts: dict[str, tuple[str, ...]] = {}
        self._doubt = ""
        self._session = {*old_session_variables("", "", "", ""), *site.app.session, *_CONNECTION}
        self._visible = cache(self._visible_in)

    async def check(self) -> None:
        places = [place for sheet in self._site.sheets for place in sheet.places]
        for place in places:
            self._declared[place.scope].update(await self._declares(place))
        for place in places:
            for attribute, source in expressions(place.element):
                if self._is_well_formed(place, attribute, source):
                    self._check_reads(place, source)
            if place.element.tag in _SENT_BY:
                for name in place.element.namelist:
                    self._check_reads(
                        place, name, fails=place.element.tag != "clear" or place.sheet.document.strict
                    )
            elif place.element.tag == "assign":
                self._check_assignment(place, place.element.get("name", ""))

    async def _declares(self, place: Place) -> Iterable[str]:
        element = place.element
        name = element.get("item" if element.tag == "foreach" else "name", "")
        for _, source in expressions(element):
            self._anywhere |= created(source)
            self._declared[place.dialog or place.sheet] |= probed(source)
            self._mind_scopes(source, element.where)
        if element.tag in CATCHES:
            self._declared[element] |= {"_event", "_message"}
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
                resource = await self._site.named_by(place, reference)
                source, start = resource.text(element.get("charset")), Location(resource.url, 1)
            if source not in self._scripts:  # Every document may load the same library.
                found = declarations(source)
                self._scripts[source] = (*found.variables, *found.lexical)
                self._anywhere |= created(source) - set(found.variables)
                self._anywhere.update(_ANY for _ in _COMPUTED_NAME.findall(source))
                self._mind_scopes(source, start)
            return self._scripts[source]
        except Event as event:
            if line := re.search(r" \(line (\d+) of the script\)", event.cause):
                where = Location(start.url, (start.line or 1) + int(line[1]) - 1)
                event = Event(event.name, event.cause.replace(line[0], ""), where)
            self._report.fault(place, event)
            return (_ANY,)

    def _mind_scopes(self, source: str, where: Location) -> None:
        if not self._doubt and hides_variables(source):
            self._doubt = f"unless the script at {where} makes it"
        for name in sorted(set(_SESSION.findall(source))):
            if name not in self._session:
                treatment = "undefined, unless the app's `session` setting gives it"
                self._report.migration.note(f"session.{name}", treatment, where)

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
        fails = fails and not (place.element.tag == "var" and place.element.get("name") in self._params)
        for name, always in variables_read(source):
            self._check_name(place, name, "" if always and fails else "if this part is evaluated")

    def _check_assignment(self, place: Place, name: str) -> None:
        scope, _, member = name.partition(".")
        if place.sheet.document.strict or member:
            self._check_reads(place, name)
        if place.sheet.document.strict and scope in _SCOPES and member.isidentifier():
            self._check_name(place, member, "")

    def _check_name(self, place: Place, name: str, doubt: str) -> None:
        own = self._declared[place.element if place.element.tag in CATCHES else place.scope]
        outer = self._visible(place.sheet, place.dialog, place.is_inherited)
        if any(name in names or _ANY in names for names in (own, outer, self._anywhere)):
            return
        hint = "" if self._report.is_long else did_you_mean(name, own | outer)
        self._report.fault(
            place,
            Event("error.semantic", f"the variable {name!r} is not declared"),
            hint or f'; declare it with <var name="{name}"/>',
            doubt or self._doubt,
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
