"""The decision logic alone, and the grammar for corrections."""

import pickle
from math import isfinite

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vxml_engine.grammar.base import Progress
from vxml_engine.grammar.loader import from_phrases
from vxml_engine.interpreter.properties import DEFAULTS
from vxml_engine.interpreter.repair.belief import Belief, Line, calibrated
from vxml_engine.interpreter.repair.inquiry import Answer, Inquiry
from vxml_engine.interpreter.repair.leads import Led
from vxml_engine.interpreter.repair.policy import PROPERTIES, Means, Policy

FRACTIONS = st.floats(0, 1)
LISTS = st.dictionaries(st.sampled_from("abcd"), FRACTIONS)
STRATEGIES = st.sampled_from(["explicit", "implicit", "thresholds", "utility"])


def inquiry(strategy="utility", noise=0.0, **settings):
    line = Line()
    line.noise = noise
    return Inquiry(Policy(strategy, *(DEFAULTS[name] for name in PROPERTIES[1:]))._replace(**settings), line)


def test_one_hearing_is_believed_as_it_stands():
    belief = Belief()
    belief.hear(calibrated({"a": 0.6, "b": 0.3}, 1, 0))
    assert dict(belief.ranked()) == pytest.approx({"a": 0.6, "b": 0.3})


def test_a_repetition_counts_for_less_than_a_first_hearing():
    belief, odds = Belief(), []
    for _ in range(3):
        belief.hear({"a": 0.5})
        odds.append(belief.ranked()[0][1] / (1 - belief.ranked()[0][1]))
    assert 1 < odds[2] / odds[1] < odds[1] / odds[0]


def test_a_refused_value_can_come_back():
    belief = Belief()
    belief.hear({"a": 0.997})
    belief.judge("a", yes=0)
    assert belief.ranked()[0][1] < 0.25
    belief.hear({"a": 0.9})
    assert belief.ranked()[0][1] > 0.75


def test_fixed_thresholds_skip_a_refused_value_but_confirm_the_next():
    asking = inquiry("thresholds")
    asking.hear({"a": 0.6, "b": 0.39})
    assert asking.decide(Means())[:2] == ("explicit", "a")
    asking.answer(Answer(no=1))
    assert asking.decide(Means())[:2] == ("explicit", "b")


def test_an_unsure_yes_is_not_enough():
    asking = inquiry()
    asking.hear({"a": 0.7})
    assert asking.decide(Means()).move == "explicit"
    asking.answer(Answer(yes=0.55, no=0.45))
    assert asking.decide(Means()).move != "accept"


@given(st.floats(0.5, 1), st.floats(0, 1000), st.floats(0, 1000))
def test_what_is_accepted_at_high_stakes_is_accepted_at_lower_ones(confidence, one, other):
    def accepts(stakes):
        asking = inquiry(stakes=stakes)
        asking.hear({"a": confidence})
        return asking.decide(Means()).move == "accept"

    assert accepts(min(one, other)) >= accepts(max(one, other))


@given(
    STRATEGIES,
    FRACTIONS,
    st.sampled_from([0, 1, 50, 1e6]),
    st.builds(Means, st.booleans(), st.booleans(), st.booleans()),
    st.lists(st.tuples(LISTS, FRACTIONS, FRACTIONS), min_size=12, max_size=12),
)
def test_any_input_gives_a_move_that_can_be_made_and_ends_in_time(strategy, noise, stakes, means, turns):
    asking, move, heard = inquiry(strategy, noise, stakes=stakes), "ask", set()
    for nbest, yes, no in turns:
        heard |= nbest.keys()
        if move == "explicit":
            asking.answer(Answer(yes, no, {k: v * no for k, v in nbest.items() if k != asking.offered}))
        else:
            asking.hear(nbest)
        move, value, confidence, _, costs = asking.decide(means)
        assert 0 <= confidence <= 1
        assert all(map(isfinite, (costs or {}).values()))
        assert value in heard or move in ("ask", "troubleshoot", "giveup")
        assert move != "giveup" or means.giveup
        assert move != "implicit" or means.objection or strategy == "implicit"
        if move in ("accept", "implicit", "giveup"):
            return
        assert not means.giveup or asking.turns < asking.policy.maxturns


CORRECTION = Led(("no", "no it's"), from_phrases(("New York", "Austin"), "voice"))


@pytest.mark.parametrize(
    ("text", "progress"),
    [
        ("no", Progress.EXTENDABLE),
        ("no it's new", Progress.EXTENDABLE),
        ("No, it’s New York.", Progress.COMPLETE),
        ("austin", Progress.DEAD),
        ("not austin", Progress.DEAD),
    ],
)
def test_a_correction_is_followed_word_by_word_in_another_process(text, progress):
    grammar = pickle.loads(pickle.dumps(CORRECTION))
    assert grammar.progress(text, "voice") == progress
    assert bool(grammar.match(text, "voice")) == (progress == Progress.COMPLETE)


def test_the_recogniser_is_given_exactly_the_corrections():
    network = CORRECTION.for_recognizer()

    def sentences(state, words):
        if state == network.final:
            yield " ".join(filter(None, words))
        for start, end, word, _ in network.arcs:
            if start == state:
                yield from sentences(end, [*words, word])

    assert set(sentences(0, [])) == {"no austin", "no new york", "no it's austin", "no it's new york"}
