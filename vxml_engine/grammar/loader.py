"""Getting grammars: from a URL, from a VoiceXML document, from a field's type, or from plain phrases."""

from __future__ import annotations

import hashlib
import logging
import textwrap
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from vxml_engine.document.xml import parse_xml
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Fetch, Resource
from vxml_engine.grammar import cache, formats, library
from vxml_engine.grammar.base import Grammar, Mode
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.grammar.formats import srgs_xml
from vxml_engine.grammar.library import builtin_for_type
from vxml_engine.grammar.link import link
from vxml_engine.grammar.phrases import from_phrases
from vxml_engine.grammar.rules import Header, Source

__all__ = ["builtin_for_type", "from_phrases", "load", "load_inline", "load_source"]

MAX_DOCUMENTS = 200
INTENTS_TYPE = "application/x-intents+yaml"


async def load(
    url: str,
    fetch: Fetch,
    *,
    media_type: str | None = None,
    mode: Mode | None = None,
    language: str = "en-US",
    strict: bool = False,
    rooted: bool = False,
) -> Grammar:
    """The grammar at a file, http(s) or `builtin:` URL, which may end in `#rule`.

    `media_type`, `mode` and `language` apply where the grammar does not say. If `rooted`, an SRGS grammar
    must declare its root, unless the URL names a rule. Faults are raised as `Event`.
    """
    if url.startswith("builtin:"):
        return library.builtin(url, mode or "voice", language)
    url, _, fragment = url.partition("#")
    if media_type == INTENTS_TYPE or urlsplit(url).path.lower().endswith((".intents.yml", ".intents.yaml")):
        return await _learned(await fetch(url), language)
    gathering = _Gathering(fetch, strict)
    source = await gathering.read(url, media_type, mode or "voice", language)
    if rooted and source.header.format.startswith("srgs") and not (fragment or source.header.root):
        raise source.header.fault("no root rule is declared, and the URI names no rule", source.header.line)
    await gathering.add(url, source)
    return await gathering.link(url, unquote(fragment))


async def load_source(
    url: str, fetch: Fetch, *, media_type: str | None = None, mode: Mode = "voice", language: str = "en-US"
) -> Source:
    """The rule form of one document, its references not followed."""
    return await _Gathering(fetch, strict=False).read(url.partition("#")[0], media_type, mode, language)


async def load_inline(
    markup: str, where: Location, fetch: Fetch, *, language: str = "en-US", base: str
) -> Grammar:
    """The grammar of a `<grammar>` or `<dtmf>` element that starts at `where`."""
    key = (markup, where, language, base)
    if grammar := cache.recall(key):
        return grammar  # type: ignore[no-any-return]
    if INTENTS_TYPE in markup.partition(">")[0]:
        examples = textwrap.dedent(parse_xml(markup.encode(), where.url).text or "")
        return await _learned(
            Resource(where.url, ("\n" * ((where.line or 1) - 1) + examples).encode()), language
        )
    source = await cache.make(("source", key), len(markup), partial(_read_inline, *key))
    gathering = _Gathering(fetch, strict=False)
    await gathering.add("", source)
    grammar = await gathering.link("", "")
    if not gathering.fetched:
        cache.keep(key, len(markup), grammar)
    return grammar


async def _learned(resource: Resource, language: str) -> Grammar:
    from vxml_engine.grammar import intents

    return await intents.load(resource, language)


def _read_inline(markup: str, where: Location, language: str, base: str) -> Source:
    header = Header(where.url, base, "voice", language, line=where.line or 1, mixed="dtmf-" in markup)
    if len(markup) > formats.MAX_BYTES:
        raise header.fault(f"the grammar is larger than {formats.MAX_BYTES >> 20} MB", header.line)
    element = parse_xml(markup.encode(), where.url)
    if str(element.tag).endswith("dtmf"):
        header.mode = "dtmf"
    header.figures_are_keys = not (len(element) or element.get("mode"))
    declared = formats.format_of_type(element.get("type"), where)
    if len(element):
        source = srgs_xml.read_element(element, header, False, header.line - 1)
    else:
        srgs_xml.read_attributes(element, header)
        source = formats.read_embedded(element.text or "", header, declared)
    source.digest, source.size = _digest(markup, where, language, base), len(markup)
    return formats.checked(source)


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:32]


@dataclass
class _Gathering:
    """The documents that one grammar is made of."""

    fetch: Fetch
    strict: bool
    sources: dict[str, Source] = field(default_factory=dict)
    lexicons: list[str] = field(default_factory=list)
    fetched: bool = False

    async def read(self, url: str, media_type: str | None, mode: Mode, language: str) -> Source:
        if url.startswith("builtin:"):
            return library.source(url, mode, language)
        declared = formats.format_of_type(media_type, Location(url)) if media_type else None
        self.fetched = True
        resource = await self.fetch(url)
        mode = "voice" if self.strict else mode
        # A bytes object remembers its hash, so a body from the HTTP cache is not read through again.
        key = (
            resource.body,
            resource.url,
            resource.media_type,
            resource.charset,
            declared,
            mode,
            language,
            self.strict,
        )

        def read() -> Source:
            # The mode of what refers to it is only a hint (VoiceXML 2.0 section 3.1.1.4): words stay words.
            mixed = mode == "dtmf" and b"mode" not in resource.body
            header = Header(resource.url, resource.url, mode, language, mixed=mixed)
            source = formats.read_resource(resource, header, declared, self.strict)
            source.digest, source.size = _digest(*key), len(resource.body)
            return source

        return await cache.make(key, len(resource.body), read)

    async def add(self, url: str, first: Source) -> None:
        """Add a document, and all that it refers to."""
        self.sources[url] = first
        waiting = [first]
        for source in waiting:
            header = source.header
            for address, reference in source.externals():
                if address in self.sources:
                    continue
                if len(self.sources) >= MAX_DOCUMENTS:
                    raise header.fault(
                        f"the grammar draws on more than {MAX_DOCUMENTS} documents", reference.line
                    )
                try:
                    found = await self.read(address, reference.media_type, header.mode, header.language)
                except Event as fault:
                    raise Event(fault.name, str(fault), Location(header.url, reference.line)) from None
                self.sources[address] = found
                waiting.append(found)
            for uri in header.lexicons:
                self.fetched = True
                try:
                    self.lexicons.append((await self.fetch(header.resolve(uri))).text())
                except Event as fault:  # The recogniser can still guess how the words sound.
                    logging.getLogger(__name__).warning("%s: lexicon left out: %s", header.url, fault)

    async def link(self, url: str, fragment: str) -> Grammar:
        key = (fragment, *(source.digest for source in self.sources.values()), *self.lexicons)

        def build() -> Grammar:
            rules = link(self.sources, url, fragment, self.strict)
            language = self.sources[url].header.language
            grammar = RuleGrammar(
                _digest(key), frozenset(rules), language, rules.__getitem__, tuple(self.lexicons)
            )
            if size >= cache.LARGE:
                grammar.prepare()
            return grammar

        size = sum(source.size for source in self.sources.values())
        return await cache.make(key, size, build)
