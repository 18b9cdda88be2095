"""What is worth trying where a dialog waits."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from vxml_engine.authoring.outline.expressions import expressions, literals
from vxml_engine.authoring.samples import samples
from vxml_engine.document.tree import Document
from vxml_engine.grammar.base import Grammar, Mode, Progress
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.interpreter.channel import Hypothesis, Listening
from vxml_engine.interpreter.frame import Frame
from vxml_engine.simulator.actions import Action, FarEnd, HangUp, LeaveMessage, Press, Say, Silence, Waiting

NONSENSE = "purple zebra crossing"
_ALL_OF = 40
"""A grammar with no more inputs than this gets them all."""
_SOME = 8
_UNSURE = 0.55

_BESIDES: dict[Waiting, list[Action]] = {
    "input": [],
    "record": [LeaveMessage(2), LeaveMessage(2, Press("#")), LeaveMessage(2, HangUp())],
    "transfer": [FarEnd("answer", 30), FarEnd("busy"), FarEnd("noanswer"), FarEnd("network_busy")],
}


def inputs(waiting: Waiting, listening: Listening, frame: Frame, seed: int) -> list[Action]:
    actions = list(_BESIDES[waiting])
    for mode in sorted(listening.inputmodes, reverse=True):
        texts = [
            text for each in listening.grammars for text in _texts(each, mode, frame.page.document, seed)
        ]
        for choice in frame.item.choices if frame.item else ():  # A long menu's are too many to be sampled.
            texts.append(
                "".join(choice.get("dtmf", "").split()) if mode == "dtmf" else " ".join(choice.text.split())
            )
        texts = list(filter(None, texts))
        actions += [Press(text) if mode == "dtmf" else Say((Hypothesis(text),)) for text in texts]
        if mode == "voice":
            actions += [Say((Hypothesis(text, _UNSURE),)) for text in texts[:1]]
    if waiting == "input":
        actions.append(Say((Hypothesis(NONSENSE),)) if "voice" in listening.inputmodes else Press("D"))
    return list(dict.fromkeys([*actions, Silence(), HangUp()]))


def are_all(listening: Listening) -> bool:
    """Whether `inputs` has everything that these grammars match."""
    return all(
        isinstance(each, RuleGrammar) and len(samples(each, mode, _ALL_OF + 1)) <= _ALL_OF
        for each in listening.grammars
        for mode in listening.inputmodes
    )


@lru_cache(maxsize=1024)
def _texts(grammar: Grammar, mode: Mode, document: Document, seed: int) -> list[str]:
    found = samples(grammar, mode, _ALL_OF + 1, seed)
    if len(found) <= _ALL_OF or not isinstance(grammar, RuleGrammar):
        return found
    # Out of many, the values that the document compares with are the likeliest to lead somewhere new.
    hinted = [
        each
        for each in dict.fromkeys(_literals(document))
        if Progress.COMPLETE in grammar.progress(each, mode)
    ]
    return [*hinted[:_ALL_OF], *found[:: _ALL_OF // (_SOME - 1)]]


def _literals(document: Document) -> Iterator[str]:
    for element in document.element.walk():
        sources = (
            [element.text] if element.tag == "script" else [source for _, source in expressions(element)]
        )
        yield from (" ".join(each.split()) for source in sources for each in literals(source))
