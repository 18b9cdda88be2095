"""Translating the tag styles of real grammars into standard SISR scripts."""

from __future__ import annotations

import json
import re
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from vxml_engine.grammar.rules import Rule, Tag
from vxml_engine.grammar.tags.names import STRING, Names, Use, scan

SCRIPT = "semantics/1.0"
LITERALS = "semantics/1.0-literals"
SWI_FINISH = Tag(
    "out = rules.latest();"
    ' if (out && typeof out == "object"'
    " && Object.keys(out).every(function (key) { return /^SWI_/.test(key); }))"
    " out = out.SWI_meaning === undefined ? meta.latest().text : out.SWI_meaning;"
)
MS_FINISH = Tag('out = rules.latest(); if (Object.keys(Object(out)).join() == "_value") out = out._value;')

_CONSTANT = re.compile(
    r"""out\s*=\s*(?:'([^'\\\n]*)'
    |("(?:[^"\\\0-\x1f]|\\["\\nrt]|\\u[0-9a-f]{4})*"|true|false|-?(?:0|[1-9]\d{0,14})))[\s;]*""",
    re.VERBOSE | re.ASCII,
)
_NUANCE_COMMAND = re.compile(
    rf"[\s{{]*(?:<(\w+)\s+|assign\s*\(\s*(\w+)\s+|return\s*[(\s]\s*)({STRING}|[\w$.-]+)\s*[>)]?[\s;}}]*"
)
_NUANCE_START = re.compile(r"""[\s{]*(?:<|assign\s*\(|return\s*[("'])""")
_CODE = re.compile(r"=|\+\+|[\w\]]\(|\b(?:var|if|for|function|throw|delete)\b.*[;(]|^/[/*]|^var ", re.DOTALL)
_QUOTED = re.compile(rf"({STRING})\s*;?")
_VALUES = re.compile(rf"{STRING}|\b\d+\b")
_SWI_TEXT = re.compile(r"\s*\.\s*SWI_(?:literal|spoken)\b")
_STANDARD_NAMES = ("out", "rules", "meta")


class Constant(NamedTuple):
    """What a tag that only sets `out` to a literal does. Such tags need no script engine."""

    value: Any


def is_literal(text: str) -> bool:
    """Is this tag a bare value, in a grammar that does not say how its tags are written?"""
    return bool(_QUOTED.fullmatch(text) or not _CODE.search(text))


