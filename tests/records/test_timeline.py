import json
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vxml_engine.events import Location
from vxml_engine.interpreter import trace
from vxml_engine.records.call import number
from vxml_engine.records.timeline import MAX_EVENT, Timeline


def stored(*events, limit=100):
    timeline = Timeline(limit)
    for second, event in enumerate(events):
        timeline.add(event, second)
    return json.loads(timeline.json(), parse_constant=pytest.fail)


def test_private_fields_are_masked_and_safe_ones_kept():
    private, safe = stored(
        trace.Heard("login", "pin", "match", "dtmf", 1.0, "4711", "4711"),
        trace.Heard("trip", "city", "match", "voice", 0.8, "boston", {"code": "BOS"}, safe=True),
    )
    assert (private["utterance"], private["interpretation"], private["item"]) == ("***", "***", "pin")
    assert (safe["at"], safe["event"], safe["interpretation"]) == (1, "heard", {"code": "BOS"})


def test_a_document_s_address_loses_its_query_and_credentials():
    [event] = stored(trace.Entered("form", "f", Location("http://me:word@bank.test/a.vxml;s=1?pin=4711", 7)))
    assert event["where"] == "http://bank.test/a.vxml:7"


def test_a_new_kind_of_event_is_stored_and_masked():
    @dataclass
    class RepairChosen:
        costs: dict
        belief: str = trace.sensitive("")

    assert stored(RepairChosen({"accept": 1.5}, "4711")) == [
        {"at": 0, "event": "repair_chosen", "costs": {"accept": 1.5}, "belief": "***"}
    ]


@given(st.integers(0, 40), st.integers(10, 21))
def test_a_long_call_keeps_both_ends_and_counts_the_rest(count, limit):
    events = stored(*(trace.Logged(str(n), safe=True) for n in range(count)), limit=limit)
    kept = [int(event["text"]) for event in events if event["event"] == "logged"]
    assert len(kept) == min(count, limit)
    assert len(kept) + sum(event.get("count", 0) for event in events) == count
    assert (kept[:5], kept[-5:]) == (list(range(count))[:5], list(range(count))[-5:])


@pytest.mark.parametrize(
    "value", ["x" * 10**6, ["y"] * 10**5, float("nan"), {(1, 2): 3}, "\x00\ud800"], ids=range(5)
)
def test_any_value_gives_small_valid_json(value):
    [event] = stored(trace.Heard("d", "i", "match", interpretation=value, safe=True))
    assert event["item"] == "i"
    assert len(json.dumps(event)) <= MAX_EVENT


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        ("sip:+15550100@carrier.test;user=phone", "+15550100"),
        ("SIPS:alice:4711@pbx.test?pin=4711", "alice"),
        ("sip:dialog@host;voicexml=http://bank.test/?pin=4711", "dialog"),
        ("tel:+15550100;postd=4711", "+15550100"),
        ("5550100,,4711", "5550100"),
        ("tel:+1-555-0100pp4711#", "+1-555-0100"),
        ("sip:5550100w4711@pbx.test", "5550100"),
        ("sip:5550100%2C4711@pbx.test", "5550100"),
        ("sip:100west@pbx.test", "100west"),
        ("sip:127.0.0.1:5060", "127.0.0.1"),
        ("sip:[::1]:5060", "[::1]"),
        ("", ""),
    ],
)
def test_a_uri_is_cut_to_its_number(uri, expected):
    assert number(uri) == expected
