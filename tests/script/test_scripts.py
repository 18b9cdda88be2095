import gc
import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialogs import CATCH_ALL, block, show
from vxml_engine.interpreter.channel import Connection
from vxml_engine.script.scope import Realm


def script(source):
    return f"<script><![CDATA[{source}]]></script>"


async def test_a_scripts_declarations_belong_to_its_own_scope(call):
    outer = script("var x = 1; function f() { return 'outer' + x }")
    inner = script("var x = 2; function f() { return 'inner' + x } if (true) { function g() { return 3 } }")
    form = f"<form><block>{inner}{show('f()', 'document.f()', 'g()')}</block>"
    form += f"<block>{show('f()', 'typeof g')}</block></form>"
    assert (await call(outer + form)).logs == ["inner2 outer1 3", "outer1 undefined"]


async def test_modern_and_strict_scripts_share_their_declarations_too(call):
    source = "'use strict'; let n = 1; const {a} = {a: 2}; class C { get() { return n } }"
    source += "var v = 3; function escape() { return 4 }"
    content = '<assign name="n" expr="5"/>' + show("new C().get()", "document.a", "v", "escape()")
    assert (await call(script(source) + block(content))).logs == ["5 2 3 4"]


async def test_a_later_script_replaces_a_function_for_earlier_ones(call):
    first, second = (
        script("function f() { return g() } function g() { return 1 }"),
        script("function g() { return 2 }"),
    )
    assert (await call(first + second + block(show("f()")))).logs == ["2"]


async def test_what_old_scripts_lean_on(call):
    source = "<!--\nvar JSON = null; var year = /(\\d+)/.test('in 1999') && RegExp.$1;\n//-->"
    assert (await call(script(source) + block(show("year;", "{a: 1}.a", "1 // one")))).logs == ["1999 1 1"]


async def test_an_external_script_in_its_declared_charset(call):
    files = {"a.js": "var a = 'Ω'".encode("iso-8859-7"), "b.js": "var b = 'é'".encode("utf-16")}
    scripts = '<script src="a.js" charset="iso-8859-7"/><script srcexpr="\'b.js\'"/>'
    assert (await call(scripts + block(show("a", "b")), files=files)).logs == ["Ω é"]


async def test_a_syntax_error_names_its_line(call):
    result = await call(block(script("var a;\nvar b = ;")))
    assert result.ended.error == "error.semantic"
    assert "line 2 of the script" in result.ended.message


@pytest.mark.parametrize(
    "content",
    [
        '<assign name="document.undeclared" expr="1"/>',
        '<assign name="a; b" expr="1"/>',
        '<clear namelist="undeclared"/>',
        '<exit namelist="undeclared"/>',
        '<assign name="session.connection.remote.uri" expr="1"/>',
        script("session.fresh = 1"),
        script("delete session.connection"),
        script("(function f() { f() })()"),
        script("throw null"),
    ],
)
async def test_semantic_errors(call, content):
    assert (await call(CATCH_ALL + block(content))).logs == ["error.semantic"]


async def test_calls_share_nothing(call):
    document = block(show("typeof leaked", "typeof [].extra") + script("leaked = Array.prototype.extra = 1"))
    assert (await call(document)).logs == (await call(document)).logs == ["undefined undefined"]


async def test_session_variables(call):
    details = {"uri": "sip:app@host;a=1", "requesturi": {"a": "1"}, "headers": {"call-id": "c1"}}
    connection = Connection(
        "sip:app@host",
        "sip:+1555@pbx;user=phone",
        "sip",
        "2.0",
        redirect=({"uri": "tel:9"},),
        details=details,
    )
    content = show(
        "connection.originator == connection.remote",
        "session.connection.protocol.sip.headers['call-id']",
        "connection.protocol.sip.requesturi",
        "connection.protocol.sip.requesturi.a",
        "connection.redirect.map(r => r.uri)",
        "session.connection.aai",
        "session.telephone.ani",
        "session.site.name",
    )
    result = await call(block(content), connection=connection, session={"site": {"name": "north"}})
    assert result.logs == ["true c1 sip:app@host;a=1 1 tel:9 undefined +1555 north"]


async def test_the_date_can_be_set(call):
    content = show(
        "new Date().getFullYear()", "new Date(Date.now()).getMonth()", "new Date(0) instanceof Date"
    )
    assert (await call(block(content), now=datetime(2031, 5, 6))).logs == ["2031 4 true"]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(JSON_VALUES)
def test_values_cross_the_boundary_unchanged(value):
    scope = Realm({"connection": {"protocol": {}}}).session.enter()
    scope.store({"v": value})
    assert scope.plain("v") == value


CATALOGUE = """<?xml version="1.0"?><?note first?>
<c:list xmlns:c="urn:c" xmlns="urn:d" c:size="2"><!--two--><item id="a">one &amp; <![CDATA[<two>]]>
</item><item/></c:list>"""


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("d.documentElement.nodeName + ' ' + root.localName + ' ' + root.prefix", "c:list list c"),
        ("d.firstChild.target + d.firstChild.data", "notefirst"),
        ("root.firstChild.nodeType == Node.COMMENT_NODE", "true"),
        ("root.getAttributeNS('urn:c', 'size') + root.attributes.item(0).name", "2c:size"),
        ("root.getAttribute('none') + root.hasAttribute('none')", "false"),
        ("d.getElementsByTagNameNS('urn:d', '*').length + d.getElementsByTagName('*').length", "5"),
        ("d.getElementById('a').firstChild.data", "one & <two>"),
        ("d.getElementById('a').firstChild.substringData(0, 3)", "one"),
        ("root.lastChild.previousSibling === d.getElementsByTagName('item').item(0)", "true"),
        (
            "[root.lastChild.nextSibling, root.parentNode === d, root.lastChild.ownerDocument === d]",
            ",true,true",
        ),
        ("(function () { try { root.appendChild(root) } catch (e) { return e.code } })()", "7"),
        ("(function () { try { root.firstChild.data = 1 } catch (e) { return e.code } })()", "7"),
    ],
)
async def test_the_dom_of_data(call, expression, value):
    data = '<data name="d" src="c.xml"/><var name="root" expr="d.documentElement"/>'
    assert (await call(data + block(show(expression)), files={"c.xml": CATALOGUE})).logs == [value]


@pytest.mark.parametrize(
    ("name", "body", "log"),
    [
        ("a.json", json.dumps({"n": ["é"]}), "é"),
        ("a.php", '\n {"n": [2]}', "2"),
        ("a.json", '{"n": ', "error.badfetch"),
        ("a.xml", "<a>", "error.badfetch"),
    ],
)
async def test_data_in_json_and_malformed_data(call, name, body, log):
    document = CATCH_ALL + block(f'<data name="d" src="{name}"/>{show("d.n[0]")}')
    assert (await call(document, files={name: body})).logs == [log]


async def test_a_calls_engine_is_freed_without_the_garbage_collector(call):
    document = """<form><subdialog name="s" src="#sub"/><block><goto next="#last"/></block></form>
        <form id="sub"><field name="f" type="boolean"><filled><return namelist="f"/></filled></field></form>
        <form id="last"><field type="boolean"/></form>"""
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(each, Realm) for each in gc.get_objects())
        await call(document, "what", "yes", "/silence")
        assert sum(isinstance(each, Realm) for each in gc.get_objects()) == before
    finally:
        gc.enable()
