"""Each layer type's dims, weights, MACs, errors and warnings."""

import re

import pytest

from dumpgraph.frontends.lbann.layers.operators import OPERATORS
from dumpgraph.frontends.lbann.rules import LAYER_TYPES
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.shapes import format_dims
from dumpgraph.ir.validation import validate_graph
from dumpgraph.schema import layer_pb2, operators_pb2
from tests.support import build_graph, format_constant, format_layer, format_operator, get_output_dims, list_problems

CONV = "convolution { num_dims: 2 out_channels: 4 kernel_size: 3 %s }"
DECONV = "deconvolution { num_dims: 2 out_channels: 4 kernel_size: 3 %s }"
POOL = 'pooling { pool_mode: "max" num_dims: 2 pool_dims_i: 3 %s }'
ELEMENTWISE_TYPES = """relu leaky_relu elu softmax log_softmax channelwise_softmax dropout selu_dropout identity split
    stop_gradient identity_zero batchwise_reduce_sum categorical_random in_top_k sort uniform_hash dft_abs instance_norm
    local_response_normalization"""
SCALAR_OUTPUT_TYPES = "l1_norm l2_norm2 reduction variance argmax argmin"
COMPARISON_TYPES = (
    "mean_squared_error mean_absolute_error categorical_accuracy top_k_categorical_accuracy cross_entropy covariance"
)

