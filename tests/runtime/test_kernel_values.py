"""Kernels against independent reference formulas."""

import hashlib
import itertools
import math
import struct

import numpy
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import dumpgraph
from tests.runtime.support import apply_layer, create_network, create_single_layer_model, create_tensor
from tests.support import format_layer, format_operator


def create_row(*values):
    return torch.tensor([values], dtype=torch.float32)


def test_gru():
    sequence = create_tensor(2, 5, 3)
    initial = create_tensor(2, 2, 4)
    output, weights = apply_layer("gru { hidden_size: 4 num_layers { value: 2 } }", sequence, initial)
    steps = list(sequence.unbind(1))
    for cell in range(2):
        input_weights, hidden_weights, input_bias, hidden_bias = weights[4 * cell : 4 * cell + 4]
        state = initial[:, cell]
        for time, step in enumerate(steps):
            new = (step @ input_weights + input_bias).chunk(3, 1)
            old = (state @ hidden_weights + hidden_bias).chunk(3, 1)
            reset = (new[0] + old[0]).sigmoid()
            update = (new[1] + old[1]).sigmoid()
            steps[time] = state = (1 - update) * (new[2] + reset * old[2]).tanh() + update * state
    assert_close(output, torch.stack(steps, 1))


def test_permute():
    values = create_tensor(2, 3, 4, 5)
    output, _ = apply_layer("permute { axes: [2, 0, 1] }", values)
    assert_close(output, torch.einsum("sabc->scab", values))


def test_upsample():
    values = create_tensor(2, 1, 2, 3)
    output, _ = apply_layer('upsample { upsample_mode: "nearest" has_vectors: true scale_factors: [2, 3] }', values)
    assert numpy.array_equal(output.numpy(), numpy.kron(values.numpy(), numpy.ones((2, 3))))


@pytest.mark.parametrize(("mode", "reduce"), [("sum", numpy.sum), ("mul", numpy.prod), ("min", numpy.min)])
def test_multidim_reduction(mode, reduce):
    values = create_tensor(2, 3, 4, 2)
    output, _ = apply_layer(f'multidim_reduction {{ mode: "{mode}" axes: [2, 0] }}', values)
    assert_close(output.numpy(), reduce(values.numpy(), (1, 3)))


def test_uniform_hash():
    digest = hashlib.md5(struct.pack("<f", 1.5)).digest()
    assert_close(
        apply_layer("uniform_hash {}", create_row(1.5))[0], create_row(struct.unpack("<QQ", digest)[1] / 2**64)
    )


def test_convolution_4d():
    values = create_tensor(1, 2, 3, 3, 3, 4)
    output, (filters, _) = apply_layer("convolution { num_dims: 4 out_channels: 3 kernel_size: 2 }", values)
    for a, b, c, d in itertools.product(range(2), range(2), range(2), range(3)):
        patch = values[0, :, a : a + 2, b : b + 2, c : c + 2, d : d + 2]
        assert_close(output[0, :, a, b, c, d], (filters * patch).flatten(1).sum(1))


def test_grouped_convolution_negative_padding():
    values = create_tensor(2, 4, 9, 9)
    fields = "kernel_size: 2 padding: -1 dilation: 2 stride: 2 groups { value: 2 }"
    output, (filters, _) = apply_layer(f"convolution {{ num_dims: 2 out_channels: 6 {fields} }}", values)
    assert_close(output, functional.conv2d(values[..., 1:-1, 1:-1], filters, stride=2, dilation=2, groups=2))


def test_deconvolution_negative_padding():
    values = create_tensor(2, 2, 3, 4)
    fields = "kernel_size: 3 padding: -1 stride: 2 output_padding: 1"
    output, (filters, _) = apply_layer(f"deconvolution {{ num_dims: 2 out_channels: 3 {fields} }}", values)
    assert_close(output, functional.pad(functional.conv_transpose2d(values, filters, stride=2), [1, 2, 1, 2]))


@pytest.mark.parametrize(
    ("mode", "expected"), [("max", [0, -1, 0]), ("average", [-1, -2, -5 / 3]), ("average_no_pad", [-1.5, -2, -2.5])]
)
def test_pooling_zero_padding(mode, expected):
    body = f'pooling {{ pool_mode: "{mode}" num_dims: 1 pool_dims_i: 3 pool_pads_i: 1 pool_strides_i: 1 }}'
    assert_close(apply_layer(body, create_row(-1, -2, -3)[None])[0], create_row(*expected)[None])


