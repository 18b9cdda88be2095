"""Each command that needs no server, on a small input and a large one, start-up included.

The target is that `vxml sim` ends a short call within 0.3 s.

python -m benchmarks.commands [--size N]
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import closing

from benchmarks.harness import run
from tests.support.needs import VXML, shared
from tests.support.records import travel_calls
from tests.support.sip_live import document
from vxml_engine.records.database import Database
from vxml_engine.records.store import store

SIM_SECONDS = 0.3
PAGE = """<form id="ask"><field name="word"><prompt>Page {number}. Which?</prompt>
  <option>hotel</option><option>airline</option><filled>
  <if cond="word == 'hotel'"><goto next="{next}"/><else/><exit/></if></filled></field></form>"""


def word(number):
    return "".join("bdfgklmnpr"[int(digit)] + "a" for digit in str(number))


def inputs(folder, size):
    """An app of `size` documents, a grammar of 50 times as many names, and 10 times as many stored calls."""
    (app := folder / "app").mkdir(parents=True)
    names = ["index.vxml", *(f"{number}.vxml" for number in range(1, size))]
    for number, name in enumerate(names):
        (app / name).write_text(document(PAGE.format(number=number, next=names[(number + 1) % size])))
    words = [f"{word(number)} street" for number in range(50 * size)]
    (grammar := folder / "names.gram").write_text(
        f"#ABNF 1.0;\nlanguage en-US;\nroot $name;\n$name = {' | '.join(words)};"
    )
    with closing(Database(None, data := folder / "data")) as database:
        store(database, travel_calls(10 * size))
    clips = sorted(shared("speech", "zip").glob("*.wav"))[: max(1, size // 50)]
    return {
        "sim": (["sim", app], "hotel\n" * size + "airline\n"),
        "check": (["check", app], ""),
        "explore": (["explore", app], ""),
        "graph": (["graph", app, "-o", folder / "flow.svg"], ""),
        "grammar match": (["grammar", "match", grammar, "-"], "\n".join(words[::10])),
        "grammar generate": (["grammar", "generate", grammar, "--count", 5 * size], ""),
        "grammar convert": (["grammar", "convert", grammar, "--to", "xml"], ""),
        "recognize": (["recognize", "builtin:grammar/digits?length=5", *clips], ""),
        "calls --json --events": (["calls", "--data", data, "--json", "--events"], ""),
        "report --html": (["report", "--data", data, "--html", folder / "report.html"], ""),
    }


def seconds(arguments, typed):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    done = subprocess.run(
        [*VXML, *map(str, arguments)], input=typed, capture_output=True, text=True, env=environment
    )
    if done.returncode > (arguments[0] == "recognize"):  # A clip may be misheard.
        sys.exit(f"vxml {arguments[0]} failed:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return time.perf_counter() - started


def main(folder, size):
    small, large, times = inputs(folder / "small", 1), inputs(folder / "large", size), {}
    print(f"{'seconds, at size':28}{1:6}{size:8}")
    for name in small:
        times[name] = min(seconds(*small[name]) for _ in range(3))
        print(f"vxml {name:23}{times[name]:6.2f}{seconds(*large[name]):8.2f}", flush=True)
    return times["sim"] <= SIM_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000)
    run(main, parser.parse_args().size)
