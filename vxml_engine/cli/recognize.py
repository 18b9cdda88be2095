"""Recognise recorded speech against a grammar, just as a call would.

    vxml recognize menu.grxml hotel.wav
    vxml recognize 'builtin:grammar/digits?length=5' clips/*.wav --json
    vxml recognize menu.grxml hotel.wav --asr vosk:/path/to/model --nbest 3

Exit status: 0 if every file matched, 1 if one did not, 2 if one could not be read.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vxml_engine.cli import UsageError
from vxml_engine.events import Event

if TYPE_CHECKING:
    from vxml_engine.interpreter.channel import Listening
    from vxml_engine.speech.offline import Decision


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("grammar", help="a file, a URL or a builtin: URI")
    parser.add_argument("files", nargs="+", metavar="WAV", help="audio files, one utterance each")
    parser.add_argument("--asr", metavar="NAME", help="pocketsphinx, vosk, vosk:MODEL or a plug-in")
    parser.add_argument("--language", default="en-US", help="for a grammar that names none")
    parser.add_argument("--models", type=Path, metavar="DIR", help="the folder that `vxml models` fills")
    parser.add_argument("--nbest", type=int, default=1, metavar="N", help="the property maxnbest")
    parser.add_argument("--confidencelevel", type=float, default=0.5, metavar="LEVEL")
    parser.add_argument("--json", action="store_true", help="print one object a file")


async def run(args: argparse.Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # On matrices this small, threads only spin.
    from vxml_engine.fetch.fetcher import Fetcher
    from vxml_engine.fetch.policy import Policy
    from vxml_engine.fetch.resource import to_url
    from vxml_engine.grammar.loader import load
    from vxml_engine.interpreter.channel import Listening
    from vxml_engine.interpreter.prompts import Audio
    from vxml_engine.media.files import decode
    from vxml_engine.speech import engines
    from vxml_engine.speech.offline import OfflineSpeech
    from vxml_engine.speech.settings import SpeechSettings, default_models

    if args.nbest < 1 or not 0 <= args.confidencelevel <= 1:
        raise UsageError("--nbest is 1 or more, and --confidencelevel is from 0 to 1")
    async with Fetcher(Policy(url := to_url(args.grammar))) as fetcher:
        grammar = await load(url, fetcher.get, language=args.language)
    language = grammar.language or args.language
    settings = SpeechSettings(
        ((language, args.asr),) if args.asr else (), (), args.models or default_models()
    )
    engines.check(settings)
    if "voice" not in grammar.modes:
        raise UsageError(f"{args.grammar} is a grammar for keys, not speech")
    if not engines.choose_recognizer(settings, language):
        raise UsageError(f"there is no recogniser for {language}: try `vxml models pull {language}`")
    listening = Listening(
        (grammar,), language=language, maxnbest=args.nbest, confidencelevel=args.confidencelevel
    )
    speech, status = OfflineSpeech(settings), 0
    for file in args.files:
        try:
            pcm = decode(Audio(Path(file).resolve().as_uri(), Path(file).read_bytes()))
        except (OSError, Event) as error:
            print(f"vxml recognize: {error}", file=sys.stderr)
            status = 2
            continue
        report = {"file": file} | _report(await speech.recognize(pcm, listening), listening)
        print(json.dumps(report, ensure_ascii=False) if args.json else _for_a_person(report), flush=True)
        status = max(status, report["result"] != "match")
    return status


def _report(decision: Decision, listening: Listening) -> dict[str, Any]:
    from vxml_engine.interpreter.recognition import understand

    heard = decision.input
    understood = [] if heard.too_long or not heard.mode else understand(heard, listening)
    best = understood[0] if understood else next(iter(heard.hypotheses), None)
    return {
        "result": "match" if understood else "nomatch" if heard.mode else "noinput",
        "utterance": best.utterance if best else "",
        "interpretation": understood[0].interpretation if understood else None,
        "confidence": best.confidence if best else 0,
        "decided_at": decision.at,
        "nbest": [{"utterance": each.utterance, "confidence": each.confidence} for each in heard.hypotheses],
    }


def _for_a_person(report: dict[str, Any]) -> str:
    guesses = ", ".join(f'"{each["utterance"]}" {each["confidence"]:.2f}' for each in report["nbest"])
    outcome = report["result"]
    if outcome == "match":
        outcome = json.dumps(report["interpretation"], ensure_ascii=False)
    return f"{report['file']}: {outcome} at {report['decided_at']:.2f} s" + (
        f" ({guesses})" if guesses else ""
    )
