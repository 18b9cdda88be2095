"""Saving what a server generates, and working from that alone."""

import json
from itertools import count

import pytest

from tests.support.authoring import pages, run, write
from tests.support.dialogs import block
from tests.support.threaded_site import serving

START = """<form id="ask"><field name="pin" type="digits?length=4"/>
  <block><submit next="login" method="post" namelist="pin"/></block></form>"""
SCRIPT = """
call right
  press 4711
  hear Welcome
  say again
  hear visit 1
  say again
  hear visit 2
call wrong
  press 1111
  hear Wrong
"""


@pytest.fixture
def saved(tmp_path):
    visits = count(1)
    menu = (
        '<menu id="m"><prompt>{}</prompt><choice next="more">again</choice>'
        '<choice next="#gone">x</choice></menu>'
    )
    site = pages(
        [],
        start=START,
        login=lambda sent: menu.format("Welcome") if sent == "pin=4711" else block("Wrong"),
        more=lambda _: menu.format(f"visit {next(visits)}"),
    )
    write(tmp_path, calls_dialog=SCRIPT)
    with serving(site) as url:
        result = run(
            "test", tmp_path, "--app", f"{url}/start", "--save-pages", tmp_path / "saved", "--coverage"
        )
    assert result.status == 0, result.out
    assert "4/4 dialogs" in result.out
    return tmp_path / "saved"


def test_scripts_and_the_simulator_run_without_the_server(saved):
    assert run("test", saved.parent, "--app", saved).status == 0
    assert run("sim", saved, "--json", typed="/dtmf 4711\n").objects[1]["text"] == "Welcome"
    assert "not among those saved" in run("sim", saved, "--json", typed="/dtmf 2222\n").err


def test_what_the_caller_sent_is_not_kept(saved):
    assert not any(b"pin=" in each.read_bytes() or b'"4711' in each.read_bytes() for each in saved.iterdir())


def test_check_graph_and_explore_read_them(saved):
    found = run("check", saved, "--json").objects
    assert len(found) == 3
    assert all("'gone'" in each["message"] and each["file"].startswith(str(saved)) for each in found)
    assert '["login"]' in run("graph", saved).out
    assert "'gone'" in run("explore", saved, "--json", "--scripts", saved.parent).objects[0]["message"]


def test_a_folder_is_for_one_app_and_may_be_damaged(saved, tmp_path):
    other = write(tmp_path / "other", "<form/>")
    assert "another app" in run("sim", other, "--save-pages", saved).err
    (saved / "saved-pages.json").write_text("[]")
    result = run("check", saved)
    assert (result.status, "damaged" in result.err) == (2, True)


def test_one_address_for_many_pages(tmp_path):
    by_query = {
        "": '<menu id="m"><choice next="?a">a</choice><choice next="?b#b">b</choice></menu>',
        "a": '<form id="a"><block>A</block></form>',
    }
    write(tmp_path, a_dialog="say a\nhear A")
    with serving(pages([], ivr=by_query.get)) as url:
        assert run("test", tmp_path, "--app", f"{url}/ivr", "--save-pages", tmp_path / "saved").status == 0
    assert run("check", tmp_path / "saved", "--json").objects == []
    flow = json.loads(run("graph", tmp_path / "saved", "--format", "json").out)
    titles = {node["id"]: node["title"] for node in flow["nodes"]}
    assert [titles[edge["target"]] for edge in flow["edges"] if edge["labels"] in (["a"], ["b"])] == [
        "a",
        "?b#b",
    ]
