"""One field under repair: it turns readings into an `Inquiry`'s evidence, and its decisions into values."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import Any

from vxml_engine.document.tree import Item
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.repair.belief import Line
from vxml_engine.interpreter.repair.handlers import can_give_up
from vxml_engine.interpreter.repair.inquiry import Answer, Inquiry
from vxml_engine.interpreter.repair.policy import PROPERTIES, Decision, Means, Policy
from vxml_engine.interpreter.repair.turn import Reading
from vxml_engine.interpreter.repair.wording import language_of, wording, words_for
from vxml_engine.interpreter.results import Filling, is_safe
from vxml_engine.interpreter.trace import Repaired

Heard = list[tuple[Reading, dict[Item, Filling]]]
"""A turn's readings, each with what it would fill."""


class Matter:
    def __init__(self, item: Item, frame: Frame, line: Line) -> None:
        wording(frame)  # A language that has none is refused now, not at the first mishearing.
        self.item, self.frame = item, frame
        self.inquiry = Inquiry(Policy(*(frame.properties[name] for name in PROPERTIES)), line)
        self.decision = Decision("ask", None, 0.0, "")
        self.has_keys = False
        self._keyed: str | None = None
        self._fillings: dict[str, Filling] = {}

    def hear(self, heard: Heard) -> None:
        nbest: dict[str, float] = defaultdict(float)
        for reading, filled in reversed(heard):
            if filling := filled.get(self.item):
                nbest[value := self._keep(filling)] += reading.confidence
                self._keyed = value if filling.result["inputmode"] == "dtmf" else None
        self.inquiry.hear(dict(reversed(nbest.items())))

    def answer(self, heard: Heard) -> None:
        """Saying the value again is a yes, and saying another is a no."""
        yes = no = echo = 0.0
        corrections: dict[str, float] = defaultdict(float)
        for reading, filled in heard:
            value = _key(filling) if (filling := filled.get(self.item)) else None
            if reading.kind == "yes" or (reading.kind == "plain" and value == self.inquiry.offered):
                yes += reading.confidence
            elif reading.kind != "plain" or filling:
                no += reading.confidence
                if value == self.inquiry.offered:
                    echo += reading.confidence
                elif filling:
                    corrections[self._keep(filling)] += reading.confidence
        self.inquiry.answer(Answer(yes, no, corrections, echo))

    def decide(self, objection: bool) -> None:
        if self._keyed is not None:
            self.decision = Decision("accept", self._keyed, 1.0, "keys are trusted")
        else:
            means = Means(objection, self.can_key, can_give_up(self.frame))
            self.decision = self.inquiry.decide(means)

    def accept(self) -> Filling:
        """The value. The app must find its result, not a "yes", in `application.lastresult$`."""
        value, result = self._fillings[self.decision.value or ""]
        result = result | {"confidence": round(self.decision.confidence, 3)}
        if self.inquiry.turns > 1:
            self.frame.context.application.set_last_result([result])
        return Filling(value, result)

    def trace(self) -> None:
        assert self.frame.form
        move, _, confidence, why, costs = self.decision
        place = (self.frame.form.dialog.id or "", self.item.name or "")
        value = self.message and self.message["value"]
        self.frame.session.trace(
            Repaired(*place, move, why, round(confidence, 3), dict(costs or {}), value, is_safe(self.frame))
        )

    @property
    def relies_on_objection(self) -> bool:
        return self.decision.move == "implicit" and self.inquiry.policy.strategy != "implicit"

    @property
    def can_key(self) -> bool:
        return self.has_keys and "dtmf" in self.frame.properties["inputmodes"]

    @property
    def message(self) -> dict[str, Any] | None:
        """For `_message`: the likeliest value, and the words to read it back with."""
        if self.decision.value is None:
            return None
        value, result = self._fillings[self.decision.value]
        return {
            "value": value,
            "words": words_for(self.item, value, result["utterance"], language_of(self.frame)),
        }

    def _keep(self, filling: Filling) -> str:
        self._fillings[key := _key(filling)] = filling
        return key


def _key(filling: Filling) -> str:
    return json.dumps(filling.value, sort_keys=True)
