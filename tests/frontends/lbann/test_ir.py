"""What the graph records beyond dims: opcodes, effective settings, aliases, frozen weights and the objective."""

import pytest

from dumpgraph.ir.graph import ObjectiveTerm, TermKind
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.validation import validate_graph
from tests.frontends.lbann.test_layers import create_layers
from tests.support import build_graph, format_constant, format_layer, format_model, format_operator, load_text

CONVOLUTION = "convolution { num_dims: 2 out_channels: 4 kernel_size: 3 %s }"
MAX_POOLING = 'pooling { pool_mode: "max" num_dims: 1 pool_dims_i: 1 pool_strides_i: 1 }'
UPSAMPLE = 'upsample { upsample_mode: "nearest" %s }'
RANDOM_VALUES = "discrete_random { dims: 1 values: %s }"


def infer_layer(body, inputs):
    return next(each for each in build_graph(*create_layers(body, inputs)).layers if each.name == "x")


@pytest.mark.parametrize(
    ("body", "inputs", "opcode", "kind", "label"),
    [
        ("sum {}", "3 3", OpCode.ADD, Kind.JOIN, "Sum"),
        ("split {}", "3", OpCode.IDENTITY, Kind.DATA_MOVEMENT, "Split"),
        ("weighted_sum { scaling_factors: 2 }", "3", OpCode.SCALE, Kind.MATH, "Scale 2"),
        (CONVOLUTION % "stride: 2", "2x8x8", OpCode.CONVOLUTION, Kind.LEARNING, "Conv 3×3, stride 2"),
        ("gru { hidden_size: 2 num_layers { value: 3 } }", "5x2 3x2", OpCode.GRU, Kind.LEARNING, "GRU 2, 3 layers"),
        ('multidim_reduction { mode: "maximum" axes: 1 }', "2x3", OpCode.REDUCE_MAX, Kind.POOLING, "Max over axis 1"),
        (format_operator("Max"), "3 3", OpCode.MAXIMUM, Kind.JOIN, "Max"),
        (format_operator("LessConstant", "constant: 2"), "3", OpCode.OTHER, Kind.MATH, "Less 2"),
        (
            format_operator("Add"),
            "3 3 3",
            OpCode.OTHER,
            Kind.JOIN,
            "Add",
        ),  # it ignores the third, so it is not commutative
    ],
)
def test_opcode_and_label(body, inputs, opcode, kind, label):
    op = infer_layer(body, inputs).op
    assert (op.opcode, op.kind, op.label) == (opcode, kind, label)


EQUIVALENT_CASES = [
    ("leaky_relu {}", "leaky_relu { negative_slope: 0.01 }", "3"),
    ("elu { alpha: 0 }", "elu { alpha: 1 }", "3"),
    ("softmax {}", 'softmax { softmax_mode: "instance" }', "3"),
    ("batch_normalization { scale_init: 5 }", "batch_normalization { decay: 0.9 epsilon: 1e-5 }", "3"),
    ("layer_norm { start_dim: -1 }", "layer_norm { start_dim: 1 epsilon { value: 1e-5 } }", "2x3"),
    ("channelwise_softmax { dim: -2 }", "channelwise_softmax {}", "2x3"),
    ("gaussian { neuron_dims: 2 }", "gaussian { neuron_dims: 2 stdev: 1 }", ""),
    ("selu_dropout { alpha: 2 }", "selu_dropout {}", "3"),
    ('reduction { mode: "average" }', 'reduction { mode: "mean" }', "3"),
    ('multidim_reduction { mode: "add" axes: [2, 0] }', "multidim_reduction { axes: [0, 2] }", "2x3x4"),
    ("gather { axis { value: 7 } }", "gather { axis { value: 1 } }", "3x9 4"),
    ("slice { slice_points: [0, 2, 4] }", "slice { slice_points: [0, 2] }", "4"),
    ('hint_layer: "in0" fully_connected { num_neurons: 9 }', "fully_connected { num_neurons: 3 }", "3"),
    (CONVOLUTION % "", CONVOLUTION % "stride: [1, 1] groups { value: 1 } has_bias { value: true }", "2x8x8"),
    (UPSAMPLE % "num_dims: 2 scale_factors_i: 2", UPSAMPLE % "has_vectors: true scale_factors: [2, 2]", "1x2x2"),
    (format_operator("Select", "value_if_true: 3"), format_operator("Select"), "3 3 3"),
]


@pytest.mark.parametrize(("first", "second", "inputs"), EQUIVALENT_CASES)
def test_equivalent_settings(first, second, inputs):
    assert infer_layer(first, inputs).op.settings == infer_layer(second, inputs).op.settings


