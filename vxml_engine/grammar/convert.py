"""Writing one grammar document as standard SRGS, XML or ABNF, with its tags as standard SISR."""

from __future__ import annotations

import re
from dataclasses import replace

from lxml import etree

from vxml_engine.grammar.base import Mode
from vxml_engine.grammar.formats.srgs_xml import NAMESPACE, XML
from vxml_engine.grammar.link import entry_rule, finished, restrict
from vxml_engine.grammar.rules import (
    Alternatives,
    Expansion,
    Repeat,
    Rule,
    RuleRef,
    Sequence,
    Source,
    Tag,
    Token,
    rewrite,
)
from vxml_engine.grammar.tags.styles import LITERALS, SCRIPT, RuleScripts

_PLAIN_WORD = re.compile(r"[\w.:-]+")


def standardise(source: Source, mode: Mode | None = None, root: str = "") -> Source:
    """The same grammar in SRGS's own terms. Of one that mixes words and keys, the part for `mode`."""
    old = source.header
    mode = mode or old.mode
    if mode != old.mode and not old.mixed:
        raise old.fault(f"this is a {old.mode} grammar")
    header = old.copy(mode=mode, mixed=False, finish=None)
    rules = dict(source.rules)
    first = entry_rule(source, root, source, None, strict=False)
    if old.finish:
        rules = {name: replace(rule, public=False) for name, rule in rules.items()}
        first = replace(finished(first), name=source.unused_name("result"), public=True)
        rules = {first.name: first, **rules}
    result, names = Source(header), {}
    for name in rules:
        names[name] = re.sub(r"\W|^(?=\d)", "_", name)
        while names[name] != name and (names[name] in rules or names[name] in result.rules):
            names[name] += "_"
        result.define(names[name], "")
    for name, rule in rules.items():
        expansion = _standard_expansion(restrict(rule, mode), names)
        result.rules[names[name]] = Rule(names[name], expansion, header, rule.public)
    header.root = names[first.name]
    if old.tag_format != LITERALS and (old.tag_format or any(rule.tags for rule in rules.values())):
        prelude = RuleScripts(first, set()).prelude
        header.tag_format, header.tags = SCRIPT, [Tag(prelude)] if prelude else []
    return result


def _standard_expansion(rule: Rule, names: dict[str, str]) -> Expansion:
    scripts = RuleScripts(rule, {each.uri.rpartition("#")[2] for each in rule.references})

    def leaf(node: Expansion) -> Expansion:
        if isinstance(node, RuleRef) and node.uri.startswith("#"):
            return RuleRef(f"#{names[node.uri[1:]]}")
        if not isinstance(node, Tag) or rule.header.tag_format == LITERALS:
            return node
        return Tag(
            re.sub(
                r"\brules\.(\w+)",
                lambda found: f"rules.{names.get(found[1], found[1])}",
                scripts.script(node),
            )
        )

    return rewrite(rule.expansion, leaf)


def _counts(node: Repeat) -> str:
    return (
        str(node.least)
        if node.least == node.most
        else f"{node.least}-{'' if node.most is None else node.most}"
    )


def _decimal(number: float) -> str:
    return f"{number:.12f}".rstrip("0").rstrip(".")


def to_abnf(source: Source) -> str:
    """`source` comes from `standardise`."""
    header = source.header
    lines = [
        "#ABNF 1.0 UTF-8;",
        f"language {header.language};",
        f"mode {header.mode};",
        f"root ${header.root};",
    ]
    lines += [f"tag-format <{header.tag_format}>;"] if header.tag_format else []
    lines += [f"base <{header.declared_base}>;"] if header.declared_base else []
    lines += [f"lexicon <{uri}>;" for uri in header.lexicons]
    lines += [f"{_abnf(tag)};" for tag in header.tags]
    for rule in source.rules.values():
        body = rule.expansion
        text = (
            "\n  | ".join(_abnf_choices(body))
            if isinstance(body, Alternatives) and body.items
            else _abnf(body)
        )
        lines.append(f"\n{'public ' * rule.public}${rule.name} = {text};")
    return "\n".join(lines) + "\n"


