"""Cisco's keypad patterns, `application/grammar+regex`: regular expressions in which `.` is any digit."""

from __future__ import annotations

import re
from typing import Any

from lark import Token

from vxml_engine.grammar.formats.text import Misread, Syntax
from vxml_engine.grammar.rules import Alternatives, Expansion, Header, Source, read_repeat

_KEYS = "0123456789*#ABCD"
_COUNTS = {"?": "0-1", "*": "0-", "+": "1-"}


class _Pattern(Syntax):
    # Where no operator can stand, a bare star is the key.
    grammar = r"""
        ?start: alternatives
        alternatives: sequence ("|" sequence)*
        sequence: STAR item* | item+
        ?item: KEY -> keys | SET -> keys | "(" alternatives ")" | item (STAR | REPEAT) -> repeat
        KEY: /\\?[0-9#A-Ca-c]|[Dd.]|\\[*d]/
        SET: /\[[^\]]+\]/
        STAR: "*"
        REPEAT: /[?+]|\{\d*,?\d*\}/
        %ignore /[\s^$]+/
    """

    def keys(self, children: list[Token]) -> Expansion:
        (token,) = children
        try:
            pattern = re.compile(r"\d" if token == "." else token, re.IGNORECASE)
        except re.error as error:
            raise Misread(f"{token}: {error.msg}", token.line) from None
        return Alternatives([key for key in _KEYS if pattern.fullmatch(key)])

    def repeat(self, children: list[Any]) -> Expansion:
        item, token = children
        counts = _COUNTS.get(token) or re.sub("^,", "0,", token[1:-1]).replace(",", "-")
        try:
            return read_repeat(item, counts, None)
        except ValueError as error:
            raise Misread(str(error), token.line) from None

    def sequence(self, children: list[Expansion]) -> Expansion:
        return super().sequence([str(child) if isinstance(child, Token) else child for child in children])

    def alternatives(self, children: list[Expansion]) -> Expansion:
        return Alternatives(children) if len(children) > 1 else children[0]


def read(text: str, header: Header, strict: bool) -> Source:
    header.mode = "dtmf"
    source = Source(header)
    source.define("main", _Pattern.parse(text, header), public=True, line=header.line)
    return source
