"""Find an app's faults without running it.

An error would fail in a call; what runs is at most a warning. The summary at the end lists the vendor
features in use, and the hosts and transfers that a server must allow.

examples:
  vxml check apps/bank
  vxml check apps --json
  vxml check https://ivr.example.com/start.jsp      (sends only GETs without data)
"""

from __future__ import annotations

import argparse
import json

from vxml_engine.cli import UsageError
from vxml_engine.cli._authoring import add_app_options, must_exist, speech_settings, targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="an app, a folder of apps, or a grammar")
    parser.add_argument("--json", action="store_true", help="print one JSON object a finding")
    add_app_options(parser)


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.authoring.check.findings import Report
    from vxml_engine.authoring.check.run import check_location

    report = Report()
    for path in args.paths:
        await check_location(must_exist(path), targets(args), report, speech_settings(args))
    if not report.documents:
        raise UsageError(f"there is no VoiceXML document in {', '.join(args.paths)}")
    findings = report.findings
    errors = sum(each.severity == "error" for each in findings)
    for finding in findings:
        print(json.dumps(finding._asdict()) if args.json else finding)
    if not args.json:
        counts = {"document": report.documents, "error": errors, "warning": len(findings) - errors}
        print(", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items()))
        print("", *report.migration.lines(), sep="\n")
    return 1 if errors else 0
