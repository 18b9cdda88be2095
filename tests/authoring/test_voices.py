"""The same scripts through the real speech engines, and against a running server."""

import pytest
from lxml import etree

from tests.support.authoring import run, write
from tests.support.served import Served

APP = """
<form id="ask">
  <field name="sure" type="boolean"><prompt>Sure?</prompt></field>
  <field name="code" type="digits?length=2"><prompt>Code?</prompt></field>
  <block cond="code == '00'"><goto next="#more"/></block>
  <block><log expr="sure + ' ' + code"/>Bye.<exit namelist="code"/></block>
</form>
<menu id="more"><prompt>Again?</prompt><choice dtmf="1" next="#ask"/><nomatch>Enough.<exit/></nomatch>
  </menu>"""
WHOLE = """
call whole
  hear Sure?
  say yes
  hear Code?
  press 42
  log true 42
  end exit {"code": "42"}
"""
UNSURE = "call unsure\n  say 0.9 yes\n  hear Code?\n"


def test_audio_reports_what_it_cannot_check(tmp_path):
    write(tmp_path, APP, calls_dialog=WHOLE + UNSURE)
    result = run("test", tmp_path, "--audio", "-v", "--junit", tmp_path / "junit.xml")
    assert result.status == 0, result.out
    assert "1 passed, 0 failed, 1 incomplete" in result.out
    assert "calls.dialog:10: unchecked: say 0.9 yes" in result.out
    assert "(heard 'yes', confidence 0." in result.out
    assert len(etree.parse(tmp_path / "junit.xml").findall(".//skipped")) == 1


def test_audio_fails_where_only_text_would_pass(tmp_path):
    body = '<form><field name="f"><option>yes</option><option>Москва</option></field></form>'
    write(tmp_path, body, calls_dialog="say Москва\nvar f = Москва")
    assert run("test", tmp_path).status == 0
    assert run("test", tmp_path, "--audio").status == 1


@pytest.fixture(scope="module")
def over_sip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    app = write(folder / "codes", APP)
    with Served(folder, app) as server:

        def over_sip(script, uri=f"sip:{server.sip}", http=server.http):
            return run("test", write(app, calls_dialog=script), "--sip", uri, "--http", http)

        over_sip.server = server
        yield over_sip


def test_over_sip(over_sip):
    result = over_sip(WHOLE)
    assert (result.status, result.out[:18]) == (0, "1 passed, 0 failed"), result.out + result.err

    result = over_sip(
        "call a\nhear Sure\nvar sure = 1\ncall b\nstub x 500\nhear Sure\ncall c\nbarge press 1\nhear Sure"
    )
    assert "0 passed, 1 failed, 2 incomplete" in result.out
    assert "unchecked: var sure = 1" in result.out
    assert "actual: Code?" in result.out

    assert over_sip("press 1\npress 00\nhear Again\nnot end\npress 9\nhear Enough\nend exit").status == 0
    assert over_sip("date 2030-01-01\nhear Sure").status == 1
    assert "404" in over_sip("hear Sure", uri=over_sip.server.uri("nobody")).out
    assert "check --http" in over_sip("hear Sure", http=f"{over_sip.server.http}/elsewhere").err