# The layer, its inputs, its output, its weights, its MACs.
VALID_CASES = [
    *((f"{name} {{}}", "2x3x4", "2x3x4", "", 0) for name in ELEMENTWISE_TYPES.split()),
    *((f"{name} {{}}", "6", "1", "", 0) for name in SCALAR_OUTPUT_TYPES.split()),
    *((f"{name} {{}}", "2x3 2x3", "1", "", 0) for name in COMPARISON_TYPES.split()),
    *((f"{name} {{ neuron_dims: [2, 3] }}", "", "2x3", "", 0) for name in ("gaussian", "uniform", "bernoulli")),
    *((f"{name} {{}}", "", "1", "", 0) for name in ("mini_batch_index", "mini_batch_size")),
    *((f"{name} {{}}", "2x3 2x3 2x3", "2x3", "", 0) for name in ("sum", "hadamard", "cross_grid_sum")),
    ("constant { num_neurons: [2, 3] }", "", "2x3", "", 0),
    ("weights_layer { dims: [2, 3] }", "", "2x3", "2x3", 0),
    (CONV % "", "2x8x8", "4x6x6", "4x2x3x3 4", 4 * 36 * 18),
    (CONV % "stride: 2 padding: 1 has_bias { value: false }", "2x8x7", "4x4x4", "4x2x3x3", 4 * 16 * 18),
    (CONV % "dilation: [2, 1] groups { value: 2 }", "6x8x8", "4x4x6", "4x3x3x3 4", 4 * 24 * 27),
    (DECONV % "stride: 2 padding: 1 output_padding: 1", "2x5x5", "4x10x10", "2x4x3x3 4", 2 * 25 * 36),
    (POOL % "pool_strides_i: 2 pool_pads_i: 1", "2x8x9", "2x4x5", "", 0),
    (
        'pooling { pool_mode: "average" has_vectors: true pool_dims: 2 pool_pads: 0 pool_strides: 3 }',
        "2x8",
        "2x3",
        "",
        0,
    ),
    ('upsample { upsample_mode: "nearest" num_dims: 2 scale_factors_i: 2 }', "2x3x4", "2x6x8", "", 0),
    ("bilinear_resize { height: 5 width: 7 }", "2x3x4", "2x5x7", "", 0),
    ("fully_connected { num_neurons: 5 has_bias: true }", "2x3", "5", "2x3x5 5", 30),
    ("fully_connected { num_neurons: 5 transpose: true }", "6", "5", "5x6", 30),
    ("channelwise_fully_connected { output_channel_dims: 5 }", "2x3", "2x5", "3x5 5", 30),
    ("embedding { num_embeddings: 9 embedding_dim: 4 }", "3", "3x4", "9x4", 0),
    ("dist_embedding { num_embeddings: 9 embedding_dim: 4 sparse_sgd: true }", "3", "3x4", "9x4 1", 0),
    ("gru { hidden_size: 2 }", "5x3 1x2", "5x2", "3x6 2x6 6 6", 5 * 6 * 5),
    ("channelwise_scale_bias {}", "3x4", "3x4", "2x3", 0),
    ("entrywise_scale_bias {}", "3x4", "3x4", "2x3x4", 0),
    ("batch_normalization {}", "3x4", "3x4", "3 3 3 3", 0),
    ("entrywise_batch_normalization {}", "3x4", "3x4", "3x4 3x4", 0),
    ("layer_norm { scale: true bias: true start_dim: -1 }", "3x4", "3x4", "4 4", 0),
    ("weighted_sum { scaling_factors: [1, -1] }", "3 3", "3", "", 0),
    ("concatenation { axis: 1 }", "2x3 2x4", "2x7", "", 0),
    ("slice { axis: 1 slice_points: [1, 3] }", "2x4", "2x2", "", 0),
    ("cross_grid_sum_slice {}", "2x4 2x4", "2x4", "", 0),
    ("reshape { dims: [-1, 4] }", "2x3x4", "6x4", "", 0),
    ("tessellate { dims: [5, 7] }", "1x3", "5x7", "", 0),
    ("permute { axes: [2, 0, 1] }", "2x3x4", "4x2x3", "", 0),
    ("crop { dims: [1, 2] }", "3x4 2", "1x2", "", 0),
    ("gather {}", "9 4", "4", "", 0),
    ("gather { axis { value: 1 } }", "3x9 4", "3x4", "", 0),
    ("scatter { dims: [3, 9] axis { value: 1 } }", "3x4 4", "3x9", "", 0),
    ("one_hot { size: 7 }", "1", "7", "", 0),
    ("discrete_random { values: [1, 2] dims: 1 }", "2", "1", "", 0),
    ("rotation {}", "3x4x4 1", "3x4x4", "", 0),
    ("cutout {}", "3x4x4 1", "3x4x4", "", 0),
    ("composite_image_transformation {}", "3x4x4 1 2 2", "3x4x4", "", 0),
    ("cross_entropy { use_labels: true }", "5x3 1x3", "1", "", 0),
    ("multidim_reduction { axes: [0, 2] }", "2x3x4", "3", "", 0),
    ("channelwise_mean {}", "2x3x4", "2", "", 0),
    ("matmul { transpose_b: true }", "7x2x3 7x5x3", "7x2x5", "", 7 * 2 * 5 * 3),
    ("matmul { transpose_a: true }", "3x2 3x5", "2x5", "", 30),
    (format_operator("Add"), "2x3 6", "2x3", "", 0),
]
SEPARATELY_TESTED_TYPES = {"input", "dummy", "evaluation", "unpooling", "rowwise_weights_norms", "external"}

