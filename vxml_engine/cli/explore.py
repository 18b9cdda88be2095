"""Walk an app with inputs from its own grammars, and report each uncaught error or trap as a short script.

It also tries silence, nonsense and hanging up, and goes on from where the app's own scripts get to.
It sends no POST, and no request off this machine, unless told to.

examples:
  vxml explore apps/bank
  vxml explore apps/bank -o apps/bank/found.dialog      (then: vxml test apps/bank)
  vxml explore http://127.0.0.1:8000/start.jsp --allow-post --save-pages saved
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from vxml_engine.cli import UsageError
from vxml_engine.cli._authoring import APP_HELP, add_app_options, must_exist, own_scripts, targets

if TYPE_CHECKING:
    from vxml_engine.authoring.explore.walk import Fault


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("app", metavar="APP", help=APP_HELP)
    add("-o", "--output", type=Path, metavar="FILE", help="add the scripts to this file")
    add("--scripts", nargs="*", metavar="PATH", help="the scripts to go on from (default: the app's own)")
    add("--calls", type=int, default=20_000, metavar="N", help="stop after so many (default: %(default)s)")
    add("--seconds", type=float, default=30, metavar="N", help="or after so long (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="draws other inputs from large grammars")
    add("--allow-post", action="store_true", help="send the app's POST requests")
    add("--allow-remote", action="store_true", help="make requests to other machines")
    add("--json", action="store_true", help="print one JSON object a fault")
    add_app_options(parser, saves=True)


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.authoring.coverage import describe
    from vxml_engine.authoring.explore.calls import Leave, is_local
    from vxml_engine.authoring.explore.walk import Explorer
    from vxml_engine.authoring.outline.site import Site
    from vxml_engine.authoring.scripts.reader import find_scripts, read_scripts
    from vxml_engine.authoring.target import connections, shown
    from vxml_engine.simulator.actions import Action

    if not (args.calls > 0 and args.seconds > 0):
        raise UsageError("--calls and --seconds must be above 0")
    files = find_scripts(
        own_scripts(args.app) if args.scripts is None else (Path(must_exist(p)) for p in args.scripts)
    )
    scripts = [each for file in files for each in read_scripts(file)]
    known = [tuple(step.does for step in each.steps if isinstance(step.does, Action)) for each in scripts]
    async with connections():
        with targets(args) as apps:
            target = apps.get(must_exist(args.app))
            if not (args.allow_remote or target.replay or is_local(target.app.url)):
                raise UsageError(
                    "this app is on another machine; --allow-remote lets explore call it thousands of times"
                )
            target.seen = {}
            explorer = Explorer(target, Leave(args.allow_post, args.allow_remote), args.seed)
            faults = await explorer.explore(known, args.calls, args.seconds)
        site = await Site(target, offline=True).read()
    for fault in faults:
        found = {"severity": fault.severity, "where": shown(fault.where), "message": shown(fault.message)}
        print(json.dumps(found | {"script": _script(fault)}) if args.json else _script(fault))
    if args.output and faults:
        from vxml_engine.authoring.scripts.writer import app_line, append

        settings = [app_line(args.app, args.output), *(f"allow-host {each}" for each in args.allow_host)]
        append(args.output, "\n".join(_script(fault, *settings) for fault in faults))
    errors = sum(each.severity == "error" for each in faults)
    if not args.json:
        print(*(f"not followed: {shown(each)}\n" for each in sorted(explorer.withheld)), sep="", end="")
        print(*describe(target.app.name, explorer.coverage.parts(site)), sep="\n")
        limit = "" if explorer.is_exhausted else "; there is more to try with higher --calls and --seconds"
        print(f"{explorer.calls} calls; errors: {errors}, warnings: {len(faults) - errors}{limit}")
    return 1 if errors else 0


def _script(fault: Fault, *settings: str) -> str:
    from vxml_engine.authoring.scripts.writer import action_line
    from vxml_engine.authoring.target import shown

    title = " ".join(shown(f"{fault.where}: {fault.severity}: {fault.message}").split())
    return "".join(
        [
            f"call {title}\n",
            *(f"  {line}\n" for line in (*settings, *map(action_line, fault.path), fault.assertion)),
        ]
    )
