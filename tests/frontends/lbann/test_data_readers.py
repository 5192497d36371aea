"""Input dims: from a reader, from --input, from a guess, or unknown."""

import pytest

import dumpgraph
from tests.support import build_graph, format_layer, format_model, get_output_dims, list_problems


def create_input(field):
    return format_layer(field, f'input {{ data_field: "{field}" }}')


def create_reader(name, fields="", role="train"):
    return f'data_reader {{ reader {{ name: "{name}" role: "{role}" {fields} }} }}\n'


PYTHON = create_reader("python")
JAG = create_reader("jag_conduit") + (
    "data_set_metadata { schema { image_height: 4 image_width: 4 image_num_channels: 2 jag_image_keys: ['a', 'b']"
    " jag_scalar_keys: ['s', 't', 'u'] jag_input_keys: 'i'"
    " independent { pieces: [JAG_Image, JAG_Scalar] } independent { pieces: JAG_Input } } }\n"
)


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (create_reader("mnist"), {"samples": "1x28x28", "labels": "10"}),
        (create_reader("cifar10"), {"samples": "3x32x32", "labels": "10"}),
        (create_reader("synthetic", 'synth_dimensions: "2 5" num_labels: 7'), {"samples": "2x5", "labels": "7"}),
        (create_reader("synthetic", 'synth_dimensions: "2" synth_response_dimensions: "2 3"'), {"responses": "6"}),
        (create_reader("imagenet"), {"samples": "3x256x256", "labels": "1000"}),
        (
            create_reader(
                "imagenet", "transforms { center_crop { height: 20 width: 30 } } transforms { grayscale {} }"
            ),
            {"samples": "1x20x30"},
        ),
        (create_reader("node2vec", "node2vec { walk_length: 8 num_negative_samples: 3 }"), {"samples": "11"}),
        (create_reader("mesh"), {"samples": "18x128x128", "responses": "1"}),
        (JAG, {"samples": "68"}),
    ],
)
def test_reader_dims(before, expected):
    assert get_output_dims(build_graph(*map(create_input, expected), before=before, strict=True)) == expected


def test_slice_points_from_metadata():
    slice_layer = format_layer("cut", 'slice { get_slice_points_from_reader: "independent" }', "samples")
    graph = build_graph(
        create_input("samples"),
        slice_layer,
        format_layer("a", "relu {}", "cut"),
        format_layer("b", "relu {}", "cut"),
        before=JAG,
    )
    assert (get_output_dims(graph)["a"], get_output_dims(graph)["b"]) == ("67", "1")


def test_input_option_overrides_reader():
    graph = build_graph(
        create_input("samples"), create_input("own"), before=create_reader("mnist"), inputs=["samples=3x5", "own=2"]
    )
    assert get_output_dims(graph) == {"samples": "3x5", "own": "2"}


def test_merged_files(tmp_path):
    (tmp_path / "model").write_text(format_model(create_input("samples")))
    (tmp_path / "reader").write_text(create_reader("cifar10"))
    (tmp_path / "callbacks").write_text('model { callback { dump_model_graph { basename: "b" } } }')
    model = dumpgraph.load(tmp_path / "model", reader=tmp_path / "reader", callbacks=tmp_path / "callbacks")
    assert get_output_dims(model.graph) == {"samples": "3x32x32"}
    assert [callback.basename for callback in model.callbacks] == ["b"]


@pytest.mark.parametrize(
    ("before", "field", "message"),
    [
        (create_reader("mnist"), "responses", "which the mnist reader lacks"),
        (create_reader("synthetic", 'synth_dimensions: "3 x"'), "samples", "expects positive sizes"),
        (create_reader("mnist")[:-2] + create_reader("cifar10", role="test")[13:], "samples", "readers disagree"),
        (create_reader("mnits"), "samples", 'did you mean "mnist"'),
    ],
)
def test_reader_diagnostics(before, field, message):
    assert message in list_problems(create_input(field), before=before)[0]


def test_assumed_dims_propagation():
    parts = [
        create_input("samples"),
        format_layer("copy", "identity {}", "samples"),
        format_layer("image", "reshape { dims: [3, 4] }", "copy"),
        format_layer("wide", "fully_connected { num_neurons: 5 }", "copy"),
    ]
    graph = build_graph(*parts, before=PYTHON, strict=True)
    assert get_output_dims(graph) == {"samples": "~12", "copy": "~12", "image": "3x4", "wide": "5"}
    assert graph.parameters() == (60, True, True)
    [note] = list_problems(*parts, before=PYTHON)
    assert note.endswith("specify them with --input samples=12")


def test_guess_from_slice():
    graph = build_graph(
        create_input("samples"), format_layer("cut", "slice { slice_points: [0, 9] }", "samples"), before=PYTHON
    )
    assert get_output_dims(graph)["samples"] == "~9"


def test_invalid_guess_is_dropped():
    parts = [
        format_layer("cut", "slice { slice_points: [0, 9] }", "samples"),
        format_layer("c", "constant { num_neurons: 20 }"),
    ]
    graph = build_graph(
        create_input("samples"), *parts, format_layer("error", "mean_squared_error {}", "samples", "c"), before=PYTHON
    )
    assert get_output_dims(graph)["samples"] == "?"


def test_unknown_input_dims():
    graph = build_graph(
        create_input("samples"),
        format_layer("conv", "convolution { num_dims: 2 out_channels: 4 kernel_size: 3 }", "samples"),
        format_layer("linear", "fully_connected { num_neurons: 5 }", "conv"),
        before=PYTHON,
    )
    assert get_output_dims(graph) == {"samples": "?", "conv": "4x?x?", "linear": "5"}
    assert not graph.parameters().complete
