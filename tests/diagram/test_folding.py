"""Compact and outline diagrams of LBANN models: what is hidden, fused, folded and collapsed."""

import lzma
import shutil

import pytest

import dumpgraph
from dumpgraph import Options
from dumpgraph.diagram.collapsing import choose_states
from dumpgraph.diagram.elements import iterate_clusters
from dumpgraph.diagram.folded import build_folded_diagram
from dumpgraph.diagram.hierarchy import BlockKind, build_hierarchy
from dumpgraph.ir.opcodes import OpCode
from tests.diagram.figures import build_test_diagram, get_text, list_nodes, list_repeat_counts, list_titles
from tests.diagram.oracle import assert_expansion_equals_graph
from tests.support import (
    CORPUS,
    SAMPLES,
    build_graph,
    format_constant,
    format_layer,
    format_linear,
    format_residual_blocks,
)


def create_dense_blocks(count):
    parts = [format_constant("start", "8")]
    features = ["start"]
    for index in range(count):
        parts += [
            format_layer(f"all{index}", "concatenation {}", *features),
            format_layer(f"new{index}", format_linear(4), f"all{index}"),
        ]
        features.append(f"new{index}")
    return build_graph(*parts, format_layer("end", "concatenation {}", *features))


def test_hidden_data_movement():
    graph = build_graph(
        format_constant("c", "12"),
        format_layer("copy", "identity {}", "c"),
        format_layer("image", "reshape { dims: [3, 4] }", "copy"),
        format_layer("mean", "channelwise_mean {}", "image"),
    )
    diagram = build_test_diagram(graph)
    assert list_titles(diagram) == ["Constant 0", "Channel mean"]
    assert diagram.edges[0].label == "3×4"


def test_fusion():
    parts = [
        format_constant("c", "4"),
        format_layer("layer7", format_linear(3), "c"),
        format_layer("norm", "batch_normalization {}", "layer7"),
        format_layer("act", "relu {}", "norm"),
        format_layer("drop", "dropout {}", "act"),
    ]
    summary = list_nodes(build_test_diagram(build_graph(*parts)))[1].summary
    assert (summary.title, summary.notes, summary.name) == ("Linear 3", ["batch norm", "ReLU", "dropout"], "")
    assert list_titles(build_test_diagram(build_graph(*parts, format_layer("tap", "l1_norm {}", "norm"))))[1:3] == [
        "Linear 3",
        "ReLU",
    ]


def test_series_repeat():
    graph = build_graph(*format_residual_blocks(50))
    [cluster] = iterate_clusters(build_test_diagram(graph).items)
    assert (cluster.summary.name, cluster.summary.repeat_count, cluster.summary.is_parallel) == ("block", 50, False)
    assert [node.title for node in cluster.items] == ["Linear 16", "Linear 8", "+"]
    assert [node.title for node in list_nodes(build_test_diagram(graph, "outline"))] == ["Constant 0", "block  × 50"]


def test_parallel_repeat_inside_series():
    parts = [format_constant("start", "8"), format_layer("mask", "gaussian { neuron_dims: 2 }")]
    previous = "start"
    for block in range(5):
        heads = [f"b{block}_head{head}" for head in range(4)]
        for head in heads:
            parts += [
                format_layer(f"{head}_in", format_linear(2), previous),
                format_layer(head, "hadamard {}", f"{head}_in", "mask"),
            ]
        parts.append(format_layer(previous := f"b{block}_all", "concatenation {}", *heads))
    diagram = build_test_diagram(build_graph(*parts))
    summaries = [cluster.summary for cluster in iterate_clusters(diagram.items)]
    assert [(each.repeat_count, each.is_parallel) for each in summaries] == [(5, False), (4, True)]
    [noise] = [node for node in list_nodes(diagram) if node.title == "Gaussian noise"]
    assert sum(edge.source == noise.id for edge in diagram.edges) == 1
    assert [line for line in get_text(diagram).splitlines() if line.endswith("each")] == [
        "64 parameters each",
        "16 parameters each",
    ]


def test_size_range():
    diagram = build_test_diagram(create_dense_blocks(8))
    assert list_repeat_counts(diagram) == [8]
    assert list_nodes(diagram)[-1].summary.output_dims == "(12-40)"
    assert "varies" not in get_text(diagram)


