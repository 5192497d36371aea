"""Recognize masks and position tables, which a file stores like parameters, by their values or by their use."""

import numpy as np
import onnx_ir as ir

from dumpgraph.frontends.onnx.nodes import get_producer
from dumpgraph.frontends.onnx.tensors import Array

_MAX_PARAMETER_MAGNITUDE = 1e4
_MAX_MASK_PENALTY = -100
_TOLERANCE = 5e-3
"""Allows for float16."""


def is_uniform(array: Array | None) -> bool:
    """Return whether the elements of `array` are known and all equal."""
    return array is not None and bool((array.ravel() == array.flat[:1]).all())


def is_mask(array: Array) -> bool:
    """Return whether `array` has elements that no parameter has, or only zeros and either ones or one penalty."""
    elements = array.astype(np.float32, copy=False)
    if not (np.abs(elements) < _MAX_PARAMETER_MAGNITUDE - 64).all():  # bfloat16 rounds -10000 to -9984
        return True
    nonzero = elements[elements != 0]
    if not 0 < nonzero.size < elements.size or not is_uniform(nonzero):
        return False
    return bool(nonzero[0] == 1 or nonzero[0] <= _MAX_MASK_PENALTY)


def is_sinusoidal(array: Array) -> bool:
    """Return whether the columns of `array` are sines and cosines of the row index, at any frequencies."""
    if array.ndim < 2 or array.size < 4 * array.shape[-1] or not array.size:
        return False
    rows = array.reshape(-1, array.shape[-1])[:4].astype(np.float64)
    scale = np.abs(rows).max()
    if is_uniform(rows) or not np.isfinite(scale) or not is_uniform(rows[0][rows[0] != 0]):
        return False
    # A sinusoid satisfies x[n - 1] + x[n + 1] = 2 cos(frequency) x[n].
    residual = (rows[0] + rows[2]) * rows[2] - (rows[1] + rows[3]) * rows[1]
    return bool((np.abs(residual) <= _TOLERANCE * scale**2).all())


def feeds_softmax(node: ir.Node) -> bool:
    """Return whether `node` is an addition to attention scores."""
    return node.op_type == "Add" and "Softmax" in _collect_consumer_types(node)


def feeds_sine_and_cosine(node: ir.Node) -> bool:
    """Return whether `node` computes the angles of a position embedding."""
    return {"Sin", "Cos"} <= _collect_consumer_types(node)


def is_rotary_product(node: ir.Node) -> bool:
    """Return whether `node` is one of the products in `x * cos + rotate_half(x) * sin`."""
    sums = [consumer for consumer in node.successors() if consumer.op_type == "Add" and node.op_type == "Mul"]
    products = [get_producer(term, "Mul") for each in sums for term in each.inputs]
    halves = [get_producer(factor, "Concat") for each in filter(None, products) for factor in each.inputs]
    return any(get_producer(half, "Neg") for each in filter(None, halves) for half in each.inputs)


def _collect_consumer_types(node: ir.Node, depth: int = 3) -> set[str]:
    """Return the types of the consumers of `node`, and of theirs if they only rearrange its output."""
    op_types = set()
    for consumer in node.successors():
        op_types.add(consumer.op_type)
        if depth and consumer.op_type in ("Cast", "Concat", "Reshape", "Transpose"):
            op_types |= _collect_consumer_types(consumer, depth - 1)
    return op_types
