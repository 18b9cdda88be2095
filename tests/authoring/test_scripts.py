import codecs
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from tests.support.authoring import run, write
from vxml_engine.authoring.scripts.reader import lines_of, parse_step
from vxml_engine.authoring.scripts.writer import action_line
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.media import files
from vxml_engine.simulator.actions import FarEnd, HangUp, LeaveMessage, Noise, Press, Say, Silence

SOUND = files.encode(bytes(1600), "audio/x-wav")
APP = """
<var name="total" expr="-10.5"/><var name="last"/>
<form id="order">
  <field name="drink">
    <prompt><audio src="hello.wav">Hello there.</audio> What's your drink, <value expr="'Zoë'"/>?</prompt>
    <option dtmf="1">tea</option><option dtmf="2">café noir</option>
    <filled><log label="chose" expr="drink"/></filled>
  </field>
  <block>
    <data name="stock" src="stock.json" method="post" namelist="drink"/>
    <assign name="last" expr="stock"/>
    We have <value expr="stock.left"/>. You owe <value expr="total"/>.
  </block>
  <field name="more" type="boolean"><prompt bargein="false">Anything else at all?</prompt></field>
  <block><if cond="more"><goto next="#desk"/></if><exit namelist="drink"/></block>
</form>
<form id="desk"><transfer name="t" type="bridge" dest="tel:+1-800-555-0100"/><block><value expr="t"/>
  </block></form>
"""


@pytest.fixture
def test(tmp_path):
    def test(script, *options, app=APP):
        write(tmp_path, app, hello_wav=SOUND, stock_json='{"left": 3}', calls_dialog=script)
        return run("test", tmp_path, *options)

    return test


# Each of these holds, so its negation must fail; and the same for the other column.
@pytest.mark.parametrize(
    ("before", "holds", "does_not"),
    [
        ("", "hear HELLO THERE, what's your drink zoë", "hear hello drink"),
        ("", "hear hello ... drink", "hear drink ... hello"),
        ("", "hear your drink", "hear our drink"),
        ("", "play hello.wav", "play ello.wav"),
        ("", "at order.drink", "at more"),
        ("press 1", "hear you owe -10.5", "hear you owe 10.5"),
        ("press 1", "hear we have 3", "hear what's your drink"),
        ("press 1", "log chose: tea", "log chose: coffee"),
        ("press 1", 'var last = {"left": 3.0}', "var last.left = 4"),
        ("press 1", "var drink == 'tea'", "var drink = tea time"),
        ("press 1", "var last.left > 2 = true", "var last.left > 2 = 1"),
        ("press 1", "var more = undefined", "var more = false"),
        ("say café noir", 'request POST stock.json "drink=café *"', "request GET stock.json"),
        ("press 1", "request stock.json drink=tea", "request stock.json drink=te"),
        ("say 0.3 tea", "event nomatch", "event no"),
        ("say 0.6 milk | 0.55 tea", "var drink = tea", "event nomatch"),
        ("silence", "event noinput", "end"),
        ("press 1\nsay no", 'end exit {"drink": "tea"}', 'end exit {"drink": "milk"}'),
        ("hang up", "end hangup", "end exit"),
        ("press 1\nsay yes", "transfer to +1 800 555 0100", "transfer to tel:+18005550101"),
        ("press 1\nsay yes\ntransfer busy", "hear busy", "hear far_end_disconnect"),
        ("press 1\nbarge 1 say no", "end exit", "at more"),
        ("barge 0.1 press 1", "at more", "at drink"),
        ("press 1\nbarge in after 2.5s: say no", "at more", "end"),
        ('stub stock.json {"left": 9}\npress 1', "hear we have 9", "hear we have 3"),
        ('stub POST stock.*\n| {"left":\n| 8}\npress 1', "hear we have 8", "hear we have 3"),
    ],
)
def test_an_assertion_passes_and_fails(test, before, holds, does_not):
    assert test(f"{before}\n{holds}").status == 0
    assert test(f"{before}\nnot {does_not}").status == 0
    for wrong in (f"not {holds}", does_not):
        result = test(f"{before}\n{wrong}")
        assert result.status == 1
        assert f"calls.dialog:{before.count(chr(10)) + 2}: {wrong}" in result.out


