"""Where trained models rest: one file each, named by its examples' content."""

from __future__ import annotations

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

FORMAT = 1
"""Raise it with any change to what training writes, or to what that means."""
MAX_BYTES = 2 << 30
OFF = "off"


def embeddings() -> str:
    """The folder of the embedding model, `off`, or nothing for the default."""
    return os.environ.get("VXML_EMBEDDINGS", "")


def folder() -> Path:
    return Path(os.environ.get("VXML_INTENTS_CACHE") or user_cache_path("vxml-engine") / "intents").absolute()


def path_for(body: bytes, charset: str | None) -> Path:
    digest = sha256(f"{FORMAT} {embeddings()} {charset}\n".encode() + body).hexdigest()
    return folder() / f"{digest}.npz"


def prune() -> None:
    """Every edit of an examples file leaves a model behind. Those opened longest ago go first."""
    with suppress(OSError):  # Another process is pruning too.
        total = 0
        for path in sorted(folder().glob("*.npz"), key=os.path.getmtime, reverse=True):
            if (total := total + path.stat().st_size) > MAX_BYTES:
                path.unlink()
