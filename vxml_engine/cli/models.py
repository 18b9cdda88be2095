"""List, download and remove speech models.

vxml models                             what is installed, and which engines would be used
vxml models list --available            Vosk's recognition models
vxml models pull en-US                  the small Vosk model for a language
vxml models pull en_US-ljspeech-medium  a Piper voice
vxml models remove vosk-model-small-en-us-0.15
"""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from vxml_engine.cli import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "pull", "remove"], default="list")
    parser.add_argument("name", nargs="?", help="a model's name; for pull, a language will do")
    parser.add_argument("--available", action="store_true", help="list what can be pulled")
    parser.add_argument(
        "--models", type=Path, metavar="DIR", help="default: $VXML_MODELS, or your data folder"
    )
    parser.add_argument("--catalogue", metavar="URL", help="a mirror of Vosk's model-list.json")
    parser.add_argument("--json", action="store_true", help="list one object a line")


def run(args: argparse.Namespace) -> int:
    from vxml_engine.speech.downloads import VOSK_CATALOGUE
    from vxml_engine.speech.settings import default_models

    args.models, args.catalogue = args.models or default_models(), args.catalogue or VOSK_CATALOGUE
    if args.action != "list" and not args.name:
        raise UsageError(f"say which model to {args.action}")
    {"list": _offers if args.available else _list, "pull": _pull, "remove": _remove}[args.action](args)
    return 0


def _list(args: argparse.Namespace) -> None:
    from vxml_engine.speech.engines import describe
    from vxml_engine.speech.models import installed
    from vxml_engine.speech.settings import SpeechSettings

    found = installed(args.models)
    for model in found:
        size = sum(file.stat().st_size for file in model.path.rglob("*") if file.is_file())
        _show(args, model.path.name, model.engine, model.language, size)
    if not args.json:
        print(f"Installed in {args.models}: {len(found) or 'none'}")
        print(*describe(SpeechSettings(models=args.models)), sep="\n")


def _offers(args: argparse.Namespace) -> None:
    from vxml_engine.speech.downloads import catalogue

    for offer in catalogue(args.catalogue):
        if not offer.obsolete:
            _show(args, offer.name, "vosk", offer.language, offer.size)


def _show(args: argparse.Namespace, name: str, engine: str, language: str, size: int) -> None:
    if args.json:
        print(json.dumps({"name": name, "engine": engine, "language": language, "bytes": size}))
    else:
        print(f"{name:44} {engine:6} {language:6} {size / 1e6:6.0f} MB")


def _pull(args: argparse.Namespace) -> None:
    from vxml_engine.speech import downloads

    offer = None
    if not downloads.PIPER_VOICE.fullmatch(args.name):
        offer = downloads.find_offer(downloads.catalogue(args.catalogue), args.name)
    path = args.models / (offer.name if offer else args.name)
    if path.exists():
        print(f"{path} is already there")
        return
    shown = -1

    def progress(done: int, size: int) -> None:
        nonlocal shown
        step = 1 if sys.stderr.isatty() else 10
        if (percent := min(100, 100 * done // max(size, 1)) // step * step) > shown:
            shown = percent
            end = "\r" if step == 1 and percent < 100 else "\n"
            print(f"{path.name}: {percent} % of {size / 1e6:.0f} MB", end=end, file=sys.stderr, flush=True)

    if offer:
        downloads.pull_vosk(offer, args.models, progress)
    else:
        downloads.pull_piper(args.name, args.models)
    print(f"Installed {path}")


def _remove(args: argparse.Namespace) -> None:
    from vxml_engine.speech import downloads, models

    found = {model.path.name: model for model in models.installed(args.models)}
    if args.name not in found:
        raise UsageError(f"{args.name} is not in {args.models}, which has {', '.join(found) or 'no model'}")
    downloads.remove(found[args.name])
    print(f"Removed {args.name}")
