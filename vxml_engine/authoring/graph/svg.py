"""The call flow as SVG that needs no script or style sheet, so that any page may hold it."""

from __future__ import annotations

from collections import defaultdict
from html import escape
from itertools import pairwise

from vxml_engine.authoring.graph.flow import Edge, Flow, Node
from vxml_engine.authoring.graph.layout import GAP, ROW_GAP, Box, arrange
from vxml_engine.authoring.target import printable

_LINE = 15
_LONGEST = 34
_INK = "#57606a"
COLOURS = {
    "dialog": ("#f6f8fa", _INK),
    "handlers": ("#ffffff", "#8c959f"),
    "start": ("#ddf4ff", "#0969da"),
    "end": ("#eaeef2", _INK),
    "transfer": ("#fbefff", "#8250df"),
    "unknown": ("#ffffff", "#8c959f"),
    "broken": ("#ffebe9", "#cf222e"),
    "covered": ("#dafbe1", "#1a7f37"),
    "partly": ("#fff8c5", "#9a6700"),
    "unreached": ("#ffebe9", "#cf222e"),
}
"""The fill and the outline for each kind of node, and for each degree of coverage."""


def to_svg(flow: Flow) -> str:
    boxes = {node.id: _box([node.title, *details(node)], 8.4, 24, 14) for node in flow.nodes}
    labels = [_box(_few(edge.labels), 6.4, 0, 0) for edge in flow.edges]
    ends = [(boxes[e.source], label, boxes[e.target]) for e, label in zip(flow.edges, labels, strict=True)]
    routes = arrange(list(boxes.values()), ends)
    everything = [*boxes.values(), *(box for route in routes for box in route)]
    width = max(box.x + box.width / 2 for box in everything) + GAP
    height = max(box.y + box.height / 2 for box in everything) + ROW_GAP
    ports = _ports(routes)
    svg = "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="flow" role="img" aria-label="Call flow" '
            f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" '
            'font-family="system-ui, sans-serif" font-size="12" text-anchor="middle">',
            '<marker id="flow-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" '
            f'orient="auto"><path class="arrow" d="M0 0L8 4L0 8z" fill="{_INK}"/></marker>',
            *(_edge(*each, ports) for each in zip(flow.edges, labels, routes, strict=True)),
            *(_node(node, boxes[node.id]) for node in flow.nodes),
            "</svg>",
        ]
    )
    return printable(svg)


def details(node: Node) -> list[str]:
    lines = [f"{node.document}:{node.line}"] if node.document else []
    lines += _few([f"? {name}" for name in node.asks])
    return lines + (
        [] if node.reached is None else [f"reached {node.reached} of {node.reached + len(node.missed)}"]
    )


def shade(node: Node) -> str:
    if node.reached is None:
        return node.kind
    return "covered" if not node.missed else "partly" if node.reached else "unreached"


def _few(lines: list[str]) -> list[str]:
    return lines if len(lines) <= 6 else [*lines[:5], f"and {len(lines) - 5} more"]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]}…{text[1 - _LONGEST // 2 :]}"


def _box(lines: list[str], letter: float, margin: float, padding: float) -> Box:
    return Box(
        max((len(_short(each)) for each in lines), default=0) * letter + margin, len(lines) * _LINE + padding
    )


def _texts(box: Box, lines: list[tuple[str, str]]) -> str:
    top = box.y - len(lines) * _LINE / 2 + _LINE - 4
    return "".join(
        f'<text {look} x="{box.x:.0f}" y="{top + index * _LINE:.0f}">{escape(_short(text))}</text>'
        for index, (text, look) in enumerate(lines)
    )


def _node(node: Node, box: Box) -> str:
    fill, stroke = COLOURS[shade(node)]
    dashes = ' stroke-dasharray="4 3"' if node.kind in ("handlers", "unknown") else ""
    lines = [(node.title, 'class="title" font-weight="600" font-size="13" fill="#1f2328"')]
    lines += [(each, f'class="detail" fill="{_INK}"') for each in details(node)]
    tip = "\n".join([node.title, *(f"never reached, {each}" for each in node.missed)])
    return (
        f'<g class="node {node.kind}"><title>{escape(tip)}</title><rect x="{box.x - box.width / 2:.0f}" '
        f'y="{box.y - box.height / 2:.0f}" width="{box.width:.0f}" height="{box.height:.0f}" '
        f'rx="{14 if node.kind in ("start", "end") else 5}" fill="{fill}" stroke="{stroke}"{dashes}/>'
        f"{_texts(box, lines)}</g>"
    )


def _ports(routes: list[list[Box]]) -> dict[tuple[int, int], float]:
    """Where each route's ends meet their nodes: spread along the side, in the order in which they leave."""
    sides: dict[tuple[Box, bool], list[tuple[float, int, int]]] = defaultdict(list)
    for route in routes:
        for end, near in ((0, 1), (-1, -2)):
            sides[route[end], route[near].y > route[end].y].append((route[near].x, id(route), end))
    return {
        (route, end): node.x + node.width * ((index + 1) / (len(side) + 1) - 0.5)
        for (node, _), side in sides.items()
        for index, (_, route, end) in enumerate(sorted(side))
    }


def _edge(edge: Edge, label: Box, route: list[Box], ports: dict[tuple[int, int], float]) -> str:
    xs = [ports[id(route), 0], *(box.x for box in route[1:-1]), ports[id(route), -1]]
    path = ""
    for (x1, a), (x2, b) in pairwise(zip(xs, route, strict=True)):
        side = 0.5 if b.y > a.y else -0.5
        y1, y2 = a.y + side * a.height, b.y - side * b.height
        middle = (y1 + y2) / 2
        path += f"{'L' if path else 'M'}{x1:.0f} {y1:.0f}"
        path += f"C{x1:.0f} {middle:.0f} {x2:.0f} {middle:.0f} {x2:.0f} {y2:.0f}"
    look = (
        'class="label" font-size="11" fill="#1f2328" stroke="#ffffff" stroke-width="4" paint-order="stroke"'
    )
    dashes = ' stroke-dasharray="5 3"' if edge.subdialog else ""
    return (
        f'<g class="edge"><title>{escape(", ".join(edge.labels))}</title><path d="{path}" fill="none" '
        f'stroke="{_INK}"{dashes} marker-end="url(#flow-arrow)"/>'
        f"{_texts(label, [(each, look) for each in _few(edge.labels)])}</g>"
    )
