"""Gradients where a kernel is not differentiable. torch's conventions at such points change between releases."""

import math

import pytest
import torch

import dumpgraph
from tests.runtime.support import create_single_layer_model
from tests.support import format_operator

SELU_SLOPE = 1.6732632423543772 * 1.0507009873554805
CASES = {
    "sigmoid_bce_labels": (
        format_operator("SigmoidBinaryCrossEntropy"),
        [[2, 2, 2, 2], [-0.5, 0, 1, 1.5]],
        [None, [0, -2, -2, 0]],
    ),
    "bce_labels": (format_operator("BinaryCrossEntropy"), [[0.25, 0.25], [0, 1]], [[4 / 3, -4], [math.log(3)] * 2]),
    "erfinv": (format_operator("ErfInv"), [[-1, 0, 1]], [[math.inf, math.sqrt(math.pi) / 2, math.inf]]),
    "clamp": (format_operator("Clamp", "min: -1 max: 1"), [[-2, -1, 0, 1, 2]], [[0, 0, 1, 0, 0]]),
    "saturated_sigmoid": (format_operator("Sigmoid"), [[-20, 0, 20]], [[0, 0.25, 0]]),
    "max": (format_operator("Max"), [[1, 2], [1, 1]], [[0.5, 1], [0.5, 0]]),
    "min": (format_operator("Min"), [[1, 2], [1, 1]], [[0.5, 0], [0.5, 1]]),
    "max_constant": (format_operator("MaxConstant", "constant: 1"), [[0, 1, 2]], [[0, 0.5, 1]]),
    "min_constant": (format_operator("MinConstant", "constant: 1"), [[0, 1, 2]], [[1, 0.5, 0]]),
    "abs": (format_operator("Abs"), [[0]], [[0]]),
    "selu": (format_operator("Selu"), [[0]], [[SELU_SLOPE]]),
    "safe_divide": (format_operator("SafeDivide"), [[1], [0]], [[0], [0]]),
    "relu": ("relu {}", [[0]], [[0]]),
    "leaky_relu": ("leaky_relu { negative_slope: 0.25 }", [[0]], [[0.25]]),
    "elu": ("elu { alpha: 2 }", [[0]], [[2]]),
    "l1_norm": ("l1_norm {}", [[0, -1]], [[0, -1]]),
    "mean_absolute_error": ("mean_absolute_error {}", [[1, 2], [1, 1]], [[0, 0.5], [0, -0.5]]),
}


@pytest.mark.parametrize(("body", "values", "expected_gradients"), CASES.values(), ids=CASES)
def test_gradient_at_boundary(body, values, expected_gradients):
    inputs = [torch.tensor([row], dtype=torch.float32, requires_grad=True) for row in values]
    network = dumpgraph.to_torch(create_single_layer_model(body, *(tensor.shape[1:] for tensor in inputs)))
    network(*inputs)["y"].sum().backward()
    for tensor, expected in zip(inputs, expected_gradients, strict=True):
        if expected is not None:
            assert tensor.grad[0].tolist() == pytest.approx(expected, rel=1e-5, abs=0)
