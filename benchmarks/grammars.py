"""Time the loading and matching of grammars, beside lark's Earley parser on the same grammars.

python -m benchmarks.grammars [--no-peer]

Times are the process's CPU time, the least of several runs. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import gc
import itertools
import pickle
import random
import sys
import time

from lark import Lark

from vxml_engine.events import Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar import loader

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
HEADER = "#ABNF 1.0 UTF-8;\nlanguage en-US; root $main; tag-format <semantics/1.0>;\n"
LINEAR = 12
"""The most that ten times the input may cost: ten, and a fifth for the processor's caches and for noise."""

serial = itertools.count()
missed = []


def make_names(count):
    chance = random.Random(count)

    def word():
        return "".join(chance.choice("bdfgklmnprstv") + chance.choice("aeiou") for _ in range(3))

    given, names = [word() for _ in range(500)], {}
    while len(names) < count:
        names[f"{chance.choice(given)} {word()}"] = None
    return list(names)


def as_xml(names, tagged=False):
    tags = (f'<tag>out = "{number}"</tag>' if tagged else "" for number in itertools.count())
    items = "\n".join(f"<item>{name}{next(tags)}</item>" for name in names)
    return (
        '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en-US" root="main">'
        f'<rule id="main"><one-of>{items}</one-of></rule></grammar>'
    )


def as_abnf(names):
    return HEADER + "$main = " + "\n | ".join(names) + ";"


def digits_abnf(count):
    choices = " | ".join(f'{word} {{out = "{value}"}}' for value, word in enumerate(DIGITS))
    return f'{HEADER}$main = {{out = ""}} ($digit {{out += rules.digit}})<{count}>; $digit = {choices};'


def load(text):
    """At a new URL each time, so that no cache helps."""

    async def fetch(url):
        return Resource(url, text.encode())

    return asyncio.run(loader.load(f"http://localhost/{next(serial)}", fetch))


def seconds(job, inputs, runs=5):
    """For each input."""
    best = float("inf")
    for _ in range(runs):
        gc.collect()
        began = time.process_time()
        results = [job(each) for each in inputs]
        best = min(best, time.process_time() - began)
        assert None not in results
    return best / len(inputs)


def load_time(text, name, runs=3):
    """Up to the first match, so that nothing is left for later."""
    return seconds(lambda text: load(text).parse(name, "voice"), [text], runs)


def parse_time(grammar, texts):
    return seconds(lambda text: grammar.parse(text, "voice"), texts)


def earley(rules):
    return Lark(f'{rules}\n%ignore " "', parser="earley", lexer="basic")


def quoted(words):
    return " ".join(f'"{word}"' for word in words.split())


def show(seconds):
    return f"{seconds * 1e3:,.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def report(what, ours, target=None, peer=None):
    late = (target and ours > target) or (peer and ours * 2 > peer)
    notes = (f"  target {show(target)}" if target else "") + (f"  Earley {show(peer)}" if peer else "")
    print(f"{what:44}{show(ours):>11}{notes}{'  MISSED' if late else ''}", flush=True)
    missed.extend([what] if late else [])


def report_growth(what, small, large):
    print(f"{what:44}{large / small:9.1f} ×  target {LINEAR} ×{'  MISSED' if large > LINEAR * small else ''}")
    missed.extend([what] if large > LINEAR * small else [])


def said_digits(count, samples):
    chance = random.Random(count)
    return [" ".join(chance.choices(DIGITS, k=count)) for _ in range(samples)]


async def inline_repeat_time():
    arguments = ("<grammar>yes | no</grammar>", Location("http://localhost/", 1), None)
    await loader.load_inline(*arguments, base="")
    began = time.process_time()
    for _ in range(20_000):
        await loader.load_inline(*arguments, base="")
    return (time.process_time() - began) / 20_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="leave out Earley, which takes a minute")
    with_peer = not parser.parse_args().no_peer
    few, names = make_names(5000), make_names(50_000)
    asked, sixteen = random.Random(0).sample(names, 2000), said_digits(16, 500)
    load(as_abnf(few[:2]))  # Imports lark.

    peer = {}
    if with_peer:
        began = time.process_time()
        lark = earley("start: " + " | ".join(map(quoted, names)))
        peer["load"] = time.process_time() - began
        peer["name"] = seconds(lark.parse, asked[:3], runs=1)
        lark = earley("start: digit~16\ndigit: " + " | ".join(map(quoted, DIGITS)))
        peer["digits"] = seconds(lark.parse, sixteen[:20])

    from_xml, from_abnf = load_time(as_xml(names), asked[0]), load_time(as_abnf(names), asked[0])
    report("load 50,000 names from XML", from_xml, 0.25, peer.get("load"))
    report("load 50,000 names from ABNF", from_abnf, 1.5, peer.get("load"))
    directory, digits = load(as_xml(names)), load(digits_abnf(16))
    one_name, one_number = parse_time(directory, asked), parse_time(digits, sixteen)
    report("match a name", one_name, 20e-6, peer.get("name"))
    report("match sixteen digits", one_number, 100e-6, peer.get("digits"))

    report_growth("ten times the names: load from XML", load_time(as_xml(few), few[0]), from_xml)
    report_growth("ten times the names: load from ABNF", load_time(as_abnf(few), few[0]), from_abnf)
    report_growth("ten times the names: match", parse_time(load(as_xml(few)), few[:2000]), one_name)
    report_growth(
        "ten times the digits: match", one_number, parse_time(load(digits_abnf(160)), said_digits(160, 50))
    )

    report("load 50,000 names from XML, each with a tag", load_time(as_xml(names, tagged=True), asked[0]))
    report(
        "first match of each name", seconds(lambda text: directory.parse(text, "voice"), names[:5000], runs=1)
    )
    report("sixteen digits, with tags", seconds(lambda text: digits.match(text, "voice"), sixteen))
    said, keyed = loader.builtin_for_type("digits?length=4")
    report(
        "builtin digits, four said, with tags",
        seconds(lambda text: said.match(text, "voice"), said_digits(4, 500)),
    )
    report(
        "builtin digits, four keyed, with tags",
        seconds(lambda keys: keyed.match(keys, "dtmf"), ["1234"] * 500),
    )
    report(
        "pickle and revive 50,000 names again",
        seconds(lambda each: pickle.loads(pickle.dumps(each)), [directory] * 50),
    )
    report("load an inline grammar again", asyncio.run(inline_repeat_time()))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
