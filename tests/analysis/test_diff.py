"""The diff of LBANN models, and its reports."""

import json
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dumpgraph
from dumpgraph.analysis.diff.overlay import build_overlay
from tests.support import (
    build_graph,
    build_special_names_graph,
    format_constant,
    format_layer,
    format_linear,
    format_residual_blocks,
)

BLOCKS = format_residual_blocks(6)


def compare_parts(old, new):
    return dumpgraph.diff(build_graph(*old), build_graph(*new))


def render_report(old, new, format_name="text"):
    return dumpgraph.render_diff(compare_parts(old, new), format_name).decode()


def list_changes(old, new):
    return render_report(old, new).split("\n\n")[0].splitlines()


def renumber_layers(parts):
    """Name layers as LBANN's front end does."""
    numbers = {re.search(r'name: "(\w+)"', part)[1]: number for number, part in enumerate(parts)}
    return [re.sub(r'"(\w+)"', lambda match: f'"layer{numbers[match[1]]}"', part) for part in parts]


def insert_dropout(parts, index):
    name = re.search(r'name: "(\w+)"', parts[index])[1]
    later = [part.replace(f'parents: "{name}"', 'parents: "inserted"') for part in parts[index + 1 :]]
    return [*parts[: index + 1], format_layer("inserted", "dropout {}", name), *later]


@given(st.permutations(BLOCKS))
def test_reordering_and_renumbering(parts):
    assert render_report(renumber_layers(BLOCKS), renumber_layers(parts)) == "No difference in the architecture.\n"


@given(st.randoms())
def test_symmetric_branches_in_any_order(rng):
    parts = [format_constant("x", "4")]
    for head in range(5):
        parts += [format_layer(f"{name}{head}", format_linear(4), "x") for name in "qk"]
        parts.append(format_layer(f"r{head}", "relu {}", f"k{head}"))
        parts.append(format_layer(f"m{head}", "hadamard {}", *rng.sample([f"q{head}", f"r{head}"], 2)))
    heads = [f"m{head}" for head in range(5)]
    old = [*parts, format_layer("y", "sum {}", *heads)]
    new = [*rng.sample(parts, len(parts)), format_layer("y", "sum {}", *rng.sample(heads, 5))]
    assert compare_parts(renumber_layers(old), renumber_layers(new)).same


@pytest.mark.parametrize("index", range(len(BLOCKS)))
def test_inserted_layer_is_one_line(index):
    old = renumber_layers(BLOCKS)
    new = renumber_layers(insert_dropout(BLOCKS, index))
    assert list_changes(old, new) == [f"+ added dropout layer{index + 1}: after layer{index}"]
    assert list_changes(new, old) == [f"- removed dropout layer{index + 1}: after layer{index}"]


def test_equal_changes_are_grouped():
    new = format_residual_blocks(6, activations=dict.fromkeys(range(6), "elu"))
    assert list_changes(BLOCKS, new) == ["~ changed elu block*_act (6 times): type relu -> elu"]


def test_causes_and_consequences():
    old, new = (
        [format_constant("c", "4"), format_layer("a", format_linear(width), "c"), format_layer("b", "relu {}", "a")]
        for width in (3, 5)
    )
    assert render_report(old, new).splitlines()[:7] == [
        "~ changed fully_connected a: num_neurons 3 -> 5; dims 3 -> 5",
        "",
        "As a consequence, dims change in 1 more layer:",
        "  relu b: dims 3 -> 5",
        "",
        "Parameters:        12 -> 20 (+8, +66.7%)",
        "MACs:              12 -> 20 (+8, +66.7%)",
    ]
    report = json.loads(render_report(old, new, "json"))
    assert report["changes"][0]["deltas"][0] == {"what": "num_neurons", "old": 3, "new": 5}
    assert [change["layer"] for change in report["consequences"]] == ["b"]


def test_moved_edge():
    new = [*BLOCKS[:-1], format_layer("block5_sum", "sum {}", "start", "block5_down")]
    [line] = list_changes(BLOCKS, new)
    assert line.startswith("> rewired sum block5_sum")
    graph, _, edge_changes = build_overlay(compare_parts(BLOCKS, new))
    named_edges = {tuple(graph.layers[index].name for index in edge): kind for edge, kind in edge_changes.items()}
    assert named_edges == {("start", "block5_sum"): "added", ("block4_sum", "block5_sum"): "removed"}


def test_depth_change_is_one_line():
    assert list_changes(format_residual_blocks(4), BLOCKS) == ["~ changed depth block*: Block × 4 → × 6"]
    assert list_changes(BLOCKS, format_residual_blocks(4)) == ["~ changed depth block*: Block × 6 → × 4"]
    assert list_changes(*map(renumber_layers, (format_residual_blocks(4), BLOCKS))) == [
        "~ changed depth: Block × 4 → × 6"
    ]


