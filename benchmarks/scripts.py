"""1,000 ten-turn dialog scripts through `vxml test`, start-up and coverage included. The target is 10 s."""

import os
import random
import subprocess
import sys
import time

from benchmarks.harness import run
from tests.support.needs import ROOT, VXML

SCRIPTS, TARGET_SECONDS = 1000, 10
APP = ROOT / "apps" / "flights"
CITIES = ["Boston", "Chicago", "Denver", "New York", "San Francisco", "Seattle"]


def script(chance: random.Random) -> str:
    first, origin, destination = chance.sample(CITIES, 3)
    day = f"2027{chance.randint(1, 12):02}{chance.randint(1, 28):02}"
    turns = [
        ("silence", "hear You can say"),
        (f"say I would like to fly to {first} please", f"hear To {first}. Which city"),
        ("say the moon", "event nomatch"),
        (f"say {origin}", f"hear On what day do you want to fly to {first}"),
        ("say tomorrow", "hear Is that right"),
        ("say no", "var origin = undefined"),
        (f"say 0.8 {origin} | 0.4 {first}", f"hear From {origin} to which city"),
        (f"say {destination}", "at book.day"),
        (f"press {day}", f"hear From {origin} to {destination}"),
        ("say yes", f'end exit {{"origin": "{origin}", "destination": "{destination}", "day": "{day}"}}'),
    ]
    return f"app {APP}\n" + "".join(f"{action}\n{assertion}\n" for action, assertion in turns)


def main(folder):
    for number in range(SCRIPTS):
        (folder / f"{number}.dialog").write_text(script(random.Random(number)), "utf-8")
    start = time.perf_counter()
    done = subprocess.run([*VXML, "test", folder, "--coverage"], capture_output=True, text=True)
    seconds, cpu = time.perf_counter() - start, os.times().children_user + os.times().children_system
    if f"{SCRIPTS} passed, 0 failed" not in done.stdout:
        sys.exit(f"the scripts did not all pass:\n{done.stdout[-2000:]}{done.stderr}")
    print(f"{SCRIPTS} ten-turn scripts in {seconds:.1f} s, {cpu:.1f} CPU-seconds (target {TARGET_SECONDS} s)")
    return seconds <= TARGET_SECONDS


if __name__ == "__main__":
    run(main)
