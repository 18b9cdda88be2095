"""Draw an app's call flow, across its documents.

Mermaid goes to standard output. With -o, the file's suffix chooses: .html, .svg, .json, or else Mermaid.

examples:
  vxml graph apps/bank
  vxml graph apps/bank -o bank.html --coverage      (runs the app's scripts, and colours what they reach)
  vxml graph saved -o flow.svg                      (pages kept by --save-pages)
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from vxml_engine.cli import UsageError
from vxml_engine.cli._authoring import APP_HELP, add_app_options, must_exist, own_scripts, targets

_FORMATS = ("mermaid", "html", "svg", "json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", metavar="APP", help=APP_HELP)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write it here")
    parser.add_argument("--format", choices=_FORMATS, help="whatever the file's suffix")
    parser.add_argument(
        "--coverage", nargs="*", metavar="PATH", help="show what these scripts reach (default: the app's own)"
    )
    add_app_options(parser)


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.authoring.graph.flow import Flow, flow_of
    from vxml_engine.authoring.graph.formats import to_html, to_mermaid
    from vxml_engine.authoring.graph.svg import to_svg
    from vxml_engine.authoring.outline.site import Site
    from vxml_engine.authoring.scripts.reader import find_scripts, read_scripts
    from vxml_engine.authoring.scripts.reports import heading
    from vxml_engine.authoring.scripts.suite import Suite
    from vxml_engine.authoring.target import connections

    suffix = args.output.suffix.lower().removeprefix(".") if args.output else ""
    if suffix in ("gif", "jpeg", "jpg", "pdf", "png") and not args.format:
        raise UsageError(f"there is no .{suffix} output; a picture is .svg or .html")
    apps, coverage = targets(args), None
    target = apps.get(must_exist(args.app))
    async with connections():
        if args.coverage is not None:
            if not (
                files := find_scripts(
                    [Path(must_exist(each)) for each in args.coverage] or own_scripts(args.app)
                )
            ):
                raise UsageError("--coverage found no *.dialog file; name the scripts after it")
            suite = Suite(apps, args.app)
            for script in (each for file in files for each in read_scripts(file)):
                if (result := await suite.run(script)).failure:
                    print(f"vxml graph: {heading(result)}", file=sys.stderr)
            coverage = suite.coverage
        site = await Site(target).read()
    if not site.start:
        raise site.unreadable[0]
    writers: dict[str, Callable[[Flow], str]] = {
        "htm": to_html,
        "html": to_html,
        "svg": to_svg,
        "json": lambda flow: json.dumps(asdict(flow), indent=1) + "\n",
    }
    text = writers.get(args.format or suffix, to_mermaid)(flow_of(site, coverage))
    if args.output:
        args.output.write_text(text, "utf-8")
    else:
        print(text, end="")
    return 0
