"""The XML form of SRGS 1.0."""

from __future__ import annotations

import re

from lxml import etree

from vxml_engine.grammar.rules import (
    SPECIAL_RULES,
    Alternatives,
    Expansion,
    Header,
    RuleRef,
    Sequence,
    Source,
    Tag,
    Token,
    read_repeat,
    read_weight,
    sequence,
)

NAMESPACE = "http://www.w3.org/2001/06/grammar"
XML = "{http://www.w3.org/XML/1998/namespace}"
_DRAFT_COUNTS = {"": "1", "optional": "0-1", "?": "0-1", "0+": "0-", "*": "0-", "1+": "1-", "+": "1-"}


def read_attributes(element: etree._Element, header: Header) -> None:
    """What the `<grammar>` element declares, whatever the format of its content."""
    header.declare_mode(element.get("mode", header.mode), header.line)
    header.language = element.get(f"{XML}lang") or header.language
    header.declared_base = element.get(f"{XML}base", "")
    header.root = element.get("root", "").strip().removeprefix("#") or None
    header.tag_format = element.get("tag-format", "").strip(" <>") or None


def read_element(element: etree._Element, header: Header, strict: bool, lines_before: int) -> Source:
    reader = _Reader(element, header, strict, lines_before)
    header.line = reader.line(element)
    if etree.QName(element).localname not in ("grammar", "dtmf"):
        raise header.fault(f"expected <grammar>, but found <{etree.QName(element).localname}>", header.line)
    read_attributes(element, header)
    if strict:
        if element.tag != f"{{{NAMESPACE}}}grammar":
            raise header.fault(f'<grammar> needs xmlns="{NAMESPACE}"', header.line)
        if element.get("version") != "1.0":
            raise header.fault('<grammar> needs version="1.0"', header.line)
        if header.mode == "voice" and not element.get(f"{XML}lang"):
            raise header.fault("a voice grammar needs xml:lang", header.line)
    if len(element) == 1 and str(element[0].tag).endswith("grammar") and not strict:  # An included file.
        return read_element(element[0], header, strict, lines_before)
    if len(element) == 0 and (element.text or "").strip() and not strict:
        from vxml_engine.grammar.formats import read_text

        return read_text(element.text or "", header, None, strict, header.line - 1)
    return reader.read(element)