def test_folding_ignores_titles(monkeypatch):
    expected = [node.copies for node in list_nodes(build_test_diagram(create_dense_blocks(8)))]
    monkeypatch.setattr(OpCode.CONCATENATE, "descriptor", OpCode.CONCATENATE.descriptor._replace(title="Concat"))
    diagram = build_test_diagram(create_dense_blocks(8))
    assert list_titles(diagram) == ["Constant 0", "Linear 4", "Concat"]
    assert [node.copies for node in list_nodes(diagram)] == expected


def test_different_block_splits_repeat():
    diagram = build_test_diagram(build_graph(*format_residual_blocks(9, activations={4: "elu"})))
    [node] = [node for node in list_nodes(diagram) if "ELU" in node.summary.notes]
    assert len(node.copies) == 1
    assert list_repeat_counts(diagram) == [4, 4]


@pytest.mark.parametrize(("index", "expected"), [(0, [4]), (2, [2, 2]), (4, [4])])
@pytest.mark.parametrize("is_first_in_block", [False, True])
def test_hidden_permutation_splits_repeat(index, expected, is_first_in_block):
    parts = [format_constant("sum-1", "4x4")]
    for block in range(5):
        bodies = ["channelwise_fully_connected { output_channel_dims: 4 }", "identity {}"]
        if block == index:
            bodies[1] = "permute { axes: [1, 0] }"
        first, second = reversed(bodies) if is_first_in_block else bodies
        parts += [
            format_layer(f"a{block}", first, f"sum{block - 1}"),
            format_layer(f"b{block}", second, f"a{block}"),
            format_layer(f"sum{block}", "sum {}", f"b{block}", f"sum{block - 1}"),
        ]
    assert list_repeat_counts(build_test_diagram(build_graph(*parts))) == expected


def test_edge_from_every_copy():
    steps = [format_layer(f"step{index}", format_linear(4), f"step{index - 1}") for index in range(5)]
    total = format_layer("total", "concatenation {}", *(f"step{index}" for index in range(5)))
    assert [
        edge.label for edge in build_test_diagram(build_graph(format_constant("step-1", "4"), *steps, total)).edges
    ] == [
        "",
        "4 from each",
        "",
    ]


def test_collapse_one_block():
    hierarchy = build_hierarchy(build_graph(*format_residual_blocks(9, activations={4: "elu"})))
    repeats = [block for block in hierarchy.iterate_blocks() if block.kind is BlockKind.REPEAT]
    assert [block.id for block in repeats] == ["repeat:block0_up", "repeat:block5_up"]
    diagram = build_folded_diagram(hierarchy, choose_states(hierarchy, ["repeat:block5_up"]), Options())
    assert [cluster.summary.block_id for cluster in iterate_clusters(diagram.items)] == ["repeat:block0_up"]
    assert list_nodes(diagram)[-1].title == "block  × 4"
    assert len(repeats[1].children) == 3


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.prototext")), ids=lambda path: path.stem)
def test_samples(path):
    graph = dumpgraph.load(path, strict=True).graph
    assert_expansion_equals_graph(graph)
    assert len(list_nodes(build_test_diagram(graph))) <= 40


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the conformance corpus")
@pytest.mark.parametrize(
    ("name", "max_node_count"),
    [
        ("gpt_175b", 36),
        ("gpt_175b_head_parallel", 45),
        ("lstm_text_seq1000", 60),
        ("resnet152", 60),
        ("densenet121", 60),
        ("transformer", 80),
    ],
)
def test_application_node_count(name, max_node_count, tmp_path):
    [stored] = (CORPUS / "apps").glob(f"{name}.prototext*")
    with (lzma.open if stored.suffix == ".xz" else open)(stored, "rb") as source, (tmp_path / name).open("wb") as copy:
        shutil.copyfileobj(source, copy)
    graph = dumpgraph.load(tmp_path / name).graph
    assert_expansion_equals_graph(graph)
    assert len(list_nodes(build_test_diagram(graph))) <= max_node_count


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the conformance corpus")
def test_block_after_guessed_input_starts_with_its_norm():
    graph = dumpgraph.load(CORPUS / "apps" / "gpt_small.prototext").graph
    [repeat] = iterate_clusters(build_test_diagram(graph).items)
    assert (repeat.summary.repeat_count, repeat.items[0].title) == (12, "Layer norm")
