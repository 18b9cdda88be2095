"""The one place where XML is parsed, for documents, grammars and data alike."""

from __future__ import annotations

import re

from lxml import etree

from vxml_engine.events import Event, Location

_BLANKS_THEN_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?(\s+)(<\?xml[^>]*\?>)")
_NAMES_ITS_ENCODING = re.compile(
    rb"""\xef\xbb\xbf|\xff\xfe|\xfe\xff|<\0|\0<|<\?xml[^>]*encoding\s*=\s*["'](?!utf-?8)""", re.IGNORECASE
)


def parse_xml(body: bytes, url: str, charset: str | None = None, *, whole: bool = False) -> etree._Element:
    """Parse `body`, loading nothing external. With `whole`, comments and the like stay in the tree."""
    # Server pages often print blank lines first. Moving them keeps the line numbers true.
    if late := _BLANKS_THEN_DECLARATION.match(body):
        body = (late[1] or b"") + late[3] + late[2] + body[late.end() :]
    try:
        parser = etree.XMLParser(
            encoding=_encoding(body, charset),
            resolve_entities="internal",
            no_network=True,
            remove_comments=not whole,
            remove_pis=not whole,
        )
        return etree.fromstring(body, parser)
    except etree.XMLSyntaxError as error:
        raise Event("error.badfetch", f"malformed XML: {error.msg}", Location(url, error.lineno)) from None
    except LookupError:
        raise Event("error.badfetch", f"unknown charset {charset!r}", Location(url)) from None


def _encoding(body: bytes, charset: str | None) -> str | None:
    """Templates declare UTF-8 whatever they are saved or served in, so only the bytes can confirm it."""
    if _NAMES_ITS_ENCODING.match(body):
        return None
    if body.isascii() or body.decode("utf-8", "ignore").encode() == body:
        return "utf-8"
    return charset if charset and not charset.lower().startswith("utf") else "cp1252"
