"""Which grammars are active in a form item, in order of precedence (section 3.1.4), and loading them."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from vxml_engine.document.tree import Element, GrammarUse, Item, Phrases
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar import loader
from vxml_engine.grammar.base import Grammar
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.frame import Frame, Page, located
from vxml_engine.interpreter.messages import check_language, word
from vxml_engine.interpreter.resources import fetch, request_for, resolve


class Active(NamedTuple):
    grammar: Grammar
    use: GrammarUse | Phrases
    page: Page


async def activate(frame: Frame, item: Item, modal: bool) -> list[Active]:
    page, root = frame.page, frame.context.root
    uses = [(use, page) for use in item.grammars]
    if not modal:
        assert frame.form
        dialog = frame.form.dialog
        uses += [(use, page) for use in dialog.grammars]
        uses += [
            (use, page)
            for use in page.document.grammars
            if use.dialog is None or page.document.dialogs[use.dialog] is not dialog
        ]
        if root is not page:
            uses += [(use, root) for use in root.document.grammars]
        if commands := frame.properties["universals"]:
            uses.append((_universals(commands, page.language), page))
    active = []
    for use, home in uses:
        if isinstance(use, Phrases):
            grammar = loader.from_phrases(
                use.phrases, use.mode, approximate=use.approximate, language=home.language
            )
            active.append(Active(grammar, use, home))
        else:
            try:
                for grammar in await _load(frame, use.element, home):
                    if home.document.strict and "voice" in grammar.modes:
                        check_language(grammar.language)
                    active.append(Active(grammar, use, home))
            except Event as event:
                raise located(event, use.element.where) from None
    return active


def listening_for(frame: Frame, active: list[Active]) -> Listening:
    grammars = [each.grammar for each in active]
    if frame.properties["vxml.robust"]:
        from vxml_engine.grammar.robust import tolerant

        grammars = list(map(tolerant, grammars))
    settings = frame.properties.listening
    if (timeout := frame.session.caller.timeout) is not None:
        settings = {**settings, "timeout": timeout}
    weights = tuple([_weight(each.use) for each in active])
    weights = weights if any(weight != 1 for weight in weights) else ()
    private = any(map(_may_be_private, active))
    return Listening(
        tuple(grammars), language=frame.page.language, weights=weights, private=private, **settings
    )


def _may_be_private(active: Active) -> bool:
    if active.page.private or isinstance(active.use, Phrases):
        return active.page.private
    element = active.use.element
    source = element.get("src")
    return bool(element.get("srcexpr") or (source and resolve(active.page.base, source).startswith("http")))


async def _load(frame: Frame, element: Element, page: Page) -> tuple[Grammar, ...]:
    get = element.get
    language = get("xml:lang") or page.language
    if element.tag == "field":
        return _builtin(element.attributes["type"], None, language)

    async def fetch_grammar(url: str) -> Resource:
        return await fetch(frame, request_for(frame, element, url, "grammar"), element)

    reference = frame.text(element, "src", "srcexpr")
    if reference is None:
        return (
            await loader.load_inline(
                element.text, element.where, fetch_grammar, language=language, base=page.base
            ),
        )
    if reference.startswith("#"):
        raise Event("error.semantic", "a grammar's src cannot be only a fragment")
    mode: Any = get("mode")
    if reference.startswith("builtin:"):
        return _builtin(reference, mode, language)
    url = resolve(page.base, reference)
    rooted = page.document.strict
    return (
        await loader.load(
            url, fetch_grammar, media_type=get("type"), mode=mode, language=language, rooted=rooted
        ),
    )


def builtin(name: str, mode: str | None, language: str, warn: Callable[[str], None]) -> tuple[Grammar, ...]:
    """The grammars of a field's type or a `builtin:` URI. In a language without its words, its keys work."""
    keyed = re.sub(r"^(builtin:/*)?(\w+/)?", "dtmf/", name.strip(), count=1)
    try:
        return loader.builtin_for_type(keyed if mode == "dtmf" else name, language)
    except Event as event:
        if event.name == "error.unsupported.language":
            check_language(language)
            with suppress(Event):
                keys = loader.builtin_for_type(keyed, language)
                warn(f"{event.cause}; callers must use keys")
                return keys
        raise


@lru_cache(maxsize=1024)
def _builtin(name: str, mode: str | None, language: str) -> tuple[Grammar, ...]:
    return builtin(name, mode, language, logging.getLogger(__name__).warning)


def _weight(use: GrammarUse | Phrases) -> float:
    try:
        return max(float(use.element.get("weight", 1)), 1e-6) if isinstance(use, GrammarUse) else 1
    except ValueError:
        return 1


@lru_cache(maxsize=64)
def _universals(commands: tuple[str, ...], language: str) -> Phrases:
    where = Location("builtin:universals")
    links = {word(name, language): Element("link", {"event": name}, (), where) for name in commands}
    return Phrases(tuple(links), "voice", False, links, None)
