"""The example apps: their scripts, and faults planted in copies of them."""

import shutil

import pytest

from tests.support.authoring import APPS, needs_extras_of, run
from tests.support.needs import ROOT


@pytest.mark.parametrize("app", APPS, ids=lambda app: app.name)
def test_an_app_has_scripts_with_full_coverage_and_no_fault(app):
    needs_extras_of(app)
    tested = run("test", app, "--min-coverage", "100")
    assert tested.status == 0, tested.out + tested.err
    assert run("check", app, "--json").objects == []
    explored = run("explore", app, "--json", "--calls", "200", "--seconds", "200")
    assert (explored.status, explored.objects) == (0, [])


def planted(tmp_path, file, old, new):
    """The copy, and the line of the fault."""
    app = ROOT / "apps" / file.partition("/")[0]
    needs_extras_of(app)
    shutil.copytree(app, tmp_path / app.name)
    before, found, after = (tmp_path / file).read_text("utf-8").partition(old)
    assert found
    (tmp_path / file).write_text(before + new + after, "utf-8")
    return tmp_path / app.name, before.count("\n") + 1


@pytest.mark.parametrize(
    ("file", "old", "new", "severity", "message"),
    [
        ("travel/index.vxml", '"#hours"', '"#hour"', "error", "id 'hour'; did you mean 'hours'?"),
        ("travel/index.vxml", 'expr="service"', 'expr="servise"', "error", "did you mean 'service'?"),
        ("travel/index.vxml", '"rental car"]', '"rental car"', "error", ""),
        ("travel/index.vxml", 'dtmf="3" value', 'dtmf="2" value', "warning", "pressing '2' picks the option"),
        (
            "travel/index.vxml",
            ">goodbye<",
            ">Reservations<",
            "warning",
            "saying 'reservations' picks the choice",
        ),
        (
            "travel/index.vxml",
            '<form id="goodbye">',
            '<form id="x"/><form id="goodbye">',
            "warning",
            "leads to the form 'x'",
        ),
        ("travel/index.vxml", "Welcome to", '<audio src="hi.wav"/>', "warning", "the caller hears nothing"),
        ("travel/index.vxml", "<prompt>Airline,", "<prompt>Airline &", "error", "malformed XML"),
        ("bank/index.vxml", '"login.vxml"', '"logon.vxml"', "error", "did you mean 'login.vxml'?"),
        ("bank/index.vxml", 'name="tries"', 'name="trys"', "error", "no <var> for the param 'trys'"),
        ("bank/index.vxml", '"root.vxml"', '"roots.vxml"', "error", "application root"),
        (
            "bank/index.vxml",
            "application.customer",
            "application.client",
            "error",
            "'client' is not declared",
        ),
        ("bank/index.vxml", '<goto next="#main"/>', "<return/>", "error", "outside a subdialog"),
        ("bank/root.vxml", '<link next="agent', '<link next="agents', "error", "No such file"),
        ("bank/login.vxml", "--tries == 0", "--tries == ", "error", "SyntaxError"),
        (
            "bank/login.vxml",
            'namelist="account pin"',
            'namelist="account pim"',
            "error",
            "did you mean 'pin'?",
        ),
        ("bank/login.vxml", '"customers.json"', '"clients.json"', "error", "No such file"),
        ("bank/login.vxml", '"digits?length=4"', '"digit?length=4"', "error", "digit"),
        ("bank/login.vxml", '<link event="bank.agent"', '<link event="agent"', "error", "nothing catches"),
        ("bank/agent.vxml", "customer ?", "costumer ?", "error", "did you mean 'customer'?"),
        ("flights/index.vxml", "trip.grxml#trip", "trip.grxml#trips", "error", "trips"),
        ("flights/index.vxml", 'namelist="origin destination">', 'namelist="origin to">', "warning", "'to'"),
        ("flights/trip.grxml", 'uri="#city"', 'uri="#town"', "error", "town"),
        ("flights/trip.grxml", "= rules.city;", "= rules.city +;", "error", "SyntaxError"),
        (
            "voicemail/index.vxml",
            '<clear namelist="action"/>',
            '<goto nextitem="act"/>',
            "error",
            "mean 'action'?",
        ),
        ("survey/survey.vxml", 'value="false"', 'value="maybe"', "error", "cannot be 'maybe'"),
        ("router/index.vxml", "var chosen, about;", "var chosen about;", "error", "SyntaxError"),
        ("answers/index.vxml", '"library.intents', '"libary.intents', "error", "did you mean"),
    ],
)
def test_check_finds_a_planted_fault_at_its_line(tmp_path, file, old, new, severity, message):
    app, line = planted(tmp_path, file, old, new)
    result = run("check", app, "--json")
    here = [each for each in result.objects if (each["file"], each["line"]) == (str(tmp_path / file), line)]
    assert [each["severity"] for each in here if message in each["message"]] == [severity], result.out
    assert result.status == (severity == "error")


@pytest.mark.parametrize(
    ("file", "old", "new", "message", "turns"),
    [
        ("bank/index.vxml", "customer.payments", "customer.paid", "needs an array", 3),
        ("bank/index.vxml", "login.customer", "login.client", "of undefined", 3),
        ("bank/login.vxml", "customer &amp;&amp; ", "", "of undefined", 2),
        ("bank/agent.vxml", "All our", '<value expr="call$.why.text"/>', "of undefined", 2),
        ("travel/index.vxml", "Let us try", '<value expr="service.length"/>', "of undefined", 4),
        ("travel/index.vxml", 'six.\n      <goto next="#main"', 'six.<goto next="#hours"', "endless loop", 1),
        ("flights/index.vxml", "Let us start", '<value expr="day.year.length"/>', "of undefined", 3),
        ("voicemail/index.vxml", '<if cond="message">', '<if cond="message.size">', "of undefined", 1),
        ("survey/index.vxml", "Thank you.", '<value expr="scores.again.toString()"/>', "of undefined", 3),
        ("router/index.vxml", "new_service: {", "new_services: {", "of undefined", 1),
    ],
)
def test_explore_finds_a_planted_fault_with_a_shortest_script(tmp_path, file, old, new, message, turns):
    app, _ = planted(tmp_path, file, old, new)
    found = tmp_path / "found.dialog"
    faults = run("explore", app, "--json", "--calls", "130", "--seconds", "200", "-o", found).objects
    assert message in faults[0]["message"]
    assert len(faults[0]["script"].splitlines()) == turns + 2, faults[0]["script"]
    assert f"0 passed, {len(faults)} failed" in run("test", found).out
    assert run("test", found, "--app", ROOT / "apps" / app.name).status == 0
