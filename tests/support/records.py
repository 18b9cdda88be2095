"""Stored calls for tests and benchmarks."""

import random
import time

from vxml_engine.events import Location
from vxml_engine.interpreter import trace
from vxml_engine.interpreter.channel import HANGUP
from vxml_engine.records.call import Call
from vxml_engine.records.spool import Record
from vxml_engine.records.timeline import Timeline

START = 1_790_000_000.0
FIELDS = {"origin": 0.12, "destination": 0.3, "day": 0.06}
CITIES = ["boston", "austin", "denver", "dallas"]


def eventually(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def record(call_id, events=(), duration=None, reason="exit", error=None, **facts):
    """A finished call whose events came a second apart."""
    timeline = Timeline(1000)
    for second, event in enumerate(events):
        timeline.add(event, second)
    ending = {"duration": duration or len(events), "turns": timeline.turns, "reason": reason, "error": error}
    return Record(
        Call(call_id, **{"app": "bank", "started": START, **facts}).row("node") | ending, timeline.json()
    )


def entered(tag, name, line=1, document="index.vxml"):
    return trace.Entered(tag, name, Location(f"file:///apps/{document}", line))


def logged(label, text):
    return trace.Logged(text=str(text), outline=trace.MASK, label=label, safe=True)


def travel_calls(count, seed=1):
    """Simulated callers, whose satisfaction rises with success and falls with nomatches, and nothing else."""
    chance = random.Random(seed)
    for index in range(count):
        version = 1 + 2 * index // count
        events, reason, misses = _book(chance, 1 / version)
        if reason == "exit":
            wanted = chance.choice(CITIES)
            got = wanted if chance.random() < 0.8 else chance.choice(CITIES)
            events += [logged("wanted.city", wanted), logged("got.city", got), logged("outcome", "success")]
            events.append(logged("survey", "begins"))
            for question in ("ease", "again"):
                score = 2.6 + 1.3 * (got == wanted) - 0.6 * misses + chance.gauss(0, 0.7)
                events.append(logged(f"survey.{question}", min(5, max(1, round(score)))))
        events.append(trace.Ended(reason))
        started = START + 14 * 86400 * (index / count) ** 0.8
        yield record(f"call{index}", events, reason=reason, app="travel", version=version, started=started)


def _book(chance, difficulty):
    events, misses = [entered("form", "trip")], 0
    for line, (field, trouble) in enumerate(FIELDS.items(), 2):
        while True:
            events += [entered("field", field, line), trace.Prompted(f"Which {field}?", f"Which {field}?")]
            events += [trace.Prompted("Go ahead.", "Go ahead.")] * chance.randrange(6)
            if chance.random() > trouble * difficulty * 1.3:
                events.append(trace.Heard("trip", field, "match", "voice", 0.9, "boston", "BOS", safe=True))
                break
            result = chance.choice(["nomatch", "nomatch", "noinput"])
            misses += result == "nomatch"
            phrase = chance.choice(["agent", "agent", "the big apple", "I don't know"])
            events.append(trace.Heard("trip", field, result, "voice", 0.2, phrase, safe=True))
            if chance.random() < 0.25:
                return [*events, trace.Thrown(HANGUP)], "hangup", misses
            if chance.random() < 0.15:
                return [*events, trace.TransferStarted("blind", "tel:1", "tel:1")], "transfer", misses
    return events, "exit", misses
