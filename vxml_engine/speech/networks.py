"""Operations on the word networks that grammars give to recognisers."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from vxml_engine.grammar.base import GARBAGE, WordNetwork

Arc = tuple[int, int, str | None, float]


def words(network: WordNetwork) -> list[str]:
    return list(dict.fromkeys(word for _, _, word, _ in network.arcs if word and word != GARBAGE))


def union(networks: Sequence[WordNetwork], weights: Sequence[float]) -> WordNetwork:
    if len(networks) == 1:
        return networks[0]
    arcs: list[Arc] = []
    offset = 2
    for network, weight in zip(networks, weights, strict=True):
        arcs += [(0, offset, None, weight / (max(weights) or 1)), (offset + network.final, 1, None, 1.0)]
        arcs += [(offset + start, offset + end, word, chance) for start, end, word, chance in network.arcs]
        offset += 1 + max([network.final, *(max(arc[:2]) for arc in network.arcs)])
    lexicons = dict.fromkeys(lexicon for network in networks for lexicon in network.lexicons)
    return WordNetwork(tuple(arcs), 1, tuple(lexicons))


def closed(arcs: Sequence[Arc], final: int) -> list[Arc]:
    """The same language, with no path that needs two empty steps in a row."""
    empty: dict[int, list[tuple[int, float]]] = {}
    for start, end, word, chance in arcs:
        if word is None:
            empty.setdefault(start, []).append((end, chance))
    result = [arc for arc in arcs if arc[2] is not None]
    useful = {final, *(arc[0] for arc in result)}
    for origin in dict.fromkeys([0, *(arc[1] for arc in result)]):
        best, pending = {origin: 1.0}, deque([origin])
        while pending:
            state = pending.popleft()
            for end, chance in empty.get(state, ()):
                if (reach := best[state] * min(chance, 1)) > best.get(end, -1):
                    best[end] = reach
                    pending.append(end)
        result += [
            (origin, end, None, chance) for end, chance in best.items() if end != origin and end in useful
        ]
    return result


def word_pairs(network: WordNetwork, most: int) -> list[tuple[str, ...]]:
    """Each word with each that can follow it, up to about `most`; and alone, where it can end the input."""
    arcs = closed(network.arcs, network.final)
    leaving: dict[int, list[str]] = {}
    reached: dict[int, list[int]] = {}
    for start, end, word, _ in arcs:
        if word:
            leaving.setdefault(start, []).append(word)
        else:
            reached.setdefault(start, []).append(end)
    pairs: dict[tuple[str, ...], None] = {}
    for _, end, word, _ in arcs:
        if word:
            states = [end, *reached.get(end, ())]
            if network.final in states or len(pairs) >= most:
                pairs[word,] = None
            if len(pairs) < most:
                pairs |= {(word, after): None for state in states for after in leaving.get(state, ())}
    return list(pairs)
