"""Fetching on behalf of an element (section 6.1): its attributes, the properties, `fetchaudio`, the trace."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from time import perf_counter
from urllib.parse import urljoin

from vxml_engine.document.schema import seconds
from vxml_engine.document.tree import Element
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import MULTIPART, URLENCODED, Request, Resource, Upload
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.prompts import Audio, Prompt
from vxml_engine.interpreter.trace import MASK, AudioFailed, Fetched, outline_url

Fields = tuple[tuple[str, str | Upload], ...]


@lru_cache(maxsize=4096)
def resolve(base: str, reference: str) -> str:
    reference = reference.strip()
    path, mark, rest = reference.partition("?")
    try:
        return urljoin(base, path.replace("\\", "/") + mark + rest)  # Apps from Windows use backslashes.
    except ValueError:
        raise Event("error.badfetch", "malformed URL") from None


def submitted(frame: Frame, names: Iterable[str]) -> Fields:
    fields: list[tuple[str, str | Upload]] = []
    for name, value in frame.scope.fields(names):
        if isinstance(value, str):
            fields.append((name, value))
        else:
            recording = frame.session.recording(value)
            fields.append((name, Upload(recording.data, recording.media_type)))
    return tuple(fields)


def request_for(frame: Frame, element: Element, url: str, kind: str, fields: Fields = ()) -> Request:
    """`kind` is how the names of its properties start: `audio`, `document`, `grammar`..."""
    get, properties = element.get, frame.properties
    timeout, maxage, maxstale = get("fetchtimeout"), get("maxage"), get("maxstale")
    uploads = any(isinstance(value, Upload) for _, value in fields)
    enctype = get("enctype", MULTIPART if uploads else URLENCODED).strip().lower()
    return Request(
        url,
        get("method", "post" if enctype == MULTIPART else "get").upper(),
        fields,
        enctype,
        seconds(timeout) if timeout else properties["fetchtimeout"],
        int(maxage) if maxage else properties[f"{kind}maxage"],
        int(maxstale) if maxstale else properties[f"{kind}maxstale"],
    )


async def fetch(frame: Frame, request: Request, element: Element | None = None) -> Resource:
    """An error names the element that asked, and the URL less anything that may be the caller's."""
    outline = _outline(request.url, frame, element)
    shown = {name: v if isinstance(v, str) else f"{len(v.data)} bytes of audio" for name, v in request.fields}
    told = Fetched(request.method, request.url, outline, shown)
    start = perf_counter()
    try:
        resource = await frame.session.fetcher.fetch(request)
    except Event as event:
        told.error = event.name
        if element is None:
            raise
        target = _outline(event.where.url, frame, element) if event.where else outline
        raise Event(event.name, f"{Location(target)}: {event.cause}", element.where) from None
    else:
        told.cached = resource.cached
        # An address with the caller's data in it is likely to bring back more.
        personal = MASK in outline or MASK in outline_url(resource.url)
        return (
            replace(resource, private=True) if personal and not resource.url.startswith("file:") else resource
        )
    finally:
        told.seconds = perf_counter() - start
        frame.session.trace(told)


def _outline(url: str, frame: Frame, element: Element | None) -> str:
    outline = outline_url(url)
    if element is None:
        return outline
    if element.tag == "audio" and frame.page.private and frame.properties["vxml.sensitive"]:
        return _spelt_out(outline, frame.page.base)  # The server has computed it.
    if computed := element.get("srcexpr") or (element.tag != "subdialog" and element.get("expr")):
        return _spelt_out(outline, f"{computed}/{frame.page.base}")
    return outline


@lru_cache(maxsize=1024)
def _spelt_out(url: str, source: str) -> str:
    """Only the path segments that stand whole in `source`: the 7 of `digits/7` may be part of a PIN."""
    written = {"", *re.split(r"""[/'"?#;]""", source)}
    parts, origin = url.split("/"), 3 if re.match(r"\w+://", url) else 0
    return "/".join(parts[:origin] + [each if each in written else MASK for each in parts[origin:]])


async def fetch_audio(frame: Frame, element: Element, reference: str, base: str) -> Audio | None:
    """None where it cannot be played, which is never an error (section 4.1.3)."""
    if element.tag != "audio":  # Its own fetch attributes are for its document, not for this sound.
        element = Element("audio", {}, (), element.where)
    try:
        resource = await fetch(frame, request_for(frame, element, resolve(base, reference), "audio"), element)
        audio = Audio(resource.url, resource.body, resource.media_type, resource.private)
        if await frame.session.caller.channel.can_play(audio):
            return audio
        cause = f"{Location(resource.url)}: not audio in a known format"
    except Event as event:
        cause = event.cause
    frame.session.trace(AudioFailed(element.where, cause))
    return None


@asynccontextmanager
async def fetchaudio(frame: Frame, element: Element) -> AsyncIterator[None]:
    """Around a fetch: if there is `fetchaudio`, the queue is played, and then that until the fetch ends."""
    caller, properties = frame.session.caller, frame.properties
    reference = element.get("fetchaudio") or properties["fetchaudio"]
    if not reference:
        yield
        return
    caller.report_hangup()
    audio = None if caller.released else await fetch_audio(frame, element, reference, frame.page.base)
    fetched = asyncio.Event()

    async def entertain() -> None:
        await caller.flush()
        if audio is None or await _within(properties["fetchaudiodelay"], fetched):
            return
        playing = asyncio.create_task(caller.play((Prompt((audio,)),)))
        try:
            await asyncio.wait([playing], timeout=properties["fetchaudiominimum"])
            await fetched.wait()
        finally:
            playing.cancel()
            await asyncio.gather(playing, return_exceptions=True)

    entertaining = asyncio.create_task(entertain())
    try:
        yield
    except asyncio.CancelledError:
        entertaining.cancel()
        raise
    finally:
        fetched.set()
        await asyncio.gather(entertaining, return_exceptions=True)


async def _within(delay: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(delay):
            await event.wait()
    return event.is_set()
