"""Placing a directed graph in rows, after Sugiyama: break cycles, rank, order each row, then space it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

GAP = 22.0
ROW_GAP = 20.0
_SWEEPS = 8
_MAX_BENDS = 12
"""A longer edge gets no lane of its own, or a large app would cost the square of its size."""


@dataclass(eq=False)
class Box:
    """A node, an edge's label, or a bend of an edge. `x` and `y` are of its centre."""

    width: float = 0.0
    height: float = 0.0
    x: float = 0.0
    y: float = 0.0
    above: list[Box] = field(default_factory=list)
    below: list[Box] = field(default_factory=list)


def arrange(nodes: list[Box], edges: list[tuple[Box, Box, Box]]) -> list[list[Box]]:
    """Place the nodes and each edge's label, given between its ends. Returns the boxes along each edge."""
    upward = _closing_cycles(nodes, edges)
    downward = [(b, label, a) if label in upward else (a, label, b) for a, label, b in edges]
    rank = _ranks(nodes, [(a, b) for a, _, b in downward if a is not b])
    rows: list[list[Box]] = [[] for _ in range(max(rank.values(), default=0) + 2)]
    for node in nodes:
        rows[rank[node]].append(node)
    routes = []
    for top, label, bottom in downward:
        between = range(rank[top] + 2, rank[bottom])
        route = [top, label, *(Box() for _ in between if len(between) <= _MAX_BENDS), bottom]
        for offset, box in enumerate(route[1:-1], 1):
            rows[rank[top] + offset].append(box)
        for upper, lower in pairwise(route[:2] if top is bottom else route):
            upper.below.append(lower)
            lower.above.append(upper)
        routes.append(route[::-1] if label in upward else route)
    _place(rows)
    return routes


def _closing_cycles(nodes: list[Box], edges: list[tuple[Box, Box, Box]]) -> set[Box]:
    """The labels of the edges that lead back to a node on the way from the first."""
    leaving: dict[Box, list[tuple[Box, Box]]] = defaultdict(list)
    for source, label, target in reversed(edges):
        leaving[source].append((label, target))
    closing, seen = set(), set()
    for first in nodes:
        path = {first: None}
        seen.add(first)
        while path:
            if not leaving[node := next(reversed(path))]:
                path.popitem()
                continue
            label, target = leaving[node].pop()
            if target in path:
                closing.add(label)
            elif target not in seen:
                seen.add(target)
                path[target] = None
    return closing


def _ranks(nodes: list[Box], edges: list[tuple[Box, Box]]) -> dict[Box, int]:
    """Nodes take the even rows, and labels the odd ones."""
    above: dict[Box, list[Box]] = {node: [] for node in nodes}
    below: dict[Box, list[Box]] = defaultdict(list)
    for top, bottom in edges:
        above[bottom].append(top)
        below[top].append(bottom)
    rank: dict[Box, int] = {}
    for node in TopologicalSorter(above).static_order():
        rank[node] = max((rank[each] + 2 for each in above[node]), default=0)
    for node in nodes:  # What nothing leads to stands just above what it leads to.
        if not above[node] and below[node]:
            rank[node] = min(rank[each] for each in below[node]) - 2
    return rank


def _place(rows: list[list[Box]]) -> None:
    for sweep in range(_SWEEPS + 1):
        down = sweep % 2 == 0
        for row in rows if down else reversed(rows):
            for box in row:
                pulls = box.above + box.below if sweep > _SWEEPS - 3 else box.above if down else box.below
                box.x = fmean(each.x for each in pulls) if pulls else box.x
            row.sort(key=lambda box: box.x)
            _spread(row)
    left = min(box.x - box.width / 2 for row in rows for box in row)
    top = ROW_GAP
    for row in rows:
        height = max((box.height for box in row), default=0)
        for box in row:
            box.x, box.y = box.x - left + GAP, top + height / 2
            box.height = box.height or height
        top += height + ROW_GAP


def _spread(row: list[Box]) -> None:
    """Move boxes as little as will part them: each run of those that touch is centred on its wishes."""
    offsets, edge = [], 0.0
    for box in row:
        offsets.append(edge + box.width / 2)
        edge += box.width + GAP
    runs: list[tuple[float, int]] = []
    for box, offset in zip(row, offsets, strict=True):
        total, count = box.x - offset, 1
        while runs and runs[-1][0] / runs[-1][1] > total / count:
            earlier = runs.pop()
            total, count = total + earlier[0], count + earlier[1]
        runs.append((total, count))
    shifts = [total / count for total, count in runs for _ in range(count)]
    for box, offset, shift in zip(row, offsets, shifts, strict=True):
        box.x = offset + shift
