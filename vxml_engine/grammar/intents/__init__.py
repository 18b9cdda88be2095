"""Grammars learned from examples: `*.intents.yml`."""

from __future__ import annotations

import asyncio
import logging
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache

from vxml_engine.events import Event, Location
from vxml_engine.fetch.files import read_file
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar.base import Grammar
from vxml_engine.grammar.intents import jobs, store
from vxml_engine.grammar.intents.learned import LearnedGrammar

if TYPE_CHECKING:
    from vxml_engine.grammar.intents.model import Model

log = logging.getLogger(__name__)
SUFFIXES = (".intents.yml", ".intents.yaml")
_EXTRA = ("filelock", "huggingface_hub", "onnxruntime", "pycrfsuite", "sklearn", "tokenizers", "yaml")

_models: LRUCache[Path, Model] = LRUCache(32)
_opening: dict[Path, asyncio.Task[Model]] = {}
_in_calls = False


def never_wait_for_training() -> None:
    """For a process that takes calls: an untrained grammar throws at once, and is trained for later ones."""
    global _in_calls
    _in_calls = True


async def load(resource: Resource, language: str | None = None) -> Grammar:
    path = store.path_for(resource.body, resource.charset)
    if not (model := _models.get(path)):
        # Calls that arrive together share one opening, and one that hangs up does not cancel it.
        if not (task := _opening.get(path)):
            task = _opening[path] = asyncio.create_task(asyncio.to_thread(_obtain, resource, path))
            task.add_done_callback(lambda _: _opening.pop(path))
        model = _models[path] = await asyncio.shield(task)
    return LearnedGrammar(path, language, model)


async def train_ahead(folder: Path) -> None:
    """Trains every examples file under `folder` that is not trained yet."""
    for file in await asyncio.to_thread(_examples_files, folder):
        resource = read_file(file.resolve().as_uri())
        _need_extra(resource)
        await asyncio.to_thread(jobs.train, resource, store.path_for(resource.body, None), may_download=True)


def _examples_files(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if name.lower().endswith(SUFFIXES) and name[0] != "."]
    return sorted(files)


def _need_extra(resource: Resource) -> None:
    if not all(map(find_spec, _EXTRA)):
        cause = "learned grammars need an extra: uv sync --extra intents, or pip install '.[intents]'"
        raise Event("error.unsupported.format", cause, Location(resource.url))


def _obtain(resource: Resource, path: Path) -> Model:
    _need_extra(resource)
    from vxml_engine.grammar.intents.model import Model

    model = Model.open(path)
    if not _in_calls and (not model or model.provisional):
        jobs.train(resource, path, may_download=True)
        model = Model.open(path)
    if not model:
        raise jobs.train_for_later(resource, path)
    if model.provisional:
        log.warning(
            "%s was trained without the embedding model, so it is less accurate", Location(resource.url)
        )
    return model
