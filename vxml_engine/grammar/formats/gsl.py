"""Nuance's Grammar Specification Language. Its commands become SISR scripts.

Each rule's value is `{gsl, slots, vars, value}`, and its caller takes over its slots.
`_FINISH` makes a result of it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import groupby
from json.encoder import encode_basestring as _quote
from typing import Any

from lark import Token

from vxml_engine.grammar import rules
from vxml_engine.grammar.formats.text import Misread, Syntax, weight
from vxml_engine.grammar.rules import (
    Alternatives,
    Expansion,
    Header,
    Repeat,
    RuleRef,
    Sequence,
    Source,
    Tag,
    rewrite,
    sequence,
)
from vxml_engine.grammar.tags.styles import SCRIPT

_START = Tag("out = {gsl: true, slots: {}, vars: {}}")
_FINISH = Tag(
    "var found = rules.latest(); out = Object.keys(found.slots).length ? found.slots"
    " : found.value === undefined ? meta.latest().text : found.value"
)
_LIBRARY = Tag("""
var gsl = {
  set: function (to, name, value) { if (value !== undefined) to[name] = value; },
  copy: function (to, from) { for (var name in from) gsl.set(to, name, from[name]); return to; },
  get: function (from, name) { return from === undefined ? undefined : from[name]; },
  take: function (to, from, name) {
    if (from && from.gsl) { gsl.copy(to.slots, from.slots); from = from.value; }
    else if (!name && typeof from == "object") gsl.copy(to.slots, from);
    if (name) gsl.set(to.vars, name, from);
  },
  or: function (value, unset) { return value === undefined ? unset : value; },
  add: function (a, b) { return Number(a || 0) + Number(b || 0); },
  sub: function (a, b) { return (a || 0) - (b || 0); },
  mul: function (a, b) { return gsl.or(a, 1) * gsl.or(b, 1); },
  div: function (a, b) { a = (a || 0) / gsl.or(b, 1); return a - a % 1; },
  neg: function (a) { return 0 - (a || 0); },
  strcat: function () { return Array.from(arguments).join(""); },
  insert_begin: function (list, x) { return x === undefined ? list : [x].concat(list || []); },
  insert_end: function (list, x) { return x === undefined ? list : (list || []).concat([x]); },
  concat: function (a, b) { return (a || []).concat(b || []); },
  first: function (list) { return (list || [])[0]; },
  last: function (list) { return (list || []).slice(-1)[0]; },
  rest: function (list) { return (list || []).slice(1); }
};
""")
_BINARY = ["add", "sub", "mul", "div", "strcat", "insert-begin", "insert-end", "concat"]
_ARITIES = dict.fromkeys(_BINARY, 2) | dict.fromkeys(["neg", "first", "last", "rest"], 1)
_SAID = "meta.latest().text"
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


@dataclass(slots=True)
class _Name(RuleRef):
    """A reference, a rule's heading, or a word with a capital in it: only the whole grammar tells which."""

    variable: str = ""


@dataclass(slots=True)
class _Said(RuleRef):
    """An item whose words a command reads as `$string`. It becomes a rule, as rules have a text."""

    item: Expansion = ""


class _Gsl(Syntax):
    # PHRASE and ONE_SLOT add no syntax. They make a line of a long list two tokens, where it was ten.
    grammar = r"""
        start: item+
        item: PREFIX* _primary WEIGHT? commands*
        _primary: WORD | QUOTED | REFERENCE | PHRASE | sequence | alternatives
        sequence: "(" item* ")"
        alternatives: "[" item* "]"
        commands: "{" (slot | returns)* "}" | ONE_SLOT -> one_slot
        slot: "<" ATOM value ">"
        returns: "return" "(" value ")"
        ?value: ATOM -> atom | QUOTED -> atom | FUNCTION value* ")" -> call
              | "[" feature* "]" -> structure | "(" value* ")" -> values
        feature: "<" ATOM value ">"

        PHRASE.2: /\( *[a-z][a-z' ]*\)/
        ONE_SLOT.2: /\{ *<\w+ +"[^"\\\n]*" *> *\}/
        PREFIX: /[?*+]/
        WEIGHT: /~\s*[\d.]+/
        WORD: /[^\s;?*+~()\[\]{}<>"|=]+/
        REFERENCE: /<[^<>\s]+>(:\w+)?/
        QUOTED: /"([^"\\]|\\.)*"/
        FUNCTION.2: /[a-z][\w-]*\(|(add|sub|mul|div|neg|strcat|insert-begin|insert-end|concat)\s+\(/
        ATOM: /[^\s;()\[\]{}<>"]+/
        %ignore /(\s+|;[^\n]*)+/
    """

    def start(self, children: list[Any]) -> list[Expansion]:
        return [item for item, _ in children]

    def item(self, children: list[Any]) -> tuple[Expansion, float | None]:
        prefixes = []
        while type(children[0]) is Token and children[0].type == "PREFIX":
            prefixes.append(children.pop(0))
        node, *rest = children
        node = _primary(node) if type(node) is Token else node
        chance = weight(rest[0], rest.pop(0)[1:]) if rest and type(rest[0]) is Token else None
        if script := "; ".join(rest):
            node = Sequence([_Said("", item=node) if _SAID in script else node, Tag(script)])
        for prefix in reversed(prefixes):
            node = Repeat(node, int(prefix == "+"), 1 if prefix == "?" else None, chance and min(chance, 1.0))
            chance = None
        return node, chance

    def sequence(self, children: list[Any]) -> Expansion:
        items: list[Expansion] = []
        for words, run in groupby((item for item, _ in children), _is_word):
            found = list(run)
            items += [" ".join(found)] if words else found
        return Sequence(items) if items and isinstance(items[0], _Name) else sequence(items)

    def alternatives(self, children: list[Any]) -> Expansion:
        weights = {place: chance for place, (_, chance) in enumerate(children) if chance is not None}
        return Alternatives([item for item, _ in children], weights)

    def commands(self, children: list[str]) -> str:
        return "; ".join(children)

    def slot(self, children: list[str]) -> str:
        return f"gsl.set(out.slots, {_quote(children[0])}, {children[1]})"

    def one_slot(self, children: list[Token]) -> str:
        name, value, _ = children[0].split('"')
        return self.slot([name.strip("{< "), _quote(value)])

    def returns(self, children: list[str]) -> str:
        return f'gsl.set(out, "value", {children[0]})'

    def atom(self, children: list[Token]) -> str:
        (token,) = children
        if token.type == "QUOTED":
            return _quote(re.sub(r'\\(["\\])', r"\1", token[1:-1]))
        if not token.startswith("$"):
            return token.value if _NUMBER.fullmatch(token) else _quote(token)
        name, *features = token[1:].split(".")
        script = _SAID if name == "string" else f"out.vars[{_quote(name)}]"
        for feature in features:
            script = f"gsl.get({script}, {_quote(feature)})"
        return script

    def call(self, children: list[Any]) -> str:
        token, *arguments = children
        name = token[:-1].strip()
        if name not in _ARITIES:
            raise Misread(
                f"there is no function {name}; there are: {', '.join(sorted(_ARITIES))}", token.line
            )
        if len(arguments) != _ARITIES[name] and name != "strcat":
            raise Misread(f"{name} takes {_ARITIES[name]} arguments, not {len(arguments)}", token.line)
        return f"gsl.{name.replace('-', '_')}({', '.join(arguments)})"

    def structure(self, children: list[str]) -> str:
        return "{" + ", ".join(children) + "}"

    def feature(self, children: list[str]) -> str:
        return f"{_quote(children[0])}: {children[1]}"

    def values(self, children: list[str]) -> str:
        return f"[{', '.join(children)}]"


