"""What can be told of ECMAScript from its tokens alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from vxml_engine.authoring.outline.places import Sheet
from vxml_engine.document.tree import Element

_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|(?:^|(?<=[-+*<>;{(,=:!&|?\[])(?<!\+\+|--))\s*/(?:\\.|\[.*?\]|[^/\\\n*])(?:\\.|\[.*?\]|[^/\\\n])*/\w*"""
    r"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|\d[\w.]*|[\w$]+|=>|[=!]=+|&&|\|\||\?\?|\S)"""
)
_NAME = re.compile(r"(?!\d)[\w$]+")
_LITERAL = re.compile(r"""\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*;?\s*""")
_ASSIGNED = re.compile(r"""(?<![\w$])([\w$]+)(?:['"]\])?\s*(?:\+?=(?!=)|\b(?:in|of)\b)""")
_ATTRIBUTES = {"array", "cond", "expritem"} | {
    f"{stem}expr" for stem in ("", "aai", "dest", "event", "message", "name", "src")
}
_SCOPES = {"application", "dialog", "document", "globalThis"}
_WORDS = {"delete", "false", "in", "instanceof", "new", "null", "this", "true", "typeof", "void"}
_STATEMENTS = {"=>", "class", "const", "eval", "for", "function", "if", "let", "return", "try", "var", "with"}


def expressions(element: Element) -> Iterator[tuple[str, str]]:
    """Each attribute that holds an expression, and its value."""
    return (
        (name, source)
        for name, source in element.attributes.items()
        if name in _ATTRIBUTES and source.strip() and element.tag != "if"  # Its first branch has the same.
    )


def variables_read(source: str) -> Iterator[tuple[str, bool]]:
    """Each variable that the expression reads, and whether it always does. Nothing, if it has statements."""
    tokens = _tokens(source)
    if _STATEMENTS.intersection(tokens):
        return
    always, skipped = True, _WORDS | probed(source)
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        always = always and token not in ("&&", "||", "??", "?")
        is_key = before in ("{", ",") and after == ":"
        if _NAME.fullmatch(token) and token not in skipped and before != "." and not is_key:
            yield token, always


def probed(source: str) -> set[str]:
    """The variables that it tests with `typeof`, as it expects that they may not exist."""
    return set(re.findall(r"\btypeof\b[\s(]*([\w$]+)(?![\w$]|\s*[.\[])", source))


def created(source: str) -> set[str]:
    """The variables that the code may bring about with no declaration, by assigning to them."""
    tokens = ["", *_tokens(source)]
    aliased = any(token == "this" and after != "." for token, after in pairwise(tokens))  # As libraries do.
    return {
        name
        for owner, before, name, after in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False)
        if after in ("=", "in", "of")
        and before not in ("const", "let", "var")
        and (before != "." or aliased or owner in _SCOPES or owner == "this")
    }


def hides_variables(source: str) -> bool:
    """Whether it may make variables in ways that cannot be followed, as by handing a scope to a function."""
    tokens = _tokens(source)
    return any(
        before != "."
        and ((token, after) in (("eval", "("), ("this", "[")) or (token in _SCOPES and after not in ".:="))
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )


def _tokens(source: str) -> list[str]:
    return ["", *filter(None, _TOKEN.findall(source)), ""]


def literals(source: str) -> list[str]:
    """Its strings and numbers."""
    return [each.strip("'\"") for each in _TOKEN.findall(source) if each[:1] in set("'\"0123456789")]


class Constants:
    """The variables of a document and its leaves that are only ever given a plain string."""

    def __init__(self, root: Sheet) -> None:
        self._values: dict[str, list[str | None]] = defaultdict(list)
        for place in (place for each in (root, *root.leaves) for place in each.places):
            element = place.element
            if element.tag == "script" and not element.children:
                self._values.clear()  # A script in another file may set any of them.
                break
            if name := element.get("name") or element.get("item"):
                plain = element.tag in ("assign", "var") and not (element.tag == "var" and place.dialog)
                self._values[name.rpartition(".")[2]].append(
                    _literal(element.get("expr", "")) if plain else None
                )
            for name in _ASSIGNED.findall(element.text) if element.tag == "script" else ():
                self._values[name].append(None)

    def values(self, source: str) -> list[str]:
        """All that the expression can be, or nothing if that is not known."""
        literal = _literal(source)
        found = [literal] if literal is not None else self._values.get(source.strip(), [])
        return [] if None in found else list(dict.fromkeys(filter(None, found)))


def _literal(source: str) -> str | None:
    return (found[1] or found[2] or "") if (found := _LITERAL.fullmatch(source)) else None
