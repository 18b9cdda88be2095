"""The form interpretation algorithm, as appendix C has it: initialise, then select, collect and process."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NoReturn

from vxml_engine.document.tree import Dialog, Element, Item
from vxml_engine.events import Event
from vxml_engine.interpreter.catching import handle
from vxml_engine.interpreter.executable import execute, follow
from vxml_engine.interpreter.frame import Destination, Exit, Frame, NextItem, Transition, located
from vxml_engine.interpreter.items import VISITS
from vxml_engine.interpreter.limits import STEP
from vxml_engine.interpreter.rendering import queue_prompt
from vxml_engine.interpreter.results import Filling, Utterance, fillings
from vxml_engine.interpreter.trace import MASK, Entered
from vxml_engine.script.scope import Scope, Value, check_name

if TYPE_CHECKING:
    from vxml_engine.interpreter.repair.dialog import Repair


class Form:
    """One run of a form or menu. It ends only by raising: a `Transition`, a `Return` or an `Exit`."""

    def __init__(self, document: Frame, dialog: Dialog) -> None:
        self.dialog = dialog
        self.reprompt = True
        """False after a catch without `<reprompt>`."""
        self._scope = document.scope.enter("dialog")
        self._frame = document.within(dialog, self._scope, Counter())
        self._variables = self._scope.realm.value([item.variable for item in dialog.items])
        self._prompt_counters: Counter[str] = Counter()
        self._event_counters: dict[str, Counter[str]] = {}
        self._repair: Repair | None = None
        """Only in a form that asks for confirmation. It then stands between input and the fields."""

    async def run(self, params: dict[str, Value], utterance: Utterance | None) -> NoReturn:
        self._frame.form = self
        try:
            await self._loop(params, utterance)
        finally:
            self._frame.form = self._repair = None  # Without cycles, the form's variables are freed at once.

    async def _loop(self, params: dict[str, Value], utterance: Utterance | None) -> NoReturn:
        session, element = self._frame.session, self.dialog.element
        session.trace(Entered(element.tag, self.dialog.id or "", element.where))
        goto: NextItem | None = None
        initialized = False
        while True:
            await session.budget.spend(STEP, element.where)
            try:
                if not initialized:
                    initialized = True
                    await self._initialize(params)
                    if utterance:
                        await self._process_carried(utterance)
                elif goto:
                    wanted, goto = goto, None
                    await self._go_to(wanted)
                else:
                    await self._visit(await self._select())
            except NextItem as next_item:
                goto = next_item

    # Initialization phase

    async def _initialize(self, params: dict[str, Value]) -> None:
        frame, scope = self._frame, self._scope
        try:
            frame.apply_properties()
            if self._asks_for_confirmation():
                from vxml_engine.interpreter.repair.dialog import Repair

                self._repair = Repair(self)
            declared = {each.get("name") for each in self.dialog.element.elements("var")} if params else set()
            for name in params.keys() - declared:
                if frame.page.document.strict:
                    raise Event("error.semantic", f"the subdialog has no <var> for the param {name!r}")
                scope.declare(name, params[name])
            for each in self.dialog.declarations:
                if isinstance(each, Item):
                    self._declare(each)
                elif each.tag == "var" and (name := each.get("name", "")) in params:
                    scope.declare(name, params[name])
                else:
                    await execute((each,), frame)
        except Event as event:
            await self._fail(event)

    def _asks_for_confirmation(self) -> bool:
        return self.dialog.element.tag == "form" and (
            self._frame.properties["vxml.confirm"] != "none"
            or any(
                each.get("name") == "vxml.confirm" for item in self.dialog.items for each in item.properties
            )
        )

    def _declare(self, item: Item) -> None:
        try:
            if item.name and (self._frame.page.document.strict or item.name.isidentifier()):
                self._scope.declare(f"{check_name(item.name)}$")
            source = item.element.get("expr")
            if item.name or source:
                self._scope.declare(item.variable, self._scope.evaluate(source) if source else None)
        except Event as event:
            raise located(event, item.element.where) from None

    async def _fail(self, event: Event) -> NoReturn:
        """An event before any item is selected ends the form, unless its handler goes somewhere."""
        await handle(event, self._frame)
        raise Exit

    # Select phase

    async def _select(self) -> Item:
        if self._repair and (unsettled := self._repair.select()):
            return unsettled
        items, index = self.dialog.items, -1
        while (index := self._scope.first_unset(self._variables, index + 1)) < len(items):
            try:
                if self._scope.test(items[index].element.get("cond")):
                    return items[index]
            except Event as event:
                await self._fail(located(event, items[index].element.where))
        raise Exit

    async def _go_to(self, goto: NextItem) -> None:
        for item in self.dialog.items:
            if item.name == goto.name:
                return await self._visit(item)
        return await handle(
            Event("error.badfetch", f"no form item is named {goto.name!r}", goto.where), self._frame
        )

    # Collect phase

    async def _visit(self, item: Item) -> None:
        frame = self._frame.session.frame = self.frame_of(item)
        prompts, self.reprompt = self.reprompt, True
        tag = item.element.tag
        if tag != "menu":
            frame.session.trace(Entered(tag, item.name or "", item.element.where))
        try:
            frame.apply_properties()
            if tag == "block":
                self._scope.store({item.variable: True})
                return await execute(item.content, frame.with_scope(self._scope.enter()))
            if prompts and not (self._repair and self._repair.is_confirming(item)):
                await self._queue_prompts(item, frame)
            match await (self._repair.visit if self._repair else VISITS[tag])(item, frame):
                case Utterance() as utterance:
                    await self._process(utterance, frame)
                case True:
                    await self._run_filled({item.variable})
        except Event as event:
            await handle(event, frame)
        return None

    def frame_of(self, item: Item) -> Frame:
        if (counters := self._event_counters.get(item.variable)) is None:
            counters = self._event_counters[item.variable] = Counter()
        return self._frame.within(item, self._scope, counters)

    async def _queue_prompts(self, item: Item, frame: Frame) -> None:
        """Section 4.1.6."""
        self._prompt_counters[item.variable] += 1
        counter = self._prompt_counters[item.variable]
        counts = {each: int(each.get("count", 1)) for each in item.content if each.tag == "prompt"}
        counts = {each: count for each, count in counts.items() if count <= counter and self._holds(each)}
        correct = max(counts.values(), default=0)
        for each in item.content:
            if each.tag != "prompt":
                await execute((each,), frame)
            elif counts.get(each) == correct:
                await queue_prompt(each, frame)

    def _holds(self, prompt: Element) -> bool:
        try:
            return self._scope.test(prompt.get("cond"))
        except Event as event:
            raise located(event, prompt.where) from None

    # Process phase

    async def _process_carried(self, utterance: Utterance) -> None:
        frame = self.frame_of(self.dialog.items[-1]) if self.dialog.element.tag == "menu" else self._frame
        try:
            await self._process(utterance, frame)
        except Event as event:
            await handle(event, frame)

    async def _process(self, utterance: Utterance, frame: Frame) -> None:
        owner, root = utterance.owner, frame.context.root
        if owner.tag != "link" and utterance.dialog is not self.dialog:
            in_place = utterance.page is frame.page
            raise Transition(Destination(utterance.page, root, utterance.dialog, True, in_place, utterance))
        if owner.tag in ("link", "choice"):
            text = MASK if utterance.page.private else " ".join(owner.text.split())
            frame.session.trace(Entered(owner.tag, text, owner.where))
            await follow(owner, frame)
        if self._repair:
            await self._repair.process(utterance, frame)
        elif filled := fillings(utterance, self.dialog, frame.item):
            await self.fill(filled)

    async def fill(self, filled: dict[Item, Filling]) -> None:
        values = {item.variable: each.value for item, each in filled.items()}
        self._scope.store(values | {f"{item.variable}$": each.result for item, each in filled.items()})
        await self._run_filled(set(values))

    async def _run_filled(self, just_filled: set[str]) -> None:
        self._scope.store(
            {item.variable: True for item in self.dialog.items if item.element.tag == "initial"}
        )
        for filled in self.dialog.filled:
            if just_filled.isdisjoint(filled.variables):
                continue
            if not (any if filled.any else all)(map(self._scope.is_set, filled.variables)):
                continue
            frame = self.frame_of(filled.item) if filled.item else self._frame
            frame.session.trace(
                Entered("filled", (filled.item and filled.item.name) or "", filled.element.where)
            )
            try:
                if filled.item:
                    frame.apply_properties()
                await execute(filled.element.children, frame.with_scope(self._scope.enter()))
            except Event as event:
                return await handle(event, frame)
        return None

    # For <clear>

    def clear(self) -> None:
        undefined = self._scope.evaluate("undefined")
        for item in self.dialog.items:
            self._scope.declare(item.variable, undefined)
        self._prompt_counters.clear()
        for counters in self._event_counters.values():
            counters.clear()
        if self._repair:
            self._repair.forget()

    def forget(self, name: str, seen_from: Scope) -> None:
        """Reset the counters of the form item, if that is what this name refers to."""
        if name.startswith("dialog.") or seen_from.depth_of(name) == self._scope.depth:
            name = name.removeprefix("dialog.")
            self._prompt_counters.pop(name, None)
            self._event_counters.get(name, Counter()).clear()
            if self._repair:
                self._repair.forget(name)
