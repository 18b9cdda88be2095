"""Answer phone calls with VoiceXML apps.

  vxml serve apps                       every app in the folder; dial sip:travel@127.0.0.1:5060
  vxml serve https://example.com/bank.vxml --allow-transfer 'tel:+1800*'
  vxml serve --config vxml.toml
  vxml serve apps --reload              while authoring: follow edits, and log their faults

Ctrl-C hangs up and stops. SIGTERM lets the live calls finish first.
"""

from __future__ import annotations

import argparse
import asyncio
import signal
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vxml_engine.server.server import Server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("apps", nargs="*", metavar="APP", help="a .vxml file, an app's folder, a folder of apps, or a URL")
    add(
        "--http", type=_address, metavar="[HOST:]PORT", help="default 127.0.0.1:8080; port 0 takes a free one"
    )
    add("--sip", type=_address, metavar="[HOST:]PORT", help="default 127.0.0.1:5060; port 0 takes a free one")
    add("--workers", type=int, metavar="N", help="media and dialog workers (default: one each for two cores)")
    add("--data", metavar="DIR", help="where call records and deployed apps are kept")
    add("--config", metavar="FILE", help="a TOML file of settings")
    add("--reload", action="store_true", help="follow edits to apps and their settings, and check each")
    add("--allow-host", action="append", default=[], metavar="HOST", help="let apps fetch from this host")
    add("--allow-transfer", action="append", default=[], metavar="GLOB", help="let apps transfer to these")
    add("--log-level", choices=["debug", "info", "warning", "error"], help="debug shows each step of a call")
    add("--sip-trace", action="store_true", default=None, help="log SIP messages, with secrets masked")


def _address(text: str) -> str:
    return f"127.0.0.1:{text}" if text.isdecimal() else text


def _options(args: argparse.Namespace) -> dict[str, Any]:
    return {
        "workers": args.workers,
        "data": args.data,
        "log_level": args.log_level,
        "http": {"listen": args.http},
        "sip": {"listen": args.sip, "trace": args.sip_trace},
        "defaults": {"allow_hosts": tuple(args.allow_host), "allow_transfers": tuple(args.allow_transfer)},
    }


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.server.config import load_config
    from vxml_engine.server.deployment.reload import keep_reloading, uncached
    from vxml_engine.server.logs import json_logs
    from vxml_engine.server.server import Server

    load = partial(load_config, args.config, uncached(_options(args)) if args.reload else _options(args))
    config = load()
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    with json_logs(config.log_level):
        server = Server(config, args.apps)
        async with server.running():
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda number, _: loop.call_soon_threadsafe(signals.put_nowait, number))
            if args.reload:
                server.spawn(keep_reloading(server, args.apps, load, args.config))
            print(_banner(server), flush=True)
            if await signals.get() == signal.SIGTERM:
                waits = [asyncio.create_task(server.drain()), asyncio.create_task(signals.get())]
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    return 0


def _banner(server: Server) -> str:
    from vxml_engine.speech.engines import describe

    engines = describe(server.config.speech_for())
    engines += [
        f"{line} (in {name})"
        for name in server.apps
        for line in describe(server.config.speech_for(name))
        if line not in engines
    ]
    width = max(map(len, server.apps), default=0)
    deployed = {name: f"  (deployed version {each.version})" for name, each in server.catalog.serving.items()}
    apps = [
        f"{name:{width}}  {server.telephony.address(name)}{deployed.get(name, '')}" for name in server.apps
    ]
    sections = {
        "Apps": apps or ["none yet: name one, as in `vxml serve apps`, or send one with `vxml deploy`"],
        "Speech": engines,
        "Records": [server.database.name],
        "Console": [f"{server.http.url}  (open it to call an app)"],
    }
    lines = [
        f"{'' if number else title:9}{line}"
        for title, body in sections.items()
        for number, line in enumerate(body)
    ]
    return "\n".join([*lines, "Ready for calls. Ctrl-C stops."])
