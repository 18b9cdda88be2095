import pytest

from tests.support.dialogs import CATCH_ALL, block, show, vxml
from vxml_engine.interpreter.trace import Entered, Heard

TRIP = """<grammar root="r" tag-format="semantics/1.0" {scope}><rule id="r">to <one-of>
  <item>rome<tag>out.city = "Rome"</tag></item><item>oslo<tag>out.city = "Oslo"</tag></item>
</one-of></rule></grammar>"""


async def test_input_for_another_forms_grammar_is_carried_into_that_form(call):
    result = await call(
        f"""<form><field name="wait" type="boolean"/></form>
        <form id="trip">{TRIP.format(scope='scope="document"')}<var name="n" expr="1"/>
          <field name="city"><prompt>Where?</prompt>
          <filled>{show("city", "n", "city$.utterance")}</filled></field>
        </form>""",
        "to oslo",
    )
    assert result.logs == ["Oslo 1 to oslo"]
    assert result.prompts == []


async def test_a_roots_menu_is_active_in_a_leaf_and_its_choices_stay_in_the_root(call):
    root = vxml(
        f"""<var name="n" expr="1"/><menu scope="document"><choice next="#sales">sales</choice></menu>
        <form id="sales"><block>{show("'root'", "document.n")}</block></form>"""
    )
    leaf = '<form><block><assign name="n" expr="2"/></block><field type="boolean"/></form>'
    result = await call(vxml(leaf, 'application="root.vxml"'), "sales", files={"root.vxml": root})
    assert result.logs == ["root 2"]


async def test_a_form_level_match_overwrites_a_filled_field(call):
    result = await call(
        f"""<form>{TRIP.format(scope="")}<field name="city"><filled>{show("city")}</filled></field>
        <field name="sure" type="boolean"/></form>""",
        "to rome",
        "to oslo",
    )
    assert result.logs == ["Rome", "Oslo"]


async def test_clear_resets_prompt_and_event_counters_but_only_of_the_item_it_names(call):
    result = await call(
        """<form><field name="a" type="boolean">
          <prompt>one</prompt><prompt count="2">two</prompt>
          <nomatch><reprompt/></nomatch>
          <nomatch count="2"><var name="a"/><clear namelist="a"/><reprompt/></nomatch>
          <nomatch count="3"><clear namelist="dialog.a"/><reprompt/></nomatch>
        </field></form>""",
        *["what"] * 4,
    )
    assert result.prompts == ["one", "two", "two", "one", "two"]


async def test_a_prompts_timeout_is_for_the_next_input_only(call):
    result = await call(
        """<property name="timeout" value="7s"/><form><field type="boolean">
        <prompt timeout="1s">a</prompt><prompt timeout="250ms">b</prompt><noinput/></field></form>""",
        "/silence",
    )
    assert [listening.timeout for listening in result.channel.requests] == [0.25, 7]


async def test_properties_and_weights_reach_the_channel(call):
    result = await call(
        """<var name="wait" expr="2"/><form><property name="termchar" value="*"/><field>
        <property name="interdigittimeout" expr="wait + 's'"/><property name="inputmodes" value="dtmf"/>
        <grammar weight="0.5" root="r"><rule id="r">a</rule></grammar><option>b</option></field></form>""",
        properties={"sensitivity": "0.25"},
    )
    (listening,) = result.channel.requests
    assert (listening.termchar, listening.interdigittimeout, listening.sensitivity) == ("*", 2, 0.25)
    assert (listening.inputmodes, listening.weights) == ({"dtmf"}, (0.5, 1))


@pytest.mark.parametrize(
    ("name", "value"),
    [("timeout", "soon"), ("confidencelevel", "2"), ("maxnbest", "0"), ("bargein", "maybe")],
)
async def test_a_bad_property_value_is_a_semantic_error(call, name, value):
    field = f'<form><field type="boolean"><property name="{name}" value="{value}"/>{CATCH_ALL}</field></form>'
    assert (await call(field)).logs == ["error.semantic"]


async def test_universal_commands_are_off_until_asked_for_and_follow_the_language(call):
    field = f'<form><field type="boolean"/></form>{CATCH_ALL}'
    assert (await call(field, "help")).logs == ["nomatch"]
    on = '<property name="universals" value="help exit"/>'
    assert (await call(on + field, "help")).logs == ["help"]
    assert (await call(on + field, "cancel")).logs == ["nomatch"]
    assert (await call(vxml(on + field, 'xml:lang="es-MX"'), "salir")).logs == ["exit"]


async def test_a_field_with_no_active_grammar_is_a_semantic_error(call):
    assert (await call(f"<form><field/></form>{CATCH_ALL}")).logs == ["error.semantic"]


@pytest.mark.parametrize(
    ("field", "event"),
    [
        ('<field type="colour"/>', "error.unsupported.builtin"),
        ('<field><grammar src="#rule"/></field>', "error.semantic"),
        ('<field><grammar src="missing.grxml"/></field>', "error.badfetch"),
        ('<field><grammar srcexpr="nowhere"/></field>', "error.semantic"),
    ],
)
async def test_a_grammar_that_cannot_be_activated(call, field, event):
    assert (await call(f"<form>{field}</form>{CATCH_ALL}")).logs == [event]


