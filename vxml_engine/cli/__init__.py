"""The `vxml` command. Each subcommand is a module here, imported only when it runs.

A module has a docstring (its help, with examples), `add_arguments(parser)`, and `run(args)`, which
returns the exit status and may be a coroutine. Raising `UsageError` or an `Event` means unusable input.
"""

from __future__ import annotations

import argparse
import asyncio
import io
import os
import pkgutil
import sys
from importlib import import_module

from vxml_engine.events import Event


class UsageError(Exception):
    """The command cannot use what it was given."""


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="vxml", description="Run, test and serve VoiceXML applications.")
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    for name in [only] if only in names else names:
        module = import_module(f"{__name__}.{name}")
        command = subparsers.add_parser(
            str(name),
            help=(module.__doc__ or "").partition("\n")[0],
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    parser = build_parser(only=argv[0] if argv else None)
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"vxml-engine {version('vxml-engine')}")
        return 0
    if "run" not in args:
        parser.print_help(sys.stderr)
        return 2
    try:
        status = args.run(args)
        return int(asyncio.run(status) if asyncio.iscoroutine(status) else status)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader left, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if args.traceback:
            raise
        print(f"vxml {argv[0]}: {_explain(error)}", file=sys.stderr)
        return 2


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    expected = isinstance(error, UsageError | Event | OSError)
    return str(error) if expected else f"internal error: {error!r} (--traceback shows where)"
