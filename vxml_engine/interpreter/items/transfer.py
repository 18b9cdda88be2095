"""`<transfer>` (section 2.3.7, and section 9 of VoiceXML 2.1)."""

from __future__ import annotations

from typing import Any

from vxml_engine.document.schema import seconds
from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.interpreter.activation import activate, listening_for
from vxml_engine.interpreter.channel import Transfer
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.resources import fetch_audio
from vxml_engine.interpreter.results import recognize
from vxml_engine.interpreter.trace import MASK, TransferEnded, TransferStarted


async def visit(item: Item, frame: Frame) -> bool:
    element, session, caller = item.element, frame.session, frame.session.caller
    caller.check_present()
    kind: Any = element.get("type") or ("bridge" if element.flag("bridge") else "blind")
    written = frame.need(element, "dest", "destexpr").strip()
    active = await activate(frame, item, modal=True)
    listening = listening_for(frame, active)
    music = element.get("transferaudio") if kind != "blind" else None
    request = Transfer(
        permitted(written, session.app.allow_transfers),
        kind,
        listening,
        seconds(element.get("connecttimeout", "30s")),
        seconds(element.get("maxtime", "0s")) or None,
        frame.text(element, "aai", "aaiexpr"),
        await fetch_audio(frame, element, music, frame.page.base) if music else None,
    )
    frame.context.application.set_last_result(None)
    private = frame.properties["vxml.sensitive"] and (element.get("destexpr") or frame.page.private)
    # What follows the number may be an account or PIN to be dialled after it.
    start = TransferStarted(kind, written, MASK if private else request.dest.partition(";")[0])
    transferred = await caller.wait(caller.channel.transfer, request, start)
    session.trace(TransferEnded(transferred.outcome, transferred.duration))
    if transferred.outcome == "transferred":
        caller.released = "transfer"
        raise Event("connection.disconnect.transfer")
    shadow: dict[str, Any] = {"duration": round(transferred.duration)}
    if transferred.input.mode and (hotword := recognize(frame, transferred.input, listening, active)):
        shadow |= hotword.result
    frame.scope.store({item.variable: transferred.outcome, f"{item.variable}$": shadow})
    return True
