"""What the text formats share: lark parsers, built on first use, that report faults by line."""

from __future__ import annotations

import re
from functools import cache
from typing import Any, ClassVar

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from vxml_engine.grammar import rules
from vxml_engine.grammar.rules import Alternatives, Expansion, Header, Repeat, Sequence, read_weight, sequence

_ADDED_END = "\n\t;"
_STAR_KEY = re.compile(r'(\{[^}]*|"[^"]*"|/\*.*?(?:\*/|\Z)|[>)\]]\*)|\*', re.DOTALL)


class Misread(ValueError):
    def __init__(self, cause: str, line: int | None) -> None:
        super().__init__(cause)
        self.line = line


class Syntax:
    """A lark grammar, with a method for each of its rules that builds the rule form as it is parsed."""

    grammar: ClassVar[str]

    @classmethod
    def parse(cls, text: str, header: Header) -> Any:
        try:
            return _parser(cls).parse(text)  # type: ignore[arg-type]
        except Misread as error:
            raise header.fault(str(error), error.line) from None
        except UnexpectedCharacters as error:
            found, line = repr(error.char), error.line
        except UnexpectedToken as error:
            found, line = repr(str(error.token)[:40]), error.line
            if error.token.type == "$END":
                found = "end of the grammar"
            elif text.endswith(_ADDED_END) and error.pos_in_stream == len(text) - 1:
                found, line = "end of the grammar", line - 1
        name = (
            "a list of alternatives"
            if header.format == "list"
            else header.format.removeprefix("srgs-").upper()
        )
        raise header.fault(f"unexpected {found} (read as {name})", line)

    def sequence(self, children: list[Expansion]) -> Expansion:
        return sequence(children)


@cache
def _parser(syntax: type[Syntax]) -> Lark:
    return Lark(syntax.grammar, parser="lalr", transformer=syntax())


class BnfSyntax(Syntax):
    """The expansions of ABNF and of JSGF, from which ABNF descends.

    A run of words is one lexical token, which makes long lists three times as quick to read.
    """

    COMMON = r"""
        alternatives: WEIGHT? sequence ("|" WEIGHT? sequence)*
        optional: "[" alternatives? "]"
        group: "(" alternatives? ")"
        WEIGHT: /\/[ \t]*[\d.][\w.+-]*[ \t]*\//
        %ignore /(\s+|\/\/[^\n]*|\/\*.*?\*\/)+/s
    """

    def sequence(self, children: list[Any]) -> Expansion:
        items: list[Expansion] = []
        for child in children:
            if type(child) is not Token:
                items.append(child)
            elif child.type == "WORDS":
                items.append(child.value)
            else:
                self.extend(items, child)
        return sequence(items)

    def extend(self, items: list[Expansion], token: Token) -> None:
        """Add to a sequence what is not plain words."""
        raise NotImplementedError

    def operand(self, items: list[Expansion], operator: Token) -> Expansion:
        """Take off the item to which a postfix operator applies."""
        if not items:
            raise Misread(f"{operator.value!r} must follow the item that it applies to", operator.line)
        last = items.pop()
        if isinstance(last, str):
            *before, last = last.rsplit(None, 1)
            items += before
        return last

    def quoted_token(self, text: str) -> Expansion:
        return rules.Token(" ".join(re.sub(r'\\(["\\])', r"\1", text[1:-1]).split()))

    def alternatives(self, children: list[Any]) -> Expansion:
        choice = Alternatives([])
        for child in children:
            if type(child) is Token:
                choice.weights[len(choice.items)] = weight(child, child[1:-1])
            else:
                choice.items.append(child)
        return choice if len(choice.items) > 1 else choice.items[0]

    def optional(self, children: list[Expansion]) -> Expansion:
        return Repeat(sequence(children), 0, 1)

    def group(self, children: list[Expansion]) -> Expansion:
        # Words stay wrapped, so that an operator after the bracket takes them all.
        return Sequence(children) if children and isinstance(children[0], str) else sequence(children)


def weight(token: Token, text: str) -> float:
    try:
        return read_weight(text)
    except ValueError as error:
        raise Misread(str(error), token.line) from None


def as_rules(text: str, definition: str, name: str) -> str:
    """Inline grammars are often one bare expansion: with no `definition` outside its tags, make it a rule."""
    if any(found[1] for found in re.finditer(rf"\{{[^}}]*|({definition})", text)):
        return text
    body = text.lstrip()
    return f"{text[: -len(body)]}public {name} = {body.rstrip().removesuffix(';')}{_ADDED_END}"


def name_star_keys(text: str) -> str:
    """In a DTMF grammar a bare star is the key, unless it follows a bracket."""
    return _STAR_KEY.sub(lambda found: found[1] or " star ", text)
