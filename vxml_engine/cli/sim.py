"""Call an app in text: no audio, no speech engine, nobody dialled.

Type what the caller says, or one of:
  /dtmf 1234#                     press keys
  /silence                        let the timeout pass (so does an empty line)
  /say 0.45 boston | 0.30 austin  be heard as this n-best list
  /record 5 #                     leave a 5 s recording, ended by a key or by "hangup"
  /transfer answer 30             decide a transfer; also busy, noanswer, network_busy
  /noise 0.7                      set the noise on the line, from 0 to 1
  /hangup
Without --json, there are also:
  /active                         the phrases and keys that are expected now
  /vars [EXPRESSION]              the variables, or the value of an expression
  /trace                          show or hide each element, request and event
  /save FILE                      keep the call so far as a test

examples:
  vxml sim apps/travel
  vxml sim apps/flights --from +12025550123 --date 2027-03-14 --save-test booking.dialog
  vxml sim https://ivr.example.com/start.jsp --allow-host prompts.example.com --save-pages saved
  printf 'reservations\\nhotel\\n' | vxml sim apps/travel --json
"""

from __future__ import annotations

import argparse
import json
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vxml_engine.cli import UsageError
from vxml_engine.cli._authoring import APP_HELP, add_app_options, targets

if TYPE_CHECKING:
    from vxml_engine.authoring.target import Target
    from vxml_engine.interpreter.channel import Listening
    from vxml_engine.interpreter.trace import Ended, TraceEvent
    from vxml_engine.simulator.circumstances import Circumstances

_CIRCUMSTANCES = {
    "from": ("NUMBER", "the caller's number or URI"),
    "to": ("NUMBER", "the number or URI that was dialled"),
    "header": ("'NAME: VALUE'", "a SIP header of the call; may be repeated"),
    "aai": ("TEXT", "session.connection.aai"),
    "date": ("DATE", "the date, and perhaps the time, that the app sees"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", metavar="APP", help=APP_HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument("--trace", action="store_true", help="show each element, request and event")
    parser.add_argument("--save-test", type=Path, metavar="FILE", help="add the call to this dialog script")
    for name, (metavar, purpose) in _CIRCUMSTANCES.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=purpose)
    add_app_options(parser, saves=True)


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.simulator.circumstances import Circumstances

    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would wait for the next line.
    if args.json and (args.trace or args.save_test):
        raise UsageError("--trace and --save-test do not go with --json")
    if args.save_test and not args.save_test.parent.is_dir():
        raise UsageError(f"cannot save to {args.save_test}: there is no such folder")
    circumstances, settings = Circumstances(), [f"allow-host {host}" for host in args.allow_host]
    for name in _CIRCUMSTANCES:
        for text in getattr(args, name):
            try:
                circumstances = circumstances.but(name, text)
            except ValueError as error:
                raise UsageError(f"--{name}: {error}") from None
            settings.append(f"{name} {text}")
    with targets(args) as apps:
        target = apps.get(args.app)
        ended = await (
            _for_a_program(target, circumstances)
            if args.json
            else _for_a_person(target, circumstances, settings, args)
        )
    return 1 if ended.reason == "error" else 0


async def _for_a_person(
    target: Target, circumstances: Circumstances, settings: list[str], args: argparse.Namespace
) -> Ended:
    from vxml_engine.authoring.console import Console
    from vxml_engine.authoring.scripts.steps import Setup

    commands = (__doc__ or "").split("\n\n")[1].replace("Without --json, there are also:\n", "")
    console = Console(target, Setup(circumstances=circumstances), settings, commands, args.trace)
    ended = await console.converse()
    if args.save_test:
        console.save(args.save_test)
    return _told(ended)


async def _for_a_program(target: Target, circumstances: Circumstances) -> Ended:
    from vxml_engine.interpreter.session import Session
    from vxml_engine.simulator.actions import Action, HangUp, Waiting, parse_action
    from vxml_engine.simulator.channel import TextChannel
    from vxml_engine.simulator.protocol import to_json

    async def actor(waiting: Waiting, listening: Listening) -> Action:
        while True:
            try:
                print(json.dumps({"event": "listen", "for": waiting}), flush=True)
                return parse_action(input())
            except EOFError:
                return HangUp()
            except ValueError as error:
                print(f"vxml sim: {error}", file=sys.stderr)

    def trace(event: TraceEvent) -> None:
        if line := to_json(event):
            print(json.dumps(line), flush=True)

    async with target.fetcher() as fetcher:
        connection, now = circumstances.connection, circumstances.now
        return _told(
            await Session(target.app, TextChannel(actor), trace, connection, fetcher=fetcher, now=now).run()
        )


def _told(ended: Ended) -> Ended:
    if ended.error:
        print(f"vxml sim: {ended.error}: {ended.message}", file=sys.stderr)
    return ended
