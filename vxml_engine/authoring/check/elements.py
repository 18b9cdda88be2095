"""Faults that show in one element: properties, audio, transfers, events, and what we cannot run."""

from __future__ import annotations

from vxml_engine.authoring.check.findings import Report, did_you_mean
from vxml_engine.authoring.outline.places import Place
from vxml_engine.authoring.outline.site import Site
from vxml_engine.authoring.target import shown
from vxml_engine.events import Event, Location
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.interpreter.items import plugin
from vxml_engine.interpreter.messages import check_language
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.interpreter.properties import DEFAULTS, KNOWN
from vxml_engine.media import files

_HANDLED_BY_DEFAULT = (
    "cancel.",
    "connection.disconnect.",
    "exit.",
    "help.",
    "maxspeechtimeout.",
    "noinput.",
    "nomatch.",
)


async def check_element(place: Place, site: Site, report: Report) -> None:
    try:
        await _check_files(place, site, report)
        _check_meaning(place, site, report)
    except Event as event:
        report.fault(place, event)


async def _check_files(place: Place, site: Site, report: Report) -> None:
    element = place.element
    for name in ("fetchaudio", "transferaudio", "src" if element.tag == "audio" else ""):
        if reference := element.get(name):
            await _check_audio(place, reference, site, report)
    if element.tag in ("data", "lexicon") and (reference := element.get("src") or element.get("uri")):
        await site.named_by(place, reference, sends_data=element.tag == "data")


def _check_meaning(place: Place, site: Site, report: Report) -> None:
    element = place.element
    match element.tag:
        case "p" | "prompt" | "s" | "voice" if place.sheet.document.strict and element.get("xml:lang"):
            check_language(element.attributes["xml:lang"])
        case "record" if media_type := element.get("type"):
            files.check_recordable(media_type)
        case "property" if "value" in element.attributes:
            _check_property(place, report)
        case "transfer":
            _check_transfer(place, site, report)
        case "goto" | "filled" if element.get("nextitem") or element.namelist:
            _check_item_names(place, report)
        case "throw" | "link" | "choice" if name := element.get("event"):
            _check_event(place, name, report)
        case "return" if name := element.get("event"):
            _check_returned_event(place, name, site, report)
        case "enumerate" if place.item and not place.item.choices:
            raise Event("error.semantic", "<enumerate> has no choices or options to list here")
        case "object" if not plugin.find(classid := element.get("classid", "")):
            report.migration.note(f"<object> {classid}", f"needs a plug-in in {plugin.GROUP}", element.where)
            raise Event("error.unsupported.objectname", f"no plug-in is named {classid!r}")
        case "unsupported":
            raise Event(
                f"error.unsupported.{element.get('name')}", f"{element.get('written')} is not supported"
            )


async def _check_audio(place: Place, reference: str, site: Site, report: Report) -> None:
    try:
        resource = await site.named_by(place, reference)
        if not files.is_playable(Audio(resource.url, resource.body, resource.media_type)):
            raise Event("error.badfetch", "not audio in a known format", Location(resource.url))
    except Event as event:
        has_fallback = place.element.tag == "audio" and (
            place.element.text.strip() or place.element.elements()
        )
        report.fault(
            place, event, doubt="the fallback is used" if has_fallback else "the caller hears nothing"
        )


def _check_property(place: Place, report: Report) -> None:
    name, value = place.element.get("name", ""), place.element.attributes["value"]
    if name not in KNOWN:
        report.migration.note(f"the property {name}", "ignored", place.element.where)
        if hint := did_you_mean(name, KNOWN, 0.88):
            report.warn(place, f"the property {name!r} is unknown, and is ignored{hint}")
    try:
        DEFAULTS.overridden(name, value)
    except Event as event:
        report.fault(place, event, doubt="" if place.sheet.document.strict else "it is ignored")


def _check_transfer(place: Place, site: Site, report: Report) -> None:
    if source := place.element.get("destexpr"):
        for dest in (values := site.constants(place.sheet).values(source)):
            try:
                report.migration.destinations.add(_address(dest))
            except Event as event:
                report.fault(place, event, doubt="if it has that value then" if len(values) > 1 else "")
        if not values:
            report.migration.computed.append(shown(place.element.where))
    elif dest := place.element.get("dest", ""):
        report.migration.destinations.add(_address(dest))


def _address(dest: str) -> str:
    return permitted(dest.strip(), ["*"]).partition(";")[0].partition("?")[0]


def _check_item_names(place: Place, report: Report) -> None:
    sheets = (place.sheet, *place.sheet.leaves)
    dialogs = (
        [place.dialog] if place.dialog else [each for sheet in sheets for each in sheet.document.dialogs]
    )
    names = {item.name for dialog in dialogs for item in dialog.items if item.name}
    if (name := place.element.get("nextitem")) and name not in names:
        event = Event("error.badfetch", f"no form item is named {name!r}")
        report.fault(place._replace(item=None), event, did_you_mean(name, names))
    for name in place.element.namelist:
        if name not in names:
            report.warn(
                place,
                f"<filled> waits for {name!r}, which is no item of this form{did_you_mean(name, names)}",
            )


def _check_event(place: Place, name: str, report: Report) -> None:
    if not f"{name}.".startswith(_HANDLED_BY_DEFAULT) and not place.handler(name):
        caught = {event for level in place.levels for catch in level.catches for event in catch.events}
        doubt = "which may be meant" if name.startswith("error") else ""
        event = Event(name, f"nothing catches the event {name!r}, so it ends the call")
        report.fault(place, event, did_you_mean(name, caught), doubt)


def _check_returned_event(place: Place, name: str, site: Site, report: Report) -> None:
    for call in site.transitions if place.dialog and not place.dead else ():
        if call.dialog is place.dialog and call.place.element.tag == "subdialog":
            _check_event(call.place, name, report)
