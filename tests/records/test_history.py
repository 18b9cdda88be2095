import csv
import io
import json
import random
import time

import pytest

from tests.support.records import START, logged, record
from vxml_engine.cli import main
from vxml_engine.interpreter.trace import Fetched
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, moment
from vxml_engine.records.store import store


def test_pages_hold_exactly_the_matching_calls_in_order(database, history):
    chance = random.Random(1)
    choices = {"app": ["a", "b"], "reason": ["exit", "hangup"], "caller": ["1", "2"], "callee": ["8", "9"]}

    def facts():
        return {name: chance.choice(values) for name, values in choices.items()}

    records = [
        record(f"{n:03}_", started=START + chance.randrange(9) / 7, version=n % 2 + 1, **facts())
        for n in range(300)
    ]
    store(database, records)
    rows = sorted((row for row, _ in records), key=lambda row: (row["started"], row["id"]), reverse=True)
    assert [call["id"] for call in history.all(Filter())] == [row["id"] for row in rows]
    for _ in range(20):
        equal = {name: value for name, value in facts().items() if chance.random() < 0.5}
        if "app" in equal:
            equal["version"] = 2
        which = Filter(**equal, since=START + 1 / 7, until=START + 1)
        pages = [history.page(which, 23)]
        while pages[-1].next:
            pages.append(history.page(which, 23, pages[-1].next))
        assert [call["id"] for page in pages for call in page.calls] == [
            row["id"]
            for row in rows
            if equal.items() <= row.items() and which.since <= row["started"] < which.until
        ]


def test_odd_requests_find_nothing_or_are_refused(history):
    assert history.call("\x00") is None
    assert history.page(Filter(app="\x00'; --")) == ([], None)
    for cursor in ("x", "nan_a", "1.5"):
        with pytest.raises(ValueError, match="cursor"):
            history.page(Filter(), cursor=cursor)
    with pytest.raises(ValueError, match="1000"):
        history.page(Filter(), 1001)


def test_times_are_dates_or_ages():
    assert moment("1970-01-02") == 86400
    assert moment("1970-01-01T03:00+02:00") == moment("1970-01-01t01:00z") == 3600
    assert moment("1.5D") == pytest.approx(time.time() - 129600, abs=60)


@pytest.fixture
def vxml(tmp_path, capsys):
    callers = ["tel:+15550100", "=1+1", "007", 'a"b', "-x", "1e5"]
    events = [logged("note", "café\x1b[2J"), Fetched("GET", seconds=0.0091716)]
    store(Database(None, tmp_path), [record(f"c{n}", events, caller=each) for n, each in enumerate(callers)])

    def run(*arguments):
        return main(["calls", "--data", str(tmp_path), *arguments]), *capsys.readouterr()

    return run


def test_text_stays_text_in_a_spreadsheet(vxml):
    rows = list(csv.DictReader(io.StringIO(vxml("--csv")[1].removeprefix("\ufeff"))))[::-1]
    assert [row["caller"] for row in rows] == ["'+15550100", "'=1+1", "'007", 'a"b', "'-x", "'1e5"]
    assert (rows[0]["id"], rows[0]["duration"], rows[0]["version"]) == ("c0", "2.0", "")


def test_the_command_lists_shows_and_exports(vxml):
    assert [line.split()[0] for line in vxml("--limit", "2")[1].splitlines()] == ["ID", "c5", "c4"]
    assert r"label='note'" in vxml("c0")[1]
    assert "seconds=0.009 " in vxml("c0")[1]
    assert "\x1b" not in vxml("c0")[1]
    [call] = json.loads(vxml("--json", "--events", "--caller", "+15550100")[1])
    assert call == json.loads(vxml("c0", "--json")[1])
    assert call["events"][0]["text"] == "café\x1b[2J"
    assert json.loads(vxml("--json", "--app", "other")[1]) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nobody"], "no stored call has the id nobody"),
        (["--since", "yesterday"], "'yesterday' is not a time"),
        (["--app-version", "2"], "needs an app"),
        (["--data", "absent-folder"], "no calls are stored at"),
    ],
)
def test_the_command_explains_bad_input(vxml, arguments, message):
    status, _, error = vxml(*arguments)
    assert status == 2
    assert message in error
