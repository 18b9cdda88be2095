"""The call flow as Mermaid, and as a page that stands alone."""

from __future__ import annotations

import re
from collections import defaultdict
from html import escape

from vxml_engine.authoring.graph.flow import Flow, Node
from vxml_engine.authoring.graph.svg import COLOURS, details, shade, to_svg

_SHAPES = {
    "start": "([{}])",
    "end": "([{}])",
    "transfer": "[/{}/]",
    "unknown": "{{{{{}}}}}",
    "broken": "{{{{{}}}}}",
}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}: call flow</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; margin: 1.5rem }}
h1 {{ font-size: 1.3rem; margin: 0 }} h2 {{ font-size: 1.1rem }} p {{ color: #57606a }}
p span {{ border: 1px solid; border-radius: 4px; padding: 1px 8px; margin-right: 6px; white-space: nowrap }}
main {{ overflow: auto }} .edge:hover path {{ stroke: #0969da; stroke-width: 2 }}
</style>
<h1>{name}: call flow</h1>
<p>{legend} A question mark names what a dialog asks for.</p>
<main>{svg}</main>
{missed}
</html>
"""
_LEGEND = {
    "dialog": "dialog",
    "handlers": "a document's links and handlers",
    "transfer": "transfer",
    "unknown": "decided in the call",
    "broken": "broken target",
    "covered": "all reached",
    "partly": "partly reached",
    "unreached": "never reached",
}


def to_html(flow: Flow) -> str:
    used = {shade(node) for node in flow.nodes}
    legend = " ".join(
        '<span style="background: {}; border-color: {}">{}</span>'.format(*COLOURS[kind], escape(text))
        for kind, text in _LEGEND.items()
        if kind in used
    )
    missed = "".join(
        f"<li>{escape(f'{node.document}, {each}')}</li>" for node in flow.nodes for each in node.missed
    )
    missed = missed and f"<h2>Never reached</h2><ul>{missed}</ul>"
    return _PAGE.format(name=escape(flow.name), legend=legend, svg=to_svg(flow), missed=missed)


def to_mermaid(flow: Flow) -> str:
    by_document: dict[str, list[Node]] = defaultdict(list)
    for node in flow.nodes:
        by_document[node.document].append(node)
    lines = ["flowchart TD", *(f"  {_node(node)}" for node in by_document.pop("", []))]
    for number, (document, nodes) in enumerate(by_document.items()):
        lines += [
            f"  subgraph d{number}[{_quoted([document])}]",
            *(f"    {_node(node)}" for node in nodes),
            "  end",
        ]
    for edge in flow.edges:
        label = f"|{_quoted(edge.labels)}|" if edge.labels else ""
        lines.append(f"  {edge.source} {'-.->' if edge.subdialog else '-->'}{label} {edge.target}")
    for kind in ("broken", "covered", "partly", "unreached"):
        if ids := ",".join(node.id for node in flow.nodes if shade(node) == kind):
            fill, stroke = COLOURS[kind]
            lines += [f"  classDef {kind} fill:{fill},stroke:{stroke},color:#1f2328", f"  class {ids} {kind}"]
    return "\n".join(lines) + "\n"


def _node(node: Node) -> str:
    return node.id + _SHAPES.get(node.kind, "[{}]").format(_quoted([node.title, *details(node)[1:]]))


def _quoted(lines: list[str]) -> str:
    """Mermaid writes any character as `#code;`."""
    return (
        '"'
        + "<br>".join(re.sub(r"[^\w .,:?/+'=()×-]", lambda c: f"#{ord(c[0])};", each) for each in lines)
        + '"'
    )
