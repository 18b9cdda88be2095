"""Visiting each kind of form item, once its prompts are queued.

A visit gives input for the process phase, or True if it filled the item itself, or False if nothing
came of it; or it throws an event.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from vxml_engine.document.tree import Item
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.items import field, plugin, record, subdialog, transfer
from vxml_engine.interpreter.results import Utterance

VISITS: dict[str, Callable[[Item, Frame], Awaitable[Utterance | bool]]] = {
    "field": field.visit,
    "initial": field.visit,
    "menu": field.visit,
    "object": plugin.visit,
    "record": record.visit,
    "subdialog": subdialog.visit,
    "transfer": transfer.visit,
}
