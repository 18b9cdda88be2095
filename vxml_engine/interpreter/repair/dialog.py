"""Repair within one run of a form. A field stays unfilled until its value is accepted, so the form
interpretation algorithm comes back to it, and this module says what to ask."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.interpreter.activation import activate
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.items import VISITS
from vxml_engine.interpreter.repair.belief import NOISY, Line
from vxml_engine.interpreter.repair.handlers import give_up, say
from vxml_engine.interpreter.repair.matter import Matter
from vxml_engine.interpreter.repair.objection import can_object
from vxml_engine.interpreter.repair.turn import Reading, Turn, is_own
from vxml_engine.interpreter.results import Filling, Utterance, fillings

if TYPE_CHECKING:
    from vxml_engine.interpreter.form import Form


class Repair:
    def __init__(self, form: Form) -> None:
        self._form = form
        self._line = Line()
        self._matters: dict[Item, Matter] = {}
        self._due: list[Item] = []
        """Fields to go back to before any other."""
        self._read_back: list[Matter] = []
        """Values that were taken, but to which the caller may still object."""

    # For the form

    def select(self) -> Item | None:
        for item in list(self._due):
            if self._matters[item].frame.scope.is_set(item.variable):  # The app has filled it meanwhile.
                self.forget(item.variable)
        return self._due[0] if self._due else None

    def is_confirming(self, item: Item) -> bool:
        return item in self._due and self._matters[item].decision.move == "explicit"

    def forget(self, variable: str | None = None) -> None:
        """That field, or all of them."""
        self._matters = {
            item: each for item, each in self._matters.items() if variable not in (None, item.variable)
        }
        self._due = [item for item in self._due if item in self._matters]
        self._read_back = [each for each in self._read_back if variable not in (None, each.item.variable)]

    async def visit(self, item: Item, frame: Frame) -> Utterance | bool:
        matter = self._matter(item, frame)
        tag, modal = item.element.tag, item.element.flag("modal")
        if modal or tag not in ("field", "initial"):
            self._read_back = []
        if not (matter or self._read_back or tag == "initial"):
            return await VISITS[tag](item, frame)
        frame.session.caller.check_present()
        confirming = self.is_confirming(item)
        if not confirming and item in self._due:
            self._due.remove(item)
        active = await activate(frame, item, modal)
        if not active:
            return await VISITS[tag](item, frame)
        turn = Turn(frame, active)
        if matter:
            matter.has_keys = any("dtmf" in each.grammar.modes and is_own(each, item) for each in active)
        if matter and confirming:
            if matter.inquiry.unanswered:
                await say("retry", frame, matter.message)
            await say("explicit", frame, matter.message)
            turn.allow_answers()
        elif self._read_back:
            await turn.allow_objections([each.frame for each in self._read_back])
        readings = await turn.take()
        if turn.heard.noise is not None:
            self._line.noise = turn.heard.noise
        return await self._interpret(turn, readings, frame, matter, confirming)

    async def process(self, utterance: Utterance, frame: Frame) -> None:
        """Take input for the form's fields that came by another way than `visit`."""
        if fillings(utterance, self._form.dialog, frame.item):
            await self._take([Reading("plain", utterance, utterance.result["confidence"])], frame)

    # What a turn was

    async def _interpret(
        self, turn: Turn, readings: list[Reading], frame: Frame, matter: Matter | None, confirming: bool
    ) -> Utterance | bool:
        best = readings[0] if readings else None
        sure = best is not None and best.confidence >= frame.properties["confidencelevel"]
        if best and best.kind != "plain" and not confirming:
            return await self._object(turn, readings, frame)
        filled = self._fillings(best, frame) if best else {}
        ours = matter is not None and (matter.item in filled or (best is not None and best.kind != "plain"))
        if best and sure and not ours:
            turn.trace(matched=True)
            if not filled:
                return best.utterance
            await self._take(readings, frame)
        elif matter and confirming and not (turn.heard.mode == "dtmf" and filled):
            matter.answer([(each, self._fillings(each, frame)) for each in readings])
            turn.trace(matched=ours and not matter.inquiry.unanswered)
            self._read_back = []
            failure = "nomatch" if turn.heard.mode else "noinput"
            await self._settle([matter], {}, frame, failure if matter.inquiry.unanswered else None)
        elif matter and turn.heard.mode:
            await self._take(readings, frame, matter, turn, sure)
        else:
            turn.trace(matched=False)
            raise Event("nomatch" if turn.heard.mode else "noinput")
        return False

    async def _object(self, turn: Turn, readings: list[Reading], frame: Frame) -> bool:
        """The caller takes back what was read back to them."""
        objections = [(each, self._fillings(each, frame)) for each in readings if each.kind != "plain"]
        if sum(each.confidence for each, _ in objections) < self._read_back[0].inquiry.policy.answerlevel / 2:
            turn.trace(matched=False)
            raise Event("nomatch")
        turn.trace(matched=True)
        matters, self._read_back = self._read_back, []
        named = [each for each in matters if each.item in objections[0][1]]
        for matter in named or matters:
            self._matters[matter.item] = matter
            # A bare "no" to several values does not say which is wrong, so each is asked about.
            matter.answer(objections if named or len(matters) == 1 else [])
        await self._settle(named or matters, {}, frame, None)
        return False

    async def _take(
        self,
        readings: list[Reading],
        frame: Frame,
        asked: Matter | None = None,
        turn: Turn | None = None,
        sure: bool = True,
    ) -> None:
        """Weigh the values that an answer gives, to the field that was asked or to any other."""
        heard = [(each, self._fillings(each, frame)) for each in readings if each.kind == "plain"]
        matters, taken = [asked] if asked else [], {}
        for item, filling in heard[0][1].items() if sure else ():
            if not (matter := self._matter(item)):
                taken[item] = filling
            elif matter is not asked:
                matters.append(matter)
        for matter in matters:
            matter.hear(heard)
        await self._settle(matters, taken, frame, "nomatch", turn)

    # What to do about it

    async def _settle(
        self,
        matters: list[Matter],
        taken: dict[Item, Filling],
        frame: Frame,
        failure: str | None,
        turn: Turn | None = None,
    ) -> None:
        """Decide on each, and act. `failure` is the event for a turn that leads to nothing."""
        self._due = [item for item in self._due if all(item is not each.item for each in matters)]
        for matter in matters:
            alone = len(matters) == 1 and not self._due
            matter.decide(objection=alone)
            # Asked only now, as it loads the next field's grammars.
            if alone and matter.relies_on_objection and not await can_object(matter.frame, taken):
                matter.decide(objection=False)
        moves = {matter.decision.move for matter in matters}
        progress = bool(taken) or not moves <= {"ask", "troubleshoot", "giveup"}
        if turn:
            turn.trace(matched=progress)
        if progress:
            self._read_back = []
        for matter in matters:
            matter.trace()
            await self._act(matter, taken, apologize=failure is None)
        if progress:
            await self._form.fill(taken)
        for matter in matters:
            if matter.decision.move == "giveup":
                return await give_up(matter.frame, matter.message)
        if failure and not progress and moves <= {"ask"}:
            raise Event(failure)
        return None

    async def _act(self, matter: Matter, taken: dict[Item, Filling], apologize: bool) -> None:
        item, frame, move = matter.item, matter.frame, matter.decision.move
        if move in ("accept", "implicit", "giveup"):
            del self._matters[item]
        if move in ("accept", "implicit"):
            taken[item] = matter.accept()
        elif move != "ask" or apologize:
            frame.scope.declare(item.variable, frame.scope.evaluate("undefined"))
            self._due += [item] * (move != "giveup")
        match move:
            case "implicit":
                self._read_back.append(matter)
                await say("implicit", frame, matter.message)
            case "ask" if apologize:
                await say("again", frame)
            case "troubleshoot" if matter.can_key:
                await say("keypad.noisy" if self._line.noise >= NOISY else "keypad", frame)
            case "troubleshoot":
                await say("noise", frame)

    def _matter(self, item: Item, frame: Frame | None = None) -> Matter | None:
        """None for an item that is not to be confirmed."""
        if item not in self._matters and item.element.tag == "field":
            if frame is None:
                frame = self._form.frame_of(item)
                frame.apply_properties()
            if frame.properties["vxml.confirm"] != "none":
                self._matters[item] = Matter(item, frame, self._line)
        return self._matters.get(item)

    def _fillings(self, reading: Reading, frame: Frame) -> dict[Item, Filling]:
        utterance, dialog = reading.utterance, self._form.dialog
        if reading.kind in ("yes", "no") or utterance.dialog is not dialog or utterance.owner.tag == "link":
            return {}
        corrects_earlier = reading.kind == "correction" and frame.item not in self._due
        return fillings(utterance, dialog, self._read_back[0].item if corrects_earlier else frame.item)
