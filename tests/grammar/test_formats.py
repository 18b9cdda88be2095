import pytest

from tests.support.grammars import abnf, grammar, inline, meaning
from vxml_engine.events import Event
from vxml_engine.grammar.base import Progress

GSL = """;GSL2.0
Count [[one dtmf-1] {return(1)} [two dtmf-2] {return(2)}]  ; a comment with a | and a {
.Trip (Count:n ?[ticket tickets] ?(to Port:p)) {<seats $n> <port $p>}
Port  [[skye (the island)] {return("Skye")} oban~0.3 {return(Oban)}]
"""


def test_gsl_slots_rules_and_both_modes():
    compiled = grammar(GSL)
    assert compiled.modes == {"voice", "dtmf"}
    assert compiled.dialects == {"gsl"}
    assert meaning(compiled, "two tickets to the island") == {"seats": 2, "port": "Skye"}
    assert meaning(compiled, "1", "dtmf") == {"seats": 1}
    assert compiled.match("one", "voice").sole_slot
    assert not compiled.match("one to oban", "voice").sole_slot
    assert compiled.progress("1", "dtmf") == Progress.COMPLETE
    assert meaning(grammar(GSL, fragment="#Port"), "oban") == "Oban"


@pytest.mark.parametrize(
    ("text", "said", "expected"),
    [
        ("[new york]", "new york", None),
        ("(north(east side) ?please)", "north east side", "north east side"),
        ('[Boston (New York) "Des Moines"]', "new york", "New York"),
        ("Main (go Where)\nWhere [up down]", "go up", "go up"),
        ("(a ?b {<x 1>})", "a", "a"),
        ("(+[a b] c) {<all $string>}", "a b c", {"all": "a b c"}),
        ("A (x (B:v y) {<part $string>}) {<v $v>} B b {return(7)}", "x b y", {"part": "b y", "v": 7}),
        ("A (T:t ?U:u) {return(add(mul($t 10) $u))} T t {return(2)} U u {return(3)}", "t", 20),
        ('A +(D:d {<s strcat($d "x")>}) D [a {return(a)} b {return(b)}]', "a b", {"s": "bx"}),
        (
            'A D:d {<m $d.month> <l insert-end((1) div(7 2))>} D d {return([<month "may">])}',
            "d",
            {"m": "may", "l": [1, 3]},
        ),
        ("A (B C) B b {<x 1>} C c {<y neg(2)>}", "b c", {"x": 1, "y": -2}),
        ('[(a  b) { <x "1, 2" > } (c) {<x "3">}]', "a b", {"x": "1, 2"}),
        ("A a {return((b c))}", "a", ["b", "c"]),
        ("[a {<zip 02134>}]", "a", {"zip": "02134"}),
        ("(<other.gsl#Port>:p <other.gsl>) {<first $p>}", "oban one", {"first": "Oban", "seats": 1}),
        ("(<builtin:grammar/digits>:d) {<n $d>}", "one two", {"n": "12"}),
    ],
)
def test_gsl(text, said, expected):
    assert meaning(grammar(text, {"other.gsl": GSL}, media_type="text/gsl"), said) == expected


@pytest.mark.parametrize(
    ("text", "said", "expected"),
    [
        ("today | next week", "Next week.", "next week"),
        ("[the] (lost property | luggage) {baggage} | tickets {sales};", "the luggage", "baggage"),
        (
            "#JSGF V1.0;\ngrammar g; public <a> = go <b>+; <b> = /2/ up | /1/ down;",
            "go up down",
            "go up down",
        ),
        ("public <a> = <b> <c>; <b> = up {UP} | down; <c> = [please];", "up please", "UP"),
        ("public <a> = <b> <c>; <b> = up {UP} | down; <c> = [please];", "down please", "down please"),
        ("public <a> = one; public <b> = two <NULL> | <VOID> three;", "two", "two"),
        ("public <a> = <b> {this.way = $b}; <b> = up {this.$value = 1};", "up", {"way": 1}),
        ("public <a> = to <b> {$b}; <b> = up {U};", "to up", "U"),
        ("public <a> = boston {city=BOS};", "boston", {"city": "BOS"}),
        (
            "#JSGF V1.0;\ngrammar g; import <com.shop.fruit.*>; public <a> = <kind> <g.b>; <b> = pie;",
            "plum pie",
            "plum pie",
        ),
        ("(very)<1-2> good | bad", "very very good", "very very good"),
    ],
)
def test_jsgf_and_bare_lists_without_a_type(text, said, expected):
    fruit = "#JSGF V1.0;\ngrammar com.shop.fruit; public <kind> = plum;"
    assert meaning(grammar(text, {"fruit.gram": fruit}), said) == expected


