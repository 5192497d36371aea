"""Infer the results of the functions whose meta kernels are slow, too strict or missing.

A rule returns None for a case that it does not cover, invalid arguments included, and leaves that to torch.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


def expand_per_axis(value: Any, axis_count: int) -> tuple[int, ...]:
    """Return a stride, padding or window with one element for each axis."""
    values = tuple(map(int, value if isinstance(value, (tuple, list)) else (value,)))
    return values * axis_count if len(values) == 1 else values


def _create_result(operand: Tensor, *dims: int) -> Tensor:
    """Equals `operand.new_empty(dims)`, whose meta kernel is written in Python and four times slower."""
    return torch.empty(dims, dtype=operand.dtype, device=operand.device)


def _create_like(tensor: Tensor) -> Tensor | None:
    return _create_result(tensor, *tensor.shape) if tensor.is_contiguous() and tensor.is_floating_point() else None


def _infer_elementwise(input: Tensor, *_: Any, **options: Any) -> Tensor | None:  # noqa: A002
    return None if "out" in options else _create_like(input)


def _infer_arithmetic(*operands: Any, **options: Any) -> Tensor | None:
    if options or len(operands) != 2 or not isinstance(operands[0], Tensor):
        return None
    left, right = operands
    if isinstance(right, Tensor):
        sizes = zip(reversed(left.shape), reversed(right.shape), strict=False)
        if (
            right.dtype != left.dtype
            or right.ndim > left.ndim
            or any(right_size not in (1, size) for size, right_size in sizes)
        ):
            return None
    elif not isinstance(right, (int, float)):
        return None
    return _create_like(left)


def _infer_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:  # noqa: A002
    if weight.ndim != 2 or input.shape[-1:] != weight.shape[1:] or input.dtype != weight.dtype:
        return None
    has_valid_bias = bias is None or bias.shape == weight.shape[:1]
    return _create_result(input, *input.shape[:-1], weight.shape[0]) if has_valid_bias else None


def _infer_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, **options: Any) -> Tensor | None:  # noqa: A002
    if options or not mat1.ndim == mat2.ndim == 2 or not input.dtype == mat1.dtype == mat2.dtype:
        return None
    row_count, inner_size = mat1.shape
    return _create_result(mat1, row_count, mat2.shape[1]) if mat2.shape == (inner_size, *input.shape) else None


def _infer_embedding(input: Tensor, weight: Tensor, **_: Any) -> Tensor | None:  # noqa: A002
    is_valid = input.dtype == torch.int64 and weight.ndim == 2
    return _create_result(weight, *input.shape, weight.shape[1]) if is_valid else None


def _infer_softmax(input: Tensor, dim: int | None = None, dtype: object = None, **_: Any) -> Tensor | None:  # noqa: A002
    return _create_like(input) if dtype is None and dim is not None and -input.ndim <= dim < input.ndim else None


def _infer_convolution(
    input: Tensor,  # noqa: A002
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor | None:
    if isinstance(padding, str) or input.ndim != weight.ndim or input.dtype != weight.dtype:
        return None
    steps = (expand_per_axis(value, input.ndim - 2) for value in (stride, padding, dilation))
    axes = zip(input.shape[2:], weight.shape[2:], *steps, strict=True)
    sizes = [(size + 2 * pad - spacing * (window - 1) - 1) // step + 1 for size, window, step, pad, spacing in axes]
    if input.shape[1] != weight.shape[1] * groups or min(sizes) < 1:
        return None
    return _create_result(input, input.shape[0], weight.shape[0], *sizes)


def _infer_adaptive_pooling(input: Tensor, output_size: Any) -> Tensor | None:  # noqa: A002
    sizes = expand_per_axis(output_size, 2)
    is_valid = len(sizes) == 2 and min(sizes) > 0 and input.ndim == 4 and input.numel() and input.is_floating_point()
    return _create_result(input, *input.shape[:2], *sizes) if is_valid and input.is_contiguous() else None


def _infer_batch_norm(input: Tensor, running_mean: Tensor | None, *_: Any, **__: Any) -> Tensor | None:  # noqa: A002
    return _create_like(input) if running_mean is not None and running_mean.shape == input.shape[1:2] else None


def _infer_layer_norm(input: Tensor, normalized_shape: Sequence[int], *_: Any, **__: Any) -> Tensor | None:  # noqa: A002
    return _create_like(input) if input.shape[-len(normalized_shape) :] == tuple(normalized_shape) else None


def _infer_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None, *_: Any, **options: Any
) -> Tensor | None:
    if attn_mask is not None or not query.ndim == key.ndim == 4 or not query.dtype == key.dtype == value.dtype:
        return None
    batch, heads, length, width = query.shape
    has_valid_heads = heads % key.shape[1] == 0 if options.get("enable_gqa") else heads == key.shape[1]
    if not has_valid_heads or (len(key), key.shape[3]) != (batch, width) or key.shape[:3] != value.shape[:3]:
        return None
    return _create_result(query, batch, heads, length, value.shape[3])


def _infer_recurrence(sequence: Tensor, state: Any, *rest: Any) -> tuple[Tensor, ...] | None:
    """The meta kernel iterates over the time steps."""
    if not isinstance(rest[0], list | tuple) or not isinstance(rest[1], bool):  # a packed sequence
        return None
    states = [state] if isinstance(state, Tensor) else state
    directions = 2 if rest[-2] else 1
    output = _create_result(sequence, *sequence.shape[:-1], directions * states[0].shape[-1])
    return (output, *(torch.empty_like(each) for each in states))


def _infer_grouped_product(rows: Tensor, experts: Tensor, *_: Any, **__: Any) -> Tensor | None:
    """The meta kernel takes only bfloat16."""
    is_valid = rows.ndim == 2 and experts.ndim == 3 and rows.shape[1] == experts.shape[1]
    return _create_result(rows, len(rows), experts.shape[2]) if is_valid else None


def _infer_flex_attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> tuple[Tensor, ...]:
    """The operator also returns the log-sum-exp and the maximum of each row of scores."""
    statistics = (query.new_empty(query.shape[:-1], dtype=torch.float32) for _ in range(2))
    return query.new_empty(*query.shape[:-1], value.shape[-1]), *statistics


def _infer_gradients(outputs: Any, inputs: Any = None, *_: Any, **options: Any) -> tuple[Tensor, ...] | None:
    """The pass builds no autograd graph. Without `inputs`, this is the attribute `Tensor.grad`."""
    if inputs is None:
        return None
    batch_dims = options["grad_outputs"][0].shape[:1] if options.get("is_grads_batched") else ()
    return tuple(tensor.new_empty((*batch_dims, *tensor.shape)) for tensor in inputs)


SHAPE_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("relu", "gelu", "silu", "tanh", "sigmoid", "rsqrt", "neg"), _infer_elementwise),
    **dict.fromkeys(("add", "sub", "mul", "div", "pow", "iadd", "radd", "rmul"), _infer_arithmetic),
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), _infer_convolution),
    **dict.fromkeys(("lstm", "gru", "rnn_tanh", "rnn_relu"), _infer_recurrence),
    **dict.fromkeys(("softmax", "log_softmax"), _infer_softmax),
    "embedding": _infer_embedding,
    "linear": _infer_linear,
    "addmm": _infer_addmm,
    "adaptive_avg_pool2d": _infer_adaptive_pooling,
    "batch_norm": _infer_batch_norm,
    "layer_norm": _infer_layer_norm,
    "scaled_dot_product_attention": _infer_attention,
    "flex_attention": _infer_flex_attention,
    "grad": _infer_gradients,
    "grouped_mm": _infer_grouped_product,
}
