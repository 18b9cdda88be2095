"""Calls as JSON or CSV, a piece of text at a time."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from vxml_engine.records.tables import calls as table

# A spreadsheet would run these as formulas, or read them as numbers and drop a leading + or 0.
_NOT_READ_AS_TEXT = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n']|[\d\s./:eE+-]*\d[\d\s./:eE+-]*$")


def as_json(calls: Iterable[dict[str, Any]]) -> Iterator[str]:
    """One array, with a call a line."""
    yield "["
    for index, call in enumerate(calls):
        yield (",\n" if index else "\n") + json.dumps(call)
    yield "\n]\n"


def as_csv(calls: Iterable[dict[str, Any]]) -> Iterator[str]:
    """A row a call, without events. The byte order mark tells Excel that it is UTF-8."""
    names = table.c.keys()
    yield "\ufeff" + ",".join(names) + "\r\n"
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for call in calls:
        writer.writerow(_cell(call[name]) for name in names)
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _NOT_READ_AS_TEXT.match(value) else value
