"""Run every benchmark in turn, on an idle machine, and say which missed a target.

python -m benchmarks [--quick] [NAME...]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

# Each with the options of a quick run, or None where it has none that is short.
QUICK = {
    "dialogs": "",
    "grammars": "--no-peer",
    "audio": "",
    "commands": "--size 100",
    "scripts": "",
    "intents": None,
    "repair": None,
    "speech_accuracy": "--conditions clean",
    "speech_latency": "--seconds 8",
    "history": "--calls 50000",
    "http_api": "--calls 50000",
    "sip_loss": None,
    "sip_barge_in": "",
    "webrtc": "--calls 10 --seconds 8 --keys",
    "keypad_calls": "--seconds 4 --only half baresip setups",
    "bridged_calls": "--calls 100 --seconds 4",
    "soak": "--calls 2000",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(QUICK))
    parser.add_argument("--quick", action="store_true", help="smaller inputs, and none of the slowest")
    args = parser.parse_args()
    if unknown := set(args.names) - QUICK.keys():
        parser.error(f"there is no benchmark {min(unknown)}")
    outcomes = {}
    for name in args.names or [name for name in QUICK if not args.quick or QUICK[name] is not None]:
        print(f"\n== {name}", flush=True)
        options, started = (QUICK[name] or "").split() if args.quick else [], time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", f"benchmarks.{name}", *options], cwd=Path(__file__).parents[1]
        )
        outcomes[name] = done.returncode, time.monotonic() - started
    print()
    for name, (status, seconds) in outcomes.items():
        print(f"{name:16} {'MISSED' if status else 'met':6} {seconds:4.0f} s")
    return any(status for status, _ in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
