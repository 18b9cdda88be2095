import io
import json

import pytest

from vxml_engine.cli import main


@pytest.fixture
def vxml(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "menu.gsl").write_text("[[sales dtmf-1] {<to sales>} (?tech support) {<to help>}]")

    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        return main(["grammar", *arguments]), *capsys.readouterr()

    return run


def test_match_reads_lines_and_fails_if_any_does(vxml):
    status, out, _ = vxml("match", "menu.gsl", "-", "--json", stdin="Tech support\r\nother\n")
    first, second = map(json.loads, out.splitlines())
    assert (status, first["interpretation"], second) == (1, {"to": "help"}, {"match": False})
    assert first["parse"] == '$Main["tech","support"]'


def test_match_takes_keys_and_a_date(vxml):
    assert vxml("match", "menu.gsl", "1", "--dtmf")[:2] == (0, 'match: {"to": "sales"}\n')
    assert vxml("match", "builtin:dtmf/digits?length=2", "07")[:2] == (0, 'match: "07"\n')
    assert (
        vxml("match", "builtin:grammar/date", "tomorrow", "--now", "2028-02-28")[1] == 'match: "20280229"\n'
    )


def test_a_faulty_grammar_is_unusable_input(vxml, tmp_path):
    (tmp_path / "bad.gram").write_text("#ABNF 1.0;\n$a = (b;")
    status, _, err = vxml("match", "bad.gram", "b")
    assert status == 2
    assert "bad.gram:2: unexpected ';'" in err


def test_a_local_grammar_may_refer_to_a_folder_above(vxml, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "a.gram").write_text("#ABNF 1.0;\n$a = $<../menu.gsl>;")
    assert vxml("match", "inner/a.gram", "sales")[:2] == (0, 'match: {"to": "sales"}\n')


def test_generate_lists_a_small_grammar_whole(vxml):
    assert sorted(vxml("generate", "menu.gsl")[1].splitlines()) == ["sales", "support", "tech support"]


@pytest.mark.parametrize("form", ["xml", "abnf"])
def test_convert_writes_strict_srgs_and_says_what_it_left_out(vxml, tmp_path, form):
    _, out, err = vxml("convert", "menu.gsl", "--to", form)
    (tmp_path / "menu.out").write_text(out)
    assert "--dtmf" in err
    assert vxml("match", "menu.out", "sales", "--strict")[:2] == (0, 'match: {"to": "sales"}\n')
