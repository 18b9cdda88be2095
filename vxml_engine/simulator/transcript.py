"""The trace, for a person to read."""

from __future__ import annotations

import json
import re
from urllib.parse import unquote

from vxml_engine.events import Location
from vxml_engine.interpreter import trace


def file_name(url: str) -> str:
    return unquote(re.split("[?#;]", url)[0].rpartition("/")[2])


def describe(event: trace.TraceEvent) -> str | None:
    """What anyone who follows the call wants to know. Only a prompt has no brackets."""
    match event:
        case trace.Prompted():
            return " ".join(
                [*(f"[{file_name(url)}]" for url in event.audio), event.fallback or event.text]
            ).strip()
        case trace.Logged():
            return f"(log: {logged(event)})"
        case trace.Fetched() if event.error and trace.MASK in event.outline:  # Its error hides the address.
            return f"({request(event)})"
        case trace.AudioFailed():
            return f"({event.where}: {event.cause})"
        case trace.Thrown() if event.name.startswith("error") and event.caught:
            return f"(caught {event.name} from {event.where}: {event.message})"
        case trace.Repaired():
            return f"({event.move}: {event.why})"
        case trace.TransferStarted():
            return f"({event.type} transfer to {event.dest})"
        case trace.Ended():
            return f"(the call ended: {ending(event)})"
    return None


def detail(event: trace.TraceEvent) -> str | None:
    """The rest of the trace."""
    match event:
        case trace.Entered():
            return f"(<{event.tag}>{event.name and ' '}{event.name} at {event.where})"
        case trace.Heard(result="match"):
            meaning = json.dumps(event.interpretation, ensure_ascii=False)
            return f"(heard {event.utterance!r}, confidence {event.confidence:.2f}, meaning {meaning})"
        case trace.Heard(result="nomatch"):
            return f"(no match for {event.utterance!r}, confidence {event.confidence:.2f})"
        case trace.Fetched():
            return f"({request(event)})"
        case trace.Thrown():
            return f"(event {event.name})"
        case trace.TransferEnded():
            return f"(the transfer ended: {event.outcome})"
    return None


def logged(event: trace.Logged) -> str:
    return f"{event.label}: {event.text}" if event.label else event.text


def request(event: trace.Fetched) -> str:
    fields = (f"{name}={value}" for name, value in (event.fields or {}).items())
    failure = f": {event.error}" if event.error else ""
    return " ".join([event.method, str(Location(event.url)), *fields]) + failure


def ending(event: trace.Ended) -> str:
    value = "" if event.value is None else f" {json.dumps(event.value, ensure_ascii=False)}"
    return event.reason + value + (f", {event.error}: {event.message}" if event.error else "")
