"""Match text against a grammar, list sample sentences, or convert it to SRGS.

examples:
  vxml grammar match cities.grxml "to Boston, please"
  vxml grammar match builtin:grammar/date "next Friday" --json
  vxml grammar match "builtin:dtmf/digits?length=4" - < keys.txt
  vxml grammar generate menu.gsl --count 20
  vxml grammar convert menu.gsl --to xml > menu.grxml
"""

from __future__ import annotations

import argparse
import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vxml_engine.cli import UsageError
from vxml_engine.events import Event

if TYPE_CHECKING:
    from vxml_engine.grammar.base import Grammar, Mode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    match = actions.add_parser("match", help="say whether text matches, and what it means")
    generate = actions.add_parser("generate", help="print sample sentences")
    convert = actions.add_parser("convert", help="print the grammar as standard SRGS")
    for action in (match, generate, convert):
        action.add_argument(
            "grammar", metavar="GRAMMAR", help="a file, URL or builtin: URI, with an optional #rule"
        )
        action.add_argument("--dtmf", action="store_true", help="keys, not words")
        action.add_argument("--type", help="its media type, where the content does not tell")
        action.add_argument("--language", default="en-US", help="where it declares none (default: en-US)")
        action.add_argument(
            "--allow-host", action="append", default=[], metavar="HOST", help="fetch from here too"
        )
        action.add_argument(
            "--traceback", action="store_true", default=argparse.SUPPRESS, help=argparse.SUPPRESS
        )
    for action in (match, generate):
        action.add_argument("--json", action="store_true", help="print one JSON object a line")
        action.add_argument("--strict", action="store_true", help="refuse what SRGS 1.0 forbids")
    match.add_argument("text", metavar="TEXT", help="words or keys; - reads one input a line")
    match.add_argument("--no-tags", action="store_true", help="parse without running the tags")
    match.add_argument("--now", type=datetime.fromisoformat, metavar="DATE", help='the date of "today"')
    match.add_argument(
        "--min-confidence",
        type=float,
        default=0.5,
        help="for learned grammars (default: 0.5; 0 rejects nothing)",
    )
    generate.add_argument("-n", "--count", type=int, default=10, help="at most this many (default: 10)")
    generate.add_argument("--seed", type=int, default=0, help="another seed gives other sentences")
    convert.add_argument("--to", choices=["xml", "abnf"], default="xml", help="the form (default: xml)")


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.fetch.fetcher import Fetcher
    from vxml_engine.fetch.policy import Policy
    from vxml_engine.fetch.resource import to_url
    from vxml_engine.grammar import loader

    url = to_url(args.grammar)
    mode: Mode = "dtmf" if args.dtmf else "voice"
    options: dict[str, Any] = {"media_type": args.type, "mode": mode, "language": args.language}
    # A grammar's app may begin in any folder above it, so a local grammar may refer to any local file.
    disk = Path(args.grammar).resolve().anchor if url.startswith("file:") else None
    async with Fetcher(Policy(Path(disk).as_uri() if disk else url, args.allow_host)) as fetcher:
        if args.action == "convert":
            from vxml_engine.grammar.convert import standardise, to_abnf, to_xml

            source = await loader.load_source(url, fetcher.get, **options)
            if source.header.mixed and not args.dtmf:
                print(
                    "vxml grammar: SRGS keeps words and keys apart; --dtmf converts the keys", file=sys.stderr
                )
            source = standardise(source, mode if args.dtmf else None, url.partition("#")[2])
            print((to_xml if args.to == "xml" else to_abnf)(source), end="")
            return 0
        grammar = await loader.load(url, fetcher.get, strict=args.strict, **options)
    if "voice" not in grammar.modes:
        mode = "dtmf"
    if args.action == "generate":
        return _generate(grammar, mode, args)
    status = 0
    text = args.text.encode(errors="surrogateescape").decode(errors="replace")  # UTF-8 in an ASCII locale.
    for line in sys.stdin if text == "-" else [text]:
        result = _match(grammar, line.strip().removeprefix("\ufeff"), mode, args)
        print(json.dumps(result, ensure_ascii=False) if args.json else _describe(result), flush=True)
        if "error" in result:
            print(f"vxml grammar: {result['message']}", file=sys.stderr)
        status |= not result["match"]
    return status


def _match(grammar: Grammar, text: str, mode: Mode, args: argparse.Namespace) -> dict[str, Any]:
    from vxml_engine.grammar.compiled import RuleGrammar
    from vxml_engine.grammar.matcher import notation

    result: dict[str, Any] = {"match": False}
    try:
        if isinstance(grammar, RuleGrammar):
            if (parse := grammar.parse(text, mode)) is None:
                return result
            result["parse"] = notation(grammar.compiled(mode)[0], parse)
            if args.no_tags:
                return result | {"match": True}
        if (meaning := grammar.match(text, mode, args.now)) is None:
            return {"match": False}
    except Event as fault:
        return result | {"error": fault.name, "message": str(fault)}
    if not isinstance(grammar, RuleGrammar):
        result["confidence"] = meaning.confidence
    if meaning.confidence < args.min_confidence and "confidence" in result:
        return result
    return {"match": True, "interpretation": meaning.interpretation, "utterance": meaning.utterance} | {
        key: value for key, value in result.items() if key != "match"
    }


def _describe(result: dict[str, Any]) -> str:
    sure = f" (confidence {result['confidence']:.2f})" if "confidence" in result else ""
    if not result["match"]:
        return str(result.get("error", f"no match{sure}"))
    if "interpretation" not in result:
        return f"match: {result['parse']}"
    return f"match: {json.dumps(result['interpretation'], ensure_ascii=False)}{sure}"


def _generate(grammar: Grammar, mode: Mode, args: argparse.Namespace) -> int:
    from vxml_engine.grammar.compiled import RuleGrammar

    if not isinstance(grammar, RuleGrammar):
        raise UsageError(f"{args.grammar} takes free speech, so it has no rules to generate from")
    sentences = grammar.generate(args.count, mode, args.seed)
    for text in sentences:
        if args.json:
            meaning = grammar.match(text, mode)
            print(
                json.dumps(
                    {"text": text, "interpretation": meaning and meaning.interpretation}, ensure_ascii=False
                )
            )
        else:
            print(text)
    if not sentences and args.count > 0:
        print(f"vxml grammar: found no {mode} input that {args.grammar} matches", file=sys.stderr)
        return 1
    return 0
