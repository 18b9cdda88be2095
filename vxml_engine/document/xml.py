"""The one place where XML is parsed, for documents, grammars and data alike."""

from __future__ import annotations

import re
from collections.abc import Callable
from html.entities import name2codepoint

from lxml import etree

from vxml_engine.events import Event, Location

_MAX_PREFIXES = 100
_LATE_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?((?:\s|<!--(?:[^-]|-[^-])*+-->)++)(<\?xml\s[^>]*\?>)")
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|<\0|\0<")
_NAMES_ITS_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)

_ROOT = re.compile(rb"((?:[^<]++|<!--.*?-->|<[?!])*+<[\w:]+)([^>]*)", re.DOTALL)
_PREFIX = re.compile(rb"[<\s]([A-Za-z_][\w.-]*+):[A-Za-z_]")
_ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:]]>|\Z)|&(\w++);", re.DOTALL)
_HTML = re.compile(rb"[^<]*+<(?:!doctype\s+)?html", re.IGNORECASE)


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
        if (mend := _MENDS.get(error.code)) and (mended := mend(body)) != body:
            return parse_xml(mended, url, charset, whole=whole)
        raise Event("error.badfetch", _explain(error, body), Location(url, error.lineno)) from None
    except LookupError:
        raise Event("error.badfetch", f"unknown charset {charset!r}", Location(url)) from None


def _explain(error: etree.XMLSyntaxError, body: bytes) -> str:
    if _HTML.match(body):
        return "an HTML page, not XML"
    fault = re.sub(r", line \d+, (column \d+)$", r" (\1)", error.msg)
    if error.code == etree.ErrorTypes.ERR_LT_IN_ATTRIBUTE:
        fault += "; write < as &lt;"
    elif "EntityRef" in fault:
        fault += "; write & as &amp;"
    return f"malformed XML: {fault}"


def _with_prefixes(body: bytes) -> bytes:
    """With every prefix declared on the root: platforms that knew no namespaces never asked for that."""
    if not (root := _ROOT.match(body)):
        return body
    prefixes = set(_PREFIX.findall(body)) - {b"xml", b"xmlns", *re.findall(rb"xmlns:([\w.-]+)", root[2])}
    declarations = b"".join(b' xmlns:%s="urn:%s"' % (each, each) for each in sorted(prefixes))
    return root[1] + declarations + body[root.end(1) :] if len(prefixes) <= _MAX_PREFIXES else body


def _with_characters(body: bytes) -> bytes:
    """With HTML's entities as numbers: under a DOCTYPE, parsers that did not validate let them pass."""
    own = set(re.findall(rb"<!ENTITY\s+(\w+)", body))

    def character(found: re.Match[bytes]) -> bytes:
        code = found[1] and found[1] not in own and name2codepoint.get(found[1].decode())
        return b"&#%d;" % code if code else found[0]

    return _ENTITY.sub(character, body)


_MENDS: dict[int, Callable[[bytes], bytes]] = {
    etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE: _with_prefixes,
    etree.ErrorTypes.ERR_UNDECLARED_ENTITY: _with_characters,
    etree.ErrorTypes.WAR_UNDECLARED_ENTITY: _with_characters,
}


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
