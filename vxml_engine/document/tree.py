"""A VoiceXML document as an immutable tree. Calls share these, so nothing here belongs to one call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vxml_engine.events import Location

INPUT_ITEMS = frozenset({"field", "record", "transfer", "subdialog", "object"})
FORM_ITEMS = INPUT_ITEMS | {"block", "initial"}
CATCHES = frozenset({"catch", "error", "help", "noinput", "nomatch"})
SPEECH_MARKUP = frozenset(
    {"audio", "break", "emphasis", "enumerate", "mark", "p", "phoneme", "prosody", "s", "say-as", "speak"}
    | {"sub", "value", "voice"}
)


class Element:
    """An element in its standard form, whatever dialect it was written in.

    Where executable content stands, bare text and speech markup are wrapped in a `prompt`. An `if` holds
    one `branch` for each condition. An inline `grammar` holds its own markup as its one child. A vendor's
    element that we cannot run is an `unsupported`.
    """

    __slots__ = ("attributes", "children", "get", "tag", "where")

    def __init__(
        self, tag: str, attributes: Mapping[str, str], children: tuple[Element | str, ...], where: Location
    ) -> None:
        self.tag = tag
        self.attributes = attributes
        self.children = children
        self.where = where
        self.get = attributes.get

    def __repr__(self) -> str:
        return f"<{self.tag}> at {self.where}"

    def flag(self, name: str, default: bool = False) -> bool:
        return self.attributes[name] == "true" if name in self.attributes else default

    @property
    def namelist(self) -> list[str]:
        return self.get("namelist", "").replace(",", " ").split()

    def elements(self, *tags: str) -> list[Element]:
        """The child elements with these tags, or all of them."""
        return [c for c in self.children if not isinstance(c, str) and (not tags or c.tag in tags)]

    def walk(self) -> Iterator[Element]:
        yield self
        for child in self.elements():
            yield from child.walk()

    @property
    def text(self) -> str:
        """All the text inside, grammars aside."""
        return "".join(c if isinstance(c, str) else c.text for c in self.children if not _is_grammar(c))


def _is_grammar(child: Element | str) -> bool:
    return not isinstance(child, str) and child.tag == "grammar"


class Note(NamedTuple):
    """A departure from the standard that the document runs in spite of, and what we do about it."""

    where: Location
    feature: str
    treatment: str


class Catch(NamedTuple):
    element: Element
    events: tuple[str, ...]
    """Prefixes without trailing dots; the empty one matches every event."""
    threshold: int
    """Its `count`."""


class Filled(NamedTuple):
    element: Element
    variables: tuple[str, ...]
    any: bool
    item: Item | None
    """The input item that holds it, unless the form does."""


class GrammarUse(NamedTuple):
    """A `<grammar>`, or a `<field>` with a builtin type."""

    element: Element
    owner: Element
    """The input item, dialog, `<link>` or `<choice>` that a match is for."""
    dialog: int | None
    """The place in the document of the dialog that holds it."""


class Phrases(NamedTuple):
    """The generated grammars (section 2.2.5) of a run of choices, options or links, as one."""

    phrases: tuple[str, ...]
    mode: Literal["voice", "dtmf"]
    approximate: bool
    owners: Mapping[str, Element]
    dialog: int | None


@dataclass(frozen=True, eq=False)
class Level:
    """What the document, a dialog and a form item all have, and pass down to what they hold."""

    element: Element
    properties: tuple[Element, ...]
    catches: tuple[Catch, ...]
    grammars: tuple[GrammarUse | Phrases, ...]
    """In order of precedence."""


@dataclass(frozen=True, eq=False)
class Item(Level):
    """A form item. A menu has one, whose element is the `<menu>`."""

    name: str | None
    variable: str
    """Its name, or an internal one."""
    content: tuple[Element, ...]
    """Its prompts, or a block's executable content."""
    choices: tuple[Element, ...]
    """What `<enumerate>` lists."""

    @property
    def is_input(self) -> bool:
        return self.element.tag in INPUT_ITEMS


@dataclass(frozen=True, eq=False)
class Dialog(Level):
    id: str | None
    declarations: tuple[Element | Item, ...]
    items: tuple[Item, ...]
    filled: tuple[Filled, ...]


@dataclass(frozen=True, eq=False)
class Document(Level):
    """Its `grammars` are those of its links and all others of document scope."""

    declarations: tuple[Element, ...]
    dialogs: tuple[Dialog, ...]
    ids: Mapping[str, Dialog]
    strict: bool
    """It declares the VoiceXML namespace, and so gets each error that the standard demands."""
    notes: tuple[Note, ...]

    @property
    def language(self) -> str | None:
        return self.element.get("xml:lang")
