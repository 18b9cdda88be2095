"""The XML that `<data>` fetches, as compact JSON from which `script/dom.js` makes nodes on demand."""

from __future__ import annotations

from functools import lru_cache
from json import dumps
from json.encoder import encode_basestring_ascii as _string

from lxml import etree

from vxml_engine.document.xml import parse_xml

_ELEMENT, _INSTRUCTION, _COMMENT = 1, 7, 8


def data_tree(body: bytes, url: str, charset: str | None) -> str:
    """The document's children. Text is a string; any other node is an array that starts with its DOM type."""
    root = parse_xml(body, url, charset, whole=True)
    nodes = [*reversed([*root.itersiblings(preceding=True)]), root, *root.itersiblings()]
    return f"[{','.join(map(_node, nodes))}]"


def _node(node: etree._Element) -> str:
    """Written as text at once: a tree of lists would keep the garbage collector busy."""
    tag, text = node.tag, node.text
    if isinstance(node, etree._ProcessingInstruction):
        return dumps([_INSTRUCTION, text or "", node.target])
    if not isinstance(tag, str):
        return dumps([_COMMENT, text or ""])
    children = [_string(text)] if text else []
    for child in node if len(node) else ():
        children.append(_node(child))
        if tail := child.tail:
            children.append(_string(tail))
    attributes = ""
    for name, value in node.items():
        attributes += f",[{_name(name, _prefix(name, node) if name[0] == '{' else None)},{_string(value)}]"
    return f"[{_ELEMENT},[{','.join(children)}],{_name(tag, node.prefix)}{attributes}]"


@lru_cache(maxsize=1024)
def _name(name: str, prefix: str | None) -> str:
    """The qualified name, then the namespace."""
    namespace, _, local = name.rpartition("}")
    return dumps([f"{prefix}:{local}" if prefix else local, namespace[1:] or None])[1:-1]


def _prefix(attribute: str, owner: etree._Element) -> str:
    namespace = attribute[1:].partition("}")[0]
    return next((prefix for prefix, uri in owner.nsmap.items() if prefix and uri == namespace), "xml")
