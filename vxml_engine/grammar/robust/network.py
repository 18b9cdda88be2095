"""A recogniser's network, widened so that it can hear the words around a phrase."""

from __future__ import annotations

from itertools import count

from vxml_engine.grammar.base import WordNetwork

# Far fewer than the parser knows: each one is another thing to mistake a phrase for. The negations are
# here so that "not Boston" is not heard as "uh, Boston".
_HESITATIONS = {"en": "uh|um", "es": "eh|este"}
_BEFORE = {
    "en": "uh|um|well|okay|yeah|maybe|probably|i think|i guess|let's see|it's|it is|that would be|i said"
    "|i want|i need|i'd like|to|to go to|for|about|with|the|my|it's the|it's my"
    "|no|not|never|it's not the|it's not my|it isn't|i don't want|anything but",
    "es": "eh|este|pues|bueno|creo que|quiero|necesito|a|de|ir a|no|no quiero|menos",
}
_AFTER = {
    "en": "uh|please|thanks|thank you|i guess|i think|maybe|no",
    "es": "por favor|gracias|creo|supongo|no",
}
_BETWEEN = {"en": "no|no wait|sorry|i mean|actually|not|or", "es": "no|no espere|perdón|digo|mejor|sino|o"}
_CHANCE = 0.1
_LEAD_CHANCE = 0.5
"""Where an app asks for robust parsing, it expects that callers often lead in to their answers."""
_MAX_ARCS_WITH_PAUSES = 2000


def widen(network: WordNetwork, language: str) -> WordNetwork:
    """State 0 and the new final state have the loops; the grammar's own states move up by one."""
    arcs = [(start + 1, end + 1, word, chance) for start, end, word, chance in network.arcs]
    fresh = count(max([network.final + 1, *(max(arc[:2]) for arc in arcs)]) + 1)
    final = next(fresh)

    def add(phrases: str, start: int, end: int, share: float = _CHANCE) -> None:
        for phrase in (choices := phrases.split("|")):
            state, chance = start, share / len(choices)
            *first, last = phrase.split()
            for word in first:
                arcs.append((state, state := next(fresh), word, chance))
                chance = 1.0
            arcs.append((state, end, last, chance))

    if len(arcs) <= _MAX_ARCS_WITH_PAUSES:
        for state in sorted({end for _, end, word, _ in arcs if word} - {network.final + 1}):
            add(_HESITATIONS[language], state, state)
    arcs += [(0, 1, None, 1.0), (network.final + 1, final, None, 1.0)]
    add(_BEFORE[language], 0, 0, _LEAD_CHANCE)
    add(_AFTER[language], final, final)
    add(_BETWEEN[language], final, 0)
    return WordNetwork(tuple(arcs), final, network.lexicons)
