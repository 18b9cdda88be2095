"""The one rule form that every grammar format is read into. Names follow SRGS 1.0."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias
from urllib.parse import urljoin, urlsplit

from vxml_engine.events import Event, Location
from vxml_engine.grammar.base import Mode

MAX_NESTING = 100


@dataclass(slots=True)
class Token:
    """One token that may hold spaces, such as "New York". Other tokens are plain `str`, many to a string."""

    text: str


@dataclass(slots=True)
class Tag:
    text: str
    line: int | None = None
    """None for a tag that a format's reader wrote: standard SISR, whatever the grammar's own style."""

    def __reduce__(self) -> tuple[Any, ...]:  # Three times as quick as the default, for long lists.
        return Tag, (self.text, self.line)


@dataclass(slots=True)
class RuleRef:
    uri: str
    """`#name` for a rule of the same grammar."""
    line: int | None = None
    """None for a reference that the author did not write."""
    media_type: str | None = None


@dataclass(slots=True)
class Garbage:
    """Any words, or none."""


@dataclass(slots=True)
class Sequence:
    items: list[Expansion]
    language: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Sequence, (self.items, self.language)


@dataclass(slots=True)
class Alternatives:
    items: list[Expansion]
    weights: dict[int, float] = field(default_factory=dict)
    """By position; 1 where absent."""


@dataclass(slots=True)
class Repeat:
    item: Expansion
    least: int
    most: int | None
    probability: float | None = None


Expansion: TypeAlias = str | Token | Tag | RuleRef | Garbage | Sequence | Alternatives | Repeat

NULL = Sequence([])
VOID = Alternatives([])
SPECIAL_RULES: dict[str, Expansion] = {"NULL": NULL, "VOID": VOID, "GARBAGE": Garbage()}


@dataclass(slots=True)
class Header:
    """What holds for all the rules of one grammar."""

    url: str
    base: str
    """The URL that references are relative to, before `declared_base` is applied."""
    mode: Mode
    language: str
    format: str = "srgs-xml"
    line: int = 1
    declared_base: str = ""
    root: str | None = None
    tag_format: str | None = None
    tags: list[Tag] = field(default_factory=list)
    lexicons: list[str] = field(default_factory=list)
    mixed: bool = False
    """Words and keys stand side by side, as in GSL."""
    figures_are_keys: bool = False
    """In a mixed grammar, `1` is a key as well as a word."""
    finish: Tag | None = None
    """Makes a result of a rule's value, where the format's rules hand each other more than that."""

    def copy(self, **changes: Any) -> Header:
        return replace(self, tags=list(self.tags), lexicons=list(self.lexicons), **changes)

    def fault(self, cause: str, line: int | None = None) -> Event:
        return Event("error.badfetch", cause, Location(self.url, line))

    def declare_mode(self, mode: str, line: int | None) -> None:
        if mode.lower() not in ("voice", "speech", "dtmf"):
            raise self.fault(f"the mode is voice or dtmf, not {mode!r}", line)
        self.mode = "dtmf" if mode.lower() == "dtmf" else "voice"

    def cite(self, uri: str) -> str:
        """A reference with the declared base applied, still relative if both are."""
        if urlsplit(self.declared_base).scheme or urlsplit(uri).scheme or uri.startswith("/"):
            return urljoin(self.declared_base, uri)
        return self.declared_base[: self.declared_base.rfind("/") + 1] + uri

    def resolve(self, uri: str, line: int | None = None) -> str:
        try:
            return uri if uri.startswith("builtin:") else urljoin(self.base, self.cite(uri))
        except ValueError as error:
            raise self.fault(f"{uri} is not a URI: {error}", line) from None


@dataclass(slots=True)
class Rule:
    name: str
    expansion: Expansion
    header: Header
    public: bool = False
    line: int | None = None
    references: list[RuleRef] = field(init=False, default_factory=list)
    tags: list[Tag] = field(init=False, default_factory=list)
    has_void: bool = field(init=False, default=False)
    ascii: bool = field(init=False, default=True)

    def __post_init__(self) -> None:
        level = [self.expansion]
        for _ in range(MAX_NESTING):
            level, nodes = [], level
            for node in nodes:
                if type(node) is str:
                    self.ascii &= node.isascii()
                elif type(node) is Token:
                    self.ascii &= node.text.isascii()
                elif type(node) is Tag:
                    self.tags.append(node)
                elif type(node) is Sequence:
                    level += node.items
                elif type(node) is Alternatives:
                    level += node.items
                    self.has_void |= not node.items
                elif type(node) is Repeat:
                    level.append(node.item)
                elif isinstance(node, RuleRef):
                    self.references.append(node)
            if not level:
                return
        raise self.header.fault(f"rule {self.name} nests more than {MAX_NESTING} deep", self.line)


@dataclass(slots=True)
class Source:
    """One grammar document, its references not yet followed."""

    header: Header
    rules: dict[str, Rule] = field(default_factory=dict)
    digest: str = ""
    size: int = 0
    """Of its text, in bytes."""

    def externals(self) -> list[tuple[str, RuleRef]]:
        """Each reference to another document, with that document's URL."""
        references = (each for rule in self.rules.values() for each in rule.references if each.uri[0] != "#")
        return [(self.header.resolve(each.uri.partition("#")[0], each.line), each) for each in references]

    def unused_name(self, stem: str) -> str:
        name = f"{stem}{len(self.rules)}"
        return self.unused_name(name) if name in self.rules else name

    def define(self, name: str, expansion: Expansion, public: bool = False, line: int | None = None) -> None:
        if name in SPECIAL_RULES:
            raise self.header.fault(f"{name} is a special rule, which a grammar may not define", line)
        if name in self.rules:
            raise self.header.fault(f"rule {name} is defined twice", line)
        self.rules[name] = Rule(name, expansion, self.header, public, line)


