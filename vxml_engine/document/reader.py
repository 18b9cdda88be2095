"""lxml's tree to standard elements: dialects are normalised, and the schema is checked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from lxml import etree

from vxml_engine.document import dialects, schema
from vxml_engine.document.tree import CATCHES, FORM_ITEMS, SPEECH_MARKUP, Element, Note
from vxml_engine.events import Event, Location

MAX_DEPTH = 64

_XML = "http://www.w3.org/XML/1998/namespace"
_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
_HOLDS_PROMPTS = FORM_ITEMS | CATCHES | {"filled", "foreach", "form", "if", "else", "elseif", "menu"}
_HOLDS_SPEECH = frozenset({"choice", "log", "option", "prompt"}) | SPEECH_MARKUP
_IN_SPEECH_OR_OUT = frozenset({"else", "elseif", "foreach", "if"})
_IN_PROMPT = SPEECH_MARKUP | {"foreach", "if", "lexicon", "meta", "prompt"}
_EXPRESSIONS = frozenset({"aaiexpr", "cond", "destexpr", "eventexpr", "expr", "messageexpr", "srcexpr"})


class Reader:
    def __init__(self, url: str, strict: bool, namespace: str) -> None:
        self.url = url
        self.strict = strict
        self.notes: list[Note] = []
        self._namespaces = schema.STANDARD_NAMESPACES | {namespace}

    def refuse(self, where: Location, fault: str, treatment: str) -> None:
        """A fault that the standard makes an error: so it is, in a document that claims to be standard."""
        if self.strict:
            raise Event("error.badfetch", fault, where)
        self.notes.append(Note(where, fault, treatment))

    def read(self, node: etree._Element, depth: int = 0, in_speech: bool = False) -> list[Element | str]:
        """What stands for this node: mostly one element."""
        where = Location(self.url, node.sourceline)
        if depth > MAX_DEPTH:
            raise Event("error.badfetch", f"elements are nested more than {MAX_DEPTH} deep", where)
        namespace, written = split_name(node)
        tag = dialects.OLD_ELEMENTS.get(written, written)
        known = tag in schema.ELEMENTS and (namespace in self._namespaces or tag in dialects.ADOPTED)
        if not known:
            return self._read_vendor(node, where, depth, in_speech)
        if tag != written:
            self.notes.append(Note(where, f"<{written}>", f"read as <{tag}>"))
        if tag in ("metadata", "desc"):
            return []
        attributes = self._attributes(node, tag, where)
        children: Iterable[Element | str]
        if tag in ("grammar", "script"):
            children = self._source(node, tag, attributes, where)
        else:
            in_speech = tag in _HOLDS_SPEECH or (in_speech and tag in _IN_SPEECH_OR_OUT)
            children = self._children(node, depth, in_speech)
            if tag == "foreach" and in_speech:
                for stray in _strays(children):
                    self.refuse(stray.where, f"<{stray.tag}> in a prompt's <foreach>", "run")
            if tag in _HOLDS_PROMPTS and not in_speech:
                children = _wrap_prompts(children, where)
            if tag == "if":
                children = _branches(attributes, children, where)
            elif tag == "prompt":
                return self._prompt(attributes, list(children), where)
        return [Element(tag, attributes, tuple(children), where)]

    def _prompt(
        self, attributes: dict[str, str], children: list[Element | str], where: Location
    ) -> list[Element | str]:
        """The prompt, then what it holds that is not speech: a `<goto>` or `<grammar>` closed too late."""
        strays = _strays(children)
        self.notes += [Note(each.where, f"<{each.tag}> in <prompt>", "moved after it") for each in strays]
        content = tuple(child for child in children if child not in strays)
        return [Element("prompt", attributes, content, where), *strays]

    def _children(self, node: etree._Element, depth: int, in_speech: bool) -> list[Element | str]:
        children: list[Element | str] = [node.text] if node.text else []
        for child in node:
            if isinstance(child.tag, str):
                children += self.read(child, depth + 1, in_speech)
            if child.tail:
                children.append(child.tail)
        return children

    def _attributes(self, node: etree._Element, tag: str, where: Location) -> dict[str, str]:
        attributes = {}
        for name, value in node.items():
            if name[0] == "{":
                namespace, _, name = name[1:].partition("}")
                if namespace == _XML:
                    attributes[f"xml:{name}"] = value.strip().replace("_", "-") if name == "lang" else value
                elif namespace != _SCHEMA_INSTANCE:
                    self.notes.append(Note(where, f"the attribute {name} of {namespace}", "ignored"))
                continue
            name = name.lower()
            name = dialects.OLD_ATTRIBUTES.get((tag, name), name)
            value = dialects.standard_value(tag, name, value)
            if name in _EXPRESSIONS and not value.strip():
                self.notes.append(Note(where, f"an empty {name}", "read as undefined, or as no condition"))
                if any(name in group for group in schema.EXACTLY_ONE.get(tag, ()) if len(group) == 1):
                    attributes[name] = "undefined"
            elif schema.is_valid(tag, name, value):
                attributes[name] = value
            elif value:
                self.refuse(where, f"{name}={value!r} is not valid on <{tag}>", "ignored")
        for fault, present in schema.conflicts(tag, attributes):
            present.sort(key=lambda name: not attributes[name])
            if not present:
                self.refuse(where, fault, "an error only if it is needed")
            elif attributes[present[1]]:  # Templates leave the unused one blank.
                self.refuse(where, fault, f"{present[0]} is used")
            for name in present[1:]:
                del attributes[name]
        if tag == "property" and "value" in attributes:
            name = attributes.get("name", "")
            attributes["value"] = dialects.standard_value(tag, name, attributes["value"])
        return attributes

    def _source(
        self, node: etree._Element, tag: str, attributes: dict[str, str], where: Location
    ) -> list[str]:
        """The inline content of a grammar or script."""
        text = (node.text or "") + "".join(child.tail or "" for child in node)
        inline = bool(text.strip()) or any(isinstance(child.tag, str) for child in node)
        if split_name(node)[1] == "dtmf":
            attributes["mode"] = "dtmf"
        if "src" in attributes or "srcexpr" in attributes:
            if inline:
                self.refuse(where, f"<{tag}> has both a source and content", "the source is used")
            return []
        if not inline:
            # Templates leave scripts blank, but a blank script is still an inline one.
            if tag == "grammar" or not (text or len(node)):
                self.refuse(where, f"<{tag}> needs src, srcexpr or content", "ignored")
            return []
        return [text if tag == "script" else etree.tostring(node, encoding="unicode", with_tail=False)]

    def _read_vendor(
        self, node: etree._Element, where: Location, depth: int, in_speech: bool
    ) -> list[Element | str]:
        namespace, name = split_name(node)
        written = f"<{node.prefix}:{name}>" if node.prefix else f"<{name}>"
        if in_speech and not dialects.changes_flow(name, {}, holds_voicexml=False):
            self.notes.append(Note(where, written, "ignored, but its content is spoken"))
            return self._children(node, depth, in_speech)
        if namespace in self._namespaces and name not in dialects.UNPREFIXED_EXTENSIONS:
            self.refuse(where, f"{written} is not a VoiceXML element", "taken for a vendor's")
        inside = {split_name(each)[1] for each in node.iterdescendants("*") if each.prefix is None}
        if dialects.changes_flow(name, dict(node.items()), bool(inside & _ACTIVE)):
            self.notes.append(Note(where, written, f"throws error.unsupported.{name} when reached"))
            return [Element("unsupported", {"name": name, "written": written}, (), where)]
        self.notes.append(Note(where, written, "ignored"))
        return []


_ACTIVE = schema.EXECUTABLE | FORM_ITEMS | CATCHES | {"audio", "filled", "form", "grammar"}


def split_name(node: etree._Element) -> tuple[str, str]:
    namespace, _, name = str(node.tag).rpartition("}")
    return namespace[1:], name.lower()


def _strays(children: Iterable[Element | str]) -> list[Element]:
    return [child for child in children if isinstance(child, Element) and child.tag not in _IN_PROMPT]


def _is_speech(child: Element | str) -> bool:
    return isinstance(child, str) or child.tag in SPEECH_MARKUP


def _wrap_prompts(children: Iterable[Element | str], where: Location) -> Iterator[Element | str]:
    """Section 4.1.2: speech outside a `<prompt>` is a prompt all the same."""
    for is_speech, group in groupby(children, _is_speech):
        run = tuple(group)
        if not is_speech:
            yield from run
        elif any(not isinstance(child, str) or child.strip() for child in run):
            yield Element("prompt", {}, run, where)


def _branches(
    attributes: dict[str, str], children: Iterable[Element | str], where: Location
) -> list[Element]:
    branches: list[tuple[dict[str, str], list[Element | str], Location]] = [(attributes, [], where)]
    for child in children:
        if isinstance(child, Element) and child.tag in ("else", "elseif"):
            # Some authors write <else>...</else>.
            branches.append((dict(child.attributes), list(child.children), child.where))
        else:
            branches[-1][1].append(child)
    return [Element("branch", test, tuple(content), start) for test, content, start in branches]
