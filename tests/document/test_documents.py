import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialogs import CATCH_ALL, block, caller_in, show, vxml
from vxml_engine.document.dialects import standard_value
from vxml_engine.document.parser import parse_document
from vxml_engine.document.schema import ELEMENTS
from vxml_engine.events import Event

URL = "http://ivr.example.com/a.vxml"


def lenient(body):
    return f"<vxml>{body}</vxml>"


FAULTS = [
    (block('<goto next="a" expr="b"/>'), "only one of next, expr"),
    (block("<throw/>"), "needs event or eventexpr"),
    (block('<return event="a" namelist="b"/>'), "only one of"),
    (block("<script/>"), "needs src"),
    (block('<script src="a.js">1</script>'), "both a source and content"),
    (block('<foreach item="a"/>'), "needs array"),
    (block('<submit next="a" method="put"/>'), "method='put' is not valid"),
    (block('<prompt timeout="soon">a</prompt>'), "timeout='soon' is not valid"),
    (block("<mark/>"), "needs name or nameexpr"),
    (block('<prompt><foreach item="a" array="[]"><exit/></foreach></prompt>'), "in a prompt's <foreach>"),
    ('<form><initial><grammar src="g"/></initial></form>', "<grammar> in <initial>"),
    ('<form><subdialog src="a"><grammar src="g"/></subdialog></form>', "<grammar> in <subdialog>"),
    (block("<blink/>"), "not a VoiceXML element"),
    ('<catch event=""/>', "empty event"),
    ('<meta content="a"/>', "needs name or http-equiv"),
    ('<form><field name="a"/><block name="a"/></form>', "two form items are named"),
    ('<form><field><filled mode="any"/></field></form>', "mode or namelist"),
    ('<form><block name="b"/><filled namelist="b"/></form>', "control item"),
    ('<form><field><grammar scope="document" src="g"/></field></form>', "has a scope"),
    ('<form><transfer dest="1" bridge="true" type="blind"/></form>', "only one of bridge, type"),
    ('<menu dtmf="true"><choice dtmf="5" next="a"/></menu>', "no key but"),
]


@pytest.mark.parametrize(("body", "cause"), FAULTS)
def test_a_fault_is_an_error_only_in_a_document_that_claims_to_be_standard(body, cause):
    with pytest.raises(Event, match=f"a.vxml:2: .*{cause}") as refusal:
        parse_document(vxml("\n" + body).encode(), URL)
    assert refusal.value.name == "error.badfetch"
    assert any(cause in note.feature for note in parse_document(lenient(body).encode(), URL).notes)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "malformed XML"),
        (b"<vxml><v:a></vxml>", "malformed XML: Opening and ending tag mismatch"),
        (vxml("").replace("2.1", "9.0").encode(), "version='9.0' is not valid"),
        (b"<html><body>Error</body></html>", "the root element is <html>"),
        (b"\n<!DOCTYPE html><html><body>Log in<br></body></html>", "an HTML page, not XML"),
        (b'<vxml><if cond="a < 1"/></vxml>', r"a.vxml:1: .*\(column 19\); write < as &lt;"),
        (b'<vxml><goto next="a?b=1&c=2"/></vxml>', "write & as &amp;"),
        (b"<vxml>this & that</vxml>", "write & as &amp;"),
        (b"<vxml>&nbsp;&firm;</vxml>", "Entity 'firm' not defined"),
        (lenient("<if>" * 100 + "</if>" * 100).encode(), "nested more than 64"),
        (lenient(" " * 5_000_000).encode(), "larger than 4 MB"),
        (
            b'<!DOCTYPE vxml [<!ENTITY a "aaaaaaaaaa">'
            + b"".join(b'<!ENTITY %c "%s">' % (98 + n, b"&%c;" % (97 + n) * 10) for n in range(9))
            + b"]><vxml>&j;</vxml>",
            "malformed XML",
        ),
    ],
    ids=[
        "empty",
        "unclosed",
        "version",
        "html",
        "login",
        "less",
        "query",
        "and",
        "unknown",
        "deep",
        "large",
        "entities",
    ],
)
def test_unusable_documents_are_refused(body, cause):
    with pytest.raises(Event, match=cause):
        parse_document(body, URL)


