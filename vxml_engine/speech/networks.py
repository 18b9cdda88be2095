"""Operations on the word networks that grammars give to recognisers."""

from __future__ import annotations

from collections.abc import Sequence

from vxml_engine.grammar.base import WordNetwork

Arc = tuple[int, int, str | None, float]


def words(network: WordNetwork) -> list[str]:
    return list(dict.fromkeys(word for _, _, word, _ in network.arcs if word))


def union(networks: Sequence[WordNetwork]) -> WordNetwork:
    if len(networks) == 1:
        return networks[0]
    arcs: list[Arc] = []
    offset = 2
    for network in networks:
        arcs += [(0, offset, None, 1.0), (offset + network.final, 1, None, 1.0)]
        arcs += [(offset + start, offset + end, word, chance) for start, end, word, chance in network.arcs]
        offset += 1 + max([network.final, *(max(arc[:2]) for arc in network.arcs)])
    lexicons = dict.fromkeys(lexicon for network in networks for lexicon in network.lexicons)
    return WordNetwork(tuple(arcs), 1, tuple(lexicons))
