"""Bytes to a Document, shared by content."""

from __future__ import annotations

from cachetools import LRUCache

from vxml_engine.document.builder import Builder
from vxml_engine.document.reader import Reader, split_name
from vxml_engine.document.schema import VXML
from vxml_engine.document.tree import Document, Element, Note
from vxml_engine.document.xml import parse_xml
from vxml_engine.events import Event, Location

MAX_BYTES = 4 * 1024 * 1024

_parsed: LRUCache[tuple[bytes, str, str | None], tuple[Document, int]] = LRUCache(
    maxsize=2 * MAX_BYTES, getsizeof=lambda entry: entry[1]
)


def parse_document(body: bytes, url: str, charset: str | None = None) -> Document:
    """Raises `error.badfetch`, with the line and the cause. Locations name `url` without its query."""
    url = url.partition("#")[0].partition("?")[0].partition(";")[0]
    key = (body, url, charset)
    if not (entry := _parsed.get(key)):
        entry = _parsed[key] = (_parse(body, url, charset), len(body) + 1024)
    return entry[0]


def _parse(body: bytes, url: str, charset: str | None) -> Document:
    if len(body) > MAX_BYTES:
        raise Event("error.badfetch", f"the document is larger than {MAX_BYTES >> 20} MB", Location(url))
    root = parse_xml(body, url, charset, whole=True)  # Comments keep inline grammars' lines true.
    namespace, tag = split_name(root)
    where = Location(url, root.sourceline)
    if tag != "vxml":
        raise Event("error.badfetch", f"the root element is <{tag}>, not <vxml>", where)
    reader = Reader(url, strict=namespace == VXML and root.get("version") != "1.0", namespace=namespace)
    if namespace != VXML:
        reader.notes.append(Note(where, "no VoiceXML namespace", "faults with a plain meaning are forgiven"))
    (vxml,) = reader.read(root)
    assert isinstance(vxml, Element)
    return Builder(reader).document(vxml)