def read_repeat(item: Expansion, counts: str, probability: str | None) -> Repeat:
    """`counts` is `n`, `m-n` or `m-`. Raises ValueError."""
    if not (found := re.fullmatch(r"\s*(\d{1,18})\s*(-\s*(\d{1,18})?\s*)?", counts)):
        raise ValueError(f"{counts!r} is not a repeat count such as 3, 0-1 or 2-")
    least = int(found[1])
    most = int(found[3]) if found[3] else None if found[2] else least
    if most is not None and most < least:
        raise ValueError(f"the repeat {counts.strip()} ends before it starts")
    chance = None if probability is None else read_weight(probability)
    if chance and chance > 1:
        raise ValueError(f"the repeat probability {probability} is above 1")
    return Repeat(item, least, most, chance)


def read_weight(text: str) -> float:
    if not re.fullmatch(r"\s*\+?(\d{1,18}\.?\d*|\.\d+)([eE](-\d+|\+?\d\d?))?[fF]?\s*", text):
        raise ValueError(f"{text!r} is not a weight such as 2 or 0.5")
    return float(text.strip().rstrip("fF"))


def sequence(items: list[Expansion]) -> Expansion:
    return items[0] if len(items) == 1 else Sequence(items)


def rewrite(node: Expansion, leaf: Callable[[Expansion], Expansion]) -> Expansion:
    """A copy with `leaf` applied to each token, tag and reference, less whatever then cannot match."""
    match node:
        case Sequence(items, language):
            items = [rewrite(item, leaf) for item in items]
            return VOID if any(item is VOID for item in items) else Sequence(items, language)
        case Alternatives(items, weights):
            kept = [(old, new) for old, item in enumerate(items) if (new := rewrite(item, leaf)) is not VOID]
            weights = {place: weights[old] for place, (old, _) in enumerate(kept) if old in weights}
            return Alternatives([item for _, item in kept], weights) if kept else VOID
        case Repeat(item, least, most, probability):
            if (item := rewrite(item, leaf)) is VOID:
                return VOID if least else NULL
            return Repeat(item, least, most, probability)
    return leaf(node)


def leaves(node: Expansion) -> list[Expansion]:
    found: list[Expansion] = []
    waiting = [node]
    while waiting:
        match waiting.pop():
            case Sequence(items) | Alternatives(items):
                waiting += reversed(items)
            case Repeat(item):
                waiting.append(item)
            case leaf:
                found.append(leaf)
    return found
