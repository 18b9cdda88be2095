import json

import pytest
from lxml import html
from pytest import approx

from tests.support.records import entered, logged, record, travel_calls
from vxml_engine.cli import main
from vxml_engine.interpreter import trace
from vxml_engine.interpreter.channel import HANGUP
from vxml_engine.records.database import Database
from vxml_engine.records.store import store


@pytest.fixture
def report(tmp_path, capsys):
    def run(records, *options):
        database = Database(None, tmp_path)
        database.migrate()
        store(database, records)
        assert main(["report", "--data", str(tmp_path), *options]) == 0
        output = capsys.readouterr().out
        return json.loads(output)["apps"] if "--json" in options else output

    return run


def heard(item, result, utterance="", safe=False):
    return trace.Heard("main", item, result, utterance=utterance, safe=safe)


def test_a_few_calls_counted_by_hand(report):
    asked = [entered("form", "main", 2), entered("field", "city", 5)]
    won = [*asked, heard("city", "match"), logged("outcome", " Success ")]
    surveyed = [
        *won,
        logged("survey", ""),
        heard("ease", "noinput"),
        logged("survey.ease", 4),
        logged("survey.b", 5),
    ]
    lost = [*asked, heard("city", "nomatch", "Big  Apple", safe=True), heard("city", "nomatch", "4711")]
    after_subdialog = [*asked, entered("form", "helper", 30), entered("field", "day", 9)]
    [app] = report(
        [
            record("a", surveyed, duration=99),
            record(
                "b",
                [*won, trace.Logged("5", "***", "survey.ease"), logged("survey.b", "nan")],
                reason="hangup",
            ),
            record("c", [*lost, trace.Thrown(HANGUP), entered("form", "cleanup", 40)], reason="hangup"),
            record("d", [*lost, trace.TransferStarted("bridge")]),
            record("e", after_subdialog, reason="hangup"),
            record("f", reason="node_lost"),
        ],
        "--json",
    )
    assert (app["calls"], app["without_timeline"]) == (6, 1)
    assert app["endings"] == {"hangup": 3, "exit": 2, "node_lost": 1}
    measures = {name: each and each["value"] for name, each in app["measures"].items()}
    assert measures == approx(
        {"completion": 2 / 5, "containment": 4 / 5, "turns": 6 / 5, "seconds": 25 / 5, "satisfaction": None}
    )
    assert app["hangups"] == [
        {"place": "index.vxml#main.city", "hangups": 2, "without_success": 1},
        {"place": "index.vxml#main.day", "hangups": 1, "without_success": 1},
    ]
    assert app["fields"][0] == {"field": "index.vxml#main.city", "turns": 6, "nomatch": 4, "noinput": 0}
    assert app["unmatched"] == [{"field": "index.vxml#main.city", "phrase": "big apple", "count": 2}]
    assert app["turns"]["bins"] == [1, 2, 2]
    assert app["unusable_logs"] == {"survey.ease": 1, "survey.b": 1}
    assert app["regression"] == {"declined": "it needs at least 30 calls with survey scores, and has 1"}


def test_an_app_that_logs_no_outcomes_is_judged_by_its_endings(report):
    reasons = ["exit", "disconnect", "hangup", "error"]
    [app] = report([record(each, [trace.Ended(each)], reason=each) for each in reasons], "--json")
    assert (app["completion_basis"], app["measures"]["completion"]["value"]) == ("ending", 0.5)


def test_it_finds_what_moves_simulated_callers(report):
    [app] = report(travel_calls(800), "--json")
    assert app["fields"][0]["field"] == app["hangups"][0]["place"] == "index.vxml#trip.destination"
    assert app["versions"][1]["change"]["completion"]["low"] > 0
    assert app["kappa"]["kappa"]["low"] < 0.8 < app["kappa"]["kappa"]["high"]
    weights = {each["predictor"]: each["weight"] for each in app["regression"]["weights"]}
    assert weights["kappa"]["low"] > 0.4
    assert weights["nomatch"]["high"] < -0.1
    assert weights["seconds"]["low"] < 0 < weights["seconds"]["high"]
    text = report([])
    assert "1 to 2: completion" in text
    assert f"Kappa is {app['kappa']['kappa']['value']:.2f}" in text


def test_the_page_stands_alone_and_callers_words_stay_text(report, tmp_path):
    words = "<script>x</script>\x1b[2j"
    odd = record(
        "x", [heard(words, "nomatch", words, safe=True), logged("outcome", words)], app="<img src=x>"
    )
    report([odd, *travel_calls(100)], "--html", str(tmp_path / "report.html"))
    page = html.parse(tmp_path / "report.html").getroot()
    assert not page.xpath("//script | //link | //*[@src] | //*[@href and not(starts-with(@href, '#'))]")
    assert page.xpath("//h2/text()") == ["travel", "<img src=x>"]
    assert "<script>x</script>" in page.text_content()
    assert len(page.xpath("//figure/svg[rect]")) == 5
    assert "\x1b" not in report([])


@pytest.mark.parametrize("options", [[], ["--html"]])
def test_a_report_on_nothing_says_so(report, options):
    assert "No stored calls match." in report([], *options)
    assert "no timeline" in report([record("a", reason="node_lost")], *options)
