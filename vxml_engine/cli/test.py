"""Run dialog scripts: files named *.dialog that read like a transcript.

  call books a hotel
    hear Please say one of
    say reservations
    press 2
    hear You chose hotel
    end exit

examples:
  vxml test apps/travel
  vxml test apps --min-coverage 100 --junit results.xml
  vxml test apps/travel --audio                     (through synthesised speech and the recogniser)
  vxml test apps/travel --sip sip:travel@127.0.0.1  (against a running `vxml serve`)
"""

from __future__ import annotations

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from vxml_engine.cli import UsageError
from vxml_engine.cli._authoring import add_app_options, must_exist, speech_settings, targets

if TYPE_CHECKING:
    from vxml_engine.authoring.scripts.suite import PhoneMaker, Suite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a script, or a folder to search for them")
    parser.add_argument(
        "-k", dest="words", default="", metavar="TEXT", help="only the calls with this in their name"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show every call's transcript")
    parser.add_argument("--app", metavar="APP", help="call this instead of each script's own app")
    parser.add_argument("--coverage", action="store_true", help="name what no script reached")
    parser.add_argument("--min-coverage", type=float, metavar="PERCENT", help="also fail if an app has less")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--audio", action="store_true", help="speak to the real recogniser")
    modes.add_argument(
        "--sip", metavar="URI", help="call a running server; VXML_SIP_PASSWORD holds any password"
    )
    parser.add_argument(
        "--http", metavar="URL", help="that server's API (default: VXML_SERVER, or port 8080 of its host)"
    )
    parser.add_argument("--user", default="caller", help="who calls over SIP")
    add_app_options(parser, saves=True)


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.authoring.scripts import reports
    from vxml_engine.authoring.scripts.reader import find_scripts, read_scripts
    from vxml_engine.authoring.scripts.suite import Suite
    from vxml_engine.authoring.target import connections

    start = perf_counter()
    covers = args.coverage or args.min_coverage is not None
    if not 0 <= (args.min_coverage or 0) <= 100:
        raise UsageError("--min-coverage is from 0 to 100")
    if args.sip and (covers or args.save_pages):
        raise UsageError("coverage and --save-pages do not go with --sip, as the server fetches the pages")
    files = find_scripts(Path(must_exist(path)) for path in args.paths)
    scripts = [
        each for file in files for each in read_scripts(file) if args.words.lower() in each.name.lower()
    ]
    if not scripts:
        wanted = f"no call is named like {args.words!r}" if files else "there is no *.dialog file"
        print(f"vxml test: no tests: {wanted} in {', '.join(args.paths)}", file=sys.stderr)
        return 1
    results = []
    async with connections():
        with targets(args) as apps:
            dialled = args.sip if "@" in (args.sip or "") else None  # Then the server knows the app.
            suite = Suite(apps, must_exist(args.app) if args.app else dialled, _phone(args))
            for script in scripts:
                results.append(result := await suite.run(script))
                if args.verbose or result.status != "passed":
                    transcript = [] if result.failure or not args.verbose else reports.transcript(result)
                    print(
                        reports.heading(result),
                        *transcript,
                        *filter(None, [reports.explain(result)]),
                        "",
                        sep="\n",
                        flush=True,
                    )
        covered = not covers or await _report_coverage(suite, args.min_coverage or 0)
    if args.junit:
        args.junit.parent.mkdir(parents=True, exist_ok=True)
        args.junit.write_bytes(reports.junit(results))
    print(reports.summary(results, perf_counter() - start))
    if (args.audio or args.sip) and any(each.failure for each in results):
        _advise_on_voice(args)
    checked_something = any(each.checked or each.status == "passed" for each in results)
    return 0 if covered and checked_something and not any(each.failure for each in results) else 1


def _phone(args: argparse.Namespace) -> PhoneMaker:
    if args.audio:
        from vxml_engine.authoring.scripts.speech_phone import SpeechPhone
        from vxml_engine.speech.offline import OfflineSpeech

        return partial(SpeechPhone, speech=OfflineSpeech(speech_settings(args)))
    if args.sip:
        from vxml_engine.authoring.scripts.sip_phone import Server, SipPhone
        from vxml_engine.sip.uri import Uri, join_host

        try:
            if not (host := Uri.parse(args.sip).host):
                raise ValueError("it names no host")
        except ValueError as error:
            raise UsageError(f"--sip takes sip:NAME@HOST:PORT: {error}") from None
        http = args.http or os.environ.get("VXML_SERVER") or join_host(host, 8080)
        token, password = os.environ.get("VXML_TOKEN"), os.environ.get("VXML_SIP_PASSWORD")
        server = Server(args.sip, http if "://" in http else f"http://{http}", token, args.user, password)
        return partial(SipPhone, server=server)
    from vxml_engine.authoring.scripts.text_phone import TextPhone

    return TextPhone


def _advise_on_voice(args: argparse.Namespace) -> None:
    from vxml_engine.speech.engines import choose_synthesizer
    from vxml_engine.speech.settings import SpeechSettings

    if choose_synthesizer(speech_settings(args) or SpeechSettings(), "en-US").engine == "pyttsx3":
        advice = "install the extra `piper`, and run `vxml models pull en_US-ljspeech-medium`"
        print(
            f"vxml test: recognisers find the embedded voice hard; for a natural caller, {advice}",
            file=sys.stderr,
        )


async def _report_coverage(suite: Suite, least: float) -> bool:
    from vxml_engine.authoring.coverage import describe, percent
    from vxml_engine.authoring.outline.sources import UNEXAMINED
    from vxml_engine.authoring.target import shown

    enough = True
    for site in await suite.sites():
        parts = suite.coverage.parts(site)
        print(*describe(site.app.name, parts), sep="\n")
        unread = [event for event in site.unreadable if event.name != UNEXAMINED]
        print(*(f"  not counted: {shown(event)}\n" for event in unread), sep="", end="")
        if percent(parts) < least or (unread and least == 100):
            print(f"vxml test: {site.app.name} has less coverage than {least:g} %", file=sys.stderr)
            enough = False
    return enough
