import argparse
import re
import shlex
import subprocess
import sys

import pytest
from lxml import etree

from tests.support.authoring import run, write
from tests.support.dialogs import block, show
from tests.support.needs import ROOT, program
from vxml_engine.cli import build_parser

(COMMANDS,) = (
    each.choices for each in build_parser()._actions if isinstance(each, argparse._SubParsersAction)
)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_examples_in_its_help(name):
    assert re.search(rf"^(?!usage).*\bvxml {name}\b", COMMANDS[name].format_help(), re.MULTILINE)


def test_version():
    assert re.fullmatch(r"vxml-engine \d+\.\d+\.\d+\S*\n", run("--version").out)


def test_completion_completes():
    asks = 'COMP_WORDS=(vxml test --ju); COMP_CWORD=2; _shtab_vxml; echo "${COMPREPLY[@]}"'
    script = f"{run('completion', 'bash').out}\n{asks}"
    assert subprocess.run([program("bash")], input=script, capture_output=True, text=True).stdout.split() == [
        "--junit"
    ]


def test_init_writes_a_sound_app_and_overwrites_nothing(tmp_path):
    assert run("init", tmp_path / "new").status == 0
    assert run("test", tmp_path / "new", "--min-coverage", "100").status == 0
    assert run("check", tmp_path / "new", "--json").objects == []
    assert run("init", write(tmp_path / "mine", "<form/>")).status == 2
    assert [each.name for each in (tmp_path / "mine").iterdir()] == ["index.vxml"]


def test_sim_shows_what_is_active_the_variables_and_the_trace():
    typed = "/dtmf 123456\n/vars\n/vars tries + 1\n/vars nope\n/oops\n/trace\n/dtmf 4711\n/active\n"
    result = run("sim", ROOT / "apps/bank", typed=typed)
    for part in (
        'dialog.account = "123456"',
        "\n  4\n",
        "account=123456 pin=4711",
        "say: agent | operator",
        "press: *",
    ):
        assert part in result.out
    assert "nope is not defined" in result.err
    assert "no command /oops" in result.err


def test_sim_saves_calls_that_pass_as_tests(tmp_path):
    saved = tmp_path / "mine.dialog"
    run(
        "sim",
        ROOT / "apps/flights",
        "--date",
        "2030-02-01",
        "--save-test",
        saved,
        typed="/say 0.9 from boston to denver\ntomorrow\nyes\n",
    )
    run("sim", ROOT / "apps/voicemail", typed=f"/record 3 #\n/dtmf 2\n/save {saved}\n")
    run("sim", ROOT / "apps/bank", "--save-test", saved, typed="\n/dtmf *\n/transfer answer 5\n")
    assert '"day": "20300202"' in saved.read_text()
    assert run("test", saved).out.startswith("3 passed")


def test_sim_takes_the_caller_as_options(tmp_path):
    write(
        tmp_path,
        block(show("session.connection.remote.uri", "session.connection.protocol.sip.headers['x-a']")),
    )
    assert (
        run("sim", tmp_path, "--json", "--from", "555 0101", "--header", "X-A: b").objects[0]["text"]
        == "tel:5550101 b"
    )
    assert run("sim", tmp_path, "--date", "tuesday").status == 2


def test_the_json_simulator_loads_nothing_that_is_for_people(tmp_path):
    code = "import sys; from vxml_engine.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "sim", write(tmp_path, "<form/>"), "--json"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"aiohttp", "numpy", "readline", "vxml_engine.authoring.scripts"} & set(loaded)


def test_the_pytest_plugin_collects_scripts_and_offers_a_fixture(tmp_path):
    run("init", tmp_path)
    (tmp_path / "wrong.dialog").write_text("call wrongly\nhear Burger line")
    (tmp_path / "test_own.py").write_text(
        "def test_good(vxml_call):\n"
        "    call = vxml_call('.', 'from 123').say('new order')\n"
        "    assert call.text == 'Small or large?'\n"
        "    assert call.value('session.connection.remote.uri') == 'tel:123'\n"
        "    assert call.steps('press 1\\nhear One small pizza').ended.value == {'size': 'small'}\n"
        "def test_bad(vxml_call):\n"
        "    vxml_call('.').steps('hear Taco line')\n"
    )
    out = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    for part in ("2 failed, 4 passed in", "wrong.dialog:2: hear Burger line", "expected: hear Taco line"):
        assert part in out


def test_the_tutorial_goes_as_it_says(tmp_path, monkeypatch):
    """A `diff` block edits the file that it names. In a `console` block, `> ` starts what is typed."""
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```(console|diff)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL
    )
    assert len(blocks) > 8
    for kind, text in blocks:
        if kind == "diff":
            header, *lines = text.splitlines(keepends=True)
            path = tmp_path / header.split()[1]
            old, new = ("".join(line[1:] or line for line in lines if line[0] != other) for other in "+-")
            assert path.read_text().count(old) == 1, text
            path.write_text(path.read_text().replace(old, new))
            continue
        for command, *shown in (
            each.splitlines() for each in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]
        ):
            typed = "".join(f"{line[2:]}\n" for line in shown if line.startswith("> "))
            result = run(*shlex.split(command)[1:], typed=typed)
            wanted = ".*".join(map(re.escape, " ".join(" ".join(shown).split()).split("...")))
            assert re.fullmatch(wanted, " ".join((result.out + result.err).split())), result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["explore", "http://[x"], "malformed URL"),
        (["explore", ".", "--seconds", "nan"], "above 0"),
        (["sim", ".", "--date", "0001-01-01"], "expected a date"),
        (["sim", ".", "--save-pages", "index.vxml"], "index.vxml: File exists"),
        (["graph", ".", "-o", "flow.png"], ".svg"),
        (["test", ".", "--min-coverage", "nan"], "0 to 100"),
    ],
)
def test_a_bad_option_is_named_before_any_call(tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.chdir(write(tmp_path, "<form/>"))
    result = run(*arguments)
    assert (result.status, result.out, complaint in result.err) == (2, "", True)


def test_control_characters_reach_no_terminal_or_picture(tmp_path):
    body = """<form><block><value expr="'\\x1b[2J'"/><goto next="a%01.vxml"/></block></form>"""
    write(tmp_path, body, a_dialog="hear nothing", **{"a\x01_vxml": "<form/>"})
    (tmp_path / "dangling.xml").symlink_to("nowhere")
    assert "\ufffd[2J" in run("sim", tmp_path).out
    assert "\x1b" not in run("test", tmp_path).out
    assert "a\ufffd.vxml:1" in etree.fromstring(run("graph", tmp_path, "--format", "svg").out).itertext()
