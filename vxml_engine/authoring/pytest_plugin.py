"""The pytest plug-in. Every run of pytest loads it, so it imports the rest only when that is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from vxml_engine.authoring.pytest_calls import Call


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() != ".dialog":
        return None
    from vxml_engine.authoring.pytest_calls import ScriptFile

    return ScriptFile.from_parent(parent, path=file_path)


@pytest.fixture
def vxml_call() -> Iterator[Callable[..., Call]]:
    """`vxml_call(APP, *settings)` gives a call in text. Settings are a script's, such as `from 123`."""
    from vxml_engine.authoring.pytest_calls import Call

    with ExitStack() as calls:
        yield lambda app, *settings: calls.enter_context(Call(app, *settings))
