"""What a field costs under repair by expected utility, and under the best fixed thresholds.

    python -m benchmarks.repair            simulated recognition, at four error rates
    python -m benchmarks.repair --real     the real recogniser on noisy clips: a check, with no target

Cost = turns + 50 for a wrong value + 20 for giving up; a read-back adds 0.2, keying 1 and advice 0.5.
Both strategies have the same moves, n-best lists and corrections. Each is tuned afresh for each error rate,
on the decision logic alone; the figures come from other callers, who go through the real interpreter.
"""

import argparse
import statistics
import sys
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

from benchmarks.harness import run
from benchmarks.repair_callers import FIELDS, Caller, Modelled, Recorded
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.interpreter.properties import DEFAULTS
from vxml_engine.interpreter.repair.belief import Line
from vxml_engine.interpreter.repair.inquiry import Answer, Inquiry
from vxml_engine.interpreter.repair.policy import PROPERTIES, Means, Policy
from vxml_engine.interpreter.session import Session
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.trace import Entered, Repaired
from vxml_engine.simulator.actions import Press, Say
from vxml_engine.simulator.channel import TextChannel

TARGET = 0.15
PRICES = {"turn": 1, "wrong": 50, "giveup": 20, "implicit": 0.2, "keyed": 1, "advice": 0.5}
SIGNALS = (3.8, 3.05, 2.55, 2.1)
DECIBELS = (25, 15, 10)

LEVELS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 1)
GRIDS = {
    "thresholds": {
        "implicitlevel": LEVELS[5:],
        "explicitlevel": LEVELS[5:],
        "confidencelevel": LEVELS[:11],
        "answerlevel": LEVELS[3:14],
        "troubleshoot": (1, 2, 3, 4, 99),
        "maxturns": (2, 3, 4, 6, 8, 12, 20, 40),
    },
    "utility": {
        "maxturns": (8, 40),
        "calibration": list(product((0.7, 1), (0, 1, 2), (0, 1))),
    },
}


def document(values):
    """Two fields that can only be spoken, then one that can be keyed too, with no question after it."""
    options = "".join(f"<option>{value}</option>" for value in values)
    keyed = "".join(f'<option dtmf="{10 + place}">{value}</option>' for place, value in enumerate(values))
    fields = "".join(
        f"""<field name="{name}">Which?{keyed if name == FIELDS[-1] else options}
        <catch event="vxml.confirm.giveup"><assign name="{name}" expr="null"/></catch></field>"""
        for name in FIELDS
    )
    return f"""<vxml version="2.1" xmlns="http://www.w3.org/2001/vxml">
        <form>{fields}<block><exit namelist="{" ".join(FIELDS)}"/></block></form></vxml>"""


def cost(tally):
    return sum(PRICES[name] * count for name, count in tally.items()) / len(FIELDS)


class Call(TextChannel):
    """A caller on the line to the real interpreter, who knows from the trace what they were just asked."""

    def __init__(self, caller):
        super().__init__(self._act)
        self.tally, self.listenings = Counter(), {}
        self._caller, self._counts = caller, Counter()
        self._field = self._noise = self._read_back = self._offered = None
        self._keying = self._advised = False

    def trace(self, event):
        if isinstance(event, Entered) and event.tag == "field":
            self._field = event.name
        elif isinstance(event, Repaired):
            self._offered = event.value if event.move == "explicit" else None
            if event.move == "implicit":
                self._read_back = event
                self.tally["implicit"] += 1
            elif event.move == "troubleshoot" and event.item == FIELDS[-1]:
                self._keying = self._caller.uses_keys
                self.tally["keyed"] += 1
            elif event.move == "troubleshoot":
                self._advised = True
                self.tally["advice"] += 1

    async def collect(self, prompts, listening):
        return replace(await super().collect(prompts, listening), noise=self._noise)

    async def _act(self, waiting, listening):
        caller, field, words, context = self._caller, self._field, None, "ask"
        self.tally["turn"] += 1
        if self._offered:
            words, context = caller.reply(field, self._offered, self._count(field, "reply"), False), "confirm"
        elif self._read_back:
            (earlier, value), context = (self._read_back.item, self._read_back.value), "object"
            if words := caller.reply(earlier, value, self._count(earlier, "reply"), True):
                field = earlier
        self._read_back = None
        self.listenings.setdefault(context, listening)
        if self._keying and not words:
            return Press(str(10 + caller.ears.values.index(caller.wants[field])))
        words = words or caller.wants[field]
        heard, self._noise = await caller.say(field, words, context, self._count(field, words), self._advised)
        return Say(heard or (Hypothesis("mumble", 0),))

    def _count(self, *key):
        self._counts[key] += 1
        return self._counts[key]


