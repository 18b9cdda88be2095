from datetime import UTC, datetime

import pytest

from tests.support.grammars import abnf, grammar, meaning
from vxml_engine.events import Event

SISR = "tag-format <semantics/1.0>;"
SWI = "tag-format <swi-semantics/1.0>;"


@pytest.mark.parametrize(
    ("declarations", "rules", "expected"),
    [
        ("", "$main = a $b; $b = b;", "a b"),
        (SISR, "$main = a $b; $b = b;", "b"),
        (SISR, "$main = $a $b; $a = a {out = 1}; $b = b {out.x = 2};", {"x": 2}),
        (SISR, "$main = {var n = 1, m = 2} a {n += m} b {out = n};", 3),
        (
            SISR,
            "$main = {rules.c = 'none'} a [$c] b {out = [rules.c, rules.latest()]}; $c = c;",
            ["none", None],
        ),
        (
            SISR,
            "$main = $a b {out = [meta.a.text, meta.latest().text, meta.current().text]}; $a = a;",
            ["a", "a", "a b"],
        ),
        (SISR, "$main = a b {out = 'x'; out.ignored = 1 // done};", "x"),
        (SISR, "$main = a b {out = 9007199254740991};", 9007199254740991),
        (
            SISR + "{var k = 3}; {!{function f(x) { var y = x * k; return y }}!};",
            "$main = a b {out = f(2)};",
            6,
        ),
        (
            SISR + "{!{String.prototype.twice = function () { return this + this }}!};",
            "$main = a b {out = 'x'.twice()};",
            "xx",
        ),
        (SISR, "$main = $a b {$ = $$ + $a + $a$.text}; $a = a {$ = '$1'};", "$1$1a"),
        ("tag-format <semantics/1.0-literals>;", r"$main = a {x = 1} b {caf\u00e9 = 2};", "café = 2"),
        (
            "",
            '$main = a b {<city "New York"> <seats 2> <way up>};',
            {"city": "New York", "seats": 2, "way": "up"},
        ),
        (SISR, "$main = $current b {out = rules.current + meta.current().text}; $current = a;", "aa b"),
        (
            "",
            '$main = $a {assign(v $return)} b {<x $v> <y $string>}; $a = a {return("A")};',
            {"x": "A", "y": "a b"},
        ),
        ("", "$main = a b {return ticket};", "return ticket"),
        ("", "$main = $a b {$.x = $a.$value}; $a = a {$.$value = 1};", {"x": 1}),
        ("tag-format <semantics-ms/1.0>;", "$main = a b {$._value = 1};", 1),
        ("", "$main = a b {new york};", "new york"),
        ("", "$main = a b {'x=y'};", "x=y"),
        ("", "$main = a b {Sales (East)};", "Sales (East)"),
        ("", "$main = a {n = 1} b {n++; s = 'n' + n};", {"n": 2, "s": "n2"}),
        ("", "$main = a b {out = ''; for (i = 0; i < 2; i++) out += i};", "01"),
        (
            SWI,
            "$main = $a b {x = a.v; said = a.SWI_literal}; $a = a {v = parseInt('4')};",
            {"x": 4, "said": "a"},
        ),
        (SWI, "$main = $a b {a = a.v}; $a = a {v = 1};", {"a": 1}),
        (
            SWI,
            "$main = $a b {SWI_meaning = a.SWI_meaning + SWI_literal}; $a = a {SWI_meaning = '>'};",
            ">a b",
        ),
        (SWI, "$main = a b {SWI_disallow = 1};", None),
    ],
)
def test_interpretation(declarations, rules, expected):
    assert meaning(grammar(abnf(rules, declarations)), "a b") == expected


def test_swi_vars_holds_the_query_of_the_grammars_url():
    query = "?least=3;SWI_vars.most=9"
    text = abnf("$main = a {range = [SWI_vars.least, SWI_vars.most, SWI_vars.other]};", SWI)
    assert meaning(grammar("", {f"main{query}": text}, query), "a") == {"range": ["3", "9", None]}


def test_each_grammar_has_its_own_globals_and_format():
    others = {
        "two": abnf("$main = b {out = k};", SISR + "{var k = 2};"),
        "three": abnf("$main = c {3};", "tag-format <semantics/1.0-literals>;"),
    }
    rules = "$main = $<two> {out = [k, rules.main]} $<three> {out.push(rules.latest())};"
    assert meaning(grammar(abnf(rules, SISR + "{var k = 1};"), others), "b c") == [1, 2, "3"]


@pytest.mark.parametrize(
    "store",
    [
        "seen",
        "list.seen",
        "globalThis.seen",
        "Math.seen",
        "Object.prototype.seen",
        "rules.latest.seen",
        "Date.seen",
    ],
)
def test_one_match_leaves_nothing_for_the_next(store):
    rules = f"$main = (a | b) {{out = String({store}); {store} = meta.current().text}};"
    compiled = grammar(abnf(rules, "{var seen, list = []};"))
    assert [meaning(compiled, "a"), meaning(compiled, "b")] == ["undefined", "undefined"]


@pytest.mark.parametrize("tag", ["out = nothing.x", "out = (", "undeclared = 1", "k = 2", "}) + ({"])
def test_a_faulty_tag_is_a_semantic_error_with_its_line(tag):
    compiled = grammar(abnf(f"$main = a {{out = [k]}}\n | b {{!{{{tag}}}!}};", SISR + "{var k = 1};"))
    for _ in range(2):
        with pytest.raises(Event) as raised:
            compiled.match("b", "voice")
        assert (raised.value.name, raised.value.where.line) == ("error.semantic", 4)
        assert meaning(compiled, "a") == [1]


def test_an_endless_tag_is_stopped():
    compiled = grammar(abnf("$main = a {while (true);} | b {out = [1]};", SISR))
    with pytest.raises(Event, match="ran for more than"):
        compiled.match("a", "voice")
    assert meaning(compiled, "b") == [1]


def test_tags_see_the_given_date():
    compiled = grammar(
        abnf("$main = a {out = [new Date().getDate(), new Date(2001, 1, 3).getDate()]};", SISR)
    )
    assert meaning(compiled, "a", now=datetime(2030, 5, 17, 23, 30, tzinfo=UTC)) == [17, 3]


def test_styles_and_syntax_errors_are_reported_without_matching():
    compiled = grammar(abnf("$main = a {dawn} | $b | $c;\n$b = b {$ = 1};\n$c = c {x = (};"))
    assert compiled.dialects == {"literal-tags", "dollar-tags", "assignment-tags"}
    assert [fault.where.line for fault in compiled.tag_faults()] == [5]
    assert grammar(abnf("$main = a {var x; x = 1; out = x};", SISR)).dialects == set()
