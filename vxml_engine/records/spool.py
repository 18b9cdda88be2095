"""Finished records on the local disk, until the database has them. They outlast an outage and a kill."""

from __future__ import annotations

import json
import logging
import threading
import time
import uuid
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

log = logging.getLogger(__name__)


class Record(NamedTuple):
    row: dict[str, Any]
    events: str
    """A JSON array."""


class Spool:
    """A file a batch, and a line a record: its row as JSON, a tab, and its events."""

    def __init__(self, folder: Path, limit: float) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._limit = limit
        self._lock = threading.Lock()
        self._sizes = {path: path.stat().st_size for path in sorted(folder.glob("*.calls"))}
        self.size = sum(self._sizes.values())

    def write(self, records: list[Record]) -> None:
        if self.size >= self._limit:
            raise OSError(f"{self._folder} has reached records.spool_megabytes")
        data = "".join(f"{json.dumps(row)}\t{events}\n" for row, events in records).encode()
        path = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.calls"
        try:
            path.write_bytes(data)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        with self._lock:
            self._sizes[path] = len(data)
            self.size += len(data)

    def oldest(self, count: int) -> list[Path]:
        with self._lock:
            return list(islice(self._sizes, count))

    def read(self, path: Path) -> list[Record]:
        try:
            *lines, rest = path.read_text(encoding="utf-8", errors="replace").split("\n")
        except FileNotFoundError:  # Another server with the same data folder has stored it.
            return []
        records = []
        for line in lines:
            row, _, events = line.partition("\t")
            try:
                records.append(Record(json.loads(row), events))
            except ValueError:
                log.error("a record in %s is damaged", path)
        if rest:
            log.error("the last record in %s was cut short", path)
        return records

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        with self._lock:
            self.size -= self._sizes.pop(path)