def _is_word(item: Expansion) -> bool:
    return isinstance(item, str) and not item.startswith("dtmf-")


def _primary(token: Token) -> Expansion:
    if token.type == "QUOTED":
        return rules.Token(" ".join(token[1:-1].split()))
    if token.type == "PHRASE":
        return " ".join(token[1:-1].split())
    if token.type == "REFERENCE":
        uri, _, variable = token[1:].partition(">")
        return _Name(uri, token.line, variable=variable[1:])
    if token == token.lower():
        return str(token)
    name, _, variable = token.partition(":")
    return _Name(f"#{name}", token.line, variable=variable)


def read(text: str, header: Header, strict: bool) -> Source:
    header.mixed |= header.mode == "dtmf"
    if header.mode == "dtmf" and "dtmf-" not in text:
        text = re.sub(r"\*(?=[\s\])])", "star", text)
    items = _Gsl.parse(text.replace("dtmf-*", "dtmf-star"), header)
    source = Source(header)
    headings = [item for item in items[::2] if isinstance(item, _Name) and item.uri.startswith("#")]
    # "New York" is two words, but "Main [a b]" and "Main hello" are rules.
    capitalised_words = all(isinstance(item, _Name) and not _is_marked(item) for item in items)
    if len(headings) * 2 == len(items) and not capitalised_words:
        _define_rules(source, headings, items[1::2])
    elif marked := [heading for heading in headings if _is_marked(heading)]:
        raise header.fault(
            "each rule must be a name and one item: put brackets round the rest", marked[0].line
        )
    else:
        source.define("Main", sequence(items), True, header.line)
    _resolve(source)
    return source


def _is_marked(heading: _Name) -> bool:
    return heading.uri.startswith("#.") or heading.variable in ("public", "private", "dynamic")


def _define_rules(source: Source, headings: list[_Name], bodies: list[Expansion]) -> None:
    all_public = not any(heading.variable == "public" for heading in headings)
    for heading, body in zip(headings, bodies, strict=True):
        name, dotted = heading.uri.lstrip("#."), heading.uri.startswith("#.")
        source.define(name, body, all_public or dotted or heading.variable == "public", heading.line)
        if dotted:
            source.header.root = source.header.root or name


def _resolve(source: Source) -> None:
    """Tell words from references, and give each rule the tags that carry values."""
    header, written = source.header, dict(source.rules)
    valued = any(
        rule.tags or any(each.uri[:1] != "#" for each in rule.references) for rule in written.values()
    )

    def leaf(node: Expansion) -> Expansion:
        if isinstance(node, _Said):
            body = Sequence([_START, rewrite(node.item, leaf)])
            source.define(name := source.unused_name("Said"), body)
            merge = "gsl.copy(out.vars, rules.latest().vars); gsl.copy(out.slots, rules.latest().slots)"
            return Sequence(
                [RuleRef(f"#{name}"), Tag(f'{merge}; gsl.set(out, "value", rules.latest().value)')]
            )
        if not isinstance(node, _Name):
            return node
        if node.uri.startswith("#") and node.uri[1:] not in written and not node.variable:
            return node.uri[1:]
        reference = RuleRef(node.uri, node.line)
        return (
            Sequence([reference, Tag(f"gsl.take(out, rules.latest(), {_quote(node.variable)})")])
            if valued
            else reference
        )

    for name, rule in written.items():
        body = rewrite(rule.expansion, leaf) if rule.references else rule.expansion
        source.rules[name] = replace(rule, expansion=Sequence([_START, body]) if valued else body)
    if valued:
        header.tags, header.finish, header.tag_format = [_LIBRARY], _FINISH, SCRIPT
