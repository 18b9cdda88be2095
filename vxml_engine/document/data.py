"""The XML that `<data>` fetches, as compact JSON from which `script/dom.js` makes nodes on demand."""

from __future__ import annotations

from typing import Any

from lxml import etree

from vxml_engine.document.xml import parse_xml

_ELEMENT, _INSTRUCTION, _COMMENT = 1, 7, 8


def data_tree(body: bytes, url: str, charset: str | None) -> list[Any]:
    """The document's children. Text is a string; any other node is a list that starts with its DOM type."""
    root = parse_xml(body, url, charset, whole=True)
    return [
        _node(each) for each in [*reversed([*root.itersiblings(preceding=True)]), root, *root.itersiblings()]
    ]


def _node(node: etree._Element) -> list[Any]:
    if isinstance(node, etree._Comment):
        return [_COMMENT, node.text or ""]
    if isinstance(node, etree._ProcessingInstruction):
        return [_INSTRUCTION, node.text or "", node.target]
    children: list[Any] = [node.text] if node.text else []
    for child in node:
        children.append(_node(child))
        if child.tail:
            children.append(child.tail)
    attributes = [[*_name(name, node), value] for name, value in node.items()]
    namespace, _, local = str(node.tag).rpartition("}")
    return [
        _ELEMENT,
        children,
        f"{node.prefix}:{local}" if node.prefix else local,
        namespace[1:] or None,
        attributes,
    ]


def _name(name: str, owner: etree._Element) -> tuple[str, str | None]:
    """An attribute's qualified name and namespace."""
    if name[0] != "{":
        return name, None
    namespace, _, local = name[1:].partition("}")
    prefix = next((prefix for prefix, uri in owner.nsmap.items() if prefix and uri == namespace), "xml")
    return f"{prefix}:{local}", namespace
