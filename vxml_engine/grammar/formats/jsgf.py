"""The Java Speech Grammar Format 1.0, and bare lists such as `today | tomorrow`, which are its expansions."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from lark import Token

from vxml_engine.grammar.formats.text import BnfSyntax, as_rules, name_star_keys
from vxml_engine.grammar.rules import (
    SPECIAL_RULES,
    Alternatives,
    Expansion,
    Header,
    Repeat,
    Rule,
    RuleRef,
    Sequence,
    Source,
    Tag,
    rewrite,
)
from vxml_engine.grammar.tags.styles import is_literal

_HEADER = re.compile(r"(\s*)#JSGF([^;\n]*);?", re.IGNORECASE)

# A literal tag is the result wherever in the parse it stands, and with none the words are.
_START = Tag("out = undefined")
_KEEP = Tag("if (rules.latest() !== undefined) out = rules.latest()")
_FINISH = Tag("out = rules.latest() === undefined ? meta.latest().text : rules.latest()")


class _Jsgf(BnfSyntax):
    grammar = (
        BnfSyntax.COMMON
        + r"""
        start: statement*
        statement: GRAMMAR NAME ";" | IMPORT RULE_NAME ";" | SCOPE? RULE_NAME "=" alternatives ";"
        sequence: (WORDS | QUOTED | TAG | RULE_NAME | REPEAT | group | optional)+

        GRAMMAR: "grammar"
        IMPORT: "import"
        SCOPE: "public" | "private"
        NAME: /[^\s;]+/
        RULE_NAME: /<[^<>]+>/
        WORDS: /[^\s;=|*+<>()\[\]{}\/"]([^\n;=|*+<>()\[\]{}\/"]+|(?<=[a-z])\/(?=[a-z]))*/
        QUOTED: /"([^"\\]|\\.)*"/
        TAG: /\{([^}\\]|\\.)*\}/s
        REPEAT: "*" | "+"
        """
    )

    def extend(self, items: list[Expansion], token: Token) -> None:
        match token.type:
            case "TAG":
                items.append(Tag(re.sub(r"\\([\\{}])", r"\1", token[1:-1]), token.line))
            case "QUOTED":
                items.append(self.quoted_token(token))
            case "RULE_NAME":
                name = token[1:-1].strip()
                items.append(SPECIAL_RULES.get(name) or RuleRef(f"#{name}", token.line))
            case _:
                repeated = [self.operand(items, token)]
                while isinstance(repeated[0], Tag):  # A tag belongs to the item before it.
                    repeated.insert(0, self.operand(items, token))
                items.append(Repeat(Sequence(repeated), int(token == "+"), None))

    def start(self, children: list[Any]) -> list[Any]:
        return children

    statement = start


def read(text: str, header: Header, strict: bool) -> Source:
    if found := _HEADER.match(text):
        text = found[1] + text[found.end() :]
        if locale := found[2].split()[2:]:
            header.language = locale[0].replace("_", "-")
    if header.mode == "dtmf" or (header.figures_are_keys and re.search(r"[|(]\s*\*", text)):
        text = name_star_keys(text)
    text = as_rules(text, r"<[^<>]+>\s*=", f"<{header.root or 'main'}>")
    source, own_name, imports = Source(header), "", []
    for first, *rest in _Jsgf.parse(text, header):
        if first.type == "GRAMMAR":
            own_name = rest[0].value
        elif first.type == "IMPORT":
            imports.append(rest[0][1:-1].strip())
        else:
            name = rest[0] if first.type == "SCOPE" else first
            source.define(name[1:-1].strip(), rest[-1], first == "public", name.line)
    rules = list(source.rules.values())
    for reference in (reference for rule in rules for reference in rule.references):
        _qualify(reference, source, own_name, imports)
    _add_root(source, [rule for rule in rules if rule.public])
    tags = [tag.text.strip() for rule in rules for tag in rule.tags]
    nested = any(rule.references for rule in rules)
    if tags and nested and not header.tag_format and all(is_literal(tag) and tag[:1] != "$" for tag in tags):
        _pass_literals_up(source)
    return source


def _qualify(reference: RuleRef, source: Source, own_name: str, imports: list[str]) -> None:
    """Point a reference at the grammar that it is imported from: `a.b` is the file `b`, beside this one."""
    if reference.uri[1:] in source.rules:
        return
    grammar, _, name = reference.uri[1:].rpartition(".")
    if grammar and f".{own_name}".endswith(f".{grammar}"):
        reference.uri = f"#{name}"
        return
    for wanted in (name, "*"):
        for imported in imports:
            if not grammar and imported.endswith(f".{wanted}"):
                grammar = imported.rpartition(".")[0]
    if grammar:
        suffix = re.search(r"\.(gram|jsgf|grammar)(\?|$)", source.header.url)
        reference.uri = f"{grammar.rpartition('.')[2]}.{suffix[1] if suffix else 'gram'}#{name}"


def _add_root(source: Source, public: list[Rule]) -> None:
    """JSGF has no root: any public rule may be spoken."""
    if len(public) > 1 and not source.header.root:
        source.header.root = source.unused_name("root")
        choice = Alternatives([RuleRef(f"#{rule.name}") for rule in public])
        source.define(source.header.root, choice, public=True)


def _pass_literals_up(source: Source) -> None:
    source.header.finish = _FINISH
    for name, rule in source.rules.items():
        body = rewrite(
            rule.expansion, lambda node: Sequence([node, _KEEP]) if isinstance(node, RuleRef) else node
        )
        source.rules[name] = replace(rule, expansion=Sequence([_START, body]))
