"""`vxml sim` for a person: the conversation, and commands that look into it."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vxml_engine.authoring.samples import samples
from vxml_engine.authoring.scripts.phone import Turn
from vxml_engine.authoring.scripts.steps import SUFFIX, Setup
from vxml_engine.authoring.scripts.text_phone import TextPhone
from vxml_engine.authoring.scripts.writer import action_line, app_line, append, expectation_lines
from vxml_engine.authoring.target import Target, printable, shown
from vxml_engine.events import Event
from vxml_engine.grammar.base import Mode
from vxml_engine.interpreter.trace import Ended, Prompted
from vxml_engine.simulator.actions import ONLY_DURING, USAGE, Action, HangUp, parse_action
from vxml_engine.simulator.transcript import describe, detail

_SHOWN = 8
_VERBS: dict[Mode, str] = {"voice": "say", "dtmf": "press"}


class Console:
    def __init__(
        self, target: Target, setup: Setup, settings: list[str], help_text: str, traces: bool
    ) -> None:
        """`settings` are the lines of a script that would give this `setup`."""
        self._target, self._settings, self._traces = target, settings, traces
        self._phone = TextPhone(target, setup)
        self._script: list[str] = []
        self._is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
        self._commands: dict[str, Callable[[str], object]] = {
            "/active": self._show_active,
            "/vars": self._show_variables,
            "/trace": self._toggle_trace,
            "/save": lambda name: self.save(Path(name or self._target.app.name)),
            "/help": lambda _: print(help_text),
        }

    async def converse(self) -> Ended:
        if self._is_terminal:
            self._remember_lines()
            self._aside(
                "Type what the caller says. /active lists what is expected; /help, the other commands."
            )
        async with self._phone.fetcher:
            turn = self._show(await self._phone.dial())
            while not turn.ended:
                action = self._ask(turn)
                self._script += ["", action_line(action)]
                turn = self._show(await self._phone.act(action))
        if self._is_terminal:
            self._linger()
        return turn.ended

    def save(self, path: Path) -> None:
        """A file that exists gets one more call."""
        path = path if path.suffix else path.with_suffix(SUFFIX)
        said = [line for line in self._script if line.startswith(("say ", "press "))]
        title = ", ".join(line.partition(" ")[2] for line in said[:3]) or "the greeting"
        lines = [app_line(self._target.location, path), *self._settings, *self._script]
        text = f"call {title}\n" + "".join(f"  {line}\n" if line else "\n" for line in lines)
        append(path, text)
        self._aside(f"(saved; run it with: vxml test {path})")

    def _show(self, turn: Turn) -> Turn:
        self._script += expectation_lines(turn)
        for event in turn.events:
            if isinstance(event, Prompted):
                print(printable(describe(event) or ""))
            elif text := describe(event) or (self._traces and detail(event)):
                self._aside(f"  {shown(text)}")
        return turn

    def _ask(self, turn: Turn) -> Action:
        while True:
            try:
                line = input("> " if turn.waiting == "input" else f"{turn.waiting}> ")
                if not self._is_terminal:
                    print(line)
                if not self._obey(line):
                    action = parse_action(line)
                    if (needed := ONLY_DURING.get(type(action), turn.waiting)) != turn.waiting:
                        raise ValueError(f"no <{needed}> is waiting")
                    return action
            except EOFError:
                print("/hangup")
                return HangUp()
            except ValueError as error:
                print(f"vxml sim: {error}; see /help", file=sys.stderr)

    def _linger(self) -> None:
        """A call is best saved once it is whole."""
        self._aside("/save FILE keeps this call as a test. Enter leaves.")
        with suppress(EOFError):
            while self._obey(input("> ")):
                pass

    def _obey(self, line: str) -> bool:
        name, _, argument = line.strip().partition(" ")
        try:
            if command := self._commands.get(name.lower()):
                command(argument.strip())
        except (Event, OSError) as error:
            print(f"vxml sim: {error}", file=sys.stderr)
        return command is not None

    def _show_active(self, _: str) -> None:
        for mode, verb in _VERBS.items():
            rows = [samples(each, mode, _SHOWN + 1) for each in self._phone.listening.grammars]
            listed = [" | ".join(row[:_SHOWN]) + (" | ..." * (len(row) > _SHOWN)) for row in rows if row]
            for row in (mode in self._phone.listening.inputmodes and listed) or ["(nothing)"]:
                self._aside(f"  {verb:>5}: {row}")

    def _show_variables(self, expression: str) -> None:
        if expression:
            print(f"  {json.dumps(self._phone.value(expression), ensure_ascii=False)}")
        for name, value in {} if expression else self._phone.variables().items():
            print(f"  {name} = {value}")

    def _toggle_trace(self, _: str) -> None:
        self._traces = not self._traces
        self._aside(f"  (the trace is {'on' if self._traces else 'off'})")

    def _aside(self, text: str) -> None:
        print(f"\x1b[2m{text}\x1b[0m" if self._is_terminal else text)

    def _remember_lines(self) -> None:
        """History, and Tab for commands. It is never written to disk, as it holds PINs."""
        with suppress(ImportError):
            import readline

            names = [*self._commands, *(f"/{name}" for name in USAGE)]
            readline.set_completer_delims(" ")
            readline.set_completer(
                lambda text, index: [*(n for n in names if n.startswith(text)), None][index]
            )
            readline.parse_and_bind(
                "bind ^I rl_complete" if "libedit" in str(readline.__doc__) else "tab: complete"
            )