ERROR_CASES = [
    ("", "3", "has no type"),
    ("relu {}", "3 3", "takes 1 parent, but has 2"),
    ('relu {} data_layout: "sideways"', "3", "data_layout"),
    ('softmax { softmax_mode: "chanel" }', "3", 'did you mean "channel"'),
    ("channelwise_softmax { dim: 1 }", "2x3x4", "first or last dim"),
    (CONV % "", "2x8", "its input has 1 spatial axes"),
    (CONV % "", "2x2x8", "each must be positive"),
    (CONV % "groups { value: 3 }", "3x8x8", "cannot divide 4 channels"),
    (CONV % "stride: 0", "3x8x8", "needs a stride"),
    ("convolution { num_dims: 2000000000 out_channels: 1 kernel_size: 1 }", "3x8x8", "spatial axes"),
    (DECONV % "output_padding: 1", "2x5x5", "output_padding"),
    (DECONV % "dilation: 2", "2x5x5", "does not support"),
    (POOL % "", "2x8x8", "there is no default"),
    ("unpooling {}", "2x3x3", "max-pooling layer as its hint_layer"),
    ('upsample { upsample_mode: "linear" }', "2x3", "upsample_mode"),
    ("bilinear_resize { height: 5 width: 7 }", "3", "at least 2 dims"),
    ("fully_connected {}", "3", "needs num_neurons"),
    ("channelwise_fully_connected { output_channel_dims: 5 }", "3", "at least 2 dims"),
    ("embedding { num_embeddings: 9 }", "3", "embedding_dim"),
    ("gru { hidden_size: 2 }", "5x3 2x2", "initial state with the dims 1x2"),
    ("gru { hidden_size: 2 num_layers { value: 4000000000 } }", "5x3 1x2", "num_layers from 1 to 256"),
    ("layer_norm { start_dim: 2 }", "3x4", "start_dim 2"),
    ("sum {}", "2x3 3x2", "equal dims"),
    ("weighted_sum { scaling_factors: 1 }", "3 3", "1 scaling_factors for 2 parents"),
    ("concatenation {}", "2x3 2x4", "differ outside axis 0"),
    ("concatenation {}", "2x3 2", "different ranks"),
    ("slice { slice_points: [0, 5] }", "4", "slices up to 5"),
    ("slice { slice_points: [3, 1] }", "4", "decrease"),
    ("reshape { dims: [5] }", "2x3", "cannot fit 6 elements"),
    ("tessellate { dims: [5] }", "1x3", "1-D input"),
    ("permute { axes: [0, 0] }", "2x3", "not a permutation"),
    ("crop { dims: [1, 2] }", "3x4 3", "position with the dims 2"),
    ("gather {}", "3x9 4", "needs an axis"),
    ("scatter { dims: 9 }", "4 3", "3 indices for 4 values"),
    ("one_hot { size: 7 }", "2", "exactly one element"),
    ("discrete_random { values: 1 dims: 1 }", "2", "1 values for 2 probabilities"),
    ("rotation {}", "4x4 1", "3-D image"),
    ("cross_entropy {}", "5 4", "equal dims"),
    ("cross_entropy { use_labels: true }", "5x3 3", "labels with the dims 1x3"),
    ("multidim_reduction { axes: [0, 1] }", "2x3", "reduces every axis"),
    ("variance {}", "1", "at least 2 elements"),
    ("argmax {}", "2x3", "1-D input"),
    ("matmul {}", "2x3 4x5", "inner dims differ"),
    ("constant {}", "", "has no output dims"),
    ("constant { num_neurons: 3000000000 }", "", "32 bits"),
    ("evaluation {}", "3", "exactly one element"),
    ("rowwise_weights_norms {}", "", "lists no weights"),
    (format_operator("Ad"), "3 3", 'did you mean "AddOperator"'),
    (format_operator("Clamp", "min: 1 max: 0"), "3", "min above its max"),
    (format_operator("LogSoftmax"), "3", "use a log_softmax layer"),
]
WARNING_CASES = [
    (format_operator("Add"), "3 4", "unequal sizes"),
    (format_operator("Add"), "3", "takes 2 parents, but has 1"),
    ("matmul {}", "2x3x4 5x4x3", "different numbers of matrices"),
    ("crop { dims: [5, 2] }", "3x4 2", "from a smaller input"),
    ("concatenation {}", "1x2x3x4 1x2x3x4", "more than 3 dims"),
    ("permute { axes: [1, 0] }", "2x3x4", "permutes only the last"),
    ('external { layer_name: "mine" }', "3", "native code"),
    ("convolutoin {}", "3", 'did you mean "convolution"'),
]


def create_layers(body, inputs):
    parents = {f"in{index}": dims for index, dims in enumerate(inputs.split())}
    child = [format_layer("child", "identity {}", "x")] if body.startswith(("split", "slice", "cross_grid")) else []
    return [*(format_constant(*parent) for parent in parents.items()), format_layer("x", body, *parents), *child]


