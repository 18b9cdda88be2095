"""A recognition as the app sees it: `application.lastresult$`, shadow variables and slots (section 3.1.6)."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from vxml_engine.document.tree import Dialog, Element, Item, Phrases
from vxml_engine.interpreter.activation import Active
from vxml_engine.interpreter.channel import Input, Listening
from vxml_engine.interpreter.frame import Frame, Page
from vxml_engine.interpreter.recognition import Understood, rank
from vxml_engine.interpreter.trace import Heard

MISSING: Any = object()


class Utterance(NamedTuple):
    """Input that matched a grammar."""

    owner: Element
    """What the grammar belongs to: an input item, an option, a dialog, a link or a choice."""
    page: Page
    dialog: Dialog | None
    result: dict[str, Any]
    """The first element of `application.lastresult$`, which is also the shadow variable of a field."""
    sole_slot: bool = False


class Filling(NamedTuple):
    """What an input item is filled with: its variable, and its shadow variable."""

    value: Any
    result: dict[str, Any]


def recognize(frame: Frame, heard: Input, listening: Listening, active: list[Active]) -> Utterance | None:
    """Find the meaning of some input, set `application.lastresult$`, and trace the turn."""
    if heard.mode is None:
        trace_turn(frame, "noinput", {}, is_safe(frame))
        return None
    readings = rank(heard, listening, frame.session.now)
    best = report(frame, heard, readings, active)
    matched = bool(readings) and readings[0].confidence >= listening.confidencelevel
    trace_turn(frame, "match" if matched else "nomatch", best, is_safe(frame))
    return utterance_of(readings[0], active, best) if matched else None


def report(frame: Frame, heard: Input, readings: list[Understood], active: list[Active]) -> dict[str, Any]:
    """Set `application.lastresult$`, and give its first element."""
    results = [result_of(each, active, heard) for each in readings]
    if not results:
        words = heard.hypotheses[0].utterance if heard.hypotheses else ""
        results = [{"confidence": 0.0, "utterance": words, "inputmode": heard.mode}]
    best = results[0]
    if heard.mark:
        best |= {"markname": heard.mark[0], "marktime": round(heard.mark[1] * 1000)}
    if recording := heard.recording:
        best["recording"] = frame.session.keep(recording)
        best |= {"recordingsize": len(recording.data), "recordingduration": round(recording.duration * 1000)}
    frame.context.application.set_last_result(results)
    return best


def utterance_of(reading: Understood, active: list[Active], result: dict[str, Any]) -> Utterance:
    _, use, page = source = active[reading.precedence]
    dialog = None if use.dialog is None else page.document.dialogs[use.dialog]
    return Utterance(_owned(reading, source)[0], page, dialog, result, reading.meaning.sole_slot)


def result_of(reading: Understood, active: list[Active], heard: Input) -> dict[str, Any]:
    return {
        "confidence": reading.confidence,
        "utterance": reading.utterance,
        "inputmode": heard.mode,
        "interpretation": _owned(reading, active[reading.precedence])[1],
    }


def _owned(reading: Understood, active: Active) -> tuple[Element, Any]:
    """Whose grammar it was, and the interpretation."""
    if not isinstance(active.use, Phrases):
        return active.use.owner, reading.interpretation
    owner = active.use.owners[reading.interpretation]
    if owner.tag == "option":
        return owner, owner.get("value", " ".join(owner.text.split()) or reading.interpretation)
    return owner, reading.utterance


def fillings(utterance: Utterance, dialog: Dialog, asked: Item | None) -> dict[Item, Filling]:
    """The items that it fills: by their slots if the grammar was the form's, or else the one asked."""
    if utterance.owner is not dialog.element:
        assert asked
        return {asked: Filling(field_value(asked, utterance), utterance.result)}
    interpretation = utterance.result["interpretation"]
    slots = [(item, slot_value(item, interpretation)) for item in dialog.items if item.is_input]
    return {item: Filling(value, utterance.result) for item, value in slots if value is not MISSING}


def slot_value(item: Item, interpretation: Any) -> Any:
    """The part of an interpretation that the item's slot names, or `MISSING`."""
    slot = item.element.get("slot") or item.name
    if slot is None or not isinstance(interpretation, dict):
        return MISSING
    if slot in interpretation:
        return interpretation[slot]
    for name in slot.split("."):
        interpretation = interpretation.get(name, MISSING) if isinstance(interpretation, dict) else MISSING
    return interpretation


def field_value(item: Item, utterance: Utterance) -> Any:
    """What a match of the item's own grammar fills it with."""
    interpretation = utterance.result["interpretation"]
    if (value := slot_value(item, interpretation)) is not MISSING:
        return value
    if isinstance(interpretation, dict) and "SWI_meaning" in interpretation:
        return interpretation["SWI_meaning"]
    return next(iter(interpretation.values())) if utterance.sole_slot else interpretation


def is_safe(frame: Frame) -> bool:
    """Whether this item's input holds nothing private."""
    assert frame.form and frame.item
    item = frame.item.name or ""
    if frame.session.caller.spilled:
        return False
    return not frame.properties["vxml.sensitive"] or any(
        fnmatchcase(name, pattern)
        for pattern in frame.session.app.safe_fields
        for name in (item, f"{frame.form.dialog.id or ''}.{item}")
    )


def trace_turn(frame: Frame, outcome: Any, result: dict[str, Any], safe: bool) -> None:
    assert frame.form and frame.item
    dialog, item = frame.form.dialog.id or "", frame.item.name or ""
    get = result.get
    safe = safe and not frame.session.caller.spilled
    frame.session.caller.private_turn = not safe
    frame.session.trace(
        Heard(
            dialog,
            item,
            outcome,
            get("inputmode"),
            get("confidence"),
            get("utterance", ""),
            get("interpretation"),
            safe,
        )
    )
