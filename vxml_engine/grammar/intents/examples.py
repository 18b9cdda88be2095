"""Reading an examples file: YAML in the layout of Rasa's NLU data."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from vxml_engine.events import Event, Location
from vxml_engine.grammar.intents.words import words

OUT_OF_SCOPE = "out_of_scope"
MIN_EXAMPLES = 3
MAX_EXAMPLES = 50_000
MAX_INTENTS = 500
MAX_DEPTH = 20

_KINDS = ("intent", "synonym", "lookup", "regex")
_MARKUP = re.compile(r"\[([^\[\]]*)\](?:\(([^():]*)(?::([^()]*))?\)|(\{[^{}]*\}))")
_BROKEN_MARKUP = re.compile(r"[\[\]]")
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True, slots=True)
class Piece:
    """A run of words, and the slot that it fills, if any."""

    words: tuple[str, ...]
    slot: str | None = None


Example = tuple[Piece, ...]


def sentence(example: Example) -> str:
    return " ".join(word for piece in example for word in piece.words)


@dataclass
class Examples:
    intents: dict[str, list[Example]] = field(default_factory=dict)
    out_of_scope: list[Example] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    synonyms: dict[str, str] = field(default_factory=dict)
    """What callers say, and the value that it stands for."""
    lookups: dict[str, list[str]] = field(default_factory=dict)
    """More values for a slot."""


def read(text: str, url: str) -> Examples:
    """Raises `error.badfetch`, with the line, for whatever cannot be learned from."""
    return _Reader(url).read(text)


class _Reader:
    def __init__(self, url: str) -> None:
        self.url = url
        self.found = Examples()
        self.lines: dict[str, int] = {}
        self.count = 0

    def fault(self, cause: str, line: int) -> Event:
        return Event("error.badfetch", cause, Location(self.url, line))

    def read(self, text: str) -> Examples:
        root = self.compose(text)
        nlu = self.mapping(root).get("nlu") if isinstance(root, yaml.MappingNode) else None
        if not isinstance(nlu, yaml.SequenceNode):
            raise self.fault("expected `nlu:`, and under it a list of `- intent:` entries", _line(nlu))
        for entry in nlu.value:
            self.entry(entry)
        intents = self.found.intents
        self.found.out_of_scope = intents.pop(OUT_OF_SCOPE, [])
        if not 0 < len(intents) <= MAX_INTENTS:
            raise self.fault(f"there are {len(intents)} intents; give from 1 to {MAX_INTENTS}", _line(nlu))
        for name, examples in intents.items():
            if (count := len(set(examples))) < MIN_EXAMPLES:
                cause = f"the intent {name!r} has too few examples: {count}, where {MIN_EXAMPLES} are needed"
                raise self.fault(cause, self.lines[name])
        return self.found

    def compose(self, text: str) -> yaml.Node | None:
        """Nodes, not values: they know their lines, and leave the intents `yes` and `no` as text."""
        try:
            depth = 0
            for event in yaml.parse(text, _Loader):  # libyaml's composer recurses without a limit.
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH:
                    line = event.start_mark.line + 1 if event.start_mark else 1
                    raise self.fault(f"nested deeper than {MAX_DEPTH} levels", line)
            root: yaml.Node | None = yaml.compose(text, _Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = ", ".join(filter(None, (error.context, error.problem)))
            raise self.fault(f"not valid YAML: {cause}", line) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, text.find(chr(error.character))) + 1
            raise self.fault(f"not valid YAML: {error.reason}", line) from None
        return root

    def mapping(self, node: yaml.Node) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self.fault("expected an entry such as `- intent: NAME`", _line(node))
        pairs: dict[str, yaml.Node] = {}
        for key, value in node.value:
            if (name := self.text(key).lower()) in pairs:
                raise self.fault(f"`{name}:` is given twice; is a `-` missing?", _line(key))
            pairs[name] = value
        return pairs

    def text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
            raise self.fault("expected some text here", _line(node))
        return " ".join(node.value.split())

    def entry(self, node: yaml.Node) -> None:
        pairs = self.mapping(node)
        kind = next((kind for kind in _KINDS if kind in pairs), None)
        if kind is None:
            raise self.fault("an entry needs `intent:`, `synonym:` or `lookup:`", _line(node))
        allowed = {kind, "examples", "metadata"} | ({"answer"} if kind == "intent" else set())
        if unknown := [key for key in pairs if key not in allowed]:
            cause = f"unknown key `{unknown[0]}:`; expected one of {', '.join(sorted(allowed))}"
            raise self.fault(cause, _line(node))
        name = self.text(pairs[kind])
        if "examples" not in pairs:
            raise self.fault(f"the {kind} {name!r} has no `examples:`", _line(node))
        items = list(self.items(pairs["examples"]))
        if kind == "intent":
            name = OUT_OF_SCOPE if name.lower() == OUT_OF_SCOPE else name
            self.lines.setdefault(name, _line(node))
            examples = (self.example(text, line) for text, line in items)
            self.found.intents.setdefault(name, []).extend(filter(None, examples))
            if "answer" in pairs:
                self.found.answers[name] = self.text(pairs["answer"])
            return
        phrases = [phrase for text, _ in items if (phrase := " ".join(words(text)))]
        if kind == "synonym":
            self.synonym(name, phrases)
        elif kind == "lookup":
            self.found.lookups.setdefault(name, []).extend(phrases)

    def synonym(self, value: str, phrases: list[str]) -> None:
        self.found.synonyms |= dict.fromkeys(filter(None, [" ".join(words(value)), *phrases]), value)

    def items(self, node: yaml.Node) -> Iterator[tuple[str, int]]:
        """Each text with its line, from a `|` block of `- ` lines or from a YAML list."""
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                text = self.mapping(item).get("text", item) if isinstance(item, yaml.MappingNode) else item
                yield self.text(text), _line(item)
        elif isinstance(node, yaml.ScalarNode) and (node.style == "|" or not node.value):
            for line, text in enumerate(map(str.strip, node.value.split("\n")), _line(node) + 1):
                if text.startswith("-"):
                    yield text[1:], line
                elif text and not text.startswith("#"):
                    raise self.fault(f"an example must start with `- `: {text[:60]}", line)
        else:
            raise self.fault("expected `examples: |`, and under it one `- example` a line", _line(node))

    def example(self, text: str, line: int) -> Example:
        self.count += 1
        if self.count > MAX_EXAMPLES:
            raise self.fault(f"more than {MAX_EXAMPLES:,} examples", line)
        if _BROKEN_MARKUP.search(_MARKUP.sub("", text)):
            raise self.fault("a slot is written [words](name), with no space between the two", line)
        pieces, end = [], 0
        for mark in _MARKUP.finditer(text):
            pieces += [Piece(tuple(words(text[end : mark.start()]))), self.slot(mark, line)]
            end = mark.end()
        pieces.append(Piece(tuple(words(text[end:]))))
        return tuple(piece for piece in pieces if piece.words)

    def slot(self, mark: re.Match[str], line: int) -> Piece:
        said, name, value, details = mark.groups()
        if details:
            try:
                entity = json.loads(details)
                name, value = str(entity["entity"]), entity.get("value")
            except (ValueError, KeyError, RecursionError):
                raise self.fault(f'expected JSON such as {{"entity": "city"}}: {details}', line) from None
            name = f"{entity['role']}_{name}" if "role" in entity else name
        if not (name := name.strip()) or not said.strip():
            raise self.fault(f"a slot needs both words and a name: {mark[0]}", line)
        if name in ("intent", "answer"):
            raise self.fault(f"a slot cannot be named {name!r}: the result has that key already", line)
        piece = Piece(tuple(words(said)), name)
        if value:
            self.synonym(str(value).strip(), [" ".join(piece.words)])
        return piece


def _line(node: yaml.Node | None) -> int:
    return node.start_mark.line + 1 if node else 1