def test_unpooling():
    pooling = 'pooling { pool_mode: "max" num_dims: 1 pool_dims_i: 2 pool_strides_i: 2 }'
    model = create_single_layer_model(
        pooling, (1, 5), extra_parts=[format_layer("z", 'hint_layer: "y" unpooling {}', "y")]
    )
    values = create_row(1, 2, 0, -3, 9)[None].requires_grad_()
    output = dumpgraph.to_torch(model)(values)["z"]
    output.backward(create_row(1, 2, 3, 4, 5)[None])
    assert output.tolist() == [[[0, 2, 0, 0, 0]]]
    assert values.grad.tolist() == [[[0, 2, 3, 0, 0]]]


@pytest.mark.parametrize("spread", [1, 1e-4], ids=["usual", "floored"])
@pytest.mark.parametrize("correction", [1, 0])
def test_batch_normalization(spread, correction):
    values = (create_tensor(3, 2, 4) * torch.tensor([[1], [spread]])).requires_grad_()
    body = f"batch_normalization {{ decay: 0.75 no_bessel_correction: {str(not correction).lower()} }}"
    output, (_, _, running_mean, running_variance) = apply_layer(body, values)
    mean = values.mean((0, 2), keepdim=True)
    variance = (values - mean).square().sum((0, 2), keepdim=True) / (12 - correction)
    floored = variance - variance.detach() + variance.detach().clamp(min=1e-5)
    expected = (values - mean) / (floored + 1e-5).sqrt()
    assert_close(output, expected)
    assert_close(*(torch.autograd.grad(result, values, create_tensor(3, 2, 4)) for result in (output, expected)))
    assert_close(running_mean, 0.25 * mean.flatten())
    assert_close(running_variance, 0.75 + 0.25 * floored.flatten())


def test_batch_normalization_single_value():
    output, (_, _, running_mean, _) = apply_layer("batch_normalization {}", create_row(3, 4))
    assert output.tolist() == [[0, 0]]
    assert running_mean.tolist() == [0, 0]
    assert_close(
        apply_layer("batch_normalization { epsilon: 3 }", create_row(3, 4), training=False)[0], create_row(1.5, 2)
    )


@pytest.mark.parametrize(
    ("body", "mean", "deviation", "evaluated"),
    [
        ("gaussian { neuron_dims: 200 }", 0, 1, None),
        ("gaussian { neuron_dims: 200 mean: 2 stdev: 0.5 training_only: true }", 2, 0.5, 2),
        ("gaussian { neuron_dims: 200 mean: 2 }", 2, 0, 2),
        ("uniform { neuron_dims: 200 }", 0.5, 12**-0.5, None),
        ("uniform { neuron_dims: 200 min: -2 training_only: true }", -1, 3**-0.5, -1),
        ("bernoulli { neuron_dims: 200 prob: 0.2 }", 0.2, 0.4, 0),
    ],
)
def test_noise(body, mean, deviation, evaluated):
    output, _ = apply_layer(body, batch_size=100)
    assert (output.mean().item(), output.std().item()) == pytest.approx((mean, deviation), abs=0.02)
    distinct = apply_layer(body, training=False)[0].unique().tolist()
    assert len(distinct) > 100 if evaluated is None else distinct == [evaluated]


def test_dropout():
    ones = torch.ones(100, 200)
    output, _ = apply_layer("dropout { keep_prob: 0.8 }", ones)
    assert output.unique().tolist() == [0, 1.25]
    assert output.mean().item() == pytest.approx(1, abs=0.02)
    assert not apply_layer("dropout {}", ones)[0].any()
    assert apply_layer("dropout {}", ones, training=False)[0].equal(ones)


def test_selu_dropout_moments():
    output, _ = apply_layer("selu_dropout { keep_prob: 0.7 }", create_tensor(100, 400))
    assert (output.mean().item(), output.std().item()) == pytest.approx((0, 1), abs=0.02)
    assert (output == output.flatten().mode().values).float().mean().item() == pytest.approx(0.3, abs=0.02)


def test_sampling_distribution():
    probabilities = create_row(0.2, 0.5, 0.1).expand(8000, 3)  # the last index gets the remaining probability
    assert apply_layer("categorical_random {}", probabilities)[0].mean(0).tolist() == pytest.approx(
        [0.2, 0.5, 0.3], abs=0.02
    )
    assert apply_layer("categorical_random {}", probabilities[:1], training=False)[0].tolist() == [[0, 1, 0]]
    body = "discrete_random { values: [0, 1, 2] dims: 1 }"
    assert apply_layer(body, probabilities)[0].mean().item() == pytest.approx(1.1, abs=0.03)
    assert apply_layer(body, probabilities[:1], training=False)[0].tolist() == [[1]]


