"""What `vxml calls` and `vxml report` share: finding the server's database, and choosing calls."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from vxml_engine.cli import UsageError

if TYPE_CHECKING:
    from vxml_engine.records.history import Filter, History


def add_selection(parser: argparse.ArgumentParser) -> None:
    where = parser.add_argument_group("where the calls are (by default, where `vxml serve` keeps them)")
    where.add_argument("--data", type=Path, metavar="DIR", help="the server's data folder")
    where.add_argument("--config", type=Path, metavar="FILE", help="the server's configuration")
    where.add_argument("--database", metavar="URL", help="postgresql://USER@HOST/NAME or sqlite:///FILE")
    which = parser.add_argument_group("which calls")
    which.add_argument("--app", metavar="NAME")
    which.add_argument("--app-version", type=int, metavar="N", help="a deployed version of --app")
    which.add_argument("--reason", help="why it ended, such as hangup or error")
    which.add_argument("--caller", metavar="NUMBER")
    which.add_argument("--callee", metavar="NUMBER")
    which.add_argument("--since", metavar="TIME", help="a date or time in UTC, or an age such as 12h or 7d")
    which.add_argument("--until", metavar="TIME", help="only calls that began before this")


def selection(args: argparse.Namespace) -> Filter:
    from vxml_engine.records.history import Filter, moment

    try:
        since, until = (moment(text) if text else None for text in (args.since, args.until))
        return Filter(args.app, args.app_version, args.reason, args.caller, args.callee, since, until)
    except ValueError as error:
        raise UsageError(str(error)) from None


@contextmanager
def open_history(args: argparse.Namespace) -> Iterator[History]:
    from vxml_engine.records.database import Database
    from vxml_engine.records.history import History
    from vxml_engine.server.config import load_config

    config = load_config(args.config, {"data": args.data})
    with closing(Database(args.database or config.records.url, config.data)) as database:
        if database.file and not database.file.exists():
            raise UsageError(f"no calls are stored at {database.file}: give the server's --data or --config")
        yield History(database)