@pytest.mark.parametrize(
    ("said", "holds", "does_not"),
    [
        ("You can\u2019t pay", "you can't pay", "you can"),
        ("It is -$5.", "is -$5", "is $5"),
        ("It is \u20ac5", "\u20ac5", "$5"),
        ("Up .5%", "up .5 %", "up 5%"),
        ("\u0915\u093f", "\u0915\u093f", "\u0915\u0940"),
        ("cafe\u0301", "caf\u00e9", "cafe"),
    ],
)
def test_what_changes_the_sense_is_heard(test, said, holds, does_not):
    assert test(f"hear {holds}\nnot hear {does_not}", app=f"<form><block>{said}</block></form>").status == 0


def test_a_setting_is_no_step():
    with pytest.raises(ValueError, match="cannot come within a call"):
        parse_step("from 12", Path())


def test_a_value_that_json_lacks_is_not_null(test):
    assert test("var 0 / 0 = NaN\nnot var 0 / 0 = null\nnot var 1 / 0 = undefined").status == 0


@pytest.mark.parametrize("step", ["event nomatch # why", 'at "order"', "event a b", "play say?text=hi"])
def test_an_assertion_that_could_never_hold_is_refused(test, step):
    assert test(f"not {step}").status == 2


def test_coverage_tells_apart_the_elements_of_one_line(test):
    app = '<form><field type="boolean"><nomatch>a</nomatch><nomatch count="2">b</nomatch></field></form>'
    result = test("say what", "--min-coverage", "100", app=app)
    assert (result.status, "never reached: <nomatch> (count 2)" in result.out) == (1, True)
    assert test("say what\nsay what", "--min-coverage", "100", app=app).status == 0


def test_coverage_is_not_full_with_a_document_that_cannot_be_read(test, tmp_path):
    write(tmp_path, other_vxml="<vxml><form></vxml>")
    result = test("end", "--min-coverage", "100", app="<form/>")
    assert (result.status, "not counted" in result.out) == (1, True)


def test_a_saved_call_passes_whatever_the_file_was_saved_as(tmp_path):
    write(tmp_path, """<form><block>\u00e9<exit expr="'a   \u2019'"/></block></form>""")
    (script := tmp_path / "a.dialog").write_text("call first\r\nhear \u00e9", "utf-16")
    run("sim", tmp_path, "--save-test", script)
    assert run("test", script).out.startswith("2 passed")


def test_a_failure_shows_the_transcript_the_line_and_both_sides(test, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert test("call tea\nsay tea\nhear We have 4").out.splitlines()[:-1] == [
        "FAILED calls.dialog:1 tea",
        "       app: [hello.wav] Hello there. What's your drink, Zoë?",
        "    caller: say tea",
        "            (log: chose: tea)",
        "       app: We have 3. You owe -10.5.",
        "       app: Anything else at all?",
        "",
        "  calls.dialog:3: hear We have 4",
        "  expected: hear We have 4",
        "    actual: We have 3. You owe -10.5. Anything else at all?",
        "",
    ]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("hear your drink\nhear hello", "not after those of the step before"),
        ("stub stock.json 503\npress 1", "error.badfetch.http.503"),
        ("stub stock.json timeout\npress 1\nend", "no uncaught error"),
        ("call a\nstub stok.json {}\npress 1", "none came"),
        ("press 1\nsay no\nsay hello", "the call ended: exit"),
        ("transfer busy", "waits in a <transfer>"),
        ("not var nothing = 1", "nothing is not defined"),
    ],
)
def test_other_failures(test, script, complaint):
    result = test(script)
    assert (result.status, complaint in " ".join(result.out.split())) == (1, True)


def test_an_error_may_be_expected(test):
    assert test("stub stock.json 503\npress 1\nend error error.badfetch.http").status == 0


def test_an_error_after_the_last_step_is_noticed(test):
    app = (
        '<catch event="connection.disconnect"><log expr="oops"/></catch><form><field type="boolean"/></form>'
    )
    assert "oops is not defined" in test("not end", app=app).out


def test_settings_are_for_the_file_or_for_one_call(test):
    shown = (
        "session.connection.remote.uri",
        "new Date().getFullYear()",
        "session.connection.protocol.sip?.headers.plan",
    )
    app = "<form><block>" + " ".join(f'<value expr="{each}"/>' for each in shown) + "</block></form>"
    script = """
        from +1 (202) 555-0101
        date 2031-05-06
        call gold
          header Plan: gold
          date 2032-01-01 08:00
          hear tel:+12025550101 2032 gold
        call plain
          hear tel:+12025550101 2031 undefined
    """
    assert test(script, app=app).out.startswith("2 passed")