@pytest.mark.parametrize(
    ("first", "second", "inputs"),
    [
        ("layer_norm {}", "layer_norm { epsilon {} }", "3"),
        ("entrywise_batch_normalization {}", "entrywise_batch_normalization { decay: 0.9 }", "3"),
        ("gaussian { neuron_dims: 2 mean: 1 }", "gaussian { neuron_dims: 2 mean: 1 stdev: 1 }", ""),
        ("slice { slice_points: [0, 2] }", "slice { slice_points: [1, 3] }", "4"),
        ("identity_zero {}", "freeze: true identity_zero {}", "3"),
        (RANDOM_VALUES % ([0] * 300), RANDOM_VALUES % ([0] * 299 + [1]), "300"),
    ],
    ids=lambda value: value[:30],
)
def test_different_settings(first, second, inputs):
    settings = infer_layer(first, inputs).op.settings
    assert settings != infer_layer(second, inputs).op.settings
    assert len(repr(settings)) < 200


def test_default_names():
    op = infer_layer(CONVOLUTION % "stride: 1", "2x8x8").op
    assert op.default_names == {"padding", "dilation", "groups", "has_bias"}
    assert infer_layer(MAX_POOLING, "2x8").op.default_names == {"pool_pads"}


def test_unpooling_hint():
    def get_hint_reference(prefix, hint, *, is_parallel=False):
        first, second = f"{prefix}1", f"{prefix}2"
        graph = build_graph(
            format_constant("x", "2x8"),
            format_layer(first, MAX_POOLING, "x"),
            format_layer(second, MAX_POOLING, "x" if is_parallel else first),
            format_layer("sum", "sum {}", *([first, second] if is_parallel else [second])),
            format_layer("y", f'hint_layer: "{prefix}{hint}" unpooling {{}}', "sum"),
        )
        return graph.layers[-1].op.settings["hint_layer"]

    assert get_hint_reference("a", 1) == get_hint_reference("b", 1) != get_hint_reference("a", 2)
    assert get_hint_reference("a", 1, is_parallel=True) != get_hint_reference("a", 2, is_parallel=True)


@pytest.mark.parametrize(
    ("body", "inputs", "byte_count"),
    [
        *((f"{name} {{}}", "6", 0) for name in ("identity", "split", "stop_gradient", "reshape", "concatenation")),
        ("concatenation {}", "6 6", 48),
        ("datatype: DOUBLE identity {}", "6", 48),
        ("slice { slice_points: [0, 2] }", "6", 8),
        ("permute { axes: [1, 0] }", "2x3", 24),
        ("tessellate { dims: 6 }", "1", 24),
    ],
)
def test_activation_bytes(body, inputs, byte_count):
    graph = build_graph(*create_layers(body, inputs))
    assert graph.activation_bytes(each for each in graph.layers if each.name == "x").value == byte_count


def test_implicit_layers_are_views():
    model = load_text(
        format_model(format_constant("x", "4"), format_layer("a", "relu {}", "x"), format_layer("b", "relu {}", "x"))
    )
    validate_graph(model.full_graph)
    assert model.full_graph.activation_bytes() == model.graph.activation_bytes() == (48, True, False)


def test_frozen_weights():
    graph = build_graph(
        'weights { name: "listed" }',
        format_constant("x", "2"),
        format_layer("a", "freeze: true batch_normalization {}", "x"),
        format_layer("b", 'freeze: true weights: "listed" layer_norm { scale: true bias: true }', "a"),
    )
    assert [name for name, weights in graph.weights.items() if weights.frozen] == ["a_bias", "a_scale", "listed"]
    assert [name for name, weights in graph.weights.items() if weights.trainable] == ["b_bias_weights"]


def test_objective():
    graph = build_graph(
        'metric { layer_metric { layer: "a" unit: "%" } } weights { name: "v" } weights { name: "w" }',
        'objective_function { l2_weight_regularization { scale_factor: 0.5 weights: "w" }',
        'l2_weight_regularization { weights: ["w", "v"] }',
        'layer_term { layer: "b" scale_factor: 3 } layer_term { layer: "a" } }',
        format_constant("a", "1"),
        format_layer("b", "relu {}", "a"),
    )
    assert graph.framework == "lbann"
    assert graph.objective == [
        ObjectiveTerm(TermKind.LOSS, 1, 3),
        ObjectiveTerm(TermKind.LOSS, 0, 1),
        ObjectiveTerm(TermKind.L2, None, 0.5, ("w",)),
        ObjectiveTerm(TermKind.L2, None, 1),
        ObjectiveTerm(TermKind.METRIC, 0, 100),
    ]


@pytest.mark.parametrize("body", ['external { layer_name: "mine" }', "no_such_type {}"])
def test_unknown_macs(body):
    actual = infer_layer(body, "3")
    assert (actual.op.opcode, actual.macs) == (OpCode.UNKNOWN, None)
