"""Random grammars, checked against a brute-force reading of them, their samples, and their conversions."""

import asyncio
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.grammars import SITE, abnf, fetch_from, grammar, meaning
from vxml_engine.events import Event
from vxml_engine.grammar import library, loader
from vxml_engine.grammar.base import Progress
from vxml_engine.grammar.convert import standardise, to_abnf, to_xml
from vxml_engine.grammar.words import readings

RULES = ["main", "x", "y"]
LONGEST = 4
TEXTS = [words for size in range(LONGEST + 1) for words in product("ab", repeat=size)]

expansions = st.recursive(
    st.sampled_from(["a", "b", "a", "b", "$main", "$x", "$y", "$NULL", "$VOID", "{1}", "{2}"]),
    lambda inner: st.one_of(
        st.tuples(st.sampled_from([" ", " | "]), st.lists(inner, min_size=2, max_size=3)),
        st.tuples(st.sampled_from([(0, 1), (0, None), (1, None), (2, 2), (2, 3), (2, None), (0, 0)]), inner),
    ),
    max_leaves=7,
)
rule_sets = st.fixed_dictionaries(dict.fromkeys(RULES, expansions))


def written(node):
    match node:
        case str():
            return node
        case (str(joiner), items):
            return f"({joiner.join(map(written, items))})"
        case ((least, most), item):
            return f"({written(item)})<{least}-{'' if most is None else most}>"


def source_of(rules):
    return abnf("".join(f"${name} = {written(body)};\n" for name, body in rules.items()))


def sentences(rules):
    """Every sentence of up to LONGEST + 1 words, cut off there if it is longer."""
    known = {name: set() for name in rules}

    def joined(left, right):
        return {(first + second)[: LONGEST + 1] for first in left for second in right}

    def of(node):
        match node:
            case "a" | "b":
                return {(node,)}
            case str():
                return set() if node == "$VOID" else known.get(node[1:], {()})
            case (" | ", items):
                return set().union(*map(of, items))
            case (" ", [first, *rest]):
                return joined(of(first), of((" ", rest)) if rest else {()})
            case ((least, most), item):
                found, run, once = set(), {()}, of(item)
                for count in range(LONGEST + 3 if most is None else most + 1):
                    found |= run if count >= least else set()
                    run = joined(run, once)
                return found

    while (grown := {name: of(body) for name, body in rules.items()}) != known:
        known = grown
    return known["main"]


def accepts(network, words):
    states = {0}
    for word in (*words, None):
        while more := {to for at, to, label, _ in network.arcs if at in states and label is None} - states:
            states |= more
        if word:
            states = {to for at, to, label, _ in network.arcs if at in states and label == word}
    return network.final in states


@given(rule_sets)
def test_the_matcher_agrees_with_brute_force(rules):
    compiled, language = grammar(source_of(rules)), sentences(rules)
    for words in TEXTS:
        longer = any(each[: len(words)] == words != each for each in language)
        expected = Progress((words in language) + 2 * longer)
        assert compiled.progress(" ".join(words), "voice") == expected, words
        assert (compiled.parse(" ".join(words), "voice") is not None) == (words in language)
        assert words not in language or accepts(compiled.for_recognizer(), words)


@given(rule_sets, st.integers(0, 9))
def test_generated_sentences_are_in_the_language_and_match(rules, seed):
    compiled, language = grammar(source_of(rules)), sentences(rules)
    samples = compiled.generate(3, seed=seed)
    assert bool(samples) == bool(language)
    assert samples == compiled.generate(3, seed=seed)
    for text in samples:
        assert tuple(text.split())[: LONGEST + 1] in language
        assert compiled.match(text, "voice")


@given(st.text("aZÉéÿßµ×  ,.'-\n"))
def test_the_quick_way_of_reading_plain_text_gives_the_usual_words(text):
    assert readings(text, "en") == readings(f"{text}!", "en")


def conversions(url, text, mode):
    source = standardise(asyncio.run(loader.load_source(url, fetch_from({"main": text}), mode=mode)), mode)
    return [grammar(write(source), strict=True) for write in (to_xml, to_abnf)]


@given(rule_sets)
def test_conversion_keeps_the_language_and_its_meanings(rules):
    original = grammar(text := source_of(rules))
    for converted in conversions(f"{SITE}main", text, "voice"):
        for said in map(" ".join, TEXTS):
            assert converted.match(said, "voice") == original.match(said, "voice")


DIALECTS = [
    ".Trip (Count:n ?[ticket tickets] to Far-Port:p) {<seats $n> <port $p> <said $string>}\n"
    "Count [one {return(1)} (twenty ?Count:c) {return(add(20 $c))}]"
    ' Far-Port [o\'ban~2 "the isle" {return(isle)}]',
    "[[dtmf-1 (dtmf-star dtmf-pound)] {<key yes>} yes {<word yes>}]",
    "public <a-b> = <b>+ [please]; public <c> = R&D {r&d}; <b> = up {UP} | down;",
    "public <a> = <b> {this.way = $b}; <b> = up {$ = {\\} } | down;",
    abnf(
        "$main = $a {SWI_meaning = a.v + k}; $a = x {v = 1} | y {v = 2};",
        "tag-format <swi-semantics/1.0>; {k = 3};",
    ),
    abnf("$main = a {x = 1} | (b)!fr {!{ } }!};", "tag-format <semantics/1.0-literals>;"),
    '<grammar><item tag="one">a</item><item repeat="0-1" tag="x=2">b</item></grammar>',
]


def assert_same_meanings(original, url, text):
    for mode in original.modes:
        samples = original.generate(25, mode)
        assert samples
        for converted in conversions(url, text, mode):
            assert converted.dialects == set()
            for said in samples + converted.generate(10, mode, seed=1):
                assert meaning(converted, said, mode) == meaning(original, said, mode) is not None


@pytest.mark.parametrize("text", DIALECTS, ids=range(len(DIALECTS)))
def test_dialects_convert_to_standard_srgs_with_their_meanings(text):
    assert_same_meanings(grammar(text), f"{SITE}main", text)


@pytest.mark.parametrize(
    "name", [f"grammar/{name}" for name in library.catalogue()["en"]] + ["dtmf/digits?length=3"]
)
def test_the_library_converts_with_its_meanings(name):
    assert_same_meanings(library.builtin(f"builtin:{name}", "voice", "en-US"), f"builtin:{name}", "")


@given(
    st.lists(
        st.sampled_from([*"()[]{}<>|;=$*+?~/\"'!#.:\\ \n", "a", "B", "1", "dtmf-1", "return", "<a>", "$a"])
    )
)
def test_any_text_loads_or_is_refused_with_an_event(pieces):
    for media_type in (
        None,
        "text/gsl",
        "application/srgs",
        "application/x-jsgf",
        "application/grammar+regex",
    ):
        try:
            compiled = grammar("".join(pieces), media_type=media_type)
        except Event as fault:
            assert fault.where and fault.cause
        else:
            assert compiled.progress("zebra zebra", "voice") == Progress.DEAD
