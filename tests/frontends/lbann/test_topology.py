"""Names, edges, inserted layers, order, hints and grids."""

import pytest

from tests.support import (
    build_graph,
    format_constant,
    format_layer,
    format_model,
    get_output_dims,
    list_problems,
    load_text,
)

OBJECTIVE = 'objective_function { layer_term { layer: "%s" } }\n'


def get_names(graph):
    return [each.name for each in graph.layers]


def test_edges_from_parents_and_children():
    graph = build_graph(
        format_layer("a", 'children: "c" constant { num_neurons: 2 }'),
        format_constant("b", "3"),
        format_layer("c", "concatenation {}", "b"),
    )
    assert [graph.layers[producer].name for producer, _ in graph.layers[-1].inputs] == ["b", "a"]


def test_default_layer_name():
    assert get_names(build_graph(format_constant("c", "2"), 'layer { parents: "c" relu {} }')) == ["c", "layer1"]


def test_implicit_layers():
    text = format_model(
        OBJECTIVE % "norm",
        format_constant("c", "2"),
        format_layer("unread", "relu {}", "c"),
        format_layer("norm", "l1_norm {}", "c"),
    )
    model = load_text(text)
    assert sorted(get_names(model.graph)) == ["c", "norm", "unread"]
    inserted = {each.name: each.op.type for each in model.full_graph.layers if each.name not in get_names(model.graph)}
    assert inserted == {"c_split": "split", "norm_eval": "evaluation", "unread_dummy": "dummy"}


def test_implicit_layer_name_conflict():
    model = load_text(format_model(format_constant("c", "2"), format_constant("c_dummy", "2")))
    assert len(set(get_names(model.full_graph))) == 4


def test_execution_order():
    graph = build_graph(
        format_layer("b", "relu {}", "a"),
        format_constant("a", "2"),
        format_layer("in", 'input { data_field: "x" }'),
        inputs="2",
    )
    assert get_names(graph) == ["in", "a", "b"]


def test_hint_dims_and_order():
    graph = build_graph(format_layer("zeros", 'hint_layer: "c" constant {}'), format_constant("c", "2x5"))
    assert get_output_dims(graph) == {"c": "2x5", "zeros": "2x5"}
    assert get_names(graph) == ["c", "zeros"]


def test_long_chain():
    chain = [format_layer(f"n{index + 1}", "relu {}", f"n{index}") for index in reversed(range(5000))]
    assert get_names(build_graph(*chain, format_constant("n0", "2"))) == [f"n{index}" for index in range(5001)]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            [format_layer("b", "relu {}", "sorce")],
            '3: error: relu "b" has the unknown parent "sorce"; did you mean "source"?',
        ),
        ([format_constant("source", "2")], '3: error: constant "source" has the name of another layer'),
        ([format_layer("b", "sum {}", "source", "c"), format_layer("c", "relu {}", "b")], "b -> c -> b"),
        ([format_layer("b", 'hint_layer: "none" relu {}', "source")], 'unknown hint_layer "none"'),
        ([OBJECTIVE % "nothing"], '3: error: the objective has the unknown layer "nothing"'),
        ([OBJECTIVE % "source"], "an objective term or a metric needs one element"),
        ([format_constant("a b", "2")], "has whitespace in its name"),
        ([format_layer("b", "sum {}", "source", "source")], '3: warning: sum "b" lists the parent "source" twice'),
        ([format_layer("b", "relu {} grid_tag { value: -1 }", "source")], "grid_tag, which is negative"),
    ],
)
def test_topology_diagnostics(parts, message):
    [diagnostic] = list_problems(format_constant("source", "2"), *parts)
    assert message in diagnostic


def test_independent_errors():
    first, second = list_problems(
        format_constant("a", "4x6x6"),
        format_constant("b", "4x5x5"),
        format_layer("joined", "concatenation {}", "a", "b"),
        format_layer("later", "reshape { dims: 7 }", "joined"),
        format_layer("other", "argmax {}", "a"),
    )
    assert first.splitlines() == [
        '4: error: concatenation "joined" joins tensors that differ outside axis 0',
        '  4x6x6 from "a" (line 2)',
        '  4x5x5 from "b" (line 3)',
    ]
    assert second.startswith('6: error: argmax "other"')


def test_subgraph_grid_inheritance():
    tagged = format_layer("b", "relu {} parallel_strategy { grid_tag { value: 2 } }", "a")
    graph = build_graph(format_constant("a", "2"), tagged, format_layer("c", "relu {}", "b"))
    assert [each.grid for each in graph.layers] == [0, 2, 2]
