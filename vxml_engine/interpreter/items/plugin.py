"""`<object>` (section 2.3.5): a Python function, registered under the entry point `vxml_engine.objects`."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Connection
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.items.subdialog import params
from vxml_engine.interpreter.limits import FETCH
from vxml_engine.interpreter.resources import fetch, request_for, resolve

GROUP = "vxml_engine.objects"


class Invocation(NamedTuple):
    """What a plug-in is called with. It returns a JSON value, or raises an `Event`."""

    params: dict[str, Any]
    data: bytes | None
    """The content of the `data` attribute's URI."""
    connection: Connection


@lru_cache(maxsize=256)
def find(classid: str) -> Callable[[Invocation], Any] | None:
    """The plug-in named by the whole classid, or by what follows its scheme."""
    from importlib.metadata import entry_points

    names = (classid, classid.partition(":")[2].lstrip("/"))
    return next((point.load() for point in entry_points(group=GROUP) if point.name in names), None)


async def visit(item: Item, frame: Frame) -> bool:
    element, session = item.element, frame.session
    classid = element.get("classid", "")
    if (plugin := find(classid)) is None:
        raise Event("error.unsupported.objectname", f"no plug-in in {GROUP} is named {classid!r}")
    await session.budget.spend(FETCH, element.where)
    base = resolve(frame.page.base, element.get("codebase", ""))
    request = request_for(frame, element, resolve(base, element.get("data", "")), "object")
    data = (await fetch(frame, request, element)).body if element.get("data") else None
    values = {name: session.realm.plain(value) for name, value in params(item, frame).items()}
    for param in element.elements("param"):
        if param.get("valuetype") == "ref":
            values[param.attributes["name"]] = resolve(base, str(values[param.attributes["name"]]))
    invocation = Invocation(values, data, session.connection)
    try:
        async with asyncio.timeout(request.timeout):
            is_async = inspect.iscoroutinefunction(plugin)
            result = await (plugin(invocation) if is_async else asyncio.to_thread(plugin, invocation))
        frame.scope.store({item.variable: {} if result is None else result})
    except Event:
        raise
    except TimeoutError:
        raise Event("error.noresource", f"{classid} took longer than {request.timeout:g} s") from None
    except Exception as error:
        raise Event("error.semantic", f"{classid} failed: {error!r}") from None
    return True
