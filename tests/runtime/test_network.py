"""`to_torch` gives an ordinary module."""

import copy
import io
import sys

import pytest
import torch
from torch.testing import assert_close

import dumpgraph
from tests.runtime.support import create_classifier, create_network, create_single_layer_model, create_tensor
from tests.support import SAMPLES, format_constant, format_layer, format_model, format_operator, load_text


@pytest.fixture
def lenet():
    torch.manual_seed(0)
    return dumpgraph.to_torch(dumpgraph.load(SAMPLES / "lenet.prototext"))


def create_digits():
    return create_tensor(5, 1, 28, 28), torch.eye(10)[:5]


def test_torch_training_loop(lenet):
    assert sum(weights.numel() for weights in lenet.parameters()) == 44426
    optimizer = lenet.optimizer()
    for _ in range(25):
        optimizer.zero_grad()
        results = lenet(*create_digits())
        lenet.objective(results).backward()
        optimizer.step()
    assert lenet.metrics(results) == {"accuracy": 100}


def test_copy_save_and_convert(lenet):
    expected = lenet(*create_digits())["loss"]
    other = dumpgraph.to_torch(dumpgraph.load(SAMPLES / "lenet.prototext"))
    other.load_state_dict(lenet.state_dict())
    torch.save(lenet, saved := io.BytesIO())
    saved.seek(0)
    for clone in (other, copy.deepcopy(lenet), torch.load(saved, weights_only=False)):
        assert clone(*create_digits())["loss"].equal(expected)
    assert_close(lenet.double()(*create_digits())["loss"], expected.double(), rtol=1e-4, atol=1e-5)


def test_output_selection():
    network = dumpgraph.to_torch(dumpgraph.load(SAMPLES / "lenet.prototext"), outputs=["pool1"])
    assert list(network.fields) == ["samples"]
    assert list(network.named_weights()) == ["conv1_bias", "conv1_kernel"]
    assert network(samples=create_digits()[0])["pool1"].shape == (5, 6, 12, 12)
    with pytest.raises(dumpgraph.DumpgraphError, match='did you mean "logits"'):
        dumpgraph.to_torch(dumpgraph.load(SAMPLES / "lenet.prototext"), outputs=["logit"])


def test_invalid_data(lenet):
    with pytest.raises(TypeError, match="labels"):
        lenet(create_digits()[0])
    with pytest.raises(dumpgraph.DumpgraphError, match='"labels" has the dims 5x9 instead of 5x10'):
        lenet(create_digits()[0], torch.zeros(5, 9))


def test_objective_scales():
    network = create_network(
        'objective_function { layer_term { layer: "a" scale_factor: 3 } layer_term { layer: "w" }',
        "l2_weight_regularization { scale_factor: 0.5 } }",
        'metric { layer_metric { layer: "a" unit: "%" } }',
        'weights { name: "w" initializer { constant_initializer { value: 4 } } }',
        format_layer("a", "mini_batch_index {}"),
        format_layer("w", 'weights: "w" weights_layer { dims: 1 }'),
    )
    results = network(batch_size=2)
    assert network.objective(results).item() == 3 * 0.5 + 4 + 0.25 * 16
    assert network.metrics(results) == {"a_eval2": 50}


def test_conflicting_weight_names():
    names = ["a.b", "a_b", "training", "forward"]
    declarations = [f'weights {{ name: "{name}" }}' for name in names]
    network = create_network(
        *declarations, *(format_layer(name, f'weights: "{name}" weights_layer {{ dims: 1 }}') for name in names)
    )
    assert len(list(network.parameters())) == 4
    assert sorted(network()) == sorted(network.named_weights()) == sorted(names)


def test_layer_datatypes():
    network = create_network(
        format_constant("x", "3"),
        format_layer("wide", "datatype: DOUBLE fully_connected { num_neurons: 2 }", "x"),
        format_layer("narrow", "datatype: FP16 relu {}", "x"),
    )
    assert {name: output.dtype for name, output in network().items()} == {
        "wide": torch.float64,
        "narrow": torch.float32,
    }


def test_deep_model():
    chain = (format_layer(f"l{depth + 1}", format_operator("Negative"), f"l{depth}") for depth in range(3000))
    network = create_network(format_layer("l0", "weights_layer { dims: 1 }"), *chain)
    network()["l3000"].backward()
    assert network.named_weights()["l0_weights"].grad.tolist() == [1]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            [format_layer("x", 'input { data_field: "tokens" }')],
            '(?s):2: error: input "x" cannot run.*--input tokens=DIMS',
        ),
        ([format_layer("x", 'external { layer_name: "mine" }')], ':2: error: external "x" cannot run'),
        ([format_layer("x", "weights_layer { dims: [1000000, 1000000] }")], "the weights need 4 TB of memory"),
        ([format_layer("x", "relu {}", "nobody")], "unknown parent"),
    ],
)
def test_unconvertible_model(parts, message):
    with pytest.raises(dumpgraph.DumpgraphError, match=message):
        dumpgraph.to_torch(load_text(format_model(*parts), keep_going=True))


def test_non_lbann_model():
    with pytest.raises(dumpgraph.DumpgraphError, match="only an LBANN model"):
        dumpgraph.to_torch(dumpgraph.load(torch.nn.Linear(2, 2), inputs=torch.zeros(1, 2)))


def test_missing_torch_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(dumpgraph.DumpgraphError, match=r"(?s)needs torch.*pip install '\.\[torch\]'"):
        dumpgraph.run(create_classifier())


def test_forward_error_location():
    with pytest.raises(dumpgraph.DumpgraphError, match=r'(?s):5: error: Add "y" fails in the forward.*3 from "x1"'):
        dumpgraph.run(create_single_layer_model(format_operator("Add"), (2,), (3,)))
    with pytest.raises(dumpgraph.DumpgraphError, match=r'crop "y" got a position outside \[0, 1\]'):
        dumpgraph.to_torch(create_single_layer_model("crop { dims: 1 }", (2,), (1,)))(
            torch.ones(1, 2), torch.full((1, 1), 2)
        )