async def test_an_options_value_defaults_to_its_text_then_to_its_keys(call):
    result = await call(
        f"""<form><field name="f"><option dtmf="1" value="v">first</option>
            <option dtmf="2"> Roast  Beef </option>
        <option dtmf="3 4"/><filled>{show("f", "f$.interpretation", "f$.utterance")}<clear/>
        </filled></field></form>""",
        "first",
        "/dtmf 2",
        "/dtmf 34",
    )
    assert result.logs == ["v v first", "Roast Beef Roast Beef 2", "34 34 34"]


async def test_the_first_choice_wins_among_generated_and_written_grammars(call):
    result = await call(
        f"""<menu><choice event="a"><grammar root="r"><rule id="r">news</rule></grammar>one</choice>
        <choice event="b">news</choice><choice event="c" accept="approximate">sport and weather</choice>
        <choice event="d">weather</choice><catch>{show("_event")}</catch></menu>""",
        "news",
        "weather",
    )
    assert result.logs[:2] == ["a", "c"]


async def test_a_nomatch_sets_lastresult_and_the_next_wait_clears_it(call):
    result = await call(
        f"""<form><field type="boolean">
        <nomatch>{show("application.lastresult$.utterance", "application.lastresult$.length")}</nomatch>
        <noinput>{show("application.lastresult$")}</noinput></field></form>""",
        "perhaps",
        "/silence",
    )
    assert result.logs == ["perhaps 1", "undefined"]


async def test_nbest_skips_hypotheses_outside_the_grammar_and_lists_every_grammar(call):
    result = await call(
        f"""<link event="x"><grammar root="r" tag-format="semantics/1.0">
            <rule id="r">red<tag>out=1</tag></rule></grammar></link>
        <form><field><property name="maxnbest" value="5"/><option>red</option><option>blue</option>
        <filled>{show("application.lastresult$.map(r => r.interpretation + '@' + r.confidence)")}
        </filled></field></form>""",
        "/say 0.9 bread | 0.8 red | 0.6 blue",
    )
    assert result.logs == ["red@0.8,1@0.8,blue@0.6"]


async def test_a_gsl_grammars_only_slot_fills_a_field_of_another_name(call):
    field = (
        f'<field name="f"><grammar>[yes {{&lt;answer "y"&gt;}}]</grammar><filled>{show("f")}</filled></field>'
    )
    assert (await call(f"<form>{field}</form>", "yes")).logs == ["y"]


async def test_too_much_speech_throws_maxspeechtimeout(call):
    form = '<property name="maxspeechtimeout" value="1s"/><form><field type="boolean">Well?</field></form>'
    result = await call(form, "well now let me think about that")
    assert result.prompts == ["Well?", "Sorry, that was too long.", "Well?"]


async def test_a_terminator_after_a_full_entry_does_not_answer_the_next_field(call):
    form = '<form><field name="pin" type="digits?length=4"/><field name="sure" type="boolean"/></form>'
    result = await call(form, "/dtmf 1234#", "/dtmf 1")
    assert [(turn.result, turn.interpretation) for turn in result.of(Heard)] == [
        ("match", "1234"),
        ("match", True),
    ]


async def test_but_a_menu_that_offers_that_key_gets_it(call):
    menus = f"""<menu><choice dtmf="1" next="#b"/></menu><menu id="b">
        <choice dtmf="#" event="back"/></menu>{CATCH_ALL}"""
    assert (await call(menus, "/dtmf 1#")).logs == ["back"]


async def test_the_trace_names_each_element_entered(call):
    result = await call(
        '<menu id="m"><choice next="#f">go on</choice></menu><form id="f"><block name="b"/></form>', "go on"
    )
    entered = [(each.tag, each.name) for each in result.of(Entered)]
    assert entered == [("menu", "m"), ("choice", "go on"), ("form", "f"), ("block", "b")]


@pytest.mark.parametrize(
    ("element", "value", "sent"),
    [
        ("<exit/>", None, {"__reason": "exit"}),
        ('<exit expr="n + 1"/>', 3, {"__exit": 3, "__reason": "exit"}),
        ('<exit namelist="n"/>', {"n": 2}, {"n": 2, "__reason": "exit"}),
        ('<disconnect namelist="n"/>', None, {"n": 2, "__reason": "disconnect"}),
    ],
)
async def test_exit_values_reach_the_channel(call, element, value, sent):
    result = await call('<var name="n" expr="2"/>' + block(element))
    assert (result.ended.value, result.channel.values[0]) == (value, sent)


async def test_an_app_may_read_sip_headers_on_a_call_that_has_none(call):
    result = await call(block(show("session.connection.protocol.sip.headers['x-account'] || 'none'")))
    assert result.logs == ["none"]
