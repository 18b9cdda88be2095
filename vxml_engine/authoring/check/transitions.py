"""Targets that are not there, and dialogs that nothing leads to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from vxml_engine.authoring.check.findings import Report, did_you_mean
from vxml_engine.authoring.outline.places import Place, Sheet
from vxml_engine.authoring.outline.site import Site, Transition
from vxml_engine.authoring.outline.sources import UNEXAMINED
from vxml_engine.document.tree import Dialog, Element
from vxml_engine.events import Event, Location


def check_transitions(site: Site, report: Report) -> None:
    for event in site.unreadable:
        severity = "warning" if event.name == UNEXAMINED else "error"
        report.add(event.where or Location(site.app.url), severity, event.cause)  # type: ignore[arg-type]
    by_element: dict[Element, list[Transition]] = defaultdict(list)
    for transition in site.transitions:
        by_element[transition.place.element].append(transition)
        if transition.place.element.tag == "subdialog" and transition.dialog:
            _check_params(transition, report)
    for transitions in by_element.values():
        _check_target(transitions, report)
    _check_roots(site, report)
    _check_reach(site, report)


def _check_target(transitions: list[Transition], report: Report) -> None:
    """One element's, in each document that it may run in."""
    for each in transitions:
        if not each.fault:
            continue
        elsewhere = [other for other in transitions if other.reference == each.reference and not other.fault]
        if elsewhere and each.context is each.place.sheet:
            continue
        doubt = f"when it is used in {Location(each.context.url)}" if elsewhere else ""
        if each.place.element.get("expr") or each.place.element.get("srcexpr"):
            doubt = doubt or ("if it has that value then" if len(transitions) > 1 else "")
        wanted = (each.reference or "").partition("#")[2]
        hint = did_you_mean(wanted, each.sheet.document.ids) if each.sheet and not report.is_long else ""
        report.fault(each.place, each.fault, hint, doubt)


def _check_params(call: Transition, report: Report) -> None:
    assert call.sheet and call.dialog
    declared = {each.get("name", "") for each in call.dialog.element.elements("var")}
    for param in call.place.element.elements("param"):
        if (name := param.get("name", "")) not in declared and call.sheet.document.strict:
            event = Event("error.semantic", f"the subdialog has no <var> for the param {name!r}", param.where)
            report.fault(Place(param, call.sheet, call.dialog), event, did_you_mean(name, declared))


def _check_roots(site: Site, report: Report) -> None:
    """Failing to load a root is thrown where the leaf was asked for."""
    for sheet, event in site.root_faults.items():
        where = event.where if event.where and event.where.line else sheet.document.element.where
        message = event.cause if where is event.where else f"the application root: {event}"
        askers = [
            each.place for each in site.transitions if each.sheet is sheet and each.context is not sheet
        ]
        is_start = not askers or (site.start and site.start[0] is sheet)
        if event.name != UNEXAMINED and is_start:
            report.add(where, "error", message, sheet)
        elif event.name != UNEXAMINED:
            for asker in askers:
                report.fault(asker, Event(event.name, message, where))


def _check_reach(site: Site, report: Report) -> None:
    asked = {each.sheet for each in site.transitions if each.context is not each.sheet}
    orphans = [
        each for each in site.sheets if each not in asked and not each.leaves and each.document.dialogs
    ]
    starts = [site.start] if site.start else []
    entries = starts + [
        (each, each.document.dialogs[0]) for each in orphans if not starts or each is not starts[0][0]
    ]
    reached = _reach(site, entries, into_subdialogs=True)
    # A script, or a page that was not examined, may lead anywhere.
    if not any(
        each.sheet is None and (not each.fault or each.fault.name == UNEXAMINED) for each in site.transitions
    ):
        for sheet in site.sheets:
            for dialog in sheet.document.dialogs:
                if dialog not in reached:
                    name = (
                        f"the {dialog.element.tag} {dialog.id!r}"
                        if dialog.id
                        else f"this {dialog.element.tag}"
                    )
                    report.warn(Place(dialog.element, sheet), f"nothing leads to {name}")
        for sheet, _ in entries[1:] if site.app.url.endswith("/index.vxml") and starts else ():
            report.warn(Place(sheet.document.element, sheet), "nothing leads to this document")
    if site.app.url.endswith("/index.vxml"):
        _check_returns(site, _reach(site, starts, into_subdialogs=False), report)


def _check_returns(site: Site, main: set[Dialog], report: Report) -> None:
    calls = [each for each in site.transitions if each.place.element.tag == "subdialog"]
    if any(each.dialog is None for each in calls):
        return
    called = _reach(site, [(each.sheet, each.dialog) for each in calls if each.sheet], into_subdialogs=True)
    for place in (place for sheet in site.sheets for place in sheet.places):
        if place.element.tag == "return" and place.dialog in main and place.dialog not in called:
            report.fault(
                place, Event("error.semantic", "<return> outside a subdialog"), "; use <exit> or <goto>"
            )


def _reach(site: Site, entries: Iterable[tuple[Sheet, Dialog | None]], into_subdialogs: bool) -> set[Dialog]:
    onward: dict[Dialog | Sheet, list[tuple[Sheet, Dialog | None]]] = defaultdict(list)
    for each in site.transitions:
        if each.sheet and not each.fault and (into_subdialogs or each.place.element.tag != "subdialog"):
            onward[each.place.dialog or each.context].append((each.sheet, each.dialog))
    for sheet in site.sheets:  # Grammars of document scope lead to their dialogs.
        for home in filter(None, (sheet, sheet.root)):
            document = home.document
            onward[sheet] += [
                (home, document.dialogs[g.dialog]) for g in document.grammars if g.dialog is not None
            ]
    reached: set[Dialog] = set()
    waiting = list(entries)
    for sheet, dialog in waiting:
        waiting += onward.pop(sheet, ())
        if dialog:
            reached.add(dialog)
            waiting += onward.pop(dialog, ())
    return reached
