"""Answer phone calls with VoiceXML apps.

  vxml serve apps                       every app in the folder; dial sip:travel@127.0.0.1:5060
  vxml serve https://example.com/bank.vxml --allow-transfer 'tel:+1800*'
  vxml serve --config vxml.toml

Ctrl-C hangs up and stops. SIGTERM lets the live calls finish first.
"""

from __future__ import annotations

import argparse
import asyncio
import signal
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vxml_engine.server.server import Server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("apps", nargs="*", metavar="APP", help="a .vxml file, an app's folder, a folder of apps, or a URL")
    add("--http", metavar="HOST:PORT", help="default 127.0.0.1:8080; port 0 takes a free one")
    add("--sip", metavar="HOST:PORT", help="default 127.0.0.1:5060; port 0 takes a free one")
    add("--workers", type=int, metavar="N", help="media and dialog workers (default: one each for two cores)")
    add("--data", metavar="DIR", help="where call records are kept")
    add("--config", metavar="FILE", help="a TOML file of settings")
    add("--allow-host", action="append", default=[], metavar="HOST", help="let apps fetch from this host")
    add("--allow-transfer", action="append", default=[], metavar="GLOB", help="let apps transfer to these")
    add("--log-level", choices=["debug", "info", "warning", "error"], help="debug shows each step of a call")
    add("--sip-trace", action="store_true", default=None, help="log SIP messages, with secrets masked")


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
    from vxml_engine.server.logs import json_logs
    from vxml_engine.server.server import Server

    config = load_config(args.config, _options(args))
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    with json_logs(config.log_level):
        server = Server(config, args.apps)
        async with server.running():
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda number, _: loop.call_soon_threadsafe(signals.put_nowait, number))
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
    apps = [f"{name:{width}}  {server.telephony.address(name)}" for name in server.apps]
    sections = {
        "Apps": apps or ["none yet: name one, as in `vxml serve apps`"],
        "Speech": engines,
        "HTTP": [server.http.url],
        "Records": [server.database.name],
    }
    lines = [
        f"{'' if number else title:9}{line}"
        for title, body in sections.items()
        for number, line in enumerate(body)
    ]
    return "\n".join([*lines, "Ready for calls. Ctrl-C stops."])
