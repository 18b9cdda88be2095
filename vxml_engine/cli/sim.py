"""Call an app in text: no audio, no speech engine, nobody dialled.

Type what the caller says, or one of:
  /dtmf 1234#                     press keys
  /silence                        let the timeout pass (so does an empty line)
  /say 0.45 boston | 0.30 austin  be heard as this n-best list
  /record 5 #                     leave a 5 s recording, ended by a key or by "hangup"
  /transfer answer 30             decide a transfer; also busy, noanswer, network_busy
  /hangup

examples:
  vxml sim apps/travel
  vxml sim https://ivr.example.com/start.jsp --allow-host prompts.example.com
  printf 'reservations\\nhotel\\n' | vxml sim apps/travel --json
"""

from __future__ import annotations

import argparse
import json
import signal
import sys
from dataclasses import replace
from pathlib import Path

from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.settings import App, locate
from vxml_engine.interpreter.trace import AudioFailed, Ended, Logged, Prompted, TraceEvent, TransferStarted
from vxml_engine.simulator.actions import Action, HangUp, Waiting, parse_action
from vxml_engine.simulator.channel import TextChannel
from vxml_engine.simulator.protocol import to_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", metavar="APP", help="a .vxml file, a folder with index.vxml, or a URL")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="HOST", help="also fetch from HOST"
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="apply a server's settings and policy")


async def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would wait for the next line.

    async def actor(waiting: Waiting, listening: Listening) -> Action:
        while True:
            try:
                if args.json:
                    print(json.dumps({"event": "listen", "for": waiting}), flush=True)
                return parse_action(input("" if args.json else f"{waiting}> "))
            except EOFError:
                return HangUp()
            except ValueError as error:
                print(f"vxml sim: {error}", file=sys.stderr)

    session = Session(_app(args), TextChannel(actor), _print_json if args.json else _print_text)
    async with session.fetcher:
        ended = await session.run()
    if ended.error:
        print(f"vxml sim: {ended.error}: {ended.message}", file=sys.stderr)
    return 1 if ended.reason == "error" else 0


def _app(args: argparse.Namespace) -> App:
    name, url = locate(args.app)
    app = App(name, url, allow_transfers=("*",))
    if args.config:
        from vxml_engine.server.config import load_config

        app = load_config(args.config).app(name, url)
    return replace(app, allow_hosts=(*app.allow_hosts, *args.allow_host))


def _print_json(event: TraceEvent) -> None:
    if line := to_json(event):
        print(json.dumps(line), flush=True)


def _print_text(event: TraceEvent) -> None:
    match event:
        case Prompted():
            print(*(f"[{url.rpartition('/')[2]}]" for url in event.audio), event.text)
        case Logged():
            print(f"  (log: {event.text})")
        case AudioFailed():
            print(f"  ({event.where}: {event.cause})")
        case TransferStarted():
            print(f"  ({event.type} transfer to {event.dest})")
        case Ended():
            print(f"  (the call ended: {event.reason})")
