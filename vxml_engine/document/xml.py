"""The one place where XML is parsed, for documents, grammars and data alike."""

from __future__ import annotations

import re

from lxml import etree

from vxml_engine.events import Event, Location

_BLANKS_THEN_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?(\s+)(<\?xml[^>]*\?>)")
_NAMES_ITS_ENCODING = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|<\?xml[^>]*encoding")


def parse_xml(body: bytes, url: str, charset: str | None = None) -> etree._Element:
    """Parse `body`, loading nothing external. HTTP's `charset` counts where the document names none."""
    # Server pages often print blank lines first. Moving them keeps the line numbers true.
    if late := _BLANKS_THEN_DECLARATION.match(body):
        body = (late[1] or b"") + late[3] + late[2] + body[late.end() :]
    try:
        parser = etree.XMLParser(
            encoding=None if _NAMES_ITS_ENCODING.match(body) else charset,
            resolve_entities="internal",
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        return etree.fromstring(body, parser)
    except etree.XMLSyntaxError as error:
        raise Event("error.badfetch", f"malformed XML: {error.msg}", Location(url, error.lineno)) from None
    except LookupError:
        raise Event("error.badfetch", f"unknown charset {charset!r}", Location(url)) from None
