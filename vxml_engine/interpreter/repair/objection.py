"""Whether a caller could still object to a value, were it only read back in passing."""

from __future__ import annotations

from collections.abc import Collection

from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.grammar.base import Progress
from vxml_engine.interpreter.activation import activate
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.repair.wording import wording

_LEAVING = frozenset({"disconnect", "exit", "goto", "return", "submit"})


async def can_object(frame: Frame, also_filled: Collection[Item]) -> bool:
    """True if what follows this field is surely a spoken question to which "no" is not an answer."""
    assert frame.form and frame.item
    dialog, done = frame.form.dialog, {frame.item, *also_filled}
    waiting = (item for item in dialog.items if item not in done and not frame.scope.is_set(item.variable))
    following = next((item for item in waiting if item.element.tag != "initial"), None)
    if not following or following.element.tag != "field":
        return False
    # What a script chooses cannot be known before this field is filled.
    element = following.element
    if element.get("cond") or element.flag("modal") or any(each.get("srcexpr") for each in element.walk()):
        return False
    for filled in dialog.filled:
        runs = frame.item.variable in filled.variables and (
            filled.any or following.variable not in filled.variables
        )
        if runs and any(each.tag in _LEAVING for each in filled.element.walk()):
            return False
    no, there = wording(frame).objections[0], frame.form.frame_of(following)
    try:
        there.apply_properties()
        active = await activate(there, following, modal=False)
    except Event:  # That field will meet the fault itself.
        return False
    return "voice" in there.properties["inputmodes"] and not any(
        Progress.COMPLETE in each.grammar.progress(no, "voice") for each in active
    )
