"""What can be told of ECMAScript from its tokens alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from vxml_engine.authoring.outline.places import Sheet
from vxml_engine.document.tree import Element

_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|(?:^|(?<=[-+*<>;{(,=:!&|?\[]))\s*/(?:\\.|\[.*?\]|[^/\\\n*])(?:\\.|\[.*?\]|[^/\\\n])*/\w*"""
    r"""|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|\d[\w.]*|[\w$]+|=>|[=!]=+|&&|\|\||\?\?|\S)"""
)
_NAME = re.compile(r"(?!\d)[\w$]+")
_LITERAL = re.compile(r"""\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*;?\s*""")
_ASSIGNED = re.compile(r"""(?<![\w$])([\w$]+)(?:['"]\])?\s*(?:\+?=(?!=)|\b(?:in|of)\b)""")
_ATTRIBUTES = {"array", "cond", "expritem"} | {
    f"{stem}expr" for stem in ("", "aai", "dest", "event", "message", "name", "src")
}
_WORDS = {"delete", "false", "in", "instanceof", "new", "null", "this", "true", "typeof", "void"}
_STATEMENTS = {"=>", "class", "const", "eval", "for", "function", "if", "let", "try", "var", "with"}


def expressions(element: Element) -> Iterator[tuple[str, str]]:
    """Each attribute that holds an expression, and its value."""
    return (
        (name, source)
        for name, source in element.attributes.items()
        if name in _ATTRIBUTES and source.strip() and element.tag != "if"  # Its first branch has the same.
    )


def variables_read(source: str) -> Iterator[tuple[str, bool]]:
    """Each variable that the expression reads, and whether it always does. Nothing, if it has statements."""
    tokens = ["", *filter(None, _TOKEN.findall(source)), ""]
    if _STATEMENTS.intersection(tokens):
        return
    always, guarded = True, set()
    for index, (before, token, after) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        always = always and token not in ("&&", "||", "??", "?")
        if "typeof" in (before, before == "(" and tokens[index - 1]):
            guarded.add(token)
        is_key = before in ("{", ",") and after == ":"
        if _NAME.fullmatch(token) and token not in _WORDS | guarded and before != "." and not is_key:
            yield token, always


def assigned(source: str) -> set[str]:
    """Every name that the code may set, whether as a variable or as a property of a scope."""
    return set(_ASSIGNED.findall(source))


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
            for name in assigned(element.text) if element.tag == "script" else ():
                self._values[name].append(None)

    def values(self, source: str) -> list[str]:
        """All that the expression can be, or nothing if that is not known."""
        literal = _literal(source)
        found = [literal] if literal is not None else self._values.get(source.strip(), [])
        return [] if None in found else list(dict.fromkeys(filter(None, found)))


def _literal(source: str) -> str | None:
    return (found[1] or found[2] or "") if (found := _LITERAL.fullmatch(source)) else None
