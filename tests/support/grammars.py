"""Grammars from text, for tests."""

import asyncio

from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar import loader

SITE = "http://app.test/"


def fetch_from(files):
    async def fetch(url):
        if (body := files.get(url.removeprefix(SITE))) is None:
            raise Event("error.badfetch", "not found", Location(url))
        return Resource(url, body if isinstance(body, bytes) else body.encode())

    return fetch


def grammar(text, others=None, fragment="", **options):
    """The grammar in the file `main`, beside the `others` that it may refer to."""
    fetch = fetch_from({"main": text, **(others or {})})
    return asyncio.run(loader.load(f"{SITE}main{fragment}", fetch, **options))


def inline(markup, others=None, line=1):
    where = Location(f"{SITE}index.vxml", line)
    return asyncio.run(loader.load_inline(markup, where, fetch_from(others or {}), base=where.url))


def abnf(rules, declarations=""):
    return f"#ABNF 1.0 UTF-8;\nlanguage en-US; root $main; {declarations}\n{rules}"


def meaning(compiled, text, mode="voice", now=None):
    """The interpretation, or None where the text does not match."""
    found = compiled.match(text, mode, now)
    return found and found.interpretation