def test_added_block_of_another_type_is_no_depth_change():
    lines = list_changes(format_residual_blocks(5), format_residual_blocks(6, activations={5: "elu"}))
    assert [line.split()[1] for line in lines] == ["added"] * 4


def test_depth_changes_in_several_stages_under_another_prefix():
    def create_stages(prefix, counts):
        parts = [format_constant("start", "8")]
        last = "start"
        for stage, count in enumerate(counts):
            parts.append(format_layer(f"{prefix}_stage{stage}", format_linear(8 << stage), last))
            text = "".join(format_residual_blocks(count, 8 << stage)[1:]).replace(
                "block", f"{prefix}_stage{stage}_block"
            )
            parts.append(text.replace('"start"', f'"{prefix}_stage{stage}"'))
            last = f"{prefix}_stage{stage}_block{count - 1}_sum"
        return parts

    assert list_changes(create_stages("small", [2, 2, 2]), create_stages("large", [3, 4, 6])) == [
        f"~ changed depth large_stage{stage}_block*: Block × 2 → × {count}" for stage, count in enumerate([3, 4, 6])
    ]


def create_chain(first, second):
    return [
        format_constant("c", "4"),
        format_layer(first, format_linear(4), "c"),
        format_layer(second, format_linear(4), first),
    ]


def test_renamed_weights_are_a_note():
    assert render_report(create_chain("fc1", "fc2"), create_chain("fc0", "fc1")).splitlines() == [
        "No difference in the architecture.",
        "",
        "Note: 2 weights renamed, which breaks checkpoints: "
        "fc1_linearity_weights -> fc0_linearity_weights, fc2_linearity_weights -> fc1_linearity_weights",
    ]


def test_exchanged_weights_are_a_change():
    [line] = list_changes(create_chain("a", "b"), create_chain("b", "a"))
    assert line.startswith("~ changed model: weights exchanged [a_linearity_weights, b_linearity_weights] -> [b_")


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ('objective_function { layer_term { layer: "n" scale_factor: 1 } }', "No difference in the architecture."),
        ('objective_function { layer_term { layer: "n" scale_factor: 2 } }', "n: objective loss x 1 -> loss x 2"),
        ('metric { layer_metric { name: "m" layer: "n" } }', "n: objective loss x 1 -> metric"),
        (
            'objective_function { layer_term { layer: "n" } l2_weight_regularization { scale_factor: 0.5 } }',
            "model: L2 regularization unset -> 0.5 on all weights",
        ),
    ],
)
def test_objective(objective, expected):
    parts = [*create_chain("a", "b"), format_layer("n", "l1_norm {}", "b")]
    [line] = list_changes([*parts, 'objective_function { layer_term { layer: "n" } }'], [*parts, objective])
    assert line.endswith(expected)


def test_memory_is_linear_for_a_wide_sum():
    def measure_peak(count):
        graphs = []
        for prefix, extra in (("a", []), ("b", ["dropout"])):
            terms = [format_layer(f"{prefix}x{i}", "relu {}", "c") for i in range(count)]
            names = [f"{prefix}x{i}" for i in range(count)]
            terms += [format_layer(name, f"{name} {{}}", names[0]) for name in extra]
            graphs.append(
                build_graph(
                    format_constant("c", "2"), *terms, format_layer("s", "sum {}", *names[len(extra) :], *extra)
                )
            )
        tracemalloc.start()
        assert [change.type for change in dumpgraph.diff(*graphs).changes] == ["added"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert measure_peak(1000) < 6 * measure_peak(250)


def test_figure_opens_only_what_changed():
    dot = render_report(format_residual_blocks(40), format_residual_blocks(40, activations={20: "elu"}), "dot")
    assert "type relu to elu" in dot
    assert 0 < dot.count("fillcolor") < 15


def test_markdown_keeps_names_in_code_spans():
    text = dumpgraph.render_diff(
        dumpgraph.diff(build_graph(format_constant("start", "4")), build_special_names_graph()), "markdown"
    ).decode()
    outside = re.sub(r"`` .*? ``|`[^`]*`", "", text)
    assert "<" not in outside
    assert "\x1b" not in text
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line} == {5}


def test_change_far_down_a_list():
    sources = [format_constant(f"c{index}", "2") for index in range(13)]
    names = [f"c{index}" for index in range(13)]
    old, new = (
        format_layer("s", f"weighted_sum {{ scaling_factors: {[*range(12), last]} }}", *names) for last in (20, 30)
    )
    assert list_changes([*sources, old], [*sources, new]) == [
        "~ changed weighted_sum s: scaling_factors[12:] 20.0 -> 30.0"
    ]
