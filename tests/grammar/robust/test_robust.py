import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vxml_engine.events import Location
from vxml_engine.grammar.base import Progress
from vxml_engine.grammar.loader import builtin_for_type, from_phrases, load_inline
from vxml_engine.grammar.robust import find, spotting, tolerant

CITIES = from_phrases(("Boston", "Austin", "Denver", "New York"), "voice")
TOPPINGS = from_phrases(("onions", "olives", "no cheese"), "voice")
CIUDADES = from_phrases(("Madrid", "Sevilla", "Córdoba"), "voice", language="es-ES")
TRIP = """<grammar root="trip" tag-format="semantics/1.0">
  <rule id="trip">
    from <ruleref uri="#city"/><tag>out = rules.city</tag>
    <item repeat="0-1">to <ruleref uri="#city"/><tag>out += ">" + rules.city</tag></item>
  </rule>
  <rule id="city"><one-of>
    <item>boston</item><item>austin</item><item>denver</item><item>new york</item>
  </one-of></rule>
</grammar>"""


def meant(grammar, text):
    meaning = find(grammar, text)
    return meaning.interpretation if meaning and meaning.confidence >= 0.5 else None


def builtin(name):
    return next(grammar for grammar in builtin_for_type(name, "en-US") if "voice" in grammar.modes)


@pytest.mark.parametrize(
    ("text", "city"),
    [
        ("uh, to Boston I guess", "Boston"),
        ("well I'd like to fly to new uh york please", "New York"),
        ("bos- boston", "Boston"),
        ("boston, boston", "Boston"),
        ("no, Austin", "Austin"),
        ("no austin", "Austin"),
        ("no i said austin", "Austin"),
        ("Boston, no wait, Austin", "Austin"),
        ("boston no uh sorry austin", "Austin"),
        ("new york i mean boston", "Boston"),
        ("boston no austin no denver", "Denver"),
        ("not Boston, Austin", "Austin"),
        ("not boston but austin", "Austin"),
        ("I don't want Boston, I want Austin", "Austin"),
        ("Austin, not Boston", "Austin"),
        ("austin instead of boston", "Austin"),
        ("I'm not sure, maybe Denver", "Denver"),
        ("boston actually", "Boston"),
        ("actually boston", "Boston"),
        ("austen", "Austin"),
        ("boston never mind austin", "Austin"),
        ("never mind, austin", "Austin"),
        ("over to boston", "Boston"),
        ("no problem boston", "Boston"),
    ],
)
def test_the_city_that_is_meant(text, city):
    assert meant(CITIES, text) == city
    assert find(CITIES, text).confidence < 1


@pytest.mark.parametrize(
    "text",
    [
        "not Boston",
        "no not boston",
        "not, uh, Boston",
        "I don't want Boston",
        "I don’t want to go to Boston",
        "I do not actually want Boston",
        "I don't think I want Boston",
        "I don't want to go from Boston to Austin",
        "I'm not sure about Boston",
        "anywhere but boston",
        "any city but boston",
        "neither boston nor austin",
        "not boston or austin",
        "not boston and austin",
        "no flights to boston",
        "no boston flights",
        "never mind boston",
        "cancel boston",
        "it needn't be boston",
        "I don`t want boston",
        "wherever but boston",
        "anything else than boston",
        "I don't like boston, austin either",
        "boston was a mistake",
        "Boston is not what I said",
        "Boston? No.",
        "boston is wrong",
        "boston no wait",
        "boston I mean chicago",
        "boston or austin",
        "boston or chicago",
        "uh",
        "",
        "my cousin once told me a long story about growing tomatoes near boston",
    ],
)
def test_no_city_is_meant(text):
    assert meant(CITIES, text) is None


@pytest.mark.parametrize(
    ("text", "topping"),
    [
        ("no onions", None),
        ("olives no onions", None),
        ("I want no onions", None),
        ("without onions", None),
        ("no, onions", "onions"),
        ("uh no cheese please", "no cheese"),
    ],
)
def test_no_before_a_common_noun(text, topping):
    assert meant(TOPPINGS, text) == topping


