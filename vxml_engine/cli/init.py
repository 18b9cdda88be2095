"""Write a starter app, with a test.

examples:
  vxml init pizza && vxml test pizza && vxml sim pizza
"""

from __future__ import annotations

import argparse
import shlex
from importlib.resources import files
from pathlib import Path

from vxml_engine.cli import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if need be; no file is overwritten")


def run(args: argparse.Namespace) -> int:
    starter = {
        args.folder / each.name: each for each in files("vxml_engine.authoring").joinpath("starter").iterdir()
    }
    if taken := [str(path) for path in starter if path.exists()]:
        raise UsageError(f"nothing was written, as there is already {' and '.join(sorted(taken))}")
    args.folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(starter):
        path.write_bytes(starter[path].read_bytes())
        print(f"wrote {path}")
    name = shlex.quote(str(args.folder))
    print(f"\nCall it:  vxml sim {name}\nTest it:  vxml test {name} --coverage\nServe it: vxml serve {name}")
    return 0
