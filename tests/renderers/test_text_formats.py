"""DOT, the summary, JSON, Mermaid and LBANN's own style."""

import json
import re

import pygraphviz
import pytest

import dumpgraph
from dumpgraph import Options
from tests.support import (
    SAMPLES,
    SPECIAL_NAMES,
    build_graph,
    build_special_names_graph,
    format_constant,
    format_layer,
    format_linear,
    format_model,
    format_operator,
    format_residual_blocks,
    load_text,
)

SMALL_MODEL = [
    format_constant("x", "2x3"),
    format_layer("fc", "fully_connected { num_neurons: 6 has_bias: true }", "x"),
    format_layer("add", format_operator("Add"), "fc", "x"),
]
ASSUMED_INPUT = [
    format_layer("in", 'input { data_field: "samples" }'),
    format_layer("image", "reshape { dims: [2, 3] }", "in"),
]


def render_text(graph, format_name, **options):
    return dumpgraph.render(graph, format_name, Options(**options)).decode()


def test_full_dot():
    dot_graph = pygraphviz.AGraph(string=render_text(build_graph(*SMALL_MODEL), "dot"))
    edges = sorted((*edge, edge.attr["label"].strip()) for edge in dot_graph.edges())
    assert edges == [("0", "1", "2x3"), ("0", "2", "2x3"), ("1", "2", "6"), ("2", "out0", "6")]
    assert re.sub("<.*?>", " ", dot_graph.get_node("1").attr["label"]).split()[:4] == [
        "fc",
        "fully_connected",
        "Linear",
        "6",
    ]
    assert "Add" in dot_graph.get_node("2").attr["label"]
    assert len({dot_graph.get_node(node).attr["fillcolor"] for node in "12"}) == 2


def test_summary():
    assert dumpgraph.summary(build_graph(*SMALL_MODEL)) == (
        "model\n\n"
        "Layer  Type             Input    Output  Parameters  MACs\n"
        "-----  ---------------  -------  ------  ----------  ----\n"
        "x      constant                  2x3\n"
        "fc     fully_connected  2x3 (x)  6               42    36\n"
        "add    Add              6 (fc)   6\n"
        "                        2x3 (x)\n\n"
        "Layers:            3\n"
        "Parameters:        42\n"
        "MACs:              36\n"
        "Weight memory:     168 B\n"
        "Activation memory: 72 B\n"
    )


def test_summary_width():
    graph = dumpgraph.load(SAMPLES / "transformer.prototext").graph
    assert max(map(len, dumpgraph.summary(graph, width=70).splitlines())) <= 70


def test_tree_summary():
    rows = dumpgraph.summary(build_graph(*format_residual_blocks(9)), Options(detail="compact")).splitlines()[5:7]
    assert re.fullmatch(r"block x ?9 +2,304 +2,304", rows[0])
    assert rows[1].startswith("  Linear 16, ReLU")


def test_lbann_style():
    graph = load_text(format_model(*SMALL_MODEL)).full_graph
    assert dumpgraph.summary(graph, Options(style="lbann")) == (
        "dump_model_graph callback:"
        "   x: no input -> 2x3 (x_split)\n"
        "   x_split: 2x3 (x) -> 2x3 (fc), 2x3 (add)\n"
        "   fc: 2x3 (x_split) -> 6 (add)\n"
        "   add: 6 (fc), 2x3 (x_split) -> 6 (add_dummy)\n"
        "   add_dummy: 6 (add) -> no output\n"
    )
    dot_graph = pygraphviz.AGraph(string=render_text(graph, "dot", style="lbann"))
    assert [node.attr["shape"] for node in dot_graph.nodes()] == ["ellipse", "box", "box", "box", "ellipse"]
    assert dot_graph.get_node("2").attr["label"] == r"fc\n(fully connected)"


def test_json():
    document = json.loads(render_text(build_graph(*SMALL_MODEL), "json"))
    expected = {
        "name": "fc",
        "type": "fully_connected",
        "inputs": [{"layer": "x", "dims": [2, 3]}],
        "outputs": [{"dims": [6]}],
        "weights": ["fc_linearity_weights", "fc_bias_weights"],
        "parameters": 42,
        "macs": 36,
    }
    assert document["format_version"] == 2
    assert expected.items() <= document["layers"][1].items()
    assert document["weights"]["fc_bias_weights"] == {"dims": [6]}
    assert {"layers": 3, "parameters": 42, "macs": 36}.items() <= document["totals"].items()


@pytest.mark.parametrize(("format_name", "mark"), [("dot", "~6"), ("json", '"assumed": true'), ("mermaid", "#126;6")])
def test_assumed_dims_mark(format_name, mark):
    graph = build_graph(*ASSUMED_INPUT, format_layer("fc", format_linear(2), "in"))
    assert mark in render_text(graph, format_name)
    assert "~6" in dumpgraph.summary(graph)


def test_incomplete_total_mark():
    graph = build_graph(ASSUMED_INPUT[0], format_layer("fc", format_linear(2), "in"))
    assert re.search(r"Parameters: .*incomplete", dumpgraph.summary(graph))
    assert "parameters" in json.loads(render_text(graph, "json"))["totals"]["incomplete"]


def test_names_stay_text():
    graph = build_special_names_graph()
    assert [each["name"] for each in json.loads(render_text(graph, "json"))["layers"][1:]] == SPECIAL_NAMES
    assert "\x1b" not in dumpgraph.summary(graph) + render_text(graph, "dot") + render_text(graph, "dot", style="lbann")
    for label in re.findall(r'\("(.*)"\)', render_text(graph, "mermaid", detail="full")):
        assert not re.search(r'[<>"`*\]|\\&]', re.sub("</?b>|<br>", "", label))


def test_mermaid_limits():
    graph = build_graph(*format_residual_blocks(150))
    assert re.search(r'subgraph \w+\["× 150', render_text(graph, "mermaid"))
    with pytest.raises(dumpgraph.DumpgraphError, match="more than Mermaid renders"):
        render_text(graph, "mermaid", detail="full")


def test_color_by():
    graph = build_graph(*SMALL_MODEL[:2], format_layer("far", "relu {} grid_tag { value: 1 }", "fc"))
    assert "bgcolor" in render_text(graph, "dot", color_by="macs").split("label=<<table")[1]
    assert re.findall(r"^(\d -> \d).*penwidth", render_text(graph, "dot", color_by="grid"), re.MULTILINE) == ["1 -> 2"]
    with pytest.raises(dumpgraph.DumpgraphError, match="dumpgraph run"):
        render_text(graph, "dot", color_by="time")


def test_dims_are_not_truncated():
    graph = build_graph(
        format_constant("a_long_name_for_a_layer", "256x112x112"),
        format_layer("b", "relu {}", "a_long_name_for_a_layer"),
    )
    assert dumpgraph.summary(graph, width=20).count("256x112x112") == 3
