import asyncio
import pickle

import pytest

from tests.support.grammars import SITE, abnf, fetch_from, grammar, inline, meaning
from vxml_engine.events import Event
from vxml_engine.grammar import loader
from vxml_engine.grammar.base import GARBAGE, Progress
from vxml_engine.grammar.loader import builtin_for_type, from_phrases

DEAD, COMPLETE, EXTENDABLE = Progress.DEAD, Progress.COMPLETE, Progress.EXTENDABLE


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("twenty five", "25"),
        ("25", "Twenty-five!"),
        ("room 101", "room one oh one"),
        ("a hundred and five", "105"),
        ("nineteen ninety nine", "1999"),
        ("twenty first", "21st"),
        ("don't", "DON’T"),
        ("don't", "dont"),
        ("straße", "STRASSE"),
        ("office", "ｏﬃｃｅ"),
        ("AT&T", "at and t"),
        ("St. Louis", "st louis"),
        ("i b m", "IBM"),
        ("josé", "jose"),
        ("北京 大学", "北京大学"),
        ("हिन्दी", "हिन्दी।"),
    ],
)
def test_typed_text_matches_whatever_its_form(written, typed):
    assert from_phrases((written, "other"), "voice").match(typed, "voice").utterance == written


def test_words_that_differ_stay_apart():
    compiled = from_phrases(("sí", "si", "C++", "C"), "voice")
    assert [meaning(compiled, text) for text in ("si", "sí", "c", "c plus plus")] == ["si", "sí", "C", "C++"]


def test_approximate_phrases_take_any_words_in_order():
    long = 'The "Stargazer" -  astrophysics news'
    compiled = from_phrases((long, "...", "News"), "voice", approximate=True)
    said = ["news", "stargazer news", "news stargazer", ""]
    assert [meaning(compiled, text) for text in said] == ["News", long, None, None]
    assert meaning(from_phrases(("1 2 #", "0"), "dtmf"), "12#", "dtmf") == "1 2 #"


def test_progress_ignores_what_can_never_be_completed():
    compiled = grammar(abnf("$main = a [b c] | d $VOID | e $endless | f $GARBAGE; $endless = e $endless;"))
    expected = {"": EXTENDABLE, "a": COMPLETE | EXTENDABLE, "a b": EXTENDABLE, "a b c": COMPLETE, "d": DEAD}
    expected |= {"e": DEAD, "f x": COMPLETE | EXTENDABLE}
    assert {text: compiled.progress(text, "voice") for text in expected} == expected


def test_the_first_alternative_wins_and_garbage_takes_least():
    assert meaning(grammar(abnf("$main = $b {one} | a {two} | a {three}; $b = $GARBAGE;")), "a") == "one"
    assert meaning(grammar(abnf("$main = $GARBAGE [to boston] $GARBAGE;")), "to boston please") == "to boston"


@pytest.mark.parametrize(
    "rules",
    [
        "$main = $main a | a;",
        "$main = a [$main];",
        "$main = $b | a; $b = [$c] $main a; $c = $NULL;",
        "$main = $main | (a | $NULL)<0->;",
        "$main = ((([a])<0->)<0->)<1->;",
        "$main = ([a])<999999999>;",
        "$main = ((a<1-99999>)<1-99999>)<1-99999>;",
        "$main = $main $main | a;",
    ],
)
def test_recursion_empty_loops_and_huge_counts_end(rules):
    compiled = grammar(abnf(rules))
    assert compiled.progress("a " * 30, "voice") == COMPLETE | EXTENDABLE
    assert compiled.match("a " * 30, "voice")
    assert compiled.match("a " * 12 + "b", "voice") is None
    assert len(compiled.for_recognizer().arcs) < 50_000
    assert all(compiled.match(text, "voice") for text in compiled.generate(2))


def test_long_input_and_long_chains_of_rules_need_no_stack():
    chain = "".join(f"$r{n} = a $r{n + 1} {{out = rules.latest() + 1}};" for n in range(1500))
    compiled = grammar(abnf(f"$main = $r0; {chain} $r1500 = {{out = 0}};"))
    assert meaning(compiled, "a " * 1500) == 1500
    assert compiled.for_recognizer().arcs


def test_ambiguity_has_a_budget():
    compiled = grammar(abnf("$main = $main $main | a;"))
    with pytest.raises(Event, match="too ambiguous"):
        compiled.match("a " * 2000 + "b", "voice")


@pytest.mark.parametrize("last", ["a", "{x}"])
def test_rules_that_double_at_each_level_are_cut_short(last):
    rules = "".join(f"$r{n} = $r{n + 1} $r{n + 1};" for n in range(60))
    choices = " | ".join(f"b $r{n}" for n in range(60, -1, -1))
    compiled = grammar(abnf(f"$main = {choices} | c $r0; {rules} $r60 = {last};"))
    assert compiled.progress("c", "voice") == (EXTENDABLE if last == "a" else COMPLETE)
    assert len(compiled.for_recognizer().arcs) < 200_000
    if last != "a":
        with pytest.raises(Event, match="parse of more than"):
            compiled.match("c", "voice")


def test_a_pickled_grammar_is_revived_once_and_unpacked_late():
    original = grammar("[(sales team) {<to sales>} dtmf-9 {<to nine>}]")
    revived = pickle.loads(pickle.dumps(original))
    assert pickle.loads(pickle.dumps(revived)) is revived
    assert (revived.digest, revived.modes, revived._linked) == (original.digest, original.modes, {})
    assert meaning(revived, "9", "dtmf") == {"to": "nine"}
    assert list(revived._linked) == ["dtmf"]
    assert revived.for_recognizer() == original.for_recognizer()


def test_a_grammar_is_compiled_again_only_when_a_document_changes():
    markup = '<grammar root="a"><rule id="a"><ruleref uri="names"/></rule></grammar>'
    first = inline(markup, {"names": "ann | bob"})
    assert inline(markup, {"names": "ann | bob"}) is first
    assert meaning(inline(markup, {"names": "cy | di"}), "cy") == "cy"


async def test_callers_at_once_share_one_compilation_of_a_large_grammar():
    fetch = fetch_from({"big": " | ".join(f"name {chr(97 + n % 26) * (n // 26 + 1)}" for n in range(1500))})
    grammars = await asyncio.gather(*(loader.load(f"{SITE}big", fetch) for _ in range(5)))
    assert len(set(map(id, grammars))) == 1


def test_documents_may_refer_to_each_other():
    assert meaning(grammar(abnf("$main = a [$<b>];"), {"b": abnf("$main = b $<main>;")}), "a b a") == "a b a"


def test_the_network_shares_prefixes_spells_numerals_and_carries_lexicons():
    rules = '$main = /3/ "Ann O\'Neil" | /1/ Ann 2;'
    network = grammar(abnf(rules, "lexicon <words.pls>;"), {"words.pls": "<lexicon/>"}).for_recognizer()
    assert [arc[2:] for arc in network.arcs if arc[2]] == [("ann", 1.0), ("o'neil", 0.75), ("two", 0.25)]
    assert network.lexicons == ("<lexicon/>",)


def test_garbage_is_a_loop_in_the_network():
    arcs = grammar(abnf("$main = $GARBAGE yes;")).for_recognizer().arcs
    assert [(start == end, word) for start, end, word, _ in arcs if word] == [(True, GARBAGE), (False, "yes")]


def test_the_network_for_a_fixed_length_grows_in_step_with_it():
    short, long = (builtin_for_type(f"digits?length={n}")[0].for_recognizer() for n in (8, 32))
    assert len(long.arcs) < 5 * len(short.arcs)
