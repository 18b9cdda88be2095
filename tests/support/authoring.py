"""The author's commands, run in this process on files and a server that a test sets up."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from unittest.mock import patch

from tests.support.dialogs import vxml
from tests.support.needs import ROOT, absent
from tests.support.threaded_site import answering
from vxml_engine.cli import main

APPS = sorted(each.parent for each in ROOT.glob("apps/*/index.vxml"))


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(*arguments, typed=""):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch.object(sys, "stdin", io.StringIO(typed)):
        status = main(list(map(str, arguments)))
    return Run(status, out.getvalue(), err.getvalue())


def write(folder, index=None, **files):
    """`a_vxml` names a.vxml. A document's text is wrapped in <vxml> if it is not already."""
    for key, content in {"index_vxml": index, **files}.items():
        if content is not None:
            path = folder / ".".join(key.rsplit("_", 1))
            path.parent.mkdir(parents=True, exist_ok=True)
            wrap = isinstance(content, str) and path.suffix == ".vxml" and "<vxml" not in content
            content = vxml(content) if wrap else content
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def needs_extras_of(app):
    if any(app.glob("*.intents.yml")) and not find_spec("sklearn"):
        absent("the extra `intents` is not installed")


def pages(requests, **by_name):
    """A handler for `serving`. A page is a document's body, or a function of the data that was sent."""

    def answer(method, path, sent):
        requests.append((method, path))
        page = by_name.get(path[1:])
        return None if page is None else vxml(page(sent) if callable(page) else page)

    return answering(answer)
