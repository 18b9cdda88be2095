"""Analyse stored calls: completion, hang-ups, troublesome fields, versions and satisfaction.

  vxml report                                  every app, as text
  vxml report --app bank --since 7d --json
  vxml report --html report.html               a page with plots, which needs no other file

An app tells how its task went with <log label="outcome">success</log>, and gives survey scores
with <log label="survey.NAME" expr="score"/> under the property vxml.sensitive=false.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from vxml_engine.cli._records import add_selection, open_history, selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument(
        "--html", nargs="?", const="-", metavar="FILE", help="write a page to FILE, or print it"
    )
    add_selection(parser)


def run(args: argparse.Namespace) -> int:
    from vxml_engine.records.report import formats
    from vxml_engine.records.report.summary import summarize

    which = selection(args)
    with open_history(args) as history:
        reports = summarize(history.all(which, events=True))
    text = (formats.as_html if args.html else formats.as_json if args.json else formats.as_text)(reports)
    if args.html in (None, "-"):
        print(text)
    else:
        Path(args.html).write_text(text, encoding="utf-8", errors="replace")
    return 0
