"""The app's `<catch>` elements for repair: its own prompts in place of ours, and giving up."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from vxml_engine.document.tree import Catch, Element
from vxml_engine.events import Event
from vxml_engine.interpreter.executable import execute
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.rendering import queue_prompt
from vxml_engine.interpreter.repair.wording import language_of, wording
from vxml_engine.interpreter.trace import Entered, Thrown

PREFIX = "vxml.confirm."
GIVE_UP = PREFIX + "giveup"


async def say(name: str, frame: Frame, message: dict[str, Any] | None = None) -> None:
    """Run the app's `<catch>` for this prompt, or else queue our own."""
    catch, inner = _handler(PREFIX + name, frame, message)
    if catch:
        return await _run(catch, inner)
    assert frame.item
    where = frame.item.element.where
    before, gap, after = wording(frame).prompts[name].partition("{}")
    content: list[Element | str] = [before]
    if gap:  # As a <value>, it is private in synthesis and masked in the trace.
        content += [Element("value", {"expr": "_message.words"}, (), where), after]
    if name.startswith("keypad") and any(option.get("dtmf") for option in frame.item.choices):
        content.append(Element("enumerate", {}, (), where))
        inner = replace(inner, properties=inner.properties.overridden("inputmodes", "dtmf"))
    return await queue_prompt(
        Element("prompt", {"xml:lang": language_of(frame)}, tuple(content), where), inner
    )


def can_give_up(frame: Frame) -> bool:
    return bool(_catches(GIVE_UP, frame))


async def give_up(frame: Frame, message: dict[str, Any] | None) -> None:
    """Where the `cond` or `count` of each handler declines, it is one more nomatch: the call goes on."""
    catch, inner = _handler(GIVE_UP, frame, message)
    if not catch:
        raise Event("nomatch")
    frame.session.trace(Thrown(GIVE_UP, frame.levels[0].element.where))
    await _run(catch, inner)


def _catches(event: str, frame: Frame) -> list[Catch]:
    """Those that name it, the nearest first. One for every event was not written with repair in mind."""
    return [
        catch
        for level in frame.levels
        for catch in level.catches
        if any(name.startswith(PREFIX) and f"{event}.".startswith(f"{name}.") for name in catch.events)
    ]


def _handler(event: str, frame: Frame, message: dict[str, Any] | None) -> tuple[Catch | None, Frame]:
    """Chosen as in section 5.2.4, with the frame to run it in."""
    frame.event_counters[event] += 1
    frame = frame.with_scope(frame.scope.enter())
    frame.scope.store({"_event": event, "_message": message})
    due = (catch for catch in _catches(event, frame) if catch.threshold <= frame.event_counters[event])
    held = (catch for catch in due if frame.scope.test(catch.element.get("cond")))
    return max(held, key=lambda catch: catch.threshold, default=None), frame


async def _run(catch: Catch, frame: Frame) -> None:
    frame.session.trace(Entered(catch.element.tag, catch.element.get("event", ""), catch.element.where))
    await execute(catch.element.children, frame)