def _abnf_choices(node: Alternatives) -> list[str]:
    weights = {place: f"/{_decimal(weight)}/ " for place, weight in node.weights.items()}
    return [weights.get(place, "") + _abnf(item) for place, item in enumerate(node.items)]


def _abnf(node: Expansion) -> str:
    match node:
        case str():
            return " ".join(
                word if _PLAIN_WORD.fullmatch(word) else _abnf(Token(word)) for word in node.split()
            )
        case Token(text):
            return '"' + text.replace('"', " ") + '"'
        case Tag(text):
            return f"{{!{{{text} }}!}}" if "}" in text or text.startswith("!{") else f"{{{text}}}"
        case RuleRef(uri, _, media_type):
            return (
                f"${uri[1:]}" if uri[0] == "#" else f"$<{uri}>" + (f"~<{media_type}>" if media_type else "")
            )
        case Sequence(items, language):
            text = " ".join(map(_abnf, items)) or "$NULL"
            return f"({text})!{language}" if language else text
        case Alternatives(items):
            return f"({' | '.join(_abnf_choices(node))})" if items else "$VOID"
        case Repeat(item, 0, 1, None):
            return f"[{_abnf(item)}]"
        case Repeat(item, _, _, probability):
            text = _abnf(item) if isinstance(item, RuleRef | Alternatives) else f"({_abnf(item)})"
            return f"{text}<{_counts(node)}{'' if probability is None else f' /{_decimal(probability)}/'}>"
    return "$GARBAGE"


def to_xml(source: Source) -> str:
    """`source` comes from `standardise`."""
    header = source.header
    root = etree.Element(f"{{{NAMESPACE}}}grammar", nsmap={None: NAMESPACE})
    _set(root, {"version": "1.0", f"{XML}lang": header.language, "mode": header.mode, "root": header.root})
    _set(root, {"tag-format": header.tag_format, f"{XML}base": header.declared_base})
    for uri in header.lexicons:
        _child(root, "lexicon", {"uri": uri})
    for tag in header.tags:
        _append(root, tag)
    for rule in source.rules.values():
        _append(_child(root, "rule", {"id": rule.name, "scope": "public" * rule.public}), rule.expansion)
    etree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(root, encoding="unicode") + "\n"


def _set(element: etree._Element, attributes: dict[str, str | None]) -> None:
    element.attrib.update({name: value for name, value in attributes.items() if value})


def _child(
    parent: etree._Element, name: str, attributes: dict[str, str | None] | None = None
) -> etree._Element:
    _set(child := etree.SubElement(parent, f"{{{NAMESPACE}}}{name}"), attributes or {})
    return child


def _append(parent: etree._Element, node: Expansion) -> None:
    match node:
        case str() if len(parent):
            parent[-1].tail = f"{parent[-1].tail or ''} {' '.join(node.split())} "
        case str():
            parent.text = " ".join(f"{parent.text or ''} {node}".split())
        case Token(text) | Tag(text):
            _child(parent, "tag" if isinstance(node, Tag) else "token").text = text
        case RuleRef(uri, _, media_type):
            _child(parent, "ruleref", {"uri": uri, "type": media_type})
        case Sequence([]) | Alternatives([]):
            _child(parent, "ruleref", {"special": "NULL" if isinstance(node, Sequence) else "VOID"})
        case Sequence(items, language):
            parent = _child(parent, "item", {f"{XML}lang": language}) if language else parent
            for item in items:
                _append(parent, item)
        case Alternatives(items, weights):
            choice = _child(parent, "one-of")
            for place, item in enumerate(items):
                _append(
                    _child(choice, "item", {"weight": _decimal(weights[place])} if place in weights else {}),
                    item,
                )
        case Repeat(item, _, _, probability):
            chance = None if probability is None else _decimal(probability)
            _append(_child(parent, "item", {"repeat": _counts(node), "repeat-prob": chance}), item)
        case _:
            _child(parent, "ruleref", {"special": "GARBAGE"})
