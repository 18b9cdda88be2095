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


def recognize(frame: Frame, heard: Input, listening: Listening, active: list[Active]) -> Utterance | None:
    """Find the meaning of some input, set `application.lastresult$`, and trace the turn."""
    if heard.mode is None:
        _trace(frame, "noinput", {})
        return None
    readings = rank(heard, listening, frame.session.now)
    owned = [_owned(reading, active[reading.precedence]) for reading in readings]
    results = [
        {
            "confidence": reading.confidence,
            "utterance": reading.utterance,
            "inputmode": heard.mode,
            "interpretation": value,
        }
        for reading, (_, value) in zip(readings, owned, strict=True)
    ]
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
    if not readings or readings[0].confidence < listening.confidencelevel:
        _trace(frame, "nomatch", best)
        return None
    _trace(frame, "match", best)
    _, use, page = active[readings[0].precedence]
    dialog = None if use.dialog is None else page.document.dialogs[use.dialog]
    return Utterance(owned[0][0], page, dialog, best, readings[0].meaning.sole_slot)


def _owned(reading: Understood, active: Active) -> tuple[Element, Any]:
    """Whose grammar it was, and the interpretation."""
    if not isinstance(active.use, Phrases):
        return active.use.owner, reading.interpretation
    owner = active.use.owners[reading.interpretation]
    if owner.tag == "option":
        return owner, owner.get("value", " ".join(owner.text.split()) or reading.interpretation)
    return owner, reading.utterance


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


def _trace(frame: Frame, outcome: Any, result: dict[str, Any]) -> None:
    assert frame.form and frame.item
    dialog, item = frame.form.dialog.id or "", frame.item.name or ""
    safe = not frame.properties["vxml.sensitive"] or any(
        fnmatchcase(name, pattern)
        for pattern in frame.session.app.safe_fields
        for name in (item, f"{dialog}.{item}")
    )
    get = result.get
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
