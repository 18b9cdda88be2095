"""Place a scripted SIP call.

The steps run in order. Each of --say, --play and --keys first waits for a prompt to end, unless it
follows --wait. After the last step the caller listens once more, and hangs up.

examples:
  vxml call sip:travel@127.0.0.1 --keys 1 --say "rental car" --save heard.wav
  vxml call sip:bank@127.0.0.1 --keys 1234# --silence --play zip.wav
  vxml call sip:travel@127.0.0.1 --wait 0.5 --keys 1        (barges in)
  VXML_SIP_PASSWORD=... vxml call sips:bank@ivr.example.com --user alice --srtp
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vxml_engine.cli import UsageError

if TYPE_CHECKING:
    from vxml_engine.sip.caller import Caller

_LINES = {
    "answered": "answered: call {call}",
    "prompt": "heard {seconds:.1f} s of sound, after {delay:.2f} s",
    "quiet": "heard nothing",
    "say": "said {value}",
    "play": "played {value}",
    "keys": "pressed {value}",
    "silence": "stayed silent",
    "wait": "waited {value} s",
    "end": "{by} hung up",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("uri", metavar="SIP_URI", help="such as sip:travel@127.0.0.1:5060")
    steps = parser.add_argument_group("steps")
    for name, metavar, purpose in [
        ("say", "TEXT", "speak this with a synthetic voice"),
        ("play", "FILE", "play a WAV or other audio file"),
        ("keys", "KEYS", "press these keys"),
        ("wait", "SECONDS", "wait, whatever is being said"),
    ]:
        steps.add_argument(
            f"--{name}",
            dest="steps",
            action="append",
            type=partial(_step, name),
            metavar=metavar,
            help=purpose,
        )
    steps.add_argument(
        "--silence",
        dest="steps",
        action="append_const",
        const=("silence", ""),
        help="leave a prompt unanswered",
    )
    parser.add_argument("--save", type=Path, metavar="WAV", help="write all that was heard")
    parser.add_argument("--language", default="en-US", help="for --say (default: %(default)s)")
    parser.add_argument("--user", default="caller", help="who calls; VXML_SIP_PASSWORD holds any password")
    parser.add_argument("--codec", type=str.upper, choices=["PCMU", "PCMA", "G722"], help="offer only this")
    parser.add_argument("--srtp", action="store_true", help="encrypt the audio")
    parser.add_argument("--ca-file", help="verify a TLS server by this certificate")
    parser.add_argument("--timeout", type=float, default=10, help="seconds to wait for an answer or a prompt")
    parser.add_argument("--sip-trace", action="store_true", help="show the SIP messages, with secrets masked")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def _step(kind: str, value: str) -> tuple[str, str]:
    return kind, value


async def run(args: argparse.Namespace) -> int:
    from vxml_engine.sip.caller import Caller
    from vxml_engine.speech.pcm import to_wav

    if args.sip_trace:
        logging.basicConfig(level=logging.INFO, format="%(message)s")
    if args.save and not args.save.parent.is_dir():
        raise UsageError(f"cannot save to {args.save}: there is no such folder")
    try:
        caller = Caller(
            args.uri,
            user=args.user,
            password=os.environ.get("VXML_SIP_PASSWORD"),
            codecs=[args.codec] if args.codec else ["PCMU", "PCMA", "G722"],
            srtp=args.srtp,
            ca_file=args.ca_file,
            timeout=args.timeout,
            trace=args.sip_trace,
        )
        steps = [
            (kind, value, await _prepare(kind, value, args.language)) for kind, value in args.steps or ()
        ]
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        async with caller:
            _show(args, "answered", call=caller.server_call_id or caller.call_id, call_id=caller.call_id)
            complete = await _converse(caller, steps, args)
            _show(args, "end", by="the server" if caller.ended else "the caller", values=caller.exit_values)
    except OSError as error:
        return _fail(f"{args.uri}: {error}")
    finally:
        if args.save and caller.heard:
            args.save.write_bytes(to_wav(bytes(caller.heard)))
    return 0 if complete else _fail("the call ended before the last step")


async def _prepare(kind: str, value: str, language: str) -> Any:
    """Whatever may fail or take long is done before dialling."""
    from vxml_engine.interpreter.prompts import Audio
    from vxml_engine.media.files import decode
    from vxml_engine.sip.caller import check_keys, synthesize

    match kind:
        case "say":
            return await synthesize(value, language)
        case "play":
            if not (path := Path(value)).is_file():
                raise ValueError(f"--play {value}: there is no such file")
            return decode(Audio(path.resolve().as_uri(), path.read_bytes()))
        case "keys":
            return check_keys(value)
        case "wait":
            if not re.fullmatch(r"\d*\.?\d+", value):
                raise ValueError(f"--wait takes a number of seconds, such as 0.5, not {value!r}")
            return float(value)


async def _converse(caller: Caller, steps: list[tuple[str, str, Any]], args: argparse.Namespace) -> bool:
    actions: dict[str, Any] = {
        "say": caller.play,
        "play": caller.play,
        "keys": caller.press,
        "wait": caller.until_hang_up,
    }
    before = ""
    for kind, value, prepared in steps:
        if "wait" not in (kind, before):
            await _listen(caller, args)
        if caller.ended:
            return False
        if action := actions.get(kind):
            await action(prepared)
        _show(args, before := kind, value=value)
    if before != "wait":
        await _listen(caller, args)
    return True


async def _listen(caller: Caller, args: argparse.Namespace) -> None:
    if prompt := await caller.listen(args.timeout):
        _show(args, "prompt", seconds=round(prompt.end - prompt.start, 2), delay=round(prompt.delay, 3))
    elif not caller.ended:
        _show(args, "quiet")


def _show(args: argparse.Namespace, event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields}) if args.json else _LINES[event].format(**fields), flush=True)


def _fail(cause: str) -> int:
    print(f"vxml call: {cause}", file=sys.stderr)
    return 1