class _Reader:
    def __init__(self, root: etree._Element, header: Header, strict: bool, lines_before: int) -> None:
        self._header, self._strict, self._lines_before = header, strict, lines_before
        namespaces = {etree.QName(root).namespace, NAMESPACE, None}
        self._prefixes = [f"{{{namespace}}}" if namespace else "" for namespace in namespaces]
        self._names: dict[object, str] = {}

    def line(self, element: etree._Element) -> int:
        return self._lines_before + (element.sourceline or 1)

    def _name(self, element: etree._Element) -> str:
        """Its local name; empty for another vocabulary's element, which is ignored."""
        tag = element.tag
        if tag not in self._names:
            prefix, mark, name = str(tag).rpartition("}")
            self._names[tag] = name if prefix + mark in self._prefixes and isinstance(tag, str) else ""
        return self._names[tag]

    def read(self, root: etree._Element) -> Source:
        header, source = self._header, Source(self._header)
        loose: list[Expansion] = []
        for child in root:
            match self._name(child):
                case "rule":
                    self._rule(child, source)
                case "tag":
                    header.tags.append(Tag(child.text or "", self.line(child)))
                case "lexicon":
                    header.lexicons.append(child.get("uri", ""))
                case "meta" if child.get("name") == "base":
                    header.declared_base = header.declared_base or child.get("content", "")
                case "meta" | "metadata" | "":
                    pass
                case "example" if not self._strict:
                    pass
                case "item" | "one-of" | "ruleref" | "token" if not self._strict:
                    loose.append(self._expansion(child))
                case name:
                    raise header.fault(f"<{name}> cannot stand in <grammar>", self.line(child))
        if loose and source.rules:
            raise header.fault("there are items outside any <rule>", header.line)
        if loose:
            source.define(header.root or "main", sequence(loose), True, header.line)
        return source

    def _rule(self, element: etree._Element, source: Source) -> None:
        name, scope, line = element.get("id", "").strip(), element.get("scope", "private"), self.line(element)
        if not self._strict:
            name, scope = name or source.unused_name("rule"), scope.lower()
        elif not re.fullmatch(r"(?!\d)\w+", name):
            raise self._header.fault(f"<rule> needs an id that is a name, not {name!r}", line)
        if scope not in ("public", "private"):
            raise self._header.fault(f"a rule's scope is public or private, not {scope!r}", line)
        if not (content := self._content(element)):
            raise self._header.fault(f"rule {name} is empty", line)
        source.define(name, sequence(content), scope == "public", line)

    def _content(self, element: etree._Element) -> list[Expansion]:
        items = self._tokens(element.text, element)
        for child in element:
            name = self._name(child)
            if name == "tag":
                items.append(Tag(child.text or "", self._lines_before + (child.sourceline or 1)))
            elif name not in ("", "example"):
                items.append(self._expansion(child))
            if tail := child.tail:
                items += self._tokens(tail, child)
        return items

    def _tokens(self, text: str | None, near: etree._Element) -> list[Expansion]:
        if not text or not (text := text.strip()):
            return []
        if '"' not in text:
            return [text]
        parts = [" ".join(part.split()) for part in text.split('"')]
        if len(parts) % 2 == 0 and self._strict:
            raise self._header.fault("a quoted token is not closed", self.line(near))
        return [Token(part) if place % 2 else part for place, part in enumerate(parts) if part]

    def _expansion(self, element: etree._Element) -> Expansion:
        try:
            match self._name(element):
                case "item" | "count":
                    node = sequence(self._content(element))
                case "one-of":
                    node = self._one_of(element)
                case "token":
                    node = Token(" ".join((element.text or "").split()))
                case "ruleref":
                    node = sequence([self._reference(element), *self._content(element)])
                case name:
                    raise ValueError(f"<{name}> cannot stand in a rule")
            return self._with_attributes(node, element)
        except ValueError as error:
            raise self._header.fault(str(error), self.line(element)) from None

    def _with_attributes(self, node: Expansion, element: etree._Element) -> Expansion:
        if (tag := element.get("tag")) is not None and not self._strict:
            node = Sequence([node, Tag(tag, self.line(element))])
        if language := element.get(f"{XML}lang"):
            node = Sequence([node], language)
        if (counts := element.get("repeat", element.get("number"))) is not None:
            counts = counts if self._strict else _DRAFT_COUNTS.get(counts, counts)
            node = read_repeat(node, counts, element.get("repeat-prob"))
        return node

    def _one_of(self, element: etree._Element) -> Expansion:
        choice = Alternatives([])
        for child in element:
            name = self._name(child)
            if name == "item" and not child.keys():  # Most items of a long list.
                choice.items.append(sequence(self._content(child)))
            elif name == "item" or (name in ("ruleref", "token", "one-of") and not self._strict):
                if weight := child.get("weight"):
                    try:
                        choice.weights[len(choice.items)] = read_weight(weight)
                    except ValueError as error:
                        raise self._header.fault(str(error), self.line(child)) from None
                choice.items.append(self._expansion(child))
            elif name:
                raise self._header.fault(f"<one-of> holds only <item>, not <{name}>", self.line(child))
        if "".join(element.xpath("text()[normalize-space()]")).strip():
            raise ValueError("<one-of> has words outside its items")
        if not choice.items and self._strict:
            raise ValueError("<one-of> has no items")
        return choice

    def _reference(self, element: etree._Element) -> Expansion:
        uri, special = element.get("uri", "").strip(), element.get("special")
        if bool(uri) == bool(special):
            raise ValueError("<ruleref> needs either uri or special")
        if not special:
            return RuleRef(uri, self.line(element), element.get("type"))
        special = special if self._strict else special.upper()
        if special not in SPECIAL_RULES:
            raise ValueError(f"the special rules are NULL, VOID and GARBAGE, not {special}")
        return SPECIAL_RULES[special]