@pytest.mark.parametrize("doctype", ["<!DOCTYPE vxml", '<!DOCTYPE vxml SYSTEM "vxml.dtd"'])
async def test_html_s_entities_are_read_as_their_characters(call, doctype):
    body = block("Caf&eacute;&nbsp;&copy; &amp; bar<log><![CDATA[&eacute;]]></log>")
    result = await call(f'{doctype} [<!ENTITY copy "Example">]>{vxml(body)}')
    assert (result.prompts, result.logs) == (["Café Example & bar"], ["&eacute;"])


async def test_own_entities_expand_and_external_ones_are_never_loaded(call, tmp_path):
    own = await call('<!DOCTYPE vxml [<!ENTITY firm "Example">]>' + vxml(block("&firm;")))
    assert own.prompts == ["Example"]
    outside = f'<!DOCTYPE vxml [<!ENTITY s SYSTEM "{(tmp_path / "s.txt").as_uri()}">]>' + vxml(block("&s;"))
    assert "secret" not in repr((await call(outside, files={"s.txt": "secret"})).events).replace(
        str(tmp_path), ""
    )


@pytest.mark.parametrize(
    ("declaration", "encoding", "charset"),
    [
        ("", "utf-16", None),
        ("", "latin-1", None),
        ("", "latin-1", "ISO-8859-1"),
        ("", "utf-8", "ISO-8859-1"),
        ('\r\n\r\n<?xml version="1.0" encoding="UTF-8"?>', "latin-1", "ISO-8859-1"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", "utf-8"),
        ('\n<?xml version="1.0"?>', "utf-8-sig", None),
        ('<!-- A licence -->\n<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", None),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "utf-8", None),
        ('<?xml version="1.0" encoding="utf-16"?>', "utf-8", None),
    ],
)
def test_text_survives_however_it_was_saved_and_served(declaration, encoding, charset):
    document = parse_document((declaration + vxml(block("Sí, señor"))).encode(encoding), URL, charset)
    assert document.element.text == "Sí, señor"


async def test_blank_attributes_from_a_template_are_absent_ones(call):
    first = block('<prompt timeout="" cond="">a</prompt><goto next="" expr="\'#b\'" maxage=""/>')
    assert (await call(first + '<form id="b">b</form>')).prompts == ["a", "b"]


def test_documents_are_shared_by_content_whatever_the_query():
    body = vxml(block("a"))
    assert parse_document(body.encode(), URL + "?pin=1") is parse_document(body.encode(), URL + "?pin=2")


@pytest.mark.parametrize(
    ("name", "written", "standard"),
    [
        ("timeout", "5", "5s"),
        ("timeout", "4000", "4000ms"),
        ("maxtime", " 30 S", "30s"),
        ("bargein", "No", "false"),
        ("method", "POST", "post"),
        ("event", "telephone.disconnect.hangup  help", "connection.disconnect.hangup help"),
    ],
)
def test_values_as_people_write_them(name, written, standard):
    assert standard_value("prompt", name, written) == standard


@pytest.mark.parametrize(
    ("body", "prompts"),
    [
        ("<FORM><Block>shouted</Block></FORM>", ["shouted"]),
        (block('<if cond="false">a<else>b</else></if>'), ["b"]),
        (block('<prompt>a <if cond="1">b<else/>c</if></prompt>'), ["a b"]),
        (block('<assign name="fresh" expr="1"/><value expr="fresh"/>'), ["1"]),
        ('<form><prompt>a</prompt><goto next="#b"/></form><form id="b">b</form>', ["a", "b"]),
        (
            '<form><field><var name="v" expr="2"/><if cond="v"><value expr="v"/></if></field></form>',
            ["2"],
        ),
        ('<form><block><throw event="e"/><catch event="e">caught</catch></block></form>', ["caught"]),
        ('<property name="confidencelevel" value="45"/>' + block("ran"), ["ran"]),
        (block("<prompt>a<exit/></prompt><prompt>b</prompt>"), ["a"]),
        (block('<v:note v:by="x"/>a<prompt v:b="c">b</prompt>'), ["a", "b"]),
        (block('<var name="application.x" expr="1"/><clear namelist="y"/><value expr="x"/>'), ["1"]),
        (block("<script>id = 5</script><value expr='id + session.id.length * 0'/>"), ["5"]),
        (block("<value expr='({a: 1}).toSource()'/>"), ['({"a":1})']),
        (
            block('<prompt><foreach item="n" array="[2]"><exit/></foreach></prompt>never'),
            [],
        ),
        (
            '<form><block><prompt>a<catch event="e">b</catch></prompt><throw event="e"/></block></form>',
            ["a", "b"],
        ),
        (block('<value class="digits" expr="12"/>'), ["one two"]),
    ],
)
async def test_what_the_author_plainly_meant(call, body, prompts):
    assert (await call(f'<?xml version="1.0"?><vxml version="1.0">{body}</vxml>')).prompts == prompts


@pytest.mark.parametrize(
    ("markup", "logs"),
    [
        (block('<v:route to="sales"/><log>skipped</log>'), ["error.unsupported.route"]),
        (block('<v:step next="#b"/>'), ["error.unsupported.step"]),
        (
            '<form><v:voiceprint name="p"><prompt>Speak</prompt></v:voiceprint></form>',
            ["error.unsupported.voiceprint"],
        ),
        (block('<send body="a"/>'), ["error.unsupported.send"]),
        (block('<if cond="false"><v:route/></if><v:audit text="a"/><log>ran</log>'), ["ran"]),
        (block("<v:description/><v:threshold/><log>ran</log>"), ["ran"]),
        (block(f'<v:foreach array="[7]" item="n">{show("n")}</v:foreach>'), ["7"]),
    ],
)
async def test_a_vendors_element_throws_when_reached_if_it_would_change_the_flow(call, markup, logs):
    assert (await call(vxml(CATCH_ALL + markup, 'xmlns:v="urn:vendor"'))).logs == logs


async def test_the_grammar_and_filled_of_an_initial_are_its_forms(call):
    initial = f"<initial><grammar>go {{a = 1; b = 2}}</grammar><filled>{show('a + b')}</filled></initial>"
    assert (await call(lenient(f'<form>{initial}<field name="a"/><field name="b"/></form>'), "go")).logs == [
        "3"
    ]


async def test_a_value_plays_a_recording(call):
    result = await call(lenient('<form><record name="r"/><block><value expr="r"/></block></form>'), "hello")
    assert [segment.url for segment in result.segments] == ["recording:0"]


ATTRIBUTES = st.dictionaries(
    st.sampled_from(
        ["name", "expr", "cond", "next", "event", "dtmf", "count", "src", "type", "namelist", "time", "item"]
    ),
    st.sampled_from(["", "a", "1", "#a", "digits", "[1]", "a b"]),
    max_size=3,
).map(lambda pairs: "".join(f' {name}="{value}"' for name, value in pairs.items()))
MARKUP = st.recursive(
    st.sampled_from(["", "words"]),
    lambda inner: st.builds(
        lambda tag, attributes, content: f"<{tag}{attributes}>{''.join(content)}</{tag}>",
        st.sampled_from(sorted(ELEMENTS)) | st.sampled_from(["field", "block", "filled", "prompt"]),
        ATTRIBUTES,
        st.lists(inner, max_size=3),
    ),
    max_leaves=8,
)


@given(st.lists(MARKUP, max_size=4), st.sampled_from(["form", "menu"]))
async def test_no_arrangement_of_elements_breaks_the_interpreter(tmp_path_factory, pieces, dialog):
    call = caller_in(tmp_path_factory.mktemp("app"))
    result = await call(lenient(f"<{dialog}>{''.join(pieces)}</{dialog}>"), "words", "/dtmf 1", "/silence")
    assert result.ended.error != "error.internal"