@pytest.mark.parametrize(("body", "inputs", "output", "weights", "macs"), VALID_CASES)
def test_valid_layer(body, inputs, output, weights, macs):
    graph = build_graph(*create_layers(body, inputs), strict=True)
    [actual] = [each for each in graph.layers if each.name == "x"]
    assert actual.outputs[0].format_dims() == output
    assert [format_dims(graph.weights[name].dims) for name in actual.weights] == weights.split()
    assert actual.macs == macs
    assert actual.op.opcode is not OpCode.UNKNOWN
    validate_graph(graph)


@pytest.mark.parametrize(("body", "inputs"), [case[:2] for case in VALID_CASES if case[1]])
def test_unknown_input_dims(body, inputs):
    parts = [
        re.sub(r"constant \{.*?\}", 'input { data_field: "samples" }', part) for part in create_layers(body, inputs)
    ]
    assert [diagnostic for diagnostic in list_problems(*parts) if not diagnostic.startswith("note")] == []


@pytest.mark.parametrize(
    ("severity", "body", "inputs", "message"),
    [("error", *case) for case in ERROR_CASES] + [("warning", *case) for case in WARNING_CASES],
)
def test_invalid_layer(severity, body, inputs, message):
    [diagnostic] = list_problems(*create_layers(body, inputs))
    assert re.match(rf'{len(inputs.split()) + 2}: {severity}: \w+ "x" ', diagnostic)
    assert message in diagnostic


def test_schema_coverage():
    in_schema = {field.name for field in layer_pb2.Layer.DESCRIPTOR.oneofs_by_name["layer_type"].fields}
    assert len(in_schema) == 82
    assert set(LAYER_TYPES) == in_schema == {body.split()[0] for body, *_ in VALID_CASES} | SEPARATELY_TESTED_TYPES


def test_operator_type_and_dims():
    in_schema = {name.removesuffix("Operator") for name in operators_pb2.DESCRIPTOR.message_types_by_name}
    assert set(OPERATORS) == in_schema - {"", "LogSoftmax"}
    for name, operator_type in OPERATORS.items():
        last = build_graph(
            *create_layers(format_operator(name), "2x3 " * operator_type.input_count), strict=True
        ).layers[-1]
        assert (last.op.type, last.outputs[0].dims) == (name, (2, 3))


def test_unpooling_dims():
    pool = format_layer("pool", POOL % "pool_strides_i: 2", "image")
    graph = build_graph(
        format_constant("image", "2x9x9"), pool, format_layer("back", 'unpooling {} hint_layer: "pool"', "pool")
    )
    assert get_output_dims(graph) == {"image": "2x9x9", "pool": "2x4x4", "back": "2x9x9"}


def test_slice_output_dims():
    children = [format_layer(name, "relu {}", "cut") for name in "ab"]
    graph = build_graph(
        format_constant("c", "9"), format_layer("cut", "slice { slice_points: [0, 2, 9] }", "c"), *children
    )
    assert (get_output_dims(graph)["a"], get_output_dims(graph)["b"]) == ("2", "7")


def test_cross_grid_sum_slice_grid_count():
    children = [format_layer(name, "relu {}", "x") for name in "ab"]
    assert (
        get_output_dims(
            build_graph(format_constant("c", "3x8"), format_layer("x", "cross_grid_sum_slice {}", "c"), *children)
        )["b"]
        == "3x4"
    )


def test_rowwise_weights_norms_dims():
    graph = build_graph(
        'weights { name: "w" }',
        format_constant("c", "3"),
        format_layer("linear", 'weights: "w" fully_connected { num_neurons: 5 }', "c"),
        format_layer("norms", 'weights: "w" hint_layer: "linear" rowwise_weights_norms {}'),
    )
    assert get_output_dims(graph)["norms"] == "5"


def test_dummy_with_child():
    [diagnostic] = list_problems(
        format_constant("c", "3"), format_layer("end", "dummy {}", "c"), format_layer("after", "relu {}", "end")
    )
    assert 'dummy "end" has no output' in diagnostic