CLEAN = """call one
hear What's your drink, Zoë?
say "café noir"
var drink = "café noir"
hear We have ... owe
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
        CLEAN.replace("'", "’").replace(' "', " “").replace('"', "”").replace("...", "…"),
        CLEAN.replace(" ", " \t\xa0").replace("\n", "  \n\n   "),
        CLEAN.replace("hear", "HEAR:").replace("say", "Say").replace("é", "e\u0301").replace("ë", "e\u0308"),
    ],
)
def test_a_script_reads_the_same_however_it_was_saved(test, saved):
    assert test(saved, "-v").out.count("(log: chose: café noir)") == 1
    assert test(saved).status == 0


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("heer hello", "unknown step `heer`; did you mean `header` or `hear`?"),
        ("press 12x", "expected press 1234#"),
        ("hear ?!", "needs something to look for"),
        ("var drink", "expected var EXPRESSION = VALUE"),
        ("end happily", "expected end"),
        ("not say tea", "`not` goes only with"),
        ("date 2027-01-01", "must come before"),
        ("stub a.json file missing.json", "missing.json"),
        ("call empty", "this call has no steps"),
    ],
)
def test_a_bad_step_names_its_line(test, line, complaint):
    result = test(f"# A comment.\nsay tea\n{line}")
    assert result.status == 2
    assert "calls.dialog:3: " in result.err
    assert complaint in result.err


def test_a_run_without_tests_fails(tmp_path, test):
    assert run("test", tmp_path).status == 1
    assert test("say tea", "-k", "nothing like it").status == 1
    assert test("# Nothing yet.").status == 2
    assert run("test", tmp_path / "absent").status == 2


def test_junit(test, tmp_path):
    test("call good <&>\nhear hello\ncall bad\nsay \x01\nhear goodbye", "--junit", tmp_path / "out/junit.xml")
    suite = etree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(case.get("name"), len(case)) for case in suite] == [("good <&>", 0), ("bad", 1)]
    assert "expected hear goodbye" in suite[1][0].get("message")


def test_coverage_names_what_was_never_reached(test, tmp_path):
    write(tmp_path, orphan_vxml='<form id="lost"/>')
    app = (
        '<menu id="m">\n<choice next="#a">one</choice>'
        '<choice next="#a">two</choice>\n<nomatch count="2"/></menu><form id="a"/>'
    )
    result = test("say one", "--min-coverage", "50", app=app)
    assert result.status == 0
    assert "50 % (2/3 dialogs, 0/1 handlers, 1/2 choices and links)" in result.out
    missed = [Path(line).name for line in result.out.splitlines() if "never reached" in line]
    assert missed == [
        "index.vxml:2: never reached: <choice> two",
        "index.vxml:3: never reached: <nomatch> (count 2)",
        "orphan.vxml:1: never reached: <form> lost",
    ]
    assert test("say one", "--min-coverage", "51", app=app).status == 1


WORDS = st.lists(st.text("abcé019.'", min_size=1), min_size=1, max_size=4).map(" ".join)
KEYS = st.text("0123456789*#ABCD", min_size=1)
SECONDS = st.integers(0, 400).map(lambda quarters: quarters / 4)


@given(
    st.builds(Say, st.tuples(st.builds(Hypothesis, WORDS, st.sampled_from([1.0, 0.45]))), st.none() | SECONDS)
    | st.builds(Press, KEYS, st.none() | SECONDS)
    | st.builds(LeaveMessage, SECONDS, st.sampled_from([Press("#"), HangUp(), Silence()]))
    | st.builds(FarEnd, st.just("answer"), SECONDS)
    | st.sampled_from([Silence(), HangUp(), FarEnd("busy"), Noise(0.5)])
)
def test_an_action_that_is_written_reads_back(action):
    ((_, line),) = lines_of(action_line(action))
    assert parse_step(line, Path()) == action


@given(st.sampled_from(["say", "barge", "request", "var", "end", "not", "record", "transfer", ""]), st.text())
def test_any_line_is_a_step_or_a_clear_refusal(verb, text):
    for _, line in lines_of(f"{verb} {text}"):
        try:
            assert parse_step(line, Path())
        except ValueError as error:
            assert str(error)
