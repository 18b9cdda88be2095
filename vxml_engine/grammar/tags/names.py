"""Just enough lexing of ECMAScript to find the variables that a tag declares and uses."""

from __future__ import annotations

import re
from typing import NamedTuple

STRING = r""""(?:[^"\\\n\0]|\\.)*"|'(?:[^'\\\n\0]|\\.)*'"""
_TOKEN = re.compile(
    rf"""//[^\n]*|/\*.*?\*/|{STRING}|`[^`]*`|\d[\w.]*
    |(?<=[(,=:!&|?])\s*/(?![/*])(?:[^/\\\n\[]|\\.|\[[^\]\n]*\])+/\w*
    |(?P<name>[\w$]+)|(?P<mark>=>|[-+*/%&|^]?=(?!=)|[=!<>]=+|\+\+|--|\S)""",
    re.VERBOSE | re.DOTALL,
)
_ASSIGNS = frozenset(["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "++", "--"])
_PROVIDED = re.compile(
    """break|case|catch|const|continue|default|delete|do|else|false|finally|for|function|if|in|instanceof|let
    |new|null|of|return|switch|throw|true|try|typeof|var|void|while|with|arguments|undefined|NaN|Infinity
    |Object|Array|String|Number|Boolean|Date|Math|RegExp|JSON|Map|Set|Function|[A-Za-z]*Error|globalThis|eval
    |parseInt|parseFloat|isNaN|isFinite|(un)?escape|(en|de)codeURI(Component)?""",
    re.VERBOSE,
)


class Use(NamedTuple):
    name: str
    start: int
    end: int
    assigned: bool


class Names(NamedTuple):
    variables: set[str]
    """Declared for later tags to see; this includes the functions."""
    functions: list[str]
    uses: list[Use]
    """Of names that neither ECMAScript nor the tag's own functions provide."""


def scan(script: str) -> Names:
    tokens = [token for token in _TOKEN.finditer(script) if not token[0].startswith(("//", "/*"))]
    texts = [token[0] for token in tokens] + ["", ""]
    names, inner = Names(set(), [], []), set()
    brackets: list[str] = []  # What each open bracket began: "parameters", "body" or "".
    declaring, closed = -1, ""
    for place, token in enumerate(tokens):
        text, before, after = token[0], texts[place - 1], texts[place + 1]
        if text in ("(", "[", "{"):
            if text == "(" and (before == "catch" or "function" in (before, texts[place - 2])):
                brackets.append("parameters")
            else:
                brackets.append("body" if before == "=>" or (before, closed) == (")", "parameters") else "")
        elif text in (")", "]", "}") and brackets:
            closed = brackets.pop()
        elif text in ("var", "let", "const") or (text == ";" and declaring >= len(brackets)):
            declaring = -1 if text == ";" else len(brackets)
        elif not token["name"] or before == "." or (after == ":" and before in ("{", ",")):
            continue
        elif brackets[-1:] == ["parameters"] or after == "=>" or before in ("let", "const"):
            inner.add(text)
        elif before == "function" and not brackets:
            names.functions.append(text)
            names.variables.add(text)
        elif before in ("var", "function") or (before == "," and declaring == len(brackets)):
            (inner if "body" in brackets or before == "function" else names.variables).add(text)
        elif not _PROVIDED.fullmatch(text) and not (text == "this" and "body" in brackets):
            assigned = after in _ASSIGNS or (before in ("++", "--") and after != ".")
            names.uses.append(Use(text, token.start(), token.end(), assigned))
    return names._replace(uses=[use for use in names.uses if use.name not in inner])
