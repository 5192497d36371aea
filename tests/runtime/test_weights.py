"""Initializers, freezing and optimizers."""

import math

import numpy
import pytest
import torch
from torch.testing import assert_close

import dumpgraph
from tests.runtime.support import create_network, create_tensor
from tests.support import format_constant, format_layer


def create_linear_weights(initializer, inputs=200, neurons=100):
    entry = f'weights {{ name: "w" initializer {{ {initializer} }} }}' if initializer else 'weights { name: "w" }'
    linear = format_layer("fc", f'weights: "w" fully_connected {{ num_neurons: {neurons} }}', "x")
    return create_network(entry, format_constant("x", str(inputs)), linear).named_weights()["w"].detach()


@pytest.mark.parametrize(
    ("initializer", "mean", "variance", "bounded"),
    [
        ("", 0, 0, True),
        ("constant_initializer { value: 3 }", 3, 0, True),
        ("uniform_initializer {}", 0.5, 1 / 12, True),
        ("uniform_initializer { min: -3 max: 3 }", 0, 3, True),
        ("normal_initializer {}", 0, 1, False),
        ("normal_initializer { mean: 2 standard_deviation: 0.5 }", 2, 0.25, False),
        ("glorot_normal_initializer {}", 0, 2 / 300, False),
        ("glorot_uniform_initializer {}", 0, 2 / 300, True),
        ("he_normal_initializer {}", 0, 2 / 200, False),
        ("he_uniform_initializer {}", 0, 2 / 200, True),
        ("lecun_normal_initializer {}", 0, 1 / 200, False),
        ("lecun_uniform_initializer {}", 0, 1 / 200, True),
    ],
)
def test_distributions(initializer, mean, variance, bounded):
    values = create_linear_weights(initializer)
    assert values.mean().item() == pytest.approx(mean, abs=0.03 * math.sqrt(variance))
    assert values.var().item() == pytest.approx(variance, rel=0.04)
    assert bounded == ((values - mean).abs().max() <= 1.001 * math.sqrt(3 * variance))


def test_default_initializers():
    weights = create_network(
        format_constant("x", "50x100"),
        format_constant("state", "1x25"),
        format_layer("fc", "fully_connected { num_neurons: 8 has_bias: true }", "x"),
        format_layer("gru", "gru { hidden_size: 25 }", "x", "state"),
        format_layer("affine", "channelwise_scale_bias {}", "x"),
        format_layer("table", "embedding { num_embeddings: 500 embedding_dim: 40 padding_idx { value: 1 } }", "state"),
    ).named_weights()
    assert weights["fc_linearity_weights"].var().item() == pytest.approx(2 / 5000, rel=0.04)
    assert not weights["fc_bias_weights"].any()
    assert weights["gru_ih_matrix_l0"].abs().max().item() == pytest.approx(0.2, abs=1e-3)
    assert weights["affine_weights"].mean(1).tolist() == [1, 0]
    assert weights["table_weights"].var().item() == pytest.approx(1, rel=0.04)
    assert weights["table_weights"][:3].any(1).tolist() == [True, False, True]


def test_value_initializer_order():
    assert create_linear_weights("value_initializer { values: [1, 2, 3, 4, 5, 6] }", 2, 3).tolist() == [
        [1, 2, 3],
        [4, 5, 6],
    ]


def test_numpy_initializer_order(tmp_path):
    numpy.save(tmp_path / "w.npy", numpy.arange(6.0).reshape(3, 2))
    initializer = f'numpy_initializer {{ file: "{tmp_path}/w.npy" }}'
    assert create_linear_weights(initializer, 2, 3).tolist() == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (None, "is not a file"),
        (numpy.zeros((2, 3)), "has the dims 2x3 instead of 3x2"),
        (numpy.zeros((3, 2), order="F"), "Fortran order"),
        (numpy.zeros((3, 2), numpy.float16), "4-byte or 8-byte"),
        (numpy.array([print], dtype=object), "not a readable .npy file"),
    ],
)
def test_invalid_numpy_file(tmp_path, array, message):
    if array is not None:
        numpy.save(tmp_path / "w.npy", array)
    with pytest.raises(dumpgraph.DumpgraphError, match=f'prototext:3: error: weights "w" reads .*{message}'):
        create_linear_weights(f'numpy_initializer {{ file: "{tmp_path}/w.npy" }}', 2, 3)


