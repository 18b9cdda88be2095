"""The one place where XML is parsed, for documents, grammars and data alike."""

from __future__ import annotations

import re

from lxml import etree

from vxml_engine.events import Event, Location

_MAX_PREFIXES = 100
_LATE_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?((?:\s|<!--(?:[^-]|-[^-])*+-->)++)(<\?xml\s[^>]*\?>)")
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|<\0|\0<")
_NAMES_ITS_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)

_ROOT = re.compile(rb"((?:[^<]++|<!--.*?-->|<[?!])*+<[\w:]+)([^>]*)", re.DOTALL)
_PREFIX = re.compile(rb"[<\s]([A-Za-z_][\w.-]*+):[A-Za-z_]")


def parse_xml(body: bytes, url: str, charset: str | None = None, *, whole: bool = False) -> etree._Element:
    """Parse `body`, loading nothing external. With `whole`, comments and the like stay in the tree."""
    # Server pages often print blank lines or a comment first. Moving them keeps the line numbers true.
    if late := _LATE_DECLARATION.match(body):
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
        if (
            error.code == etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE
            and (mended := _with_prefixes(body)) != body
        ):
            return parse_xml(mended, url, charset, whole=whole)
        raise Event("error.badfetch", f"malformed XML: {error.msg}", Location(url, error.lineno)) from None
    except LookupError:
        raise Event("error.badfetch", f"unknown charset {charset!r}", Location(url)) from None


def _with_prefixes(body: bytes) -> bytes:
    """With every prefix declared on the root: platforms that knew no namespaces never asked for that."""
    if not (root := _ROOT.match(body)):
        return body
    prefixes = set(_PREFIX.findall(body)) - {b"xml", b"xmlns", *re.findall(rb"xmlns:([\w.-]+)", root[2])}
    declarations = b"".join(b' xmlns:%s="urn:%s"' % (each, each) for each in sorted(prefixes))
    return root[1] + declarations + body[root.end(1) :] if len(prefixes) <= _MAX_PREFIXES else body


def _encoding(body: bytes, charset: str | None) -> str | None:
    """Templates declare one encoding whatever they are saved or served in, so the bytes come first."""
    if _WIDE.match(body):
        return None
    if not body.isascii() and body.decode("utf-8", "ignore").encode() == body:
        return "utf-8"
    if _NAMES_ITS_ENCODING.match(body):
        return None
    if body.isascii():
        return "utf-8"
    return charset if charset and not charset.lower().startswith("utf") else "cp1252"
