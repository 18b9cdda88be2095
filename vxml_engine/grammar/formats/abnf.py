"""The ABNF form of SRGS 1.0 (its appendix D)."""

from __future__ import annotations

import re
from typing import Any

from lark import Token

from vxml_engine.grammar.formats.text import BnfSyntax, Misread, as_rules, name_star_keys
from vxml_engine.grammar.rules import (
    SPECIAL_RULES,
    Expansion,
    Header,
    RuleRef,
    Sequence,
    Source,
    Tag,
    read_repeat,
)

_SELF_IDENTIFYING = re.compile(r"#ABNF 1\.0( [\w.:-]+)?;(?=\n)")
_ANY_HEADER = re.compile(r"(\s*)#ABNF[^;\n]*;?", re.IGNORECASE)
_ONCE = ("language", "mode", "root", "tag-format", "base")


class _Abnf(BnfSyntax):
    grammar = (
        BnfSyntax.COMMON
        + r"""
        start: (declaration | rule)*
        declaration: KEYWORD (NAME | RULE_NAME | URI) ";" | META QUOTED "is" QUOTED ";" | TAG ";"
        rule: SCOPE? RULE_NAME "=" alternatives ";"
        sequence: (WORDS | QUOTED | TAG | RULE_NAME | REFERENCE | REPEAT | LANGUAGE | group | optional)+

        KEYWORD: /(language|mode|root|tag-format|base|lexicon)\b/
        META: "meta" | "http-equiv"
        SCOPE: "public" | "private"
        NAME: /[\w-]+/
        URI: /<[^<>]*>(~<[^<>]*>)?/
        RULE_NAME: /\$\w[\w.-]*/
        REFERENCE: /\$<[^<>]+>(~<[^<>]*>)?/
        WORDS: /[^\s;=|*+?<>()\[\]{}\/!$"~][^\n;=|*+?<>()\[\]{}\/!$"~]*/
        QUOTED: /"[^"]*"|'[^']*'(?=\s*(is\s*["']|;))/
        TAG: /\{!\{.*?\}!\}|\{(?!!\{)[^}]*\}/s
        REPEAT: /<[^<>]*>/
        LANGUAGE: /![\w-]+/
        """
    )

    def extend(self, items: list[Expansion], token: Token) -> None:
        match token.type:
            case "TAG":
                items.append(_tag(token))
            case "QUOTED":
                items.append(self.quoted_token(token))
            case "RULE_NAME":
                items.append(SPECIAL_RULES.get(token[1:]) or RuleRef(f"#{token[1:]}", token.line))
            case "REFERENCE":
                uri, _, media_type = token[2:-1].partition(">~<")
                items.append(RuleRef(uri, token.line, media_type or None))
            case "LANGUAGE":
                items.append(Sequence([self.operand(items, token)], token[1:]))
            case _:
                item = self.operand(items, token)
                counts, mark, chance = token[1:-1].partition("/")
                try:
                    items.append(
                        read_repeat(item, counts, chance.strip().removesuffix("/") if mark else None)
                    )
                except ValueError as error:
                    raise Misread(str(error), token.line) from None

    def start(self, children: list[Any]) -> list[Any]:
        return children

    declaration = rule = start


def _tag(token: Token) -> Tag:
    return Tag(token[3:-3] if token.startswith("{!{") else token[1:-1], token.line)


def read(text: str, header: Header, strict: bool) -> Source:
    if strict and not _SELF_IDENTIFYING.match(text):
        raise header.fault('the first line must be "#ABNF 1.0;", with an optional encoding', 1)
    if found := _ANY_HEADER.match(text):
        text = found[1] + text[found.end() :]
    else:
        text = as_rules(text, r"\$[\w.-]+\s*=", f"${header.root or 'main'}")
    if not strict and (header.mode == "dtmf" or re.search(r"\bmode\s+dtmf\s*;", text)):
        text = name_star_keys(text)
    source = Source(header)
    declared: set[str] = set()
    for first, *rest in _Abnf.parse(text, header):
        if first.type in ("SCOPE", "RULE_NAME"):
            name = rest[0] if first.type == "SCOPE" else first
            if strict and not re.fullmatch(r"\$(?!\d)\w+", name):
                raise header.fault(f"{name} is not a legal rule name", name.line)
            source.define(name[1:], rest[-1], first == "public", name.line)
            continue
        if strict and source.rules:
            raise header.fault("declarations must come before the rules", first.line)
        if first in _ONCE and first in declared:
            raise header.fault(f"{first} is declared twice", first.line)
        declared.add(first)
        _declare(header, first, rest)
    # The attributes of an enclosing <grammar> element count only where they fit.
    header.mixed |= header.mode == "dtmf" and "mode" not in declared
    if "root" not in declared and header.root not in source.rules:
        header.root = None
    if strict and header.mode == "voice" and "language" not in declared:
        raise header.fault("a voice grammar needs a language declaration", 1)
    return source


def _declare(header: Header, keyword: Token, values: list[Token]) -> None:
    value = values[0].partition("~<")[0].strip("<>$\"'") if values else ""
    match keyword.value:
        case "language":
            header.language = value
        case "mode":
            header.declare_mode(value, keyword.line)
        case "root":
            header.root = value
        case "tag-format":
            header.tag_format = value
        case "base":
            header.declared_base = value
        case "lexicon":
            header.lexicons.append(value)
        case "meta" if value == "base":
            header.declared_base = header.declared_base or values[1][1:-1]
        case _ if keyword.type == "TAG":
            header.tags.append(_tag(keyword))
