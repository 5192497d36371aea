"""Files written for v0.99 to v0.104."""

import pytest

from tests.support import build_graph, format_constant, format_layer, get_output_dims, list_problems

MNIST = 'data_reader { reader { name: "mnist" role: "train" } }\n'


@pytest.mark.parametrize(
    ("legacy", "current"),
    [
        (
            "convolution { num_dims: 2 num_output_channels: 4 conv_dims_i: 3 conv_pads_i: 1 conv_strides_i: 2 }",
            "convolution { num_dims: 2 out_channels: 4 kernel_size: 3 padding: 1 stride: 2 has_bias { value: false } }",
        ),
        (
            'convolution { has_vectors: true num_output_channels: 4 conv_dims: "3 1" conv_pads: "0 0"'
            ' conv_strides: "1 2" num_groups: 2 has_bias: true }',
            "convolution { num_dims: 2 out_channels: 4 kernel_size: [3, 1] stride: [1, 2] groups { value: 2 } }",
        ),
        ('reshape { num_dims: 2 dims: "2 64" }', "reshape { dims: [2, 64] }"),
        (
            "clamp { min: 0 max: 1 }",
            "operator_layer { ops { parameters { [type.googleapis.com/lbann_data.ClampOperator] { max: 1 } } } }",
        ),
        ('fully_connected { num_neurons: 3 weight_initialization: "he" }', "fully_connected { num_neurons: 3 }"),
    ],
)
def test_legacy_layer_upgrade(legacy, current):
    graph = build_graph(
        format_constant("c", "2x8x8"),
        format_layer("legacy", legacy, "c"),
        format_layer("current", current, "c"),
        strict=True,
    )
    legacy_layer, current_layer = (
        (each.op.type, each.op.settings, each.outputs, len(each.weights)) for each in graph.layers[1:]
    )
    assert legacy_layer == current_layer


def test_space_separated_names():
    graph = build_graph(
        format_constant("a", "2"), format_constant("b", "3"), format_layer("both", "concatenation {}", "a b")
    )
    assert get_output_dims(graph)["both"] == "5"


def test_legacy_convolution_without_stride():
    conv = format_layer("x", "convolution { num_dims: 2 num_output_channels: 4 conv_dims_i: 3 }", "c")
    assert "needs a stride" in list_problems(format_constant("c", "2x8x8"), conv)[0]


@pytest.mark.parametrize(
    ("mode", "children", "expected"),
    [
        ("", "ab", ["1x28x28", "10"]),
        ("", "a", ["1x28x28"]),
        ('target_mode: "reconstruction"', "ab", ["1x28x28", "1x28x28"]),
        ('target_mode: "N/A" io_buffer: "partitioned"', "ab", ["1x28x28", "1x28x28"]),
    ],
)
def test_input_with_two_outputs(mode, children, expected):
    consumers = [format_layer(name, "identity {}", "data") for name in children]
    dims = get_output_dims(
        build_graph(format_layer("data", f"input {{ {mode} }}"), *consumers, before=MNIST, strict=True)
    )
    assert [dims[name] for name in children] == expected


def test_sizes_from_reader():
    graph = build_graph(
        format_layer("data", "input {}"),
        format_layer("classes", "fully_connected { num_neurons_is_num_labels: true }", "data"),
        format_layer("back", "num_neurons_from_data_reader: true fully_connected {}", "classes"),
        before=MNIST,
    )
    assert (get_output_dims(graph)["classes"], get_output_dims(graph)["back"]) == ("10", "784")


def test_image_preprocessor_dims():
    steps = "image_preprocessor { cropper { crop_width: 20 crop_height: 30 } decolorizer {} }"
    before = f'data_reader {{ reader {{ name: "imagenet" role: "train" validation_percent: 0.1 {steps} }} }}'
    graph = build_graph(
        "mini_batch_size: 8 block_size: 256\n", format_layer("data", "input {}"), before=before, strict=True
    )
    assert get_output_dims(graph) == {"data": "1x30x20"}