def test_cutout():
    torch.manual_seed(0)
    network = dumpgraph.to_torch(create_single_layer_model("cutout {}", (2, 9, 9), (1,)))
    areas = set()
    for _ in range(30):
        mask = network(x0=torch.ones(3, 2, 9, 9), x1=torch.full((3, 1), 4.0))["y"] == 0
        assert (mask == mask[0, 0]).all()
        assert mask[0, 0].equal(mask[0, 0].any(1)[:, None] & mask[0, 0].any(0))
        assert not mask[0, 0, -1].any()
        areas.add(int(mask[0, 0].sum()))
    assert max(areas) == 16


def test_rotation_90_degrees():
    image = create_tensor(1, 1, 5, 5)
    output, _ = apply_layer("rotation {}", image, create_row(90))
    assert_close(output[0, 0, 1:4, 1:4], image[0, 0].rot90(-1)[1:4, 1:4])


def test_cross_grid_layers():
    children = [format_layer(name, "identity {}", "y") for name in "ab"]
    for body, expected in (("cross_grid_sum {}", [[4, 6], [4, 6]]), ("cross_grid_sum_slice {}", [[4], [6]])):
        results = dumpgraph.to_torch(create_single_layer_model(body, (2,), (2,), extra_parts=children))(
            create_row(1, 2), create_row(3, 4)
        )
        assert [results[name][0].tolist() for name in "ab"] == expected


@pytest.mark.parametrize(
    ("body", "inputs", "expected"),
    [
        (format_operator("Round"), [create_row(0.5, -2.5, 0.49999997)], [1, -3, 0]),
        (format_operator("LogicalNot"), [create_row(0, math.nan, -2)], [1, 1, 0]),
        (format_operator("SafeDivide"), [create_row(1, 0, 6), create_row(0, 0, 3)], [0, 0, 2]),
        (format_operator("ErfInv"), [create_row(2, -1)], [math.inf, -math.inf]),
        (
            format_operator("Select", "value: 1 epsilon: 0.1 constant_if_true: true"),
            [create_row(1, 2), create_row(7, 8)],
            [0, 8],
        ),
        ("gather {}", [create_row(5, 6, 7), create_row(2.9, -0.5, 3, math.nan)], [7, 0, 0, 0]),
        ("scatter { dims: 2 axis {} }", [create_row(5, 6, 7), create_row(1, 1, 2)], [0, 11]),
        ("crop { dims: 2 }", [create_row(5, 6, 7, 8), create_row(1)], [7, 8]),
        ("tessellate { dims: 5 }", [create_row(1, 2)], [1, 2, 1, 2, 1]),
        ("in_top_k { k: 2 }", [create_row(3, 1, 3, 3)], [1, 0, 1, 0]),
        ("top_k_categorical_accuracy { k: 1 }", [create_row(3, 3, 1), create_row(0, 1, 0)], [0]),
        ("cross_entropy {}", [create_row(0, 0.5), create_row(0, 1)], [math.log(2)]),
        ("mean_absolute_error {}", [create_row(1, 2), create_row(2, -1)], [2]),
        ("argmin {}", [create_row(3, 1, 1)], [1]),
        ("freeze: true identity_zero {}", [create_row(3, 1)], [0, 0]),
    ],
)
def test_edge_cases(body, inputs, expected):
    assert_close(apply_layer(body, *inputs)[0], create_row(*expected))


@pytest.mark.parametrize(
    ("body", "dims"),
    [
        (format_operator("Acosh"), [(3,)]),
        (format_operator("Mod"), [(3,), (3,)]),
        ("local_response_normalization { window_width: 3 lrn_alpha: 1 lrn_beta: 0.7 lrn_k: 1 }", [(4, 2)]),
        ("channelwise_softmax { dim: 1 single_dim_mode: true }", [(2, 3, 2)]),
    ],
)
def test_gradcheck(body, dims):
    torch.manual_seed(0)
    network = dumpgraph.to_torch(create_single_layer_model(body, *dims)).double()
    inputs = [((torch.rand(2, *sizes).double() + 2) * (-0.3) ** n).requires_grad_() for n, sizes in enumerate(dims)]
    assert torch.autograd.gradcheck(lambda *values: network(*values)["y"], inputs)


def test_legacy_shapes():
    network = create_network(
        format_layer("x", "input {}"),
        format_layer("grid", "reshape { dims: [2, 2] }", "x"),
        format_layer("ones", "constant { value: 1 num_neurons: [2, 2] }"),
        format_layer("state", "constant { num_neurons: 3 }"),
        format_layer("picked", "gather {}", "grid", "ones"),
        format_layer("loss", "cross_entropy { use_labels: true }", "grid", "ones"),
        format_layer("steps", "gru { hidden_size: 3 }", "grid", "state"),
        inputs=["4"],
    )
    results = network(create_row(0.1, 0.2, 0.5, 0.25))
    assert_close(results["picked"], torch.full((1, 2, 2), 0.2))
    assert_close(results["loss"], create_row(math.log(8)))
    assert results["steps"].shape == (1, 2, 3)