async def call(url, policy, caller):
    texts = (" ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in policy)
    line = Call(caller)
    session = Session(
        App("bench", url, properties=dict(zip(PROPERTIES, texts, strict=True))), line, line.trace
    )
    async with session.fetcher:
        ended = await session.run()
    if ended.reason != "exit":
        sys.exit(f"caller {caller.seed}: {ended}")
    for field, value in ended.value.items():
        line.tally["giveup" if value is None else "wrong"] += value != caller.wants[field]
    return line


async def rehearse(policy, caller):
    """The same call on the decision logic alone, which is quick enough to tune with."""
    tally, line, context = Counter(), Line(), "ask"
    for field in FIELDS:
        inquiry, counts, last = Inquiry(policy, line), Counter(), field == FIELDS[-1]
        move, value, keying = "ask", None, False
        while move not in ("accept", "giveup"):
            words = caller.wants[field]
            if move in ("explicit", "implicit"):
                counts["reply"] += 1
                context = "confirm" if move == "explicit" else "object"
                if not (words := caller.reply(field, value, counts["reply"], move == "implicit")):
                    break
            tally["turn"] += 1
            if keying and words == caller.wants[field]:
                value = words
                break
            counts[words] += 1
            heard, noise = await caller.say(field, words, context, counts[words], line.advised)
            line.noise, context = line.noise if noise is None else noise, "ask"
            nbest = {each.utterance: each.confidence for each in heard}
            if move in ("explicit", "implicit"):
                inquiry.answer(as_answer(nbest, value, caller.ears.values))
            else:
                inquiry.hear({word: each for word, each in nbest.items() if word in caller.ears.values})
            move, value, *_ = inquiry.decide(Means(not last, last, True))
            keying |= move == "troubleshoot" and last and caller.uses_keys
            if move in ("implicit", "giveup", "troubleshoot"):
                tally[move if move != "troubleshoot" else "keyed" if last else "advice"] += 1
        tally["wrong"] += move != "giveup" and value != caller.wants[field]
    return tally


def as_answer(nbest, offered, values):
    yes, no, corrections = 0, 0, Counter()
    for text, confidence in nbest.items():
        value, refusal = text.split()[-1], text.startswith(("no ", "nope")) or text in ("no", "wrong")
        if refusal or (value in values and value != offered):
            no += confidence
            if value in values and value != offered:
                corrections[value] += confidence
        else:
            yes += confidence
    return Answer(yes, no, corrections, nbest.get(f"no {offered}", 0))


def default(strategy):
    return Policy(strategy, *(DEFAULTS[name] for name in PROPERTIES[1:]))


async def tune(strategy, callers):
    """Descend along one setting at a time, until none can be bettered."""
    known = {}

    async def score(policy):
        if policy not in known:
            known[policy] = statistics.fmean([cost(await rehearse(policy, caller)) for caller in callers])
        return known[policy]

    best, before = default(strategy), None
    while best != before:
        before = best
        for name, values in GRIDS[strategy].items():
            for value in values:
                if await score(trial := best._replace(**{name: value})) < await score(best):
                    best = trial
    return best


async def compare(label, url, tuning, testing):
    first = [(await each.say("first", each.wants["first"], "ask", 1, False))[0] for each in testing]
    wrong = [
        not heard or heard[0].utterance != c.wants["first"] for heard, c in zip(first, testing, strict=True)
    ]
    print(f"{label}: {statistics.fmean(wrong):.0%} of first answers misheard")
    costs = []
    for strategy in GRIDS:
        policy = await tune(strategy, tuning)
        tallies = [(await call(url, policy, caller)).tally for caller in testing]
        costs.append([cost(tally) for tally in tallies])
        each = {name: count / len(testing) / len(FIELDS) for name, count in sum(tallies, Counter()).items()}
        print(
            f"  {strategy:10} cost {statistics.fmean(costs[-1]):5.2f}: {each['turn']:.2f} turns, "
            f"{each.get('wrong', 0):.1%} wrong, {each.get('giveup', 0):.1%} given up;",
            *(f"{name}={getattr(policy, name)}" for name in GRIDS[strategy]),
        )
    saving(*costs)
    return costs


def saving(fixed, utility, label="  "):
    share = 1 - sum(utility) / sum(fixed)
    residuals = [(1 - share) * one - other for one, other in zip(fixed, utility, strict=True)]
    margin = 1.96 * statistics.stdev(residuals) / len(fixed) ** 0.5 / statistics.fmean(fixed)
    print(f"{label}expected utility saves {share:.1%} ± {margin:.1%}", flush=True)
    return share


async def listenings(url):
    """What the interpreter listens for at a question, at a confirmation, and after a read-back."""
    found, ears = {}, Modelled(4)
    ears.values = Recorded.values
    for strategy in ("explicit", "implicit"):
        found |= (await call(url, default(strategy), Caller(0, ears))).listenings
    return found


async def main(folder, args):
    (folder / "index.vxml").write_text(document((Recorded if args.real else Modelled).values))
    url = (folder / "index.vxml").as_uri()
    if args.real:
        heard = await listenings(url)
        (cache := args.cache or folder).mkdir(parents=True, exist_ok=True)
        lines = {f"{db} dB": [Recorded(db, half, heard, cache) for half in (0, 1)] for db in DECIBELS}
    else:
        lines = {f"signal {signal}": [Modelled(signal)] * 2 for signal in SIGNALS}
    fixed, utility = [], []
    for label, (one, other) in lines.items():
        tuning = [Caller(f"tune {args.seed} {label} {n}", one) for n in range(args.calls)]
        testing = [Caller(f"test {args.seed} {label} {n}", other) for n in range(args.calls)]
        costs = await compare(label, url, tuning, testing)
        fixed += costs[0]
        utility += costs[1]
    return saving(fixed, utility, "In all, ") >= TARGET or args.real


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--real", action="store_true")
    parser.add_argument(
        "--calls", type=int, default=2000, help="at each error rate, to tune and again to test"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the real recogniser's results")
    run(main, parser.parse_args())
