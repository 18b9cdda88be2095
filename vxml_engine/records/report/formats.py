"""A report as text, as JSON, or as a page that needs no other file."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict

from vxml_engine.records.call import clean
from vxml_engine.records.report.layout import Section, headline, sections
from vxml_engine.records.report.summary import AppReport

WIDTH = 100
NO_CALLS = "No stored calls match."
INTERVALS = "Turns, seconds and satisfaction are means. Every range is a 95% confidence interval."


def as_json(reports: list[AppReport]) -> str:
    return json.dumps({"apps": [asdict(report) for report in reports]}, indent=2, allow_nan=False)


def as_html(reports: list[AppReport]) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    apps = [(report.app, headline(report), list(sections(report))) for report in reports]
    return templates.get_template("page.html").render(apps=apps, note=INTERVALS if apps else NO_CALLS)


def as_text(reports: list[AppReport]) -> str:
    lines = []
    for report in reports:
        lines += [report.app, "=" * len(report.app), *align([list(each) for each in headline(report)]), ""]
        for section in sections(report):
            notes = [line for note in section.notes for line in textwrap.wrap(note, WIDTH)]
            lines += [section.title, *(f"  {clean(line)}" for line in notes), *_table(section), ""]
    return "\n".join([*lines, INTERVALS if reports else NO_CALLS])


def _table(section: Section) -> list[str]:
    written = [index for index, heading in enumerate(section.headings) if heading]
    rows = [
        [f"{row[i]:,}" if isinstance(row[i], int) else str(row[i]) for i in written] for row in section.rows
    ]
    return align([[section.headings[i] for i in written], *rows]) if rows else []


def align(rows: list[list[str]]) -> list[str]:
    """The first column to the left and the rest to the right. No caller's text can steer the terminal."""
    rows = [[clean(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
