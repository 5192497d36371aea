"""The figure of a diff."""

import dumpgraph
from dumpgraph import Options
from dumpgraph.diagram.theme import THEMES
from dumpgraph.renderers.diff_figure import create_diff_diagram
from tests.diagram.figures import get_text, list_nodes, list_repeat_counts
from tests.support import build_graph, format_constant, format_layer, format_linear, format_residual_blocks

THEME = THEMES["light"]


def test_changed_block_is_expanded():
    old = build_graph(*format_residual_blocks(9))
    diagram = create_diff_diagram(
        dumpgraph.diff(old, build_graph(*format_residual_blocks(9, activations={4: "elu"}))), Options()
    )
    assert list_repeat_counts(diagram) == [4, 4]
    assert "relu to elu" in get_text(diagram)
    assert {edge.style.color for edge in diagram.edges} == {THEME.line}


def test_added_and_removed_edges():
    chain = [
        format_constant("x", "4"),
        format_layer("a", format_linear(4), "x"),
        format_layer("b", "softmax {}", "a"),
        format_layer("c", format_linear(4), "b"),
    ]
    old, new = (build_graph(*chain, format_layer("sum", "sum {}", "c", skipped)) for skipped in "xa")
    diagram = create_diff_diagram(dumpgraph.diff(old, new), Options())
    names = {node.id: node.summary.block_id.removeprefix("leaf:") for node in list_nodes(diagram)}
    marked = {
        (names[edge.source], names[edge.target]): (edge.style.color, edge.style.is_dashed)
        for edge in diagram.edges
        if edge.style.color != THEME.line
    }
    assert marked == {("x", "sum"): (THEME.fault.border, True), ("a", "sum"): (THEME.categorical[1].border, False)}
