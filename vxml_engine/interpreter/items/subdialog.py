"""`<subdialog>` (section 2.3.4)."""

from __future__ import annotations

from vxml_engine.document.tree import Item
from vxml_engine.interpreter import navigation
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.resources import submitted
from vxml_engine.script.scope import Value


def params(item: Item, frame: Frame) -> dict[str, Value]:
    return {
        frame.need(param, "name"): (
            frame.scope.evaluate(source)
            if (source := param.get("expr"))
            else frame.session.realm.value(param.get("value"))
        )
        for param in item.element.elements("param")
    }


async def visit(item: Item, frame: Frame) -> bool:
    element = item.element
    values = params(item, frame)
    names = element.namelist
    reference = frame.need(element, "src", "srcexpr")
    destination = await navigation.destination(
        frame, element, reference, submitted(frame, names) if names else None
    )
    frame.scope.declare(item.variable, await frame.context.call(destination, values, element.where))
    return True
