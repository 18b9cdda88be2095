import re
import runpy
import shlex
from functools import partial

import pytest

from tests.support.authoring import pages, run, write
from tests.support.dialogs import block, vxml
from tests.support.needs import shared
from tests.support.threaded_site import serving
from vxml_engine.speech.offline import OfflineSpeech

YES = '<grammar type="application/x-gsl">[yes]</grammar>'


@pytest.fixture
def check(tmp_path):
    def check(index, **files):
        found = run("check", write(tmp_path, index, **files), "--json").objects
        return [f"{each['severity']}: {each['message']}" for each in found]

    return check


@pytest.mark.parametrize(
    "body",
    [
        block("""<log expr="typeof x == 'undefined' ? 1 : x.y"/><log expr="typeof(z)"/>"""),
        block(
            """<log expr="{a: 1, 'b c': Math.PI}.a + 'no such' + /[a/]b+c/g.source + 1e3 + 0xff // note"/>"""
        ),
        block('<log expr="[1].map(n => n * 2)"/><log expr="(function (k) { return k })(1)"/>'),
        "<script>function set() { made = 1; application.also = 2 } set()</script>"
        + block('<log expr="made + also"/>'),
        "<script>const a = 1; class B {}</script>"
        + block('<foreach item="n" array="[a]"><log expr="n + B"/></foreach>'),
        "<script>application['a' + 1] = 2</script>" + block('<log expr="a1"/>'),
        '<catch><log expr="_event + f"/></catch><form><field name="f" type="boolean"/><block>'
        '<log expr="f$.confidence"/></block></form>',
        f'<menu><choice next="#a">one</choice></menu><form id="a"/>'
        f'<form scope="document">{YES}<field name="f"/></form>',
        '<var name="to" expr="\'#b\'"/>' + block('<goto expr="to"/>') + '<form id="b"/>',
        block("<goto expr=\"'#' + 'b'\"/>") + '<form id="b"/>',
        '<form><subdialog name="s" src="#b"><param name="p" expr="1"/></subdialog></form><form id="b">'
        '<var name="p"/><block><return/></block></form>',
        '<menu><choice next="#a" dtmf="1">yes</choice><choice next="#a" dtmf="2">yes</choice></menu>'
        '<form id="a"/>',
        block("""<if cond="typeof(x) == 'undefined'"><exit/></if><log expr="x"/>"""),
        block("""<var name="a" expr="1"/><log expr="a++ / 2 + '/ b' + {c() { return 1 }}.c()"/>"""),
        "<script>(function (g) { g.lib = 1 })(this)</script>" + block('<log expr="lib"/>'),
        """<catch cond="_event == 'a'"><var name="x"/><log expr="x + _message"/></catch><form/>""",
        '<nomatch><goto nextitem="f"/></nomatch><form><field name="f" type="boolean"/></form>',
    ],
)
def test_sound_documents_have_no_findings(check, body):
    assert check(body) == []


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        (block('<goto next="#a"/>'), "error: there is no dialog with the id 'a'"),
        ("<error><exit/></error>" + block('<goto next="#a"/>'), "warning: there is no dialog"),
        ('<catch event="error.semantic"/>' + block('<goto next="#a"/>'), "error: there is no dialog"),
        ('<error><goto next="#a"/></error><form/>', "error: there is no dialog"),
        (
            block('<exit/><goto next="#a"/>'),
            "warning: there is no dialog with the id 'a' (but this never runs)",
        ),
        (block('<log expr="false &amp;&amp; x"/>'), "warning: the variable 'x'"),
        (block('<assign name="x" expr="1"/>'), "error: the variable 'x'"),
        (
            '<form><var name="x"/><block><goto next="#b"/></block></form><form id="b"><block>'
            '<log expr="x"/></block></form>',
            "error: the variable 'x'",
        ),
        (
            '<form><block><var name="x"/></block><block><log expr="x"/></block></form>',
            "error: the variable 'x'",
        ),
        (block('<log expr="_event"/>'), "error: the variable '_event'"),
        (block("""<log expr="'a.jsp?x=' + x"/>"""), "error: the variable 'x'"),
        ("<script>function f(o) { var x = o.x = 1 }</script>" + block('<log expr="x"/>'), "error: the var"),
        ("<script>copy(data, application)</script>" + block('<log expr="x"/>'), "warning: the variable 'x'"),
        (block('<if cond="0"><goto next="#a"/></if>'), "never runs"),
        (block('<if cond="true">a<else/><goto next="#a"/></if>'), "never runs"),
        (block('<if cond="Date.now()"><exit/><else/><exit/></if><goto next="#a"/>'), "never runs"),
        (block('<if cond="Date.now()"><exit/></if><goto next="#a"/>'), "error: there is no dialog"),
        ('<form><object classid="nothing" cond="false"/></form>', "never runs"),
        (
            '<form><block><goto nextitem="b"/></block><block name="b" cond="false"><goto next="#a"/></block>'
            "</form>",
            "error: there is no dialog",
        ),
        (
            '<nomatch><goto nextitem="g"/></nomatch><form><field type="boolean"/></form>',
            "error: no form item",
        ),
        ('<form><record type="audio/mpeg"/></form>', "audio/mpeg"),
        (block('<prompt xml:lang="zz">a</prompt>'), "error: there is no language zz"),
        (block('<prompt><lexicon uri="a.pls"/>a</prompt>'), "a.pls: No such file"),
        ("""<form><transfer destexpr="'mailto:a@example.com'"/></form>""", "error: The URI mailto"),
        (block('<var name="a-b"/>'), "error: 'a-b' is not a legal"),
        ('<form><transfer dest="mailto:a@example.com"/></form>', "error: The URI mailto"),
        (vxml('<form><field type="digits"/></form>', 'xml:lang="de-DE"'), "warning: the builtin digits"),
        (block('<log expr="callerid"/>'), "error: the variable 'callerid'"),
        ("<form><field/></form>", "error: no grammar is active"),
        (
            f'<property name="inputmodes" value="dtmf"/><form><field>{YES}</field></form>',
            "warning: a caller can never leave",
        ),
        (f"<form><field>{YES}<filled><clear/></filled></field></form>", "warning: a caller can never leave"),
        ('<form><field type="boolean"><prompt><enumerate/></prompt></field></form>', "error: <enumerate>"),
        ('<form><object classid="nothing"/></form>', "error: no plug-in"),
        ('<property name="timout" value="3s"/><form/>', "warning: the property 'timout' is unknown"),
        (
            block('<audio src="index.vxml">Hello</audio>'),
            "not audio in a known format (the fallback is used)",
        ),
        (block('<submit next="order.jsp"/>'), "no such file, so the app must come from its server"),
        (block('<v:dial xmlns:v="urn:v" dest="1"/>'), "error: <v:dial> is not supported"),
        (
            f'<menu><choice next="#a">yes</choice><choice event="help">{YES}</choice></menu><form id="a"/>',
            "warning: saying 'yes'",
        ),
    ],
)
def test_one_finding(check, body, finding):
    (found,) = check(body)
    assert finding in found


