"""Grammars that do not load, words that cannot be heard, choices that collide, and fields with no way out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from vxml_engine.authoring.check.findings import Report
from vxml_engine.authoring.outline.places import LEAVES, Place, catches
from vxml_engine.authoring.outline.site import Site
from vxml_engine.document.tree import CATCHES, Element, GrammarUse, Item, Phrases
from vxml_engine.events import Event
from vxml_engine.grammar import loader
from vxml_engine.grammar.base import Grammar, Mode, Progress, WordNetwork
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.grammar.words import readings, spoken
from vxml_engine.interpreter.activation import builtin

if TYPE_CHECKING:
    from vxml_engine.speech.offline import OfflineSpeech
    from vxml_engine.speech.settings import SpeechSettings

_WAYS_OUT = LEAVES | {"assign", "script"}
_SAMPLES = 10


class Grammars:
    def __init__(self, site: Site, report: Report, speech: SpeechSettings | None) -> None:
        self._site, self._report, self._settings = site, report, speech
        self._loaded: dict[Element, tuple[Grammar, ...]] = {}
        """Those that could be: by `<grammar>`, typed `<field>`, `<choice>` or `<option>`."""

    async def check(self) -> None:
        places = [place for sheet in self._site.sheets for place in sheet.places]
        for place in places:
            element = place.element
            try:
                if element.tag == "grammar" or (element.tag == "field" and element.get("type")):
                    await self._load(place)
                elif element.tag in ("choice", "link", "option"):
                    self._check_phrases(place)
            except Event as event:
                self._report.fault(place, event)
        for place in places:
            if place.dialog and place.element.tag in ("field", "initial", "menu"):
                item = place.item or place.dialog.items[-1]
                self._check_collisions(place, item)
                self._check_way_out(place._replace(item=item), item)

    async def _load(self, place: Place) -> None:
        element, sheet, fetch = place.element, place.sheet, self._site.sources.get
        language = element.get("xml:lang") or sheet.language
        reference = element.get("type" if element.tag == "field" else "src", "")
        if element.tag == "field" or reference.startswith("builtin:"):
            self._loaded[element] = builtin(
                reference, element.get("mode"), language, partial(self._report.warn, place)
            )
            return
        if reference:
            if reference.startswith("#"):
                raise Event("error.semantic", "a grammar's src cannot be only a fragment")
            mode: Any = element.get("mode")
            grammar = await loader.load(
                self._site.sources.resolve(sheet.base, reference),
                fetch,
                media_type=element.get("type"),
                mode=mode,
                language=language,
                rooted=sheet.document.strict,
            )
        elif element.children:
            grammar = await loader.load_inline(
                element.text, element.where, fetch, language=language, base=sheet.base
            )
        else:
            return
        self._loaded[element] = (grammar,)
        if isinstance(grammar, RuleGrammar):
            for dialect in grammar.dialects:
                self._report.migration.note(f"{dialect} in a grammar", "run as it is", element.where)
            for fault in grammar.tag_faults():
                self._report.fault(place, fault)
            if not _live_modes(grammar):
                self._report.warn(place, "this grammar matches nothing")
            if "voice" in grammar.modes:
                self._check_words(place, grammar.vocabulary, grammar)

    def _check_phrases(self, place: Place) -> None:
        element = place.element
        if keys := "".join(element.get("dtmf", "").split()):
            loader.from_phrases((keys,), "dtmf")
        if (
            element.tag != "link"
            and not element.elements("grammar")
            and (text := " ".join(element.text.split()))
        ):
            ways = (way for token in text.split() for way in spoken(token, place.sheet.language))
            self._check_words(place, {word for way in ways for word in way})

    def _check_words(self, place: Place, words: Iterable[str], grammar: Grammar | None = None) -> None:
        language = (grammar and grammar.language) or place.sheet.language
        unheard = self._speech.unheard(sorted(words), language)
        if unheard and grammar and isinstance(network := grammar.for_recognizer(), WordNetwork):
            unheard = self._speech.unheard(unheard, language, network.lexicons)
        if unheard is None:
            treatment = f"only keys work until `vxml models pull {language}`"
            self._report.migration.note(f"speech in {language}", treatment, place.element.where)
        elif unheard:
            some = ", ".join(unheard[:10]) + (f" and {len(unheard) - 10} more" if len(unheard) > 10 else "")
            self._report.warn(place, f"the recogniser does not know {some}; respell, or add a <lexicon>")

    @cached_property
    def _speech(self) -> OfflineSpeech:
        from vxml_engine.speech.offline import OfflineSpeech

        return OfflineSpeech(self._settings)

    def _check_collisions(self, place: Place, item: Item) -> None:
        taken: dict[tuple[Mode, str], Element] = {}
        for choice in item.choices:
            for mode, text in self._inputs(choice, place.sheet.language):
                if (first := taken.setdefault((mode, text), choice)) is not choice and _acts(first) != _acts(
                    choice
                ):
                    verb = "pressing" if mode == "dtmf" else "saying"
                    message = (
                        f"{verb} {text!r} picks the {first.tag} at line {first.where.line}, never this one"
                    )
                    self._report.warn(place._replace(element=choice), message)

    def _inputs(self, choice: Element, language: str) -> Iterator[tuple[Mode, str]]:
        own = [grammar for each in choice.elements("grammar") for grammar in self._loaded.get(each, ())]
        if keys := "".join(choice.get("dtmf", "").split()):
            yield "dtmf", keys
        if not any("voice" in each.modes for each in own) and (text := " ".join(choice.text.split())):
            yield from (("voice", " ".join(words)) for words in readings(text, language) if words)
        for grammar in own:
            for mode in grammar.modes:
                samples = grammar.generate(_SAMPLES, mode) if isinstance(grammar, RuleGrammar) else ()
                yield from ((mode, sample.casefold()) for sample in samples)

    def _check_way_out(self, place: Place, item: Item) -> None:
        element, levels = item.element, place.levels
        uses = [use for level in levels[: 1 if element.flag("modal") else None] for use in level.grammars]
        if (
            _property(place, "universals", "none") != "none"
            or place.sheet.root_unknown
            or element.get("expr")
        ):
            return
        if not uses and place.sheet.document.strict:
            vendors = any("grammar" in note.feature for note in place.sheet.document.notes)
            doubt = "a vendor's markup may stand for one" if vendors else ""
            doubt = doubt or ("if it is ever visited" if _may_be_skipped(place, item) else "")
            self._report.fault(place, Event("error.semantic", "no grammar is active here"), doubt=doubt)
            return
        modes = set(_property(place, "inputmodes", "dtmf voice").replace(",", " ").split())
        usable = [use for use in uses if modes & self._modes(use)]
        handlers = [
            catch.element
            for level in levels
            for catch in level.catches
            if catches(catch, "nomatch") or catches(catch, "noinput")
        ]
        if any(each.tag in _WAYS_OUT for handler in handlers for each in handler.walk()):
            return
        if not usable:
            self._report.warn(
                place,
                f"a caller can never leave this {element.tag}: no input matches, and no handler leads on",
            )
        elif all(use in item.grammars and not _is_link(use) for use in usable) and _always_cleared(
            place, item
        ):
            self._report.warn(place, "a caller can never leave this field: its <filled> always clears it")

    def _modes(self, use: GrammarUse | Phrases) -> set[Mode]:
        if isinstance(use, Phrases):
            return {use.mode}
        loaded = self._loaded.get(use.element)
        return {mode for each in loaded for mode in _live_modes(each)} if loaded else {"voice", "dtmf"}


def _live_modes(grammar: Grammar) -> set[Mode]:
    return {mode for mode in grammar.modes if grammar.progress("", mode) is not Progress.DEAD}


def _acts(choice: Element) -> object:
    """Two choices that do the same may share a phrase."""
    does = {name: value for name, value in choice.attributes.items() if name not in ("dtmf", "accept")}
    return does or choice.text.strip()


def _property(place: Place, name: str, default: str) -> str:
    found = (
        each for level in place.levels for each in reversed(level.properties) if each.get("name") == name
    )
    return next((each.get("value", default) for each in found), default)


def _is_link(use: GrammarUse | Phrases) -> bool:
    owners = use.owners.values() if isinstance(use, Phrases) else [use.owner]
    return any(each.tag == "link" for each in owners)


def _may_be_skipped(place: Place, item: Item) -> bool:
    assert place.dialog
    earlier = [each.element for each in place.dialog.items[: place.dialog.items.index(item)]]
    runs = [child for each in earlier for child in each.elements() if child.tag not in CATCHES]
    return "cond" in item.element.attributes or any(
        each.tag in _WAYS_OUT for run in runs for each in run.walk()
    )


def _always_cleared(place: Place, item: Item) -> bool:
    assert place.dialog
    actions = [each.element for each in place.dialog.filled if item.variable in each.variables]
    if item.element.get("cond") or any(each.tag in LEAVES for filled in actions for each in filled.walk()):
        return False
    clears = [each for filled in item.element.elements("filled") for each in filled.elements("clear")]
    return any(not (names := each.namelist) or item.name in names for each in clears)
