"""What an app says of itself, so that a person can choose among several."""

from __future__ import annotations

from contextlib import suppress
from textwrap import shorten

from lxml import etree

from vxml_engine.fetch.files import to_path

HEAD_BYTES = 8192
MAX_CHARACTERS = 320
_DESCRIPTION = "string(/*/*[local-name() = 'meta'][@name = 'description']/@content)"
_OPENING_COMMENT = "string(/*/preceding-sibling::comment()[1])"


def about(url: str) -> str:
    """The start document's description, or else its opening comment. A web server is not asked."""
    if url.startswith("file:"):
        with suppress(OSError, etree.XMLSyntaxError), to_path(url).open("rb") as file:
            parser = etree.XMLParser(recover=True, resolve_entities=False)
            if (root := etree.fromstring(file.read(HEAD_BYTES), parser)) is not None:
                text = root.xpath(_DESCRIPTION) or root.xpath(_OPENING_COMMENT)
                return shorten(str(text), MAX_CHARACTERS, placeholder="…")
    return ""