def test_a_lenient_document_may_assign_to_what_it_did_not_declare(check):
    assert (
        check(
            '<vxml version="2.0">'
            + block('<assign name="x" expr="1"/><var name="application.y" expr="x"/><log expr="y"/>')
            + "</vxml>"
        )
        == []
    )


def test_a_script_in_a_file_declares_and_has_its_own_lines(check, tmp_path):
    body = '<script src="a.js"/>' + block('<log expr="known"/>')
    assert check(body, a_js="var known") == []
    write(tmp_path, a_js="var known;\n\nif (")
    (found,) = run("check", tmp_path, "--json").objects
    assert (found["file"], found["line"], found["severity"]) == (str(tmp_path / "a.js"), 3, "error")


def test_a_root_works_with_its_leaves(check, tmp_path):
    root = '<var name="shared"/><help><log expr="own"/><goto next="#help"/></help>'
    leaf = vxml('<var name="own" expr="shared"/><form/><form id="help"/>', 'application="root.vxml"')
    assert check(leaf, root_vxml=root) == []
    assert run("check", tmp_path / "root.vxml").status == 0


@pytest.mark.parametrize(
    ("handler", "severity"),
    [
        ("<error>Sorry.<exit/></error>", "error"),
        ("<catch>Sorry.<disconnect/></catch>", "error"),
        ('<catch event="error.badfetch"><exit/></catch>', "warning"),
        ("<error>Let us go on.</error>", "warning"),
    ],
)
def test_a_roots_last_resort_does_not_excuse_a_fault(check, handler, severity):
    (found,) = check(vxml(block('<goto next="#a"/>'), 'application="root.vxml"'), root_vxml=handler)
    assert found.startswith(f"{severity}: there is no dialog")


