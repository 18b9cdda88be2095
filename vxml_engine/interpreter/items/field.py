"""`<field>`, `<initial>` and `<menu>`: wait for input that matches an active grammar (section 2.3.1)."""

from __future__ import annotations

from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.interpreter.activation import activate, listening_for
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.results import Utterance, recognize


async def visit(item: Item, frame: Frame) -> Utterance:
    caller = frame.session.caller
    caller.check_present()
    active = await activate(frame, item, modal=item.element.flag("modal"))
    if not active and frame.page.document.strict:
        raise Event("error.semantic", "no grammar is active")
    listening = listening_for(frame, active)
    frame.context.application.set_last_result(None)
    heard = await caller.wait(caller.channel.collect, listening)
    if heard.too_long:
        raise Event("maxspeechtimeout")
    if utterance := recognize(frame, heard, listening, active):
        return utterance
    raise Event("nomatch" if heard.mode else "noinput")
