from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.authoring import pages, run, write
from tests.support.dialogs import block, vxml
from tests.support.threaded_site import serving
from vxml_engine.authoring.explore import calls

ASK = '<field name="a" type="boolean"/>'


def explore(folder, body, *options):
    return run("explore", write(folder, body), "--json", "--seconds", "200", *options)


def test_a_trap_comes_with_a_script_that_fails(tmp_path):
    body = f"""<menu><choice next="#loop">in</choice><choice event="exit">out</choice></menu>
      <form id="loop">{ASK}<field name="b" type="boolean"/><filled><clear/></filled></form>"""
    result = explore(tmp_path, body, "-o", tmp_path / "found.dialog")
    (fault,) = result.objects
    assert result.status == 1
    assert "a trap" in fault["message"]
    assert fault["script"].splitlines()[1::2] == ["  say in", "  not at loop"]
    assert run("test", tmp_path).status == 1


def test_a_limit_on_tries_is_no_trap(tmp_path):
    body = f'<form><var name="n" expr="0"/>{ASK}<filled><if cond="++n &lt; 4"><clear/></if></filled></form>'
    assert explore(tmp_path, body).objects == []


def test_a_call_that_only_a_hang_up_ends_is_a_warning(tmp_path):
    result = explore(
        tmp_path,
        '<menu id="m"><choice next="#a">a</choice></menu><form id="a"><block><goto next="#m"/></block>'
        "</form>",
    )
    assert (result.status, [each["severity"] for each in result.objects]) == (0, ["warning"])


def test_it_tries_the_values_that_the_document_compares_with(tmp_path):
    body = (
        '<form><field name="n" type="digits?length=7"/><block cond="n == \'8675309\'">'
        '<log expr="n.a.b"/></block></form>'
    )
    assert "8675309" in explore(tmp_path, body).objects[0]["script"]


def test_a_fault_may_depend_on_an_earlier_answer(tmp_path):
    body = f"""<form><field name="c"><option>red</option><option>green</option><option>blue</option>
      </field>{ASK}
      <field name="b" type="boolean"/><block><log expr="({{red: [], green: []}})[c].length"/></block>
        </form>"""
    assert explore(tmp_path, body, "--calls", "3000").objects[0]["script"].splitlines()[1] == "  say blue"


def test_a_secret_that_was_not_guessed_is_no_certain_trap(tmp_path):
    body = """<form><field name="pin" type="digits?length=4"><filled><if cond="pin * 2 != 9422"><clear/></if>
      </filled></field></form>"""
    (fault,) = explore(tmp_path, body).objects
    assert (fault["severity"], "a trap" in fault["message"]) == ("warning", True)


def chain(folder, length, last, root=""):
    def page(number):
        body = f'<menu><choice next="{number + 1}.vxml">on</choice><choice event="exit">off</choice></menu>'
        return vxml(body, root and 'application="root.vxml"')

    files = {f"{number}_vxml": page(number) for number in range(1, length)}
    files[f"{length}_vxml"] = vxml(last, root and 'application="root.vxml"')
    return write(folder, page(0), root_vxml=root or None, **files)


def test_the_cost_of_a_deep_app_grows_with_its_depth(tmp_path, monkeypatch):
    turns, act = [], calls.ExploringPhone.act
    monkeypatch.setattr(calls.ExploringPhone, "act", lambda *args: turns.append(1) or act(*args))
    counts = []
    for length in (20, 40):
        turns.clear()
        out = run("explore", chain(tmp_path / str(length), length, "<form/>"), "--seconds", "200").out
        assert "100 %" in out
        counts.append(len(turns))
    assert counts[1] <= 2 * counts[0]


def test_a_deep_fault_is_one_that_a_whole_call_meets(tmp_path):
    (fault,) = run("explore", chain(tmp_path / "a", 11, block('<log expr="oops"/>')), "--json").objects
    assert fault["script"].count("say on") == 11
    # What the first page keeps in a closure, a call that starts further on lacks.
    root = "<script>var keep = (function () { var v; return function (n) { return v = n || v } })()</script>"
    app = chain(tmp_path / "b", 11, block('<log expr="keep().length"/>'), root)
    index = app / "index.vxml"
    index.write_text(index.read_text().replace("<menu>", "<script>keep('a')</script><menu>"))
    assert run("explore", app, "--json").objects == []


def test_pages_that_differ_only_in_their_words_are_each_explored():
    def page(sent):
        step = sent.removeprefix("step=")
        if len(step) == 3:
            return block('<log expr="oops"/>')
        return f'<menu>Say {"a" * len(step)}<choice next="?step={step}x">on</choice></menu>'

    with serving(pages([], ivr=page)) as url:
        assert "oops" in run("explore", f"{url}/ivr", "--json").objects[0]["message"]


def test_a_caught_error_is_a_warning(tmp_path):
    result = explore(tmp_path, "<error><exit/></error>" + block('<log expr="null.a"/>'))
    assert (result.status, [each["severity"] for each in result.objects]) == (0, ["warning"])


def test_no_post_is_sent_unless_it_is_allowed():
    requests = []
    start = f'<form>{ASK}<block><submit next="pay" method="post"/></block></form>'
    with serving(pages(requests, start=start, pay=block('<log expr="oops"/>'))) as url:
        result = run("explore", f"{url}/start")
        assert (result.status, set(requests)) == (0, {("GET", "/start")})
        assert "not followed" in result.out
        assert "--allow-post" in result.out
        assert "oops is not defined" in run("explore", f"{url}/start", "--allow-post").out


@pytest.mark.parametrize("redirected", [False, True])
def test_no_request_leaves_the_machine_unless_it_is_allowed(tmp_path, monkeypatch, redirected):
    class Redirect(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", f"{far}/a")
            self.end_headers()

    requests = []
    with serving(pages(requests, a="<form/>")) as far, serving(Redirect) as near:
        monkeypatch.setattr(
            calls, "is_local", lambda url: not url.startswith(f"{far}/")
        )  # It plays a remote one.
        body = block(f'<goto next="{near if redirected else far}/a"/>')
        assert (explore(tmp_path, body, "--allow-host", "127.0.0.1").status, requests) == (0, [])
        assert (run("explore", f"{far}/a").status, requests) == (2, [])
        explore(tmp_path, body, "--allow-host", "127.0.0.1", "--allow-remote")
        assert requests == [("GET", "/a")]


def test_what_is_local():
    assert all(
        map(calls.is_local, ["file:///a", "http://localhost:1/", "http://127.0.0.2/", "http://[::1]/"])
    )
    assert not any(
        map(
            calls.is_local,
            ["http://192.0.2.1/", "http://localhost.example.com/", "http://127.0.0.1@example.com/"],
        )
    )
