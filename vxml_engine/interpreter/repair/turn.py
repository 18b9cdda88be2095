"""One turn under repair: the grammars that it adds, and what each hypothesis turns out to be."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, NamedTuple

from vxml_engine.document.tree import Element, GrammarUse, Item, Phrases
from vxml_engine.events import Event
from vxml_engine.grammar import loader
from vxml_engine.grammar.base import Grammar
from vxml_engine.interpreter.activation import Active, activate, listening_for
from vxml_engine.interpreter.channel import Input, Listening
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.recognition import Understood, rank
from vxml_engine.interpreter.repair.leads import Led, remainders
from vxml_engine.interpreter.repair.wording import language_of, wording
from vxml_engine.interpreter.results import Utterance, is_safe, report, result_of, trace_turn, utterance_of

NBEST = 5
OBJECTION_WEIGHT = 0.1
"""Against 1 for an answer to the question: most values that are read back in passing are right."""

Role = Literal["plain", "boolean", "objection", "led"]


class Reading(NamedTuple):
    kind: Literal["plain", "yes", "no", "correction"]
    """A plain one matched the app's own grammars; a correction did so after a "no"."""
    utterance: Utterance
    confidence: float


class Turn:
    def __init__(self, frame: Frame, active: list[Active]) -> None:
        self.heard = Input()
        self._frame, self._active = frame, active
        self._listening = listening_for(frame, active)
        self._grammars = list(self._listening.grammars)
        self._weights = list(self._listening.weights or [1.0] * len(active))
        self._roles: list[Role] = ["plain"] * len(active)
        self._no_leads: tuple[str, ...] = ()
        self._safe = is_safe(frame)
        self._best: dict[str, Any] = {}

    def allow_answers(self) -> None:
        """Listen for yes, no and "no, Austin". Keys keep any meaning that the app gave them."""
        frame = self._frame
        assert frame.item
        words = wording(frame)
        self._no_leads = words.no_leads
        self._lead(words.no_leads + words.yes_leads, frame, self._active, frame.item, 1.0)
        said, keyed = loader.builtin_for_type("boolean", language_of(frame))
        self._add(said, "boolean", 1.0, first=True)
        self._add(keyed, "boolean", 1.0)

    async def allow_objections(self, others: list[Frame]) -> None:
        """Listen for "no" and "no, Austin" to the values just read back. The app's grammars come first."""
        other, words = others[0], wording(others[0])
        assert other.item
        self._no_leads = words.no_leads
        self._safe &= all(map(is_safe, others))
        # Of several values, only the form's grammar can tell which is being corrected.
        own = await activate(other, other.item, modal=True) if len(others) == 1 else []
        self._lead(words.no_leads, other, own + self._active, other.item, OBJECTION_WEIGHT)
        objections = loader.from_phrases(words.objections, "voice", language=language_of(other))
        self._add(objections, "objection", OBJECTION_WEIGHT)

    async def take(self) -> list[Reading]:
        """Wait for the caller. The readings are best first, however unsure."""
        frame, caller = self._frame, self._frame.session.caller
        listening = replace(
            self._listening,
            grammars=tuple(self._grammars),
            weights=tuple(self._weights),
            maxnbest=max(self._listening.maxnbest, NBEST),
            timeout=self._listening.timeout if caller.timeout is None else caller.timeout,
        )
        frame.context.application.set_last_result(None)
        heard = self.heard = await caller.wait(caller.channel.collect, listening)
        if heard.too_long:
            raise Event("maxspeechtimeout")
        found = self._understand(listening)
        if heard.mode:
            self._best = report(
                frame, heard, [each for each, _ in found[: self._listening.maxnbest]], self._active
            )
        return [self._reading(each, text) for each, text in found]

    def trace(self, matched: bool) -> None:
        outcome = "match" if matched else "nomatch" if self.heard.mode else "noinput"
        trace_turn(self._frame, outcome, self._best, self._safe)

    def _understand(self, listening: Listening) -> list[tuple[Understood, str]]:
        """Each hypothesis counts once, for the grammar that fits it best."""
        found = []
        for hypothesis in self.heard.hypotheses:
            ranked = rank(replace(self.heard, hypotheses=(hypothesis,)), listening, self._frame.session.now)
            found += [
                (each, hypothesis.utterance) for each in ranked if each.precedence == ranked[0].precedence
            ]
        return sorted(found, key=lambda pair: (-pair[0].confidence, pair[0].precedence))

    def _reading(self, understood: Understood, text: str) -> Reading:
        result = self._best | result_of(understood, self._active, self.heard)  # With the mark and recording.
        utterance = utterance_of(understood, self._active, result)
        match self._roles[understood.precedence]:
            case "boolean" if understood.interpretation:
                return Reading("yes", utterance, understood.confidence)
            case "boolean" | "objection":
                return Reading("no", utterance, understood.confidence)
            case "led" if remainders(text, self._no_leads):
                return Reading("correction", utterance, understood.confidence)
        return Reading("plain", utterance, understood.confidence)

    def _lead(
        self, leads: tuple[str, ...], frame: Frame, active: list[Active], item: Item, weight: float
    ) -> None:
        assert frame.form
        form = frame.form.dialog.element
        fills = [each for each in active if is_own(each, item) or _owner(each) is form]
        for each, grammar in zip(fills, listening_for(frame, fills).grammars, strict=True):
            if "voice" in grammar.modes:
                self._add(Led(leads, grammar), "led", weight, each)

    def _add(
        self, grammar: Grammar, role: Role, weight: float, like: Active | None = None, first: bool = False
    ) -> None:
        if like is None:
            element = Element(role, {}, (), self._frame.levels[0].element.where)
            like = Active(grammar, GrammarUse(element, element, None), self._frame.page)
        place = 0 if first else len(self._active)
        self._active.insert(place, like)
        self._grammars.insert(place, grammar)
        self._weights.insert(place, weight)
        self._roles.insert(place, role)


def is_own(active: Active, item: Item) -> bool:
    """Whether it is one of the field's grammars or options, as opposed to a link or the form's."""
    owner = _owner(active)
    return owner is item.element or owner in item.choices


def _owner(active: Active) -> Element:
    use = active.use
    return use.owners[use.phrases[0]] if isinstance(use, Phrases) else use.owner
