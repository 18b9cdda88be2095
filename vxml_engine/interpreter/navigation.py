"""Finding and loading the dialog that a URI names, and its application root (sections 1.5.2 and 6.1.1).

All of this happens before control moves, so that a failure is thrown in the document that asked.
"""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import unquote, unquote_plus

from vxml_engine.document.parser import parse_document
from vxml_engine.document.tree import Dialog, Element
from vxml_engine.events import Event
from vxml_engine.fetch.resource import Request
from vxml_engine.interpreter.frame import Destination, Frame, Page
from vxml_engine.interpreter.limits import FETCH
from vxml_engine.interpreter.messages import DEFAULT_LANGUAGE
from vxml_engine.interpreter.resources import Fields, fetch, fetchaudio, request_for, resolve


async def first(frame: Frame) -> Destination:
    app = frame.session.app
    url, _, fragment = app.url.partition("#")
    request = replace(app.start or Request(url), timeout=frame.properties["fetchtimeout"])
    page = await _load(frame, request)
    return Destination(page, await _root_of(frame, page), _dialog(page, fragment))


async def destination(
    frame: Frame, element: Element, reference: str, fields: Fields | None = None
) -> Destination:
    """Where `reference` leads. With `fields`, even if there are none, the document is always fetched."""
    context = frame.context
    path, _, fragment = reference.strip().partition("#")
    if not path and fields is None:
        # Some platforms let a root's link or catch reach the root's own dialogs from any leaf.
        ids = frame.page.document.ids
        if fragment not in ids and fragment in context.root.document.ids and not context.root.document.strict:
            return Destination(context.root, context.root, _dialog(context.root, fragment), keeps_root=True)
        return Destination(frame.page, context.root, _dialog(frame.page, fragment), True, True)
    url = resolve(frame.page.base, path)
    if fields and not path:
        url = _without(url, fields)
    from_leaf = frame.page is not context.root and element.tag != "subdialog"
    if from_leaf and fields is None and _names(context.root, url):
        return Destination(context.root, context.root, _dialog(context.root, fragment), keeps_root=True)
    await frame.session.budget.spend(FETCH, element.where)
    async with fetchaudio(frame, element):
        page = await _load(frame, request_for(frame, element, url, "document", fields or ()), element)
        stays = element.tag != "subdialog" and _names(context.root, _application(page))
        root = context.root if stays else await _root_of(frame, page)
    return Destination(page, root, _dialog(page, fragment), keeps_root=stays)


def _without(url: str, fields: Fields) -> str:
    """A page that is submitted to itself must not send its last values ahead of the new ones."""
    address, _, query = url.partition("?")
    names = {name for name, _ in fields}
    kept = [pair for pair in query.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in names]
    return f"{address}?{'&'.join(kept)}" if kept else address


async def _load(frame: Frame, request: Request, element: Element | None = None) -> Page:
    resource = await fetch(frame, request, element)
    document = parse_document(resource.body, resource.url, resource.charset)
    vxml = document.element
    metas = [meta for meta in vxml.elements("meta") if meta.get("http-equiv")]
    if metas:
        headers = {meta.attributes["http-equiv"].lower(): meta.get("content", "") for meta in metas}
        frame.session.fetcher.amend(resource.url, headers)
    base = resolve(resource.url, vxml.get("xml:base", ""))
    return Page(
        document, request.url, resource.url, base, document.language or DEFAULT_LANGUAGE, resource.private
    )


async def _root_of(frame: Frame, page: Page) -> Page:
    url = _application(page)
    if url is None or (_names(page, url) and not page.document.strict):
        return page
    root = await _load(frame, Request(url, timeout=frame.properties["fetchtimeout"]), page.document.element)
    if (further := _application(root)) and (root.document.strict or not _names(root, further)):
        raise Event(
            "error.semantic", "an application root names a root of its own", root.document.element.where
        )
    return root


def _application(page: Page) -> str | None:
    reference = page.document.element.get("application")
    return resolve(page.base, reference).partition("#")[0] if reference else None


def _names(page: Page, url: str | None) -> bool:
    return url in (page.name, page.url)


def _dialog(page: Page, fragment: str) -> Dialog | None:
    document = page.document
    if not fragment:
        return document.dialogs[0] if document.dialogs else None
    if dialog := document.ids.get(unquote(fragment)):
        return dialog
    raise Event("error.badfetch", f"there is no dialog with the id {fragment!r}")
