"""List, show or export stored calls.

vxml calls                                  the newest calls
vxml calls --app bank --reason error --since 12h
vxml calls 5f0c2e...                        one call's timeline
vxml calls --csv > calls.csv                all calls, a row each
vxml calls --json --events > calls.json     all calls, with their timelines
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

from vxml_engine.cli import UsageError
from vxml_engine.cli._records import add_selection, open_history, selection

LISTED = 20
COLUMNS = ("id", "started", "app", "version", "caller", "callee", "duration", "turns", "reason")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="show this call's timeline")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="export as JSON")
    formats.add_argument("--csv", action="store_true", help="export as CSV")
    parser.add_argument("--events", action="store_true", help="put each call's timeline in the JSON")
    parser.add_argument(
        "--limit", type=int, metavar="N", help=f"the newest N (default: list {LISTED}, export all)"
    )
    add_selection(parser)


def run(args: argparse.Namespace) -> int:
    from vxml_engine.records import export

    if args.limit is not None and args.limit < 1:
        raise UsageError("--limit must be at least 1")
    if args.events and not args.json:
        raise UsageError("--events goes with --json")
    which = selection(args)
    with open_history(args) as history:
        calls: Iterable[dict[str, Any]] = islice(history.all(which, args.events), args.limit)
        if args.id:
            if (call := history.call(args.id)) is None:
                raise UsageError(f"no stored call has the id {args.id}")
            calls = [call]
        if args.csv:  # As bytes, so that Windows leaves its line ends alone.
            sys.stdout.buffer.writelines(piece.encode() for piece in export.as_csv(calls))
        elif args.id and call:
            print(json.dumps(call, indent=2) if args.json else _timeline(call))
        elif args.json:
            sys.stdout.writelines(export.as_json(calls))
        else:
            print(_listing(list(islice(calls, args.limit or LISTED))))
    return 0


def _listing(calls: list[dict[str, Any]]) -> str:
    rows = [[name.upper() for name in COLUMNS], *([_text(call[name]) for name in COLUMNS] for call in calls)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines) if calls else "No stored calls match."


def _timeline(call: dict[str, Any]) -> str:
    lines = [f"{name:10} {_text(value)}" for name, value in call.items() if name != "events"]
    lines.append("")
    for event in call["events"]:
        details = (
            f"{name}={round(value, 3) if isinstance(value, float) else value!r}"
            for name, value in event.items()
            if name not in ("at", "event", "safe")
        )
        lines.append(f"{event['at']:9.3f}  {event['event']:16} {' '.join(details)}")
    return "\n".join(lines)


def _text(value: object) -> str:
    return "-" if value in (None, "") else str(value)
