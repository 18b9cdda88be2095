"""The simulator's JSON lines, which outside programs rely on."""

from __future__ import annotations

from typing import Any

from vxml_engine.interpreter.trace import Ended, Logged, Prompted, TraceEvent, TransferStarted


def to_json(event: TraceEvent) -> dict[str, Any] | None:
    """The object for a trace event, if it has one."""
    match event:
        case Prompted():
            prompt = {"event": "prompt", "text": event.text, "audio": list(event.audio)}
            return prompt | {"fallback": event.fallback} if event.fallback else prompt
        case Logged():
            return {"event": "log", "text": event.text} | ({"label": event.label} if event.label else {})
        case TransferStarted():
            return {"event": "transfer", "type": event.type, "dest": event.dest}
        case Ended():
            ending = {"event": "end", "reason": event.reason, "value": event.value, "error": event.error}
            return ending | ({"message": event.message} if event.error else {})
    return None