@pytest.mark.parametrize(
    ("text", "trip"),
    [
        ("from uh boston to to denver", "boston>denver"),
        ("from boston going to den denver", "boston>denver"),
        ("from boston to denver no wait austin", "boston>austin"),
        ("from boston to denver sorry new york please", "boston>new york"),
        ("from boston no wait from austin to denver", "austin>denver"),
        ("from boston i mean austin to denver", "austin>denver"),
        ("from boston not to denver", None),
        ("from not boston", None),
        ("from boston to denver no wait chicago", None),
    ],
)
async def test_repairs_inside_a_phrase(text, trip):
    grammar = await load_inline(TRIP, Location("file:///trip.vxml", 1), None, base="file:///")
    assert meant(grammar, text) == trip


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("digits?length=3", "my code is one uh two three", "123"),
        ("digits?length=3", "my code is 123, I guess", "123"),
        ("digits?length=3", "one two three no wait four", "124"),
        ("digits", "one two three no wait four five six", "456"),
        ("digits?length=3", "one two three four", None),
        ("digits?length=3", "one one two three", None),
        ("digits?length=1", "twenty five", None),
        ("digits", "five or six", None),
        ("digits", "five to six", None),
        ("number", "less than twenty", None),
        ("number", "at least twenty", None),
        ("number", "under 20", None),
        ("number", "twenty grand", None),
        ("digits?length=3", "one two three oh", None),
        ("boolean", "no problem", None),
        ("boolean", "I have no idea", None),
        ("boolean", "hmm no I don't want that", False),
        ("boolean", "yes no wait no", False),
        ("boolean", "hmm I guess yes", True),
        ("boolean", "hmm I'm not sure", None),
        ("boolean", "I wouldn't say yes", None),
    ],
)
def test_builtins(name, text, value):
    assert meant(builtin(name), text) == value


@pytest.mark.parametrize(
    ("text", "city"),
    [
        ("eh, pues a Madrid, creo", "Madrid"),
        ("quiero ir a cordoba por favor", "Córdoba"),
        ("sebiya", "Sevilla"),
        ("no, Sevilla", "Sevilla"),
        ("madrid no espera sevilla", "Sevilla"),
        ("no madrid sino sevilla", "Sevilla"),
        ("no quiero ir a Madrid", None),
        ("no a madrid", None),
        ("a Madrid no", None),
        ("no se puede ir a madrid", None),
        ("cualquiera menos madrid", None),
        ("ni madrid ni sevilla", None),
        ("fuera de madrid", None),
    ],
)
def test_spanish(text, city):
    assert meant(CIUDADES, text) == city


@pytest.mark.parametrize(
    ("text", "name"),
    [("kathy smyth", "Cathy Smith"), ("uh steven jones", "Stephen Jones"), ("tim jones", None)],
)
def test_names_match_by_sound(text, name):
    assert meant(from_phrases(("Cathy Smith", "Stephen Jones", "Tom Jones"), "voice"), text) == name


def test_confidence_falls_with_each_strange_word():
    texts = ["boston", "uh boston", "downtown boston", "sunny downtown boston"]
    confidences = [find(CITIES, text).confidence for text in texts]
    assert confidences[0] == 1
    assert confidences == sorted(set(confidences), reverse=True)


IDLE = st.lists(
    st.sampled_from(["uh", "well", "to", "go", "I think", "like", "actually", "sunny"]), max_size=5
)


@given(IDLE, st.sampled_from(["not", "don't", "never", "except", "other than"]), IDLE, IDLE)
def test_nothing_is_found_across_a_negation(before, negator, between, after):
    assert find(CITIES, " ".join([*before, negator, *between, "boston", *after])) is None


@given(
    st.lists(
        st.sampled_from(["no", "no,", "wait", "sorry", "not", "new", "york", "uh", "5", "—"]) | st.text()
    )
)
def test_any_words_give_a_phrase_of_the_grammar_or_nothing(words):
    assert meant(CITIES, " ".join(words)) in (None, "New York")


def test_costly_input_is_refused(monkeypatch):
    assert find(CITIES, "boston " + "uh " * 100_000) is None
    monkeypatch.setattr(spotting, "MAX_SECONDS", -1)
    assert find(CITIES, "uh boston") is None


def test_keys_and_other_languages_stay_exact():
    for grammar in (from_phrases(("1",), "dtmf"), from_phrases(("Paris",), "voice", language="fr-FR")):
        assert tolerant(grammar) is grammar


def test_the_endpointer_waits_through_fillers():
    grammar = pickle.loads(pickle.dumps(tolerant(CITIES)))
    assert grammar.digest != CITIES.digest
    assert grammar.progress("uh", "voice") == Progress.EXTENDABLE
    assert grammar.progress("uh boston", "voice") == Progress.COMPLETE | Progress.EXTENDABLE


def hears(network, text):
    def closure(states):
        while more := {end for start, end, word, _ in network.arcs if start in states and not word} - states:
            states |= more
        return states

    states = closure({0})
    for said in text.split():
        states = closure({end for start, end, word, _ in network.arcs if start in states and word == said})
    return network.final in states


def test_the_recogniser_can_hear_fillers_and_negations():
    network = tolerant(CITIES).for_recognizer()
    for text in ["boston", "uh to boston i guess", "new um york", "not boston", "boston no wait austin"]:
        assert hears(network, text), text
    assert not hears(network, "uh please")
