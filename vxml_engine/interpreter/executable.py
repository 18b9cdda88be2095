"""Executable content (section 5.3): one function for each element."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NoReturn

from vxml_engine.document.data import data_tree
from vxml_engine.document.tree import Element
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.interpreter import navigation
from vxml_engine.interpreter.channel import HANGUP
from vxml_engine.interpreter.frame import AppEvent, Exit, Frame, NextItem, Return, Transition, located
from vxml_engine.interpreter.limits import FETCH
from vxml_engine.interpreter.rendering import chosen_branch, iterations, queue_prompt
from vxml_engine.interpreter.resources import fetch, fetchaudio, request_for, resolve, submitted
from vxml_engine.interpreter.trace import MASK, Logged, outline_event
from vxml_engine.script.scope import Value, check_name


async def execute(content: Iterable[Element | str], frame: Frame) -> None:
    for element in content:
        if not isinstance(element, str) and (action := _ACTIONS.get(element.tag)):
            try:
                if pending := action(element, frame):
                    await pending
            except Event as event:
                raise located(event, element.where) from None


async def follow(element: Element, frame: Frame) -> NoReturn:
    """What a `<goto>`, `<link>` or `<choice>` does: throw its event, or go to its URI."""
    try:
        if event := _event_of(element, frame):
            raise event
        raise Transition(await navigation.destination(frame, element, frame.need(element, "next", "expr")))
    except Event as event:
        raise located(event, element.where) from None


def _event_of(element: Element, frame: Frame) -> AppEvent | None:
    name = frame.text(element, "event", "eventexpr")
    if name is None:
        return None
    event = AppEvent(name.strip(), where=element.where)
    realm = frame.session.realm
    if source := element.get("messageexpr"):
        event.message = frame.scope.evaluate(source)
    elif "message" in element.attributes:
        event.message = realm.value(element.get("message"))
    if event.message is not None:
        event.cause = realm.describe(event.message)
    return event


def _var(element: Element, frame: Frame) -> None:
    source, name = element.get("expr"), frame.need(element, "name")
    value = None if source is None else frame.scope.evaluate(source)
    if "." in name and not frame.page.document.strict:
        frame.scope.assign(name, value, must_be_declared=False)
    else:
        frame.scope.declare(check_name(name), value)


def _assign(element: Element, frame: Frame) -> None:
    value = frame.scope.evaluate(frame.need(element, "expr"))
    frame.scope.assign(frame.need(element, "name"), value, must_be_declared=frame.page.document.strict)


def _clear(element: Element, frame: Frame) -> None:
    if names := element.namelist:
        for name in names:
            frame.scope.assign(name, None, must_be_declared=frame.page.document.strict)
            if frame.form:
                frame.form.forget(name, frame.scope)
    elif frame.form:
        frame.form.clear()


async def _if(element: Element, frame: Frame) -> None:
    await execute(chosen_branch(element, frame), frame)


async def _foreach(element: Element, frame: Frame) -> None:
    async for _ in iterations(element, frame):
        await execute(element.children, frame)


def _prompt(element: Element, frame: Frame) -> Awaitable[None] | None:
    return queue_prompt(element, frame) if frame.scope.test(element.get("cond")) else None


def _reprompt(element: Element, frame: Frame) -> None:
    if frame.form:
        frame.form.reprompt = True


async def _goto(element: Element, frame: Frame) -> None:
    if (name := frame.text(element, "nextitem", "expritem")) is None:
        await follow(element, frame)
    if frame.form is None:
        raise Event("error.badfetch", "there is no form item to go to outside a form")
    raise NextItem(name, element.where)


async def _submit(element: Element, frame: Frame) -> None:
    names = element.namelist
    if "namelist" not in element.attributes and frame.form:
        names = [item.name for item in frame.form.dialog.items if item.name and item.is_input]
    reference = frame.need(element, "next", "expr")
    raise Transition(await navigation.destination(frame, element, reference, submitted(frame, names)))


def _throw(element: Element, frame: Frame) -> None:
    raise _event_of(element, frame) or Event("error.badfetch", "<throw> needs event")


def _values(element: Element, frame: Frame) -> dict[str, Any]:
    """What `<exit>` or `<disconnect>` hands to the platform."""
    if source := element.get("expr"):
        values = {"__exit": frame.scope.plain(source)}
    else:
        values = frame.session.realm.plain(frame.scope.namelist(element.namelist))
    return {**values, "__reason": element.tag}


def _exit(element: Element, frame: Frame) -> None:
    raise Exit(_values(element, frame))


def _return(element: Element, frame: Frame) -> None:
    if not frame.context.depth:
        raise Event("error.semantic", "<return> outside a subdialog")
    raise Return(_event_of(element, frame) or frame.scope.namelist(element.namelist))


async def _disconnect(element: Element, frame: Frame) -> None:
    caller = frame.session.caller
    caller.report_hangup()
    # A hang-up handler that says <disconnect/> must not be sent back to itself.
    if not caller.released:
        await caller.release("disconnect", _values(element, frame))
        raise Event(HANGUP)


async def _script(element: Element, frame: Frame) -> None:
    source = element.text
    if (reference := frame.text(element, "src", "srcexpr")) is not None:
        request = request_for(frame, element, resolve(frame.page.base, reference), "script")
        source = (await fetch(frame, request, element)).text(element.get("charset"))
    frame.scope.run(source)


async def _data(element: Element, frame: Frame) -> None:
    name = element.get("name")
    url = resolve(frame.page.base, frame.need(element, "src", "srcexpr"))
    request = request_for(frame, element, url, "data", submitted(frame, element.namelist))
    await frame.session.budget.spend(FETCH, element.where)
    async with fetchaudio(frame, element):
        resource = await fetch(frame, request, element)
    if name:
        frame.scope.declare(check_name(name), _parse_data(resource, frame))


def _parse_data(resource: Resource, frame: Frame) -> Value:
    realm = frame.session.realm
    declared = resource.media_type or resource.url.partition("?")[0]
    # Server pages send either format as text/html.
    if declared.endswith("json") or (
        not declared.endswith("xml") and resource.body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[")
    ):
        text = resource.text()
        try:
            json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Event("error.badfetch", f"malformed JSON: {error}", Location(resource.url)) from None
        return realm.parse_json(text)
    return realm.dom(data_tree(resource.body, resource.url, resource.charset))


def _log(element: Element, frame: Frame) -> None:
    parts = [(frame.scope.text(source) + " ", MASK + " ")] if (source := element.get("expr")) else []
    for child in element.children:
        if isinstance(child, str):
            parts.append((child, child))
        elif child.tag == "value":
            parts.append((frame.scope.text(frame.need(child, "expr")), MASK))
    text, outline = (" ".join("".join(part[side] for part in parts).split()) for side in (0, 1))
    safe = not frame.properties["vxml.sensitive"]
    label = element.get("label", "")
    if frame.page.private:
        outline, label = MASK, outline_event(label)
    frame.session.trace(Logged(text, outline, label, safe))


def _unsupported(element: Element, frame: Frame) -> None:
    raise Event(f"error.unsupported.{element.get('name')}", f"{element.get('written')} is not supported")


_ACTIONS: dict[str, Callable[[Element, Frame], Awaitable[None] | None]] = {
    "assign": _assign,
    "clear": _clear,
    "data": _data,
    "disconnect": _disconnect,
    "exit": _exit,
    "foreach": _foreach,
    "goto": _goto,
    "if": _if,
    "log": _log,
    "prompt": _prompt,
    "reprompt": _reprompt,
    "return": _return,
    "script": _script,
    "submit": _submit,
    "throw": _throw,
    "unsupported": _unsupported,
    "var": _var,
}
