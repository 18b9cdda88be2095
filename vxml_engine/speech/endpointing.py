"""How long a pause must last to end an utterance, given what the grammars still allow."""

from __future__ import annotations

from vxml_engine.grammar.base import Progress
from vxml_engine.interpreter.channel import Listening

FINISHED = 0.2
MAY_GO_ON = 0.7
UNFINISHED = 1.2


def pause_needed(listening: Listening, progress: Progress, sure: bool = True) -> float:
    """Section 6.3.2: `incompletetimeout` also covers a match to which more words could be added."""
    if progress is Progress.COMPLETE and listening.completetimeout is not None:
        return listening.completetimeout
    if progress is Progress.COMPLETE and sure:
        return FINISHED
    # A doubtful match may be the first part of another phrase, forced into the grammar.
    if listening.incompletetimeout is not None:
        return listening.incompletetimeout
    return UNFINISHED if progress is Progress.EXTENDABLE else MAY_GO_ON


def possible_pauses(listening: Listening) -> list[float]:
    """The lengths of pause at which it is worth asking the decoder, shortest first."""
    states = [Progress(value) for value in range(4)]
    return sorted({pause_needed(listening, state, sure) for state in states for sure in (True, False)})
