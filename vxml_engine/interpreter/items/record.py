"""`<record>` (section 2.3.6). Only keys end a recording: speech is not recognised during one."""

from __future__ import annotations

from dataclasses import replace

from vxml_engine.document.schema import seconds
from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.interpreter.activation import activate, listening_for
from vxml_engine.interpreter.channel import HANGUP, Record
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.results import Utterance, recognize

MAX_SECONDS = 3600.0


async def visit(item: Item, frame: Frame) -> Utterance | bool:
    element, session, caller = item.element, frame.session, frame.session.caller
    caller.check_present()
    active = await activate(frame, item, modal=element.flag("modal", True))
    active = [each for each in active if "dtmf" in each.grammar.modes]
    listening = listening_for(frame, active)
    request = Record(
        replace(listening, inputmodes=listening.inputmodes - {"voice"}),
        element.flag("beep"),
        min(seconds(element.get("maxtime", "300s")) or MAX_SECONDS, MAX_SECONDS),
        seconds(element.get("finalsilence", "3s")),
        element.flag("dtmfterm", True),
        element.get("type", "audio/x-wav"),
    )
    frame.context.application.set_last_result(None)
    recorded = await caller.wait(caller.channel.record, request)
    heard, recording = recorded.input, recorded.recording
    ended_itself = heard.mode is None and (recording or recorded.hung_up)
    utterance = None if ended_itself else recognize(frame, heard, listening, active)
    if utterance and utterance.owner is not element:
        return utterance
    if recording:
        shadow = {
            "duration": round(recording.duration * 1000),
            "size": len(recording.data),
            "maxtime": recorded.maxtime,
        }
        keys = (
            {"termchar": heard.hypotheses[0].utterance[:1]} if request.dtmfterm and heard.hypotheses else {}
        )
        frame.scope.store({item.variable: session.keep(recording), f"{item.variable}$": shadow | keys})
    if recorded.hung_up:
        caller.released = "hangup"
        raise Event(HANGUP)
    if not recording and heard.mode is None:
        raise Event("noinput")
    return recording is not None