class RuleScripts:
    """The tags of one rule, which share their variables. `callees` names the rules that it refers to."""

    def __init__(self, rule: Rule, callees: set[str]) -> None:
        self._rule, self._callees = rule, callees
        self._format = (rule.header.tag_format or "").lower()
        self._actions: dict[str, Constant | str] = {}
        self.prelude = (
            "" if self._format == LITERALS else _prelude(tuple(tag.text for tag in rule.header.tags))
        )
        """The grammar's global tags, as one script."""

    def action(self, tag: Tag) -> Constant | str:
        if tag.text not in self._actions:
            script = self.script(tag)
            found = _CONSTANT.fullmatch(script)
            self._actions[tag.text] = (
                Constant(json.loads(found[2]) if found[2] else found[1]) if found else script
            )
        return self._actions[tag.text]

    def script(self, tag: Tag) -> str:
        text = tag.text.strip()
        if tag.line is None:
            return text
        if self._format == LITERALS:
            return f"out = {text};" if _QUOTED.fullmatch(text) else _assignment(_unescape(text))
        if self._format != SCRIPT and _NUANCE_START.match(text) and not _NUANCE_COMMAND.sub("", text):
            return " ".join(_nuance_command(*each) for each in _NUANCE_COMMAND.findall(text))
        if self._format != SCRIPT and text and is_literal(text) and not self._reads_a_rule(text):
            quoted = _QUOTED.fullmatch(text)
            return f"out = {quoted[1]};" if quoted else _assignment(text.removesuffix(";"))
        if self._format != SCRIPT and self._reads_a_rule(text):
            text = f"out = {text}"
        return text if _CONSTANT.fullmatch(text) else self._translate(text)

    def styles(self) -> set[str]:
        """The styles in use here that SISR 1.0 does not have."""
        found = {self._format} - {"", SCRIPT, LITERALS} if self._rule.tags else set()
        if self._format == LITERALS:
            return found
        if self._format != SCRIPT and any(shape and is_literal(shape) for shape in self._shapes):
            found.add("literal-tags")
        for use in (use for names in self._scans for use in names.uses if use.name not in self._declared):
            if use.name.startswith("$"):
                found.add("dollar-tags")
            elif use.name == "this" or (use.assigned and use.name not in _STANDARD_NAMES):
                found.add("assignment-tags")
        return found

    def _reads_a_rule(self, text: str) -> bool:
        return text.startswith("$") and text.rstrip(";")[1:] in {"$", *self._callees}

    @cached_property
    def _shapes(self) -> set[str]:
        """The rule's tags without their values: 50,000 tags mostly have one shape."""
        texts = "\0".join(tag.text.strip() for tag in self._rule.tags if tag.line is not None)
        return set(_VALUES.sub("0", texts).split("\0"))

    @cached_property
    def _scans(self) -> list[Names]:
        return [scan(shape) for shape in self._shapes]

    @cached_property
    def _locals(self) -> set[str]:
        return {name for names in self._scans for name in names.variables}

    @cached_property
    def _declared(self) -> set[str]:
        return self._locals | scan(self.prelude).variables

    @cached_property
    def _assigned(self) -> set[str]:
        return {use.name for names in self._scans for use in names.uses if use.assigned}

    def _translate(self, text: str) -> str:
        uses = [use for use in scan(text).uses if use.name not in _STANDARD_NAMES]
        first, pieces, copied = set(), [], 0
        for use in uses:
            name, end = use.name, use.end
            if name in self._declared and (
                name in self._locals or self._format != SCRIPT or not use.assigned
            ):
                continue
            if name.startswith("$"):
                name = self._draft_name(name)
                end += len(".$value") if text.startswith(".$value", end) else 0
            elif self._format == SCRIPT:
                if use.assigned:  # SISR 3.2.2 and 6.3.4
                    first.add(f'throw new ReferenceError("{name} is not a variable of this rule"); ')
            elif use.assigned and self._assigned & {"out", "$"}:
                first.add(f"var {name}; ")
            else:
                name, end = self._bare_name(use, text)
            pieces += [text[copied : use.start], name]
            copied = end
        return "".join([*sorted(first), *pieces, text[copied:]])

    def _draft_name(self, name: str) -> str:
        """The drafts of SISR: `$`, `$$` and `$rule`, and with a `$` after them, their `meta`."""
        fixed = {"$": "out", "$$": "rules.latest()", "$$$": "meta.latest()"}
        if name[1:] not in self._callees:
            fixed |= {"$value": "out", "$meta": "meta.current()"}
        return fixed.get(name) or (f"meta.{name[1:-1]}" if name.endswith("$") else f"rules.{name[1:]}")

    def _bare_name(self, use: Use, text: str) -> tuple[str, int]:
        """As in swi-semantics, a bare name is a slot of this rule, or a rule that it refers to."""
        name = use.name
        before, rest = text[max(use.start - 80, 0) : use.start], text[use.end : use.end + 80].lstrip()
        if name == "this":
            return "out", use.end + (len(".$value") if text.startswith(".$value", use.end) else 0)
        if name == "SWI_vars":
            query = parse_qsl(urlsplit(self._rule.header.url).query.replace(";", "&"))
            return f"Object({json.dumps({key.removeprefix('SWI_vars.'): v for key, v in query})})", use.end
        if name in ("SWI_literal", "SWI_spoken") and name not in self._assigned:
            return "meta.current().text", use.end
        if name in self._callees and not use.assigned:
            if literal := _SWI_TEXT.match(text, use.end):
                return f"meta.{name}.text", literal.end()
            if name in self._assigned and not rest.startswith("."):
                return f'("{name}" in out ? out : rules).{name}', use.end
            return f"rules.{name}", use.end
        if name in self._assigned:
            return name if self._assigned & {"out", "$"} else f"out.{name}", use.end
        if rest[:1] in ("", ";") and re.search(r"[\w\s]=\s*$", before):
            return f'"{name}"', use.end  # city=Boston
        return name if rest.startswith("(") else f"out.{name}", use.end


def _nuance_command(slot: str, variable: str, value: str) -> str:
    """`<slot value>`, `assign(variable value)` or `return(value)`, as Nuance 8 has them in SRGS."""
    if value.startswith("$"):
        value = {"$return": "rules.latest()", "$string": "meta.current().text"}.get(value, f"rules.{value}")
    elif not re.fullmatch(rf"{STRING}|-?[1-9]\d*|0", value):
        value = json.dumps(value)
    return f"{f'out.{slot}' if slot else f'rules.${variable}' if variable else 'out'} = {value};"


def _assignment(value: str) -> str:
    return f"out = {json.dumps(value, ensure_ascii=False)};"


def _unescape(literal: str) -> str:
    """A literal tag is the inside of an ECMAScript string (SISR 3.2.3)."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else {"n": "\n", "t": "\t", "r": "\r"}.get(escape[3], escape[3])

    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", character, literal)


@lru_cache(maxsize=256)
def _prelude(tags: tuple[str, ...]) -> str:
    script = ";\n".join(tag.strip() for tag in tags)
    names = scan(script)
    undeclared = {use.name for use in names.uses if use.assigned} - names.variables
    return "".join(f"var {name}; " for name in sorted(undeclared)) + script
