"""Shared, non-learnable and invalid weights."""

import pytest

from dumpgraph.ir.graph import count_parameters_by_layer
from tests.support import build_graph, format_constant, format_layer, list_problems

LINEAR = 'weights: "w" fully_connected { num_neurons: %d }'


def test_shared_weights_count_once():
    graph = build_graph(
        'weights { name: "w" }',
        format_constant("c", "4"),
        format_layer("a", LINEAR % 4, "c"),
        format_layer("b", LINEAR % 4, "a"),
    )
    assert graph.parameters().value == 16
    assert [total.value for total in count_parameters_by_layer(graph)] == [0, 16, 0]
    assert graph.macs().value == 32


def test_non_learnable_weights():
    graph = build_graph(
        'weights { name: "w" optimizer { no_optimizer {} } }',
        format_constant("c", "4"),
        format_layer("a", LINEAR % 3, "c"),
        format_layer("norm", "batch_normalization {}", "a"),
    )
    assert graph.parameters().value == 6
    assert graph.weight_bytes().value == 4 * (12 + 12)


@pytest.mark.parametrize(
    ("declared", "extra_layer", "message"),
    [
        ('weights { name: "ww" }', "", 'error: fully_connected "a" has the unknown weights "w"'),
        ('weights { name: "w" } weights { name: "w" }', "", "has the name of other weights"),
        ('weights { name: "w" initializer {} }', "", "an initializer without a type"),
        (
            'weights { name: "w" initializer { value_initializer { values: [1, 2] } } }',
            "",
            "has 2 values, but its dims 4x3 need 12",
        ),
        ('weights { name: "w" }', format_layer("b", LINEAR % 5, "c"), "warning: fully_connected"),
        ('weights { name: "w" } weights { name: "v" initializer { he_normal_initializer {} } }', "", "suits only"),
    ],
)
def test_weights_diagnostics(declared, extra_layer, message):
    [diagnostic] = list_problems(declared, format_constant("c", "4"), format_layer("a", LINEAR % 3, "c"), extra_layer)
    assert message in diagnostic
