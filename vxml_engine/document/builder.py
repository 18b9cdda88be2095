"""Standard elements to a Document: what the interpreter looks up on every turn is sorted out here, once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from vxml_engine.document.reader import Reader
from vxml_engine.document.schema import EXECUTABLE
from vxml_engine.document.tree import (
    CATCHES,
    FORM_ITEMS,
    Catch,
    Dialog,
    Document,
    Element,
    Filled,
    GrammarUse,
    Item,
    Note,
    Phrases,
)

_DECLARATIONS = frozenset({"data", "script", "var"})
_RUNNABLE = EXECUTABLE | {"unsupported"}
_INHERITED = CATCHES | {"property"}
_MENU_DECLARATIONS = _DECLARATIONS | {"block"}
_NOT_IN = {"initial": ("filled", "grammar"), "object": ("grammar",), "subdialog": ("grammar",)}


class Builder:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def document(self, vxml: Element) -> Document:
        dialogs: list[Dialog] = []
        ids: dict[str, Dialog] = {}
        grammars: list[GrammarUse | Phrases] = []
        for child in vxml.elements():
            if child.tag == "link":
                grammars += self._grammars_of([child], None)
            elif child.tag in ("form", "menu"):
                dialog = self._dialog(child, len(dialogs))
                dialogs.append(dialog)
                grammars += [each for each in dialog.grammars if _has_document_scope(each, child)]
                if dialog.id is not None and ids.setdefault(dialog.id, dialog) is not dialog:
                    self._note(child, f"a second dialog with the id {dialog.id!r}", "the first is used")
            elif child.tag not in _RUNNABLE | _INHERITED | {"meta"}:
                self._note(child, f"<{child.tag}> in <vxml>", "ignored")
        declarations = tuple(vxml.elements(*_RUNNABLE))
        inherited = self._inherited(vxml)
        reader = self._reader
        notes = tuple(reader.notes)
        return Document(
            vxml, *inherited, tuple(grammars), declarations, tuple(dialogs), ids, reader.strict, notes
        )

    def _dialog(self, element: Element, index: int) -> Dialog:
        is_menu = element.tag == "menu"
        declarations: list[Element | Item] = []
        for child in element.elements():
            if is_menu and child.tag not in _MENU_DECLARATIONS:
                continue
            if child.tag in _DECLARATIONS:
                declarations.append(child)
            elif child.tag in FORM_ITEMS:
                if child.tag != "block":  # A variable declared in a field is meant for its <filled> too.
                    declarations += child.elements(*_DECLARATIONS)
                declarations.append(self._item(child, len(declarations), index, element))
            elif child.tag in _RUNNABLE:
                self._note(child, f"<{child.tag}> in <form>", "run as a block")
                block = Element("block", {}, (child,), child.where)
                declarations.append(self._item(block, len(declarations), index, element))
            elif child.tag not in _INHERITED | {"filled", "grammar", "link"}:
                self._note(child, f"<{child.tag}> in <form>", "ignored")
        choices = self._choices(element) if is_menu else ()
        if is_menu:
            prompts = tuple(element.elements(*_RUNNABLE - _DECLARATIONS))
            declarations.append(Item(element, (), (), (), None, " menu", prompts, choices))
        items = tuple(each for each in declarations if isinstance(each, Item))
        grammars = self._grammars_of([*choices, *element.elements("grammar", "link")], index, element)
        filled = tuple(self._filled(element, items))
        inherited = self._inherited(element)
        return Dialog(element, *inherited, grammars, element.get("id"), tuple(declarations), items, filled)

    def _item(self, element: Element, position: int, dialog: int, form: Element) -> Item:
        name = element.get("name") or None
        content = element.elements(*(_RUNNABLE if element.tag == "block" else _RUNNABLE - _DECLARATIONS))
        options = tuple(element.elements("option"))
        for stray in element.elements(*_NOT_IN[element.tag]) if element.tag in _NOT_IN else ():
            treatment = "taken for the form's" if element.tag == "initial" else "ignored"
            self._reader.refuse(stray.where, f"<{stray.tag}> in <{element.tag}>", treatment)
        owner = form if element.tag == "initial" else element
        grammars = self._grammars_of(element.elements("grammar", "link", "option"), dialog, owner)
        if element.tag == "field" and element.get("type"):
            grammars += (GrammarUse(element, element, dialog),)
        for stray in element.elements(*FORM_ITEMS, "choice", "form", "menu"):
            self._note(stray, f"<{stray.tag}> in <{element.tag}>", "ignored")
        variable = name or f" {position}"
        return Item(element, *self._inherited(element), grammars, name, variable, tuple(content), options)

    def _inherited(self, element: Element) -> tuple[tuple[Element, ...], tuple[Catch, ...]]:
        catches = []
        for catch in element.elements(*CATCHES):
            events = catch.get("event", ".") if catch.tag == "catch" else catch.tag
            if not events:
                self._reader.refuse(catch.where, "<catch> has an empty event", "it catches every event")
            names = tuple(name.rstrip(".") for name in events.split()) or ("",)
            catches.append(Catch(catch, names, int(catch.get("count", "1"))))
        return tuple(element.elements("property")), tuple(catches)

    def _filled(self, dialog: Element, items: tuple[Item, ...]) -> Iterator[Filled]:
        refuse = self._reader.refuse
        by_element = {item.element: item for item in items}
        by_name: dict[str, Item] = {}
        for item in items:
            if by_name.setdefault(item.variable, item) is not item:
                refuse(item.element.where, f"two form items are named {item.name!r}", "they share a variable")
        inputs = tuple(item.variable for item in items if item.is_input)
        for child in dialog.elements():
            if child.tag == "filled":
                names = child.namelist or inputs
                if any(name in by_name and not by_name[name].is_input for name in names):
                    refuse(child.where, "<filled> names a control item", "accepted")
                yield Filled(child, tuple(names), child.get("mode") == "any", None)
            elif child.tag == "initial":
                yield from (Filled(filled, inputs, True, None) for filled in child.elements("filled"))
            elif holder := by_element.get(child):
                for filled in child.elements("filled"):
                    if filled.attributes.keys() & {"mode", "namelist"}:
                        refuse(filled.where, "<filled> in an item has a mode or namelist", "both are ignored")
                    yield Filled(filled, (holder.variable,), False, holder)

    def _choices(self, menu: Element) -> tuple[Element, ...]:
        """The choices, with what they inherit from the menu (section 2.2.1) written out."""
        written = menu.elements("choice")
        taken = {"".join(choice.get("dtmf", "").split()) for choice in written} - {""}
        if menu.flag("dtmf") and taken - set("*#0"):
            fault = 'with dtmf="true", a choice may have no key but *, # or 0'
            self._reader.refuse(menu.where, fault, "the others get the free keys")
        keys = iter([key for key in "123456789" if key not in taken] if menu.flag("dtmf") else ())
        choices = []
        for choice in written:
            attributes = {"accept": menu.get("accept", "exact"), **choice.attributes}
            if not choice.get("dtmf") and (key := next(keys, None)):
                attributes["dtmf"] = key
            choices.append(Element("choice", attributes, choice.children, choice.where))
        return tuple(choices)

    def _grammars_of(
        self, elements: Iterable[Element], dialog: int | None, parent: Element | None = None
    ) -> tuple[GrammarUse | Phrases, ...]:
        """The grammars of these `<grammar>`, `<link>`, `<choice>` and `<option>` elements."""
        grammars: list[GrammarUse | Phrases] = []
        for kind, group in groupby(elements, _kind_of_phrase):
            run = list(group)
            for element in run:
                owner = parent if parent and element.tag == "grammar" else element
                for grammar in [element] if element.tag == "grammar" else element.elements("grammar"):
                    if grammar.get("scope") and owner.tag not in ("form", "menu"):
                        self._reader.refuse(
                            grammar.where, f"a grammar in <{owner.tag}> has a scope", "ignored"
                        )
                    if grammar.children or grammar.attributes.keys() & {"src", "srcexpr"}:
                        grammars.append(GrammarUse(grammar, owner, dialog))
            if kind in ("exact", "approximate"):
                spoken = [(" ".join(each.text.split()), each) for each in run]
                grammars += _phrases(spoken, "voice", kind == "approximate", dialog)
            keyed = [("".join(each.get("dtmf", "").split()), each) for each in run]
            grammars += _phrases(keyed, "dtmf", False, dialog)
        return tuple(grammars)

    def _note(self, element: Element, feature: str, treatment: str) -> None:
        self._reader.notes.append(Note(element.where, feature, treatment))


def _kind_of_phrase(element: Element) -> str | Element:
    """Neighbours of one kind share a grammar, so that a long menu costs no more than a short one."""
    own_grammar = any(grammar.get("mode") != "dtmf" for grammar in element.elements("grammar"))
    if element.tag in ("choice", "option") and not own_grammar:
        return element.get("accept", "exact")
    return element


def _phrases(
    pairs: list[tuple[str, Element]], mode: Literal["voice", "dtmf"], approximate: bool, dialog: int | None
) -> list[Phrases]:
    owners: dict[str, Element] = {}
    for phrase, owner in pairs:
        if phrase:
            owners.setdefault(phrase, owner)
    return [Phrases(tuple(owners), mode, approximate, owners, dialog)] if owners else []


def _has_document_scope(grammar: GrammarUse | Phrases, dialog: Element) -> bool:
    if isinstance(grammar, Phrases):
        return dialog.get("scope") == "document" and grammar.owners[grammar.phrases[0]].tag == "choice"
    scope = grammar.element.get("scope") or dialog.get("scope")
    return scope == "document" and grammar.owner.tag != "link"
