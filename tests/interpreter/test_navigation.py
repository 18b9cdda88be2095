import asyncio

import pytest
from aiohttp import web

from tests.support.dialogs import CATCH_ALL, Spy, block, dial, show, vxml
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import HANGUP, Connection
from vxml_engine.interpreter.prompts import Audio
from vxml_engine.media.files import encode

TONE = encode(bytes(1600), "audio/x-wav")
LEAF = 'application="root.vxml"'
ROOT = f'<var name="n" expr="0"/><form id="r"><block>{show("n", "document.n")}</block></form>'


@pytest.mark.parametrize(
    ("step", "seen"),
    [
        ('<goto next="root.vxml#r"/>', "1 1"),
        ('<goto next="root.vxml?again"/>', "0 0"),
        ('<submit next="root.vxml"/>', "0 0"),
    ],
)
async def test_from_a_leaf_to_its_root(call, step, seen):
    leaf = vxml(block(f'<assign name="n" expr="1"/>{step}'), LEAF)
    assert (await call(leaf, files={"root.vxml": vxml(ROOT)})).logs == [seen]


async def test_a_root_keeps_its_variables_on_the_way_to_its_leaf(call):
    root = '<var name="n" expr="0"/>' + block('<assign name="n" expr="1"/><goto next="leaf.vxml"/>')
    leaf = vxml(block(show("application.n", "document.n")), 'application="index.vxml"')
    assert (await call(root, files={"leaf.vxml": leaf})).logs == ["1 undefined"]


@pytest.mark.parametrize(
    ("files", "event"),
    [({}, "error.badfetch"), ({"root.vxml": vxml("", 'application="other.vxml"')}, "error.semantic")],
)
async def test_a_bad_root_is_an_error_in_the_calling_document(call, files, event):
    result = await call(
        CATCH_ALL + block('<goto next="leaf.vxml"/>'), files={"leaf.vxml": vxml("", LEAF), **files}
    )
    assert result.logs == [event]


async def test_xml_base_and_careless_file_names(call):
    start = vxml(block('<goto next="Menus\\Next.VXML"/>'), 'xml:base="app/"')
    assert (await call(start, files={"app/menus/next.vxml": vxml(block("here"))})).prompts == ["here"]


async def test_a_subdialog_in_a_leaf_gets_fresh_copies_of_leaf_and_root(call):
    leaf = f"""<var name="m" expr="0"/><form><block><assign name="n" expr="1"/>
        <assign name="m" expr="1"/></block>
        <subdialog name="s" src="#sub"/><block>{show("n", "m")}</block></form>
        <form id="sub"><block>{show("n", "m")}<return/></block></form>"""
    assert (await call(vxml(leaf, LEAF), files={"root.vxml": vxml(ROOT)})).logs == ["0 0", "1 1"]


async def test_a_param_needs_a_var(call):
    form = (
        '<form><subdialog name="s" src="#sub"><param name="p" value="1"/></subdialog></form><form id="sub"/>'
    )
    assert (await call(CATCH_ALL + form)).logs == ["error.semantic"]


async def test_a_callers_words_stay_text_in_scripts_and_requests(site):
    words = '"); throw 1; <b>&a=1#\u2028\\'
    field = """<field name="said"><grammar src="builtin:grammar/text"/><filled>
        <var name="raw" expr="session.connection.aai"/><prompt><value expr="raw"/></prompt>
        <submit next="done?x=1" namelist="raw"/></filled></field>"""
    site.page("/done", vxml(""))
    result = await dial(
        site.page("/", vxml(f"<form>{field}</form>")), words, connection=Connection(aai=words)
    )
    assert result.prompts == [" ".join(words.split())]
    assert dict(site.hits("/done")[0].query) == {"x": "1", "raw": words}


async def test_an_object_is_submitted_by_its_properties(site):
    site.page("/done", vxml(""))
    content = '<var name="o" expr="{a: 1, b: {c: [2, 3]}}"/><submit next="done" method="post" namelist="o"/>'
    await dial(site.page("/", vxml(block(content))))
    assert site.hits("/done")[0].form == {"o.a": "1", "o.b.c": "2,3"}


async def test_meta_http_equiv_overrides_the_servers_headers(site):
    for meta, fetches in (("", 1), ('<meta http-equiv="Cache-Control" content="no-cache"/>', 2)):
        url = site.page(f"/{fetches}", vxml(meta), Cache_Control="max-age=600")
        await dial(url)
        await dial(url)
        assert len(site.hits(f"/{fetches}")) == fetches


async def test_a_malformed_document_gives_file_line_and_cause_and_an_apology(call):
    result = await call('<vxml version="2.1">\n<form>\n<block>hi</form></vxml>')
    assert (result.ended.reason, result.ended.error) == ("error", "error.badfetch")
    assert "index.vxml:3: malformed XML: Opening and ending tag mismatch" in result.ended.outline
    assert result.prompts == ["Sorry, something went wrong. Goodbye."]


async def test_a_malformed_inline_grammar_gives_its_own_line(call):
    result = await call(
        '<form><field>\n<grammar root="r"><!-- a\nb -->\n'
        '<rule id="r"><ruleref uri="#x"/></rule></grammar></field></form>'
    )
    assert "index.vxml:4: " in result.ended.message


def fetching(site, delay):
    site.page("/hold.wav", TONE)
    content = 'One moment<goto next="slow" fetchaudio="hold.wav"/>'
    return site.page("/", vxml(f'<property name="fetchaudiodelay" value="{delay}"/>' + block(content)))


async def test_fetchaudio_plays_after_the_queue_until_the_document_comes(site):
    playing, stopped = asyncio.Event(), []

    class Holding(Spy):
        async def play(self, prompts):
            await super().play(prompts)
            if isinstance(prompts[0].segments[0], Audio):
                playing.set()
                try:
                    await asyncio.Future()
                finally:
                    stopped.append(True)

    async def slow(request):
        await playing.wait()
        return web.Response(text=vxml(block("Here")))

    site.pages["/slow"] = slow
    result = await dial(fetching(site, "0s"), channel=Holding)
    assert [getattr(each, "text", "audio") for each in result.segments] == ["One moment", "audio", "Here"]
    assert stopped


async def test_a_quick_fetch_plays_no_fetchaudio(site):
    site.page("/slow", vxml(block("Here")))
    assert [each.text for each in (await dial(fetching(site, "60s"))).segments] == ["One moment", "Here"]


async def test_a_hangup_during_a_fetch_is_thrown_at_the_next_wait(site):
    class Leaving(Spy):
        async def play(self, prompts):
            raise Event(HANGUP)

    site.page(
        "/slow", vxml(CATCH_ALL + '<form><block><log>loaded</log></block><field type="boolean"/></form>')
    )
    result = await dial(fetching(site, "60s"), channel=Leaving)
    assert (result.logs, result.ended.reason) == (["loaded", HANGUP], "hangup")


async def test_a_page_submitted_to_itself_sends_only_its_new_values(site):
    page = '<form><field name="a-b" type="digits"/><block><submit next="#"/></block></form>'
    await dial(site.page("/", f"<vxml>{page}</vxml>") + "?app=x", "/dtmf 1", "/dtmf 2")
    assert [each.query_string for each in site.requests] == ["app=x", "app=x&a-b=1", "app=x&a-b=2"]
