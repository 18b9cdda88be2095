"""The sentences of an app that never change, so that a server can synthesise them before the first call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from vxml_engine.document.parser import parse_document
from vxml_engine.document.tree import Document
from vxml_engine.events import Event
from vxml_engine.fetch.files import read_file, to_path
from vxml_engine.interpreter.messages import DEFAULT_LANGUAGE, MESSAGES, message
from vxml_engine.interpreter.prompts import Speech, Voice
from vxml_engine.interpreter.repair.wording import fixed_prompts
from vxml_engine.interpreter.settings import START_DOCUMENT, App


async def static_prompts(app: App) -> list[Speech]:
    """An app on a server has only the platform's messages, as fetching its pages may have effects."""
    documents = list(_documents(app))
    languages = {DEFAULT_LANGUAGE, *(document.language or DEFAULT_LANGUAGE for document in documents)}
    found = [message(name, language) for language in sorted(languages) for name in MESSAGES["en"]]
    for document in documents:
        for prompt in document.element.walk():
            if prompt.tag == "prompt" and not prompt.elements() and prompt.text.strip():
                voice = Voice(prompt.get("xml:lang") or document.language or DEFAULT_LANGUAGE)
                found.append(Speech(" ".join(prompt.text.split()), voice))
    found += [Speech(text, Voice(each)) for each in sorted(languages) for text in fixed_prompts(each)]
    return list(dict.fromkeys(found))


def _documents(app: App) -> Iterator[Document]:
    if not app.url.startswith("file:"):
        return
    start = to_path(app.url)
    for path in sorted(start.parent.rglob("*.vxml")) if start.name == START_DOCUMENT else [start]:
        with suppress(Event):  # The call that meets a broken document reports it.
            yield parse_document(read_file(path.as_uri()).body, path.as_uri())