def test_a_roots_handler_finds_its_files_from_the_leaf(check):
    leaf = vxml("<form/>", 'application="shared/root.vxml"')
    assert check(leaf, a_js="1", **{"shared/root_vxml": '<help><script src="a.js"/></help>'}) == []


def test_the_summary_names_a_vendors_session_variables_and_is_fit_for_a_shell(tmp_path):
    body = """<form><block><log expr="session.com.acme + session.connection.local.uri + session.callerid"/>
      <script>session.connection.ccxml</script></block><transfer dest="sip:o'b@example.com"/></form>"""
    out = run("check", write(tmp_path, body)).out
    assert re.findall(r"(session\S*): undefined", out) == ["session.com", "session.connection.ccxml"]
    assert shlex.split(out.splitlines()[-1]) == ["--allow-transfer", "sip:o'b@example.com"]


def test_a_template_is_not_taken_for_a_broken_document(check):
    (found,) = check(None, start_jsp='<vxml version="2.1"><% if (a < b) { %><form/><% } %></vxml>')
    assert found.startswith("warning: a template")


def test_a_document_that_nothing_leads_to(check):
    assert check("<form/>", old_vxml=block("<return/>")) == ["warning: nothing leads to this document"]


def test_words_that_the_recogniser_does_not_know(check):
    assert OfflineSpeech().unheard(["москва", "boston"], "en-US") == ["москва"]
    (found,) = check("<form><field><option>Boston</option><option>Москва</option></field></form>")
    assert found.startswith("warning: the recogniser does not know москва;")


def test_the_migration_summary_fetches_from_no_other_host(tmp_path):
    requests = []
    with serving(pages(requests)) as other:
        body = f"""<property name="acme.beam" value="1"/><form><block><audio src="{other}/a.wav"/>
          <v:note xmlns:v="urn:v"/></block><transfer dest="tel:+1-800-555-0100;postd=12"/></form>"""
        out = run("check", write(tmp_path, body)).out
    assert requests == []
    for part in (
        "<v:note>: ignored",
        "acme.beam: ignored",
        "--allow-host 127.0.0.1",
        "transfer tel:+18005550100",
    ):
        assert part in out


def test_a_served_app_gets_only_gets_without_data():
    requests = []
    start = '<menu><choice next="a">a</choice><choice next="gone">b</choice></menu>'
    with serving(pages(requests, start=start, a=block('<data src="look"/><submit next="pay"/>'))) as url:
        (found,) = run("check", f"{url}/start", "--json").objects
    assert (found["severity"], found["message"]) == ("error", f"{url}/gone: HTTP status 404")
    assert requests == [("GET", "/start"), ("GET", "/a"), ("GET", "/gone")]


def test_a_grammar_alone_and_nothing_at_all(tmp_path):
    assert run("check", tmp_path).status == 2
    write(tmp_path, a_gram="#ABNF 1.0;\nlanguage en; root $a;\n$a = $b;")
    assert [
        (each["line"], each["severity"]) for each in run("check", tmp_path / "a.gram", "--json").objects
    ] == [(3, "error")]


# This one case is meant to end in an uncaught error.
FAILS = "error-does-not-percolate-sub.vxml"


@pytest.mark.parametrize("name", ["spec", "dialects", "w3c-vxml"])
def test_no_false_error_in_a_conformance_folder(name):
    found = run("check", shared("conformance", name), "--json")
    assert found.status < 2
    assert [each for each in found.objects if each["severity"] == "error" and FAILS not in each["file"]] == []


def test_no_false_error_in_the_w3c_suite_as_it_is_served():
    folder = shared("conformance", "w3c-vxml")
    cases = [
        name
        for line in (folder / "cases.txt").read_text().splitlines()
        if (name := line.partition("#")[0].strip())
    ]
    documents = runpy.run_path(str(shared("conformance", "run_dialogs.py")))["Documents"]
    with serving(partial(documents, folder.resolve())) as url:
        found = run("check", *(f"{url}/{case}" for case in cases), "--json")
    assert (found.status, [each for each in found.objects if each["severity"] == "error"]) == (0, [])
