"""Repair as a caller meets it, through the real interpreter."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dialogs import show, vxml
from vxml_engine.interpreter.prompts import Speech
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.static_prompts import static_prompts
from vxml_engine.interpreter.trace import Heard, Repaired, mask

CITIES = "".join(f"<option>{city}</option>" for city in ("Boston", "Austin", "Denver"))
DAY = '<field name="day">Which day?<option>Monday</option><option>Friday</option></field>'
GIVE_UP = f'<catch event="vxml.confirm.giveup">{show("_event")}<exit/></catch>'


def setting(name, value):
    return f'<property name="{name}" value="{value}"/>'


def trip(strategy, inside="", after=DAY, city=CITIES, attributes="", **properties):
    settings = "".join(setting(f"vxml.confirm.{name}", value) for name, value in properties.items())
    return f"""<form id="trip"><field name="city" {attributes}>{setting("vxml.confirm", strategy)}{settings}
        <prompt>Which city?</prompt>{city}{inside}</field>{after}<block>{show("city")}</block></form>"""


def moves(result):
    return [event.move for event in result.of(Repaired)]


async def test_explicit_fills_only_after_a_yes_and_the_app_never_sees_the_yes(call):
    filled = f"<filled>{show('city$.utterance', 'application.lastresult$.interpretation')}</filled>"
    result = await call(trip("explicit", filled), "boston", "no", "austin", "yes", "monday")
    assert result.prompts == [
        "Which city?",
        "Did you say Boston?",
        "Sorry about that.",
        "Which city?",
        "Did you say Austin?",
        "Which day?",
    ]
    assert result.logs == ["Austin Austin", "Austin"]


@pytest.mark.parametrize("answer", ["yes", "That's right.", "yes, Boston", "boston", "/dtmf 1"])
async def test_ways_to_agree(call, answer):
    assert (await call(trip("explicit"), "boston", answer, "monday")).logs == ["Boston"]


@pytest.mark.parametrize("strategy", ["thresholds", "utility"])
@pytest.mark.parametrize("robust", ["true", "false"])
@pytest.mark.parametrize("answer", ["No, Austin", "no I said austin", "austin"])
async def test_a_correction_takes_one_turn(call, strategy, robust, answer):
    result = await call(setting("vxml.robust", robust) + trip(strategy), "/say 0.7 boston", answer, "monday")
    assert result.prompts[1] == "Did you say Boston?"
    assert result.logs == ["Austin"]


async def test_a_correction_while_the_next_field_is_asked(call):
    result = await call(
        trip("implicit", f"<filled>{show('city')}</filled>"), "boston", "no, Austin", "friday"
    )
    assert result.prompts == ["Which city?", "Okay, Boston.", "Which day?", "Okay, Austin.", "Which day?"]
    assert result.logs == ["Boston", "Austin", "Austin"]


@pytest.mark.parametrize("strategy", ["implicit", "thresholds", "utility"])
async def test_a_bare_no_to_a_read_back_asks_again(call, strategy):
    result = await call(trip(strategy), "/say 0.94 boston", "/silence", "that's wrong", "denver", "friday")
    assert moves(result)[:2] == ["implicit", "ask"]
    assert result.logs == ["Denver"]


async def test_the_time_to_object_ends_with_the_next_answer(call):
    later = DAY + '<field name="n" type="digits"/>'
    result = await call(trip("implicit", after=later), "boston", "friday", "no austin", "one")
    assert result.logs == ["Boston"]


async def test_the_next_fields_own_no_is_not_an_objection(call):
    after = f'<field name="bags" type="boolean"><filled>{show("bags")}</filled></field>'
    assert (await call(trip("implicit", after=after), "boston", "no")).logs == ["false", "Boston"]
    assert (await call(trip("implicit", after=after), "boston", "no austin", "yes")).logs == [
        "true",
        "Austin",
    ]


@pytest.mark.parametrize("strategy", ["thresholds", "utility"])
@pytest.mark.parametrize(
    "shape",
    [
        {"after": ""},
        {"after": '<field name="bags" type="boolean"/>'},
        {"after": '<field name="bags"><option>yes</option><option>no</option></field>'},
        {"after": '<field name="note"><grammar src="builtin:grammar/text"/></field>'},
        {"after": f'<field name="pin" type="digits">{setting("inputmodes", "dtmf")}</field>'},
        {"after": "<block><exit/></block>" + DAY},
        {"inside": '<filled><if cond="true"><goto next="#trip"/></if></filled>'},
    ],
)
async def test_no_read_back_in_passing_where_the_caller_could_not_object(call, strategy, shape):
    assert moves(await call(trip(strategy, **shape), "/say 0.94 boston")) == ["explicit"]


@pytest.mark.parametrize(
    ("confidence", "move"), [(0.49, "ask"), (0.5, "explicit"), (0.8, "implicit"), (0.95, "accept")]
)
async def test_thresholds(call, confidence, move):
    assert moves(await call(trip("thresholds"), f"/say {confidence} boston")) == [move]


@pytest.mark.parametrize(("stakes", "move"), [(1, "accept"), (15, "implicit"), (100, "explicit")])
async def test_stakes(call, stakes, move):
    [event] = (await call(trip("utility", stakes=stakes), "/say 0.9 boston")).of(Repaired)
    assert event.move == move == min(event.costs, key=event.costs.get)
    assert f"stakes {stakes}" in event.why


async def test_a_value_that_is_second_in_every_list_wins(call):
    lists = ["/say 0.36 boston | 0.34 austin", "/say 0.46 denver | 0.44 austin"]
    result = await call(trip("utility"), *lists)
    assert result.of(Repaired)[-1].value == "Austin"


async def test_asking_again_is_the_apps_own_nomatch(call):
    result = await call(trip("utility", "<nomatch>A city, please.</nomatch>"), "/say 0.1 boston")
    assert result.prompts == ["Which city?", "A city, please."]
    assert [each.result for each in result.of(Heard)] == ["nomatch"]


async def test_silence_at_a_confirmation_reaches_the_apps_handler_in_the_end(call):
    result = await call(trip("explicit", "<noinput>Hello?<exit/></noinput>"), "boston", "", "")
    assert result.prompts[1:] == [
        "Did you say Boston?",
        "Please say yes or no.",
        "Did you say Boston?",
        "Hello?",
    ]


async def test_links_work_during_a_confirmation_which_then_goes_on(call):
    document = setting("universals", "help") + trip("explicit", "<help>Any city.</help>")
    result = await call(document, "boston", "help", "yes", "monday")
    assert result.prompts[1:4] == ["Did you say Boston?", "Any city.", "Did you say Boston?"]
    assert result.logs == ["Boston"]


@pytest.mark.parametrize(("action", "logs"), [("<clear/>", []), ('<assign name="city" expr="7"/>', ["7"])])
async def test_the_app_may_overrule_a_confirmation(call, action, logs):
    document = setting("universals", "help") + trip("explicit", f"<help>{action}</help>", after="")
    result = await call(document, "boston", "help", "yes")
    assert result.prompts.count("Did you say Boston?") == 1
    assert result.logs == logs


@pytest.mark.parametrize("strategy", ["explicit", "implicit", "thresholds", "utility"])
async def test_keys_are_trusted(call, strategy):
    document = trip(strategy, city="", attributes='type="digits?length=4"', after="", stakes=1e6)
    result = await call(document, "/dtmf 1234")
    assert (result.prompts, result.logs) == (["Which city?"], ["1234"])


async def test_keys_for_the_field_are_not_taken_for_a_yes(call):
    document = trip("explicit", city="", attributes='type="digits?length=4"', after="")
    result = await call(document, "four seven one one", "/dtmf 1234")
    assert (result.prompts[1], result.logs) == ("Did you say four seven one one?", ["1234"])


async def test_a_noisy_line_is_sent_to_the_keypad(call):
    keyed = '<option dtmf="1">Boston</option><option dtmf="2">Austin</option>'
    result = await call(trip("utility", city=keyed), "/noise 0.8", "/say 0.3 boston", "/dtmf 2", "monday")
    assert result.prompts[1] == (
        "The line is noisy. Please use the keypad. For Boston, press 1. For Austin, press 2."
    )
    assert result.logs == ["Austin"]


async def test_advice_is_given_once_and_only_on_a_noisy_line(call):
    noisy = await call(trip("utility"), "/noise 0.8", *["mumble"] * 5)
    assert sum("somewhere quieter" in prompt for prompt in noisy.prompts) == 1
    assert set(moves(await call(trip("utility"), *["mumble"] * 5))) == {"ask"}


async def test_giving_up(call):
    result = await call(GIVE_UP + trip("thresholds", maxturns=3), *["mumble"] * 9)
    assert (moves(result), result.logs) == (["ask", "ask", "giveup"], ["vxml.confirm.giveup"])
    turns = [
        len(moves(await call(GIVE_UP + trip("utility", giveupcost=cost, maxturns=99), *["mumble"] * 99)))
        for cost in (5, 20)
    ]
    assert turns[0] < turns[1] < 50


@pytest.mark.parametrize("strategy", ["thresholds", "utility"])
async def test_without_a_handler_of_its_own_it_never_gives_up(call, strategy):
    result = await call("<catch><reprompt/></catch>" + trip(strategy), *["mumble"] * 12, "boston", "monday")
    assert result.logs == ["Boston"]


async def test_a_handler_that_declines_to_give_up_keeps_the_call(call):
    declining = GIVE_UP.replace('giveup"', 'giveup" cond="_message != null"')
    result = await call(declining + trip("thresholds", maxturns=1), "mumble", "/say 0.6 boston")
    assert result.prompts[1] == "Sorry, I did not understand."
    assert result.logs == ["vxml.confirm.giveup"]


async def test_the_app_sees_as_long_a_list_as_it_asked_for(call):
    inside = setting("maxnbest", 2) + f"<filled>{show('application.lastresult$.length')}</filled>"
    result = await call(trip("thresholds", inside), "/say 0.97 boston | 0.02 austin | 0.01 denver")
    assert (result.logs, result.channel.requests[0].maxnbest) == (["2"], 5)


async def test_the_app_words_the_prompts(call):
    own = """<catch>Not this.</catch>
        <catch event="vxml.confirm.explicit">To <value expr="_message.words"/>, right?</catch>
        <catch event="vxml.confirm.explicit" count="2">Then <value expr="_message.value"/>?</catch>"""
    result = await call(own + trip("explicit"), "boston", "no austin")
    assert result.prompts == ["Which city?", "To Boston, right?", "Then Austin?"]


async def test_spanish(call):
    result = await call(
        vxml(trip("explicit"), 'xml:lang="es-MX"'), "boston", "no, dije Austin", "si", "monday"
    )
    assert result.prompts[1:3] == ["¿Ha dicho Boston?", "¿Ha dicho Austin?"]
    assert result.segments[1].voice.language == "es-MX"
    assert result.logs == ["Austin"]


async def test_another_language_is_refused_by_name(call):
    ended = (await call(vxml(trip("explicit"), 'xml:lang="de"'), "boston")).ended
    assert ended.error == "error.unsupported.language"
    assert "vxml.confirm" in ended.message


async def test_a_code_is_read_back_in_the_callers_words(call):
    result = await call(
        trip("explicit", city='<option value="BOS">Boston</option>'), "boston", "yes", "monday"
    )
    assert (result.prompts[1], result.logs) == ("Did you say Boston?", ["BOS"])


ROUTE = """<form>{}<grammar type="application/srgs">#ABNF 1.0; tag-format &lt;semantics/1.0>; root $r;
    $r = [from $c {{out.start = rules.c}}] [to $c {{out.end = rules.c}}];
    $c = Boston | Austin | Denver;</grammar>
    <initial>Where?</initial><field name="start">From?</field><field name="end">To?</field>{}
    <block>{}</block></form>"""


def route(strategy):
    return ROUTE.format(setting("vxml.confirm", strategy), DAY, show("start", "end"))


async def test_each_slot_of_a_forms_grammar_is_confirmed(call):
    result = await call(
        route("explicit"), "from boston to denver", "yes", "no to austin", "yes", "monday", "yes"
    )
    assert result.prompts[1:4] == ["Did you say Boston?", "Did you say Denver?", "Did you say Austin?"]
    assert result.logs == ["Boston Austin"]


async def test_objecting_to_one_of_several_read_backs(call):
    result = await call(route("implicit"), "from boston to denver", "no, to austin", "monday")
    assert result.logs == ["Boston Austin"]
    result = await call(route("implicit"), "from boston to denver", "no", "yes", "no", "to austin", "monday")
    assert result.prompts[4:6] == ["Did you say Boston?", "Did you say Denver?"]
    assert result.logs == ["Boston Austin"]


async def test_values_stay_private_even_when_corrected_at_a_safe_field(call):
    safe_day = DAY.replace("Which day?", setting("vxml.sensitive", "false") + "Which day?")
    result = await call(
        trip("thresholds", after=safe_day), "/say 0.9 boston", "/say 0.6 no austin", "yes", "friday"
    )
    assert result.logs == ["Austin"]
    stored = repr([mask(event) for event in result.events]).lower()
    assert "boston" not in stored
    assert "austin" not in stored
    spoken = [each for each in result.segments if isinstance(each, Speech)]
    assert [each.text for each in spoken if each.private] == ["Okay, Boston.", "Did you say Austin?"]


@pytest.mark.parametrize("strategy", ["explicit", "implicit", "thresholds", "utility"])
async def test_no_run_of_answers_breaks_a_call_or_leaks_a_value(call, strategy):
    phrases = ["yes", "no", "austin", "no denver", "no to austin", "to boston", "from denver to austin"]
    phrases += ["monday", "no friday", "help", "mumble"]
    rng = random.Random(strategy)

    def action():
        heard = " | ".join(f"{rng.random():.2f} {each}" for each in rng.sample(phrases, rng.randint(1, 3)))
        return rng.choice([f"/say {heard}"] * 6 + ["", "/dtmf 1", "/dtmf 2", "/noise 0.9"])

    shared = setting("universals", "help") + '<catch event="vxml.confirm.giveup"><clear/></catch>'
    for document in [route(strategy), route(strategy).replace("To?", CITIES), trip(strategy)] * 10:
        result = await call(shared + document, *(action() for _ in range(20)))
        assert result.ended.error is None
        assert "austin" not in repr([mask(event) for event in result.events]).lower()


@pytest.mark.parametrize(("name", "value"), [("stakes", "nan"), ("stakes", "-1"), ("calibration", "0 1 0")])
async def test_a_bad_setting_is_named(call, name, value):
    ended = (await call(trip("utility", **{name: value}))).ended
    assert ended.error == "error.semantic"
    assert f"vxml.confirm.{name}" in ended.message


def test_a_document_that_does_not_ask_never_loads_it(tmp_path):
    (tmp_path / "index.vxml").write_text(vxml(trip("none").replace(setting("vxml.confirm", "none"), "")))
    program = f"""import asyncio, sys
from tests.support.dialogs import dial
assert asyncio.run(dial({(tmp_path / "index.vxml").as_uri()!r}, "boston", "monday")).logs == ["Boston"]
assert not [name for name in sys.modules if "interpreter.repair" in name]"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])


async def test_fixed_prompts_are_synthesised_ahead(call, tmp_path):
    result = await call(trip("explicit"), "boston", "what", "no", "austin", "yes", "monday")
    ahead = await static_prompts(App("app", (tmp_path / "index.vxml").as_uri()))
    played = {segment.text for segment in result.segments if segment in ahead}
    assert {"Please say yes or no.", "Sorry about that."} <= played
