import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.learned import need_extra
from vxml_engine.events import Event
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar.intents.words import words

GOOD = """\
version: "3.1"
nlu:
  - intent: no
    answer: >
      Never
      mind.
    examples: |
      - No, thanks!
      # A remark
      - not to [NYC](city:New York)
      - not to [Bogotá]{"entity": "city", "role": "to"}
  - intent: yes
    examples:
      - yes
      - text: Sure
      - of course
  - lookup: city
    examples: |
      - Oslo
"""


def read(text):
    need_extra()
    from vxml_engine.grammar.intents import examples

    return examples.read(text, "app.intents.yml")


def test_the_layout_of_rasa():
    found = read(GOOD)
    assert list(found.intents) == ["no", "yes"]
    assert [[(piece.words, piece.slot) for piece in example] for example in found.intents["no"]] == [
        [(("no", "thanks"), None)],
        [(("not", "to"), None), (("nyc",), "city")],
        [(("not", "to"), None), (("bogotá",), "to_city")],
    ]
    assert found.answers == {"no": "Never mind."}
    assert found.synonyms == {"nyc": "New York", "new york": "New York"}
    assert found.lookups == {"city": ["oslo"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_as_windows_saves_it(encoding):
    assert read(Resource("", GOOD.replace("\n", "\r\n").encode(encoding)).text()) == read(GOOD)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("  - intent: yes", "\t- intent: yes", 12, "not valid YAML"),
        ("thanks!", "thanks\x00", 8, "not valid YAML"),
        ("      - No, thanks!", "      No, thanks!", 8, "must start with `- `"),
        ("[NYC](city:New York)", "[NYC] (city)", 10, "a slot is written"),
        ("[NYC](city:New York)", "[NYC](city", 10, "a slot is written"),
        ("(city:New York)", "()", 10, "both words and a name"),
        ("(city:New York)", "(intent)", 10, "cannot be named 'intent'"),
        ('"entity"', "entity", 11, "expected JSON"),
        ("      - of course\n", "      - YES\n", 12, "'yes' has too few examples: 2"),
        ("  - intent: yes", "    intent: yes", 12, "given twice"),
        ("    answer:", "    anwser:", 3, "unknown key `anwser:`"),
        ("  - lookup: city", "  - list: city", 17, "needs `intent:`"),
        ("examples: |\n      - No", "examples: >\n      - No", 7, "expected `examples: |`"),
        ("nlu:", "data:", 1, "expected `nlu:`"),
        ('"3.1"', "[" * 100, 1, "nested deeper"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_names_its_line(old, new, line, cause):
    with pytest.raises(Event) as raised:
        read(GOOD.replace(old, new))
    assert (raised.value.name, raised.value.where.line) == ("error.badfetch", line)
    assert cause in raised.value.cause


@given(st.integers(0, len(GOOD)), st.integers(0, 30), st.text("-:|[](){}&*!\"' \n\tab", max_size=6))
def test_any_damage_is_read_or_named(at, cut, junk):
    try:
        assert read(GOOD[:at] + junk + GOOD[at + cut :]).intents
    except Event as event:
        assert event.where.line >= 1


def test_typed_and_transcribed_text_have_the_same_words():
    assert words("Um, I’d pay $1,200.50 at 9:30... OK?") == ["i'd", "pay", "$1,200.50", "at", "9:30", "ok"]
