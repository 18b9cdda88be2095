import json
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st
from lxml import etree, html

from tests.support.authoring import run, write
from tests.support.needs import ROOT
from vxml_engine.authoring.graph.layout import Box, arrange


def test_the_flow_crosses_documents():
    flow = json.loads(run("graph", ROOT / "apps/bank", "--format", "json").out)
    titles = {node["id"]: node["title"] for node in flow["nodes"]}
    edges = {(titles[edge["source"]], titles[edge["target"]]): edge["labels"] for edge in flow["edges"]}
    assert edges["welcome", "login"] == ["subdialog"]
    assert edges["main", "balance"] == ["your balance (key 1)"]
    assert {source for source, target in edges if target == "agent"} == {"welcome", "at any time"}
    assert {source for source, target in edges if target == "end"} == {"goodbye", "agent"}
    assert ("agent", "tel:+1-800-555-0123") in edges


def test_an_apps_text_stays_text(tmp_path):
    text = "&lt;script&gt;alert(1)&lt;/script&gt;&quot;]|"
    write(tmp_path, f'<menu id="{text}"><choice next="#{text}x">{text}</choice></menu>')
    run("graph", tmp_path, "-o", tmp_path / "flow.html")
    page = html.parse(tmp_path / "flow.html")
    assert not page.xpath("//script | //*[@src] | //*[@href]")
    assert len(page.xpath('//g[@class="node broken"]')) == 1
    drawing = etree.fromstring(run("graph", tmp_path, "--format", "svg").out)
    assert '<script>alert(1)</script>"]|' in drawing.itertext()
    assert not drawing.xpath("//@style")
    assert '"#60;script#62;alert(1)#60;/script#62;#34;#93;#124;"' in run("graph", tmp_path).out


def test_coverage_is_shown(tmp_path):
    body = (
        '<menu id="m"><choice next="#a">a</choice><choice next="#b">b</choice></menu><form id="a"/>'
        '<form id="b"/>'
    )
    mermaid = run("graph", write(tmp_path, body, calls_dialog="say a"), "--coverage").out
    for line in ("class n1 partly", "class n2 covered", "class n3 unreached", "reached 2 of 3"):
        assert line in mermaid


def test_an_app_that_cannot_be_read(tmp_path):
    result = run("graph", write(tmp_path, "<form>"))
    assert (result.status, "malformed XML" in result.err) == (2, True)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=40))
def test_no_two_boxes_overlap_whatever_the_graph(pairs):
    nodes = [Box(40 + 10 * number, 30) for number in range(12)]
    edges = [(nodes[source], Box(50, 15), nodes[target]) for source, target in pairs]
    routes = arrange(nodes, edges)
    assert [(route[0], route[-1]) for route in routes] == [(source, target) for source, _, target in edges]
    for a, b in combinations([*nodes, *(label for _, label, _ in edges)], 2):
        assert abs(a.x - b.x) >= (a.width + b.width) / 2 or abs(a.y - b.y) >= (a.height + b.height) / 2
