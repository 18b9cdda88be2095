"""Starting the training process, and hearing how it went."""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

from cachetools import TTLCache

from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource

log = logging.getLogger(__name__)
TIME_LIMIT = 1800

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
_busy = threading.Lock()
_failures: TTLCache[Path, Event] = TTLCache(64, ttl=60)


def train(resource: Resource, path: Path, may_download: bool) -> None:
    """Returns once the model is at `path`."""
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", "vxml_engine.grammar.intents.training"],
            input=json.dumps([resource.text(), resource.url, str(path), may_download]),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _ONE_THREAD,
            timeout=TIME_LIMIT,
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        raise Event("error.noresource", f"training failed: {error}", Location(resource.url)) from None
    remark = process.stderr.strip().rpartition("\n")[2]
    if process.returncode:
        cause = f"training failed: {remark or f'exit status {process.returncode}'}"
        raise Event("error.noresource", cause, Location(resource.url))
    if process.stdout:
        name, cause, line = json.loads(process.stdout)
        raise Event(name, cause, Location(resource.url, line))
    if remark:
        log.warning("%s", remark)


def train_for_later(resource: Resource, path: Path) -> Event:
    """Starts training, unless some is under way, and gives the event for the call that cannot wait."""
    if failure := _failures.get(path):
        return Event(failure.name, failure.cause, failure.where)

    def work() -> None:
        try:
            train(resource, path, may_download=False)
        except Event as event:
            log.error("%s", event)
            _failures[path] = event
        finally:
            _busy.release()

    if _busy.acquire(blocking=False):
        threading.Thread(target=work, name="training", daemon=True).start()
    return Event("error.noresource", "this grammar is still being trained", Location(resource.url))
