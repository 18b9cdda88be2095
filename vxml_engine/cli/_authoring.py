"""The options that the author's commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vxml_engine.cli import UsageError

if TYPE_CHECKING:
    from vxml_engine.authoring.target import Targets
    from vxml_engine.speech.settings import SpeechSettings

APP_HELP = "a .vxml file, a folder with index.vxml, a URL, or a folder of saved pages"


def add_app_options(parser: argparse.ArgumentParser, saves: bool = False) -> None:
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="HOST", help="also fetch from HOST"
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="apply a server's settings and policy")
    if saves:
        parser.add_argument(
            "--save-pages", type=Path, metavar="DIR", help="keep what is fetched; DIR is then an APP"
        )


def targets(args: argparse.Namespace) -> Targets:
    from vxml_engine.authoring.target import Targets

    return Targets(args.allow_host, args.config and _config(args).app, getattr(args, "save_pages", None))


def speech_settings(args: argparse.Namespace) -> SpeechSettings | None:
    return _config(args).speech_for() if args.config else None


def must_exist(location: str) -> str:
    if "://" not in location and not (Path(location).exists() or Path(location.partition("#")[0]).exists()):
        raise UsageError(f"{location}: no such file or folder")
    return location


def _config(args: argparse.Namespace) -> Any:
    from vxml_engine.server.config import load_config

    return load_config(args.config)


def own_scripts(app: str) -> list[Path]:
    """Where an app keeps its scripts. A lone document's folder may hold anything."""
    path = Path(app).parent if Path(app).name == "index.vxml" else Path(app)
    return [path] if "://" not in app and path.is_dir() else []