@pytest.mark.parametrize(
    ("markup", "good", "bad"),
    [
        ('<grammar mode="dtmf">1|2|*|# | *9</grammar>', ["*", "#", "*9"], ["1*"]),
        ("<grammar>#ABNF 1.0; mode dtmf; $a = * 1 | # /* star */;</grammar>", ["*1", "#"], ["1"]),
        ("<grammar>1|2|* | route 66</grammar>", ["1", "*"], ["66"]),
        ('<grammar type="text/gsl">[one 1 (2 3)]</grammar>', ["1", "23"], ["2"]),
        ('<grammar mode="voice">1|2</grammar>', [], ["1"]),
        ('<grammar type="text/x-grammar-choice-dtmf">1 | 2</grammar>', ["2"], ["3"]),
        ('<grammar mode="dtmf" type="text/gsl">[1 * #]</grammar>', ["*", "#"], ["2"]),
        ("<grammar>[dtmf-1 dtmf-*]</grammar>", ["*"], ["2"]),
        ('<dtmf type="application/x-jsgf">(1 | 2)* #</dtmf>', ["#", "121#"], ["1"]),
        ('<grammar mode="dtmf" type="text/gsl">[12 dtmf-star]</grammar>', ["12", "*"], ["1"]),
        (
            '<grammar type="application/grammar+regex">[1-3].{2}\\*?</grammar>',
            ["100", "399*"],
            ["400", "10#"],
        ),
        (
            '<grammar type="application/grammar+regex">*7|(12)+#|0.*</grammar>',
            ["*7", "1212#", "0", "055"],
            ["7"],
        ),
        (
            "<grammar><one-of><item>yes</item><item>dtmf-1</item></one-of></grammar>",
            ["1"],
            ["2"],
        ),
    ],
)
def test_keys(markup, good, bad):
    compiled = inline(markup)
    assert [meaning(compiled, keys, "dtmf") for keys in good + bad] == good + [None] * len(bad)


@pytest.mark.parametrize(
    "type", ["application/x=nuance-gsl", "application/srgs+xml", "text/gls", "text/plain"]
)
def test_content_decides_where_the_type_is_wrong(type):
    assert meaning(inline(f'<grammar type="{type}">[cat (guide dog)]</grammar>'), "cat") == "cat"


@pytest.mark.parametrize("type", ["application/x-unknown-grammar", "audio/basic"])
def test_an_unknown_type_is_unsupported(type):
    with pytest.raises(Event) as raised:
        inline(f'<grammar type="{type}">a | b</grammar>')
    assert raised.value.name == "error.unsupported.format"


XML = '<?xml version="1.0" encoding="%s"?>\n<grammar root="a"><rule id="a">café</rule></grammar>'


@pytest.mark.parametrize(
    "body",
    [
        abnf("$main = café;").replace("\n", "\r\n").encode("utf-8-sig"),
        abnf("$main = café;").replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        abnf("$main = café;").replace("UTF-8", "UTF-16").encode("utf-16"),
        "[café thé]".encode("latin-1"),
        "[café thé]".encode("utf-16"),
        (XML % "ISO-8859-1").encode("latin-1"),
        (XML % "UTF-16").encode("utf-16"),
        ("\n\n" + XML % "UTF-8").encode(),
    ],
)
def test_files_as_people_save_them(body):
    assert meaning(grammar(body), "CAFE\u0301") == "café"


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("#ABNF 1.0;\n$a = b |;", 11, "unexpected ';'"),
        ("#ABNF 1.0;\n$a = b\n $c;", 12, "no rule named c"),
        ("#ABNF 1.0;\n\n$a = b&lt;3-2>;", 12, "ends before it starts"),
        ("\n[a (b c]", 11, "unexpected ']'"),
        ("\nA a {return(pow(1 2))}", 11, "no function pow"),
        ('\n<rule id="a">\n<item repeat="x">b</item></rule>', 12, "not a repeat count"),
        ('\n<rule id="a"><one-of>\n<item weight="-1">b</item></one-of></rule>', 12, "not a weight"),
        ('\n<rule id="a"><one-of>lost<item>b</item></one-of></rule>', 11, "outside its items"),
        ('<rule id="a">\n<ruleref uri="missing.grxml"/></rule>', 11, "missing.grxml: not found"),
        ('<rule id="a">\n<ruleref uri="http://[x"/></rule>', 11, "not a URI"),
        ("\nyes | no |", 11, "unexpected end"),
        ("  ", 10, "empty"),
        ("(" * 5000 + "A" + " c)" * 5000, 10, "nests more than"),
        ("(" * 5000 + "a" + "| c)" * 5000, 10, "nests more than"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_name_file_line_and_cause(content, line, cause):
    with pytest.raises(Event) as raised:
        inline(f"<grammar>{content}</grammar>", line=10)
    assert (raised.value.name, raised.value.where.url) == ("error.badfetch", "http://app.test/index.vxml")
    assert cause in raised.value.cause
    assert raised.value.where.line == line


@pytest.mark.parametrize(
    "content",
    [
        '<rule id="r"><ruleref uri="#a"><tag>out = 1</tag></ruleref></rule><rule id="a">a</rule>',
        '<example>a</example><rule scope="PUBLIC"><item repeat="">a</item><tag>out = 1</tag></rule>',
        '<grammar><rule id="r"><ruleref special="null"/>@hes@ a<tag>out = 1</tag></rule></grammar>',
    ],
)
def test_xml_as_its_author_plainly_meant_it(content):
    assert meaning(inline(f"<grammar>{content}</grammar>"), "a") == 1
