"""Choosing and running the handler for an event (sections 5.2.4 and 5.2.5)."""

from __future__ import annotations

import re
from functools import lru_cache

from vxml_engine.document.tree import Catch
from vxml_engine.events import Event, Fatal
from vxml_engine.interpreter.executable import execute
from vxml_engine.interpreter.frame import AppEvent, Exit, Frame, located
from vxml_engine.interpreter.limits import STEP
from vxml_engine.interpreter.messages import message
from vxml_engine.interpreter.trace import MASK, Entered, Thrown
from vxml_engine.script.scope import Value

_PLATFORM_ERROR = re.compile(r"error\.(badfetch|connection|noresource|unsupported(?!\.uri))")


async def handle(event: Event, frame: Frame) -> None:
    """Run its handler, then that of any event which the handler throws."""
    broken: set[Catch] = set()
    while True:
        if isinstance(event, Fatal):
            raise event
        located(event, frame.levels[0].element.where)
        await frame.session.budget.spend(STEP, event.where or frame.levels[0].element.where)
        try:
            await _handle_once(event, frame, broken)
            return
        except Event as thrown:
            event = thrown.with_traceback(None)  # It would hold this frame, and so the call's scripts.


async def _handle_once(event: Event, frame: Frame, broken: set[Catch]) -> None:
    names = _prefixes(event.name)
    counters = frame.event_counters
    for name in names:
        counters[name] += 1
    inner = frame.with_scope(frame.scope.enter())
    inner.scope.store({"_event": event.name})
    inner.scope.declare("_message", _message(event, frame))
    catch = _select(names, inner, broken)
    frame.session.trace(
        Thrown(event.name, event.where, event.cause, catch is not None, outline_cause(event) or MASK)
    )
    if frame.form:
        frame.form.reprompt = False
    if catch is None:
        _by_default(event, names, frame)
    else:
        frame.session.trace(Entered(catch.element.tag, catch.element.get("event", ""), catch.element.where))
        await execute(catch.element.children, inner)


def outline_cause(event: Event) -> str:
    """An app's, script's or plug-in's message may be the caller's words. The platform's only quote them."""
    if isinstance(event, Fatal) or (not isinstance(event, AppEvent) and _PLATFORM_ERROR.match(event.name)):
        return re.sub(r"""(?<!\w)(['"]).*\1""", MASK, event.cause)
    return ""


def _message(event: Event, frame: Frame) -> Value | None:
    if isinstance(event, AppEvent):
        return event.message
    text = str(event) if event.name.startswith("error") else event.cause
    return frame.session.realm.value(text) if text else None


@lru_cache(maxsize=256)
def _prefixes(name: str) -> tuple[str, ...]:
    """The name, then each shorter run of its first tokens."""
    tokens = name.rstrip(".").split(".")[:32]
    return tuple(".".join(tokens[:length]) for length in range(len(tokens), 0, -1))


def _select(names: tuple[str, ...], frame: Frame, broken: set[Catch]) -> Catch | None:
    best = None
    for level in frame.levels:
        for catch in level.catches:
            if best and catch.threshold <= best.threshold:
                continue
            counts = [
                frame.event_counters[name or names[0]] for name in catch.events if not name or name in names
            ]
            if (
                counts
                and catch.threshold <= max(counts)
                and catch not in broken
                and _holds(catch, frame, broken)
            ):
                best = catch
    return best


def _holds(catch: Catch, frame: Frame, broken: set[Catch]) -> bool:
    try:
        return frame.scope.test(catch.element.get("cond"))
    except Event as event:
        broken.add(catch)  # Or its own error would come back to it for ever.
        raise located(event, catch.element.where) from None


def _by_default(event: Event, names: tuple[str, ...], frame: Frame) -> None:
    match names[-1]:
        case "cancel":
            return
        case "noinput":
            pass
        case "help" | "nomatch" | "maxspeechtimeout" as kind:
            frame.session.caller.say(message(kind, frame.page.language), frame.properties["bargein"])
        case kind:
            raise Exit(uncaught=None if kind == "exit" or "connection.disconnect" in names else event)
    if frame.form:
        frame.form.reprompt = True