def test_trainable_weights():
    network = create_network(
        'weights { name: "tied" } weights { name: "fixed" optimizer { no_optimizer {} } }',
        format_constant("x", "2"),
        format_layer("a", 'weights: "tied" fully_connected { num_neurons: 2 }', "x"),
        format_layer("b", 'weights: "tied" freeze: true fully_connected { num_neurons: 2 has_bias: true }', "a"),
        format_layer("c", 'weights: "fixed" fully_connected { num_neurons: 2 has_bias: true }', "b"),
        format_layer("d", "freeze: true layer_norm { scale: true }", "c"),
        format_layer("e", "entrywise_batch_normalization {}", "d"),
    )
    trainable_names = [name for name, weights in network.named_weights().items() if weights.requires_grad]
    assert trainable_names == ["c_bias_weights", "d_scale_weights"]
    assert [name for name, _ in network.weights.named_buffers()] == ["e_running_mean", "e_running_variance"]


def apply_optimizer(optimizer, gradients):
    entry = 'weights { name: "w" initializer { constant_initializer { value: 1 } } }'
    parts = entry, format_layer("x", 'weights: "w" weights_layer { dims: 3 }')
    network = create_network(*parts, before=f"optimizer {{ {optimizer} }}")
    return apply_gradients(network.named_weights()["w"], network.optimizer(), gradients)


def apply_gradients(weights, optimizer, gradients):
    for gradient in gradients:
        weights.grad = gradient.clone()
        optimizer.step()
    return weights.detach()


@pytest.mark.parametrize(
    ("optimizer_text", "torch_name", "settings"),
    [
        ("sgd { learn_rate: 0.1 }", "SGD", {}),
        ("sgd { learn_rate: 0.1 momentum: 0.9 nesterov: true }", "SGD", {"momentum": 0.9, "nesterov": True}),
        ("adagrad { learn_rate: 0.1 eps: 0.5 }", "Adagrad", {"eps": 0.5}),
        ("rmsprop { learn_rate: 0.1 decay_rate: 0.8 eps: 0.5 }", "RMSprop", {"alpha": 0.8, "eps": 0.5}),
        ("adam { learn_rate: 0.1 beta1: 0.9 beta2: 0.999 adamw_weight_decay: 0.01 }", "AdamW", {"eps": 0}),
        ("hypergradient_adam { init_learning_rate: 0.1 beta1: 0.9 beta2: 0.999 }", "Adam", {"eps": 0}),
    ],
)
def test_optimizers_match_torch(optimizer_text, torch_name, settings):
    weights = torch.ones(3, requires_grad=True)
    gradients = create_tensor(4, 3)
    expected = apply_gradients(weights, getattr(torch.optim, torch_name)([weights], lr=0.1, **settings), gradients)
    assert_close(apply_optimizer(optimizer_text, gradients), expected)


def test_adam_eps_and_non_finite_gradients():
    actual = apply_optimizer("adam { learn_rate: 1 beta2: 0.75 eps: 1 }", torch.tensor([[2, math.nan, math.inf]]))
    assert actual.tolist() == [0.5, 1, 1]


def test_hypergradient_adam():
    actual = apply_optimizer(
        "hypergradient_adam { init_learning_rate: 0.1 hyper_learning_rate: 0.01 }", torch.ones(2, 3)
    )
    assert_close(actual, torch.full((3,), 1 - 0.1 - 0.13))
