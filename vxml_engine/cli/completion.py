"""Print a script that makes your shell complete vxml's commands and options.

examples:
  vxml completion bash > ~/.local/share/bash-completion/completions/vxml
  vxml completion zsh > "${fpath[1]}/_vxml"
"""

from __future__ import annotations

import argparse

from vxml_engine.cli import build_parser

_PATHS = ("APP", "DIR", "FILE", "GRAMMAR", "PATH", "WAV")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: argparse.Namespace) -> int:
    import shtab

    parsers = [build_parser()]
    for action in (action for parser in parsers for action in parser._actions):
        if isinstance(action, argparse._SubParsersAction):
            parsers += action.choices.values()
        elif action.metavar in _PATHS:
            vars(action)["complete"] = shtab.FILE
    print(shtab.complete(parsers[0], args.shell))
    return 0
