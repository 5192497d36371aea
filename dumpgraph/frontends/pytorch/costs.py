"""Count the multiply-adds (MACs) of one call of a torch function."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch

from dumpgraph.frontends.einsum import count_einsum_macs
from dumpgraph.frontends.pytorch.functions import FunctionInfo
from dumpgraph.frontends.pytorch.opcode_table import is_free_function
from dumpgraph.frontends.pytorch.pytree import list_tensors
from dumpgraph.ir.opcodes import OpCode


class FunctionCall(NamedTuple):
    """A call that has returned."""

    info: FunctionInfo
    arguments: Mapping[str, Any]
    """By parameter name, with defaults."""
    tensors: Sequence[torch.Tensor]
    """The tensor operands in the operation's order, with packed weights unpacked."""
    output: torch.Tensor
    is_weights: Callable[[torch.Tensor], bool]


def count_macs(call: FunctionCall) -> int | None:
    """Return the MACs of `call`, or None unless it has a cost rule or is known to have none."""
    name = call.info.name
    opcode = call.info.opcode
    rule = _RULES_BY_NAME.get(name) or _RULES_BY_OPCODE.get(opcode)
    if rule is None:
        return 0 if opcode.is_free or (opcode is OpCode.OTHER and is_free_function(name)) else None
    if any(tensor.is_nested for tensor in call.tensors):
        return rule(call) if opcode is OpCode.LINEAR else None
    if any(tensor.layout is not torch.strided for tensor in call.tensors):
        return _count_sparse_product(call) if rule in (_count_product, _count_linear) else None
    return rule(call)


def get_factors(call: FunctionCall) -> Sequence[torch.Tensor]:
    """Return the two factors of a matrix product, which follow the addend of `addmm` and the like."""
    return call.tensors[1:3] if "add" in call.info.name else call.tensors[:2]


def get_kernel_dims(call: FunctionCall) -> tuple[int, ...]:
    """Return the window of a convolution."""
    return tuple(call.tensors[1].shape[:1] if call.info.name == "conv_tbc" else get_kernel(call).shape[2:])


def get_kernel(call: FunctionCall) -> torch.Tensor:
    """Return the weights of a convolution, which follow the addend of a fused one."""
    return call.tensors[2 if "add" in call.info.name else 1]


def is_transposed_convolution(call: FunctionCall) -> bool:
    """Return whether a convolution is transposed, by its name or by its argument."""
    return call.info.opcode is OpCode.DECONVOLUTION or bool(call.arguments.get("transposed"))


def _count_convolution(call: FunctionCall) -> int:
    kernel = get_kernel(call)
    if call.info.name == "conv_tbc":
        return call.output.numel() * math.prod(kernel.shape[:2])
    return (call.tensors[0] if is_transposed_convolution(call) else call.output).numel() * math.prod(kernel.shape[1:])


def _count_linear(call: FunctionCall) -> int:
    return call.output.numel() * call.tensors[1].shape[-1]


def _count_bilinear(call: FunctionCall) -> int:
    return call.output.numel() * math.prod(call.tensors[2].shape[1:])


def _count_product(call: FunctionCall) -> int:
    left, right = get_factors(call)
    return call.output.numel() * left.shape[-1] if left.ndim and right.ndim else 0  # `inner` accepts scalars


def _count_sparse_product(call: FunctionCall) -> int | None:
    """Each stored element of the one sparse matrix meets one row or column of the dense one."""
    factors = get_factors(call)
    sparse = [factor for factor in factors if factor.layout is not torch.strided]
    if len(sparse) != 1 or sparse[0].ndim != 2 or sparse[0].is_meta or not sparse[0].numel():
        return None
    stored = sparse[0].coalesce() if sparse[0].is_sparse else sparse[0]
    return call.output.numel() * factors[0].shape[-1] * stored.values().numel() // stored.numel()


def _count_tensordot(call: FunctionCall) -> int:
    """Each contracted axis is in both operands and not in the result."""
    left, right = call.tensors[:2]
    if left.ndim + right.ndim == call.output.ndim:
        return call.output.numel()
    return math.isqrt(left.numel() * right.numel() * call.output.numel())


def _count_matrix_chain(call: FunctionCall) -> int:
    """torch multiplies in the cheapest order. The first and the last factor may be vectors."""
    first, *_, last = call.tensors
    sizes = [len(first) if first.ndim == 2 else 1, *map(len, call.tensors[1:]), last.shape[1] if last.ndim == 2 else 1]

    @cache
    def count_span(start: int, stop: int) -> int:
        costs = (
            count_span(start, split) + count_span(split, stop) + sizes[start] * sizes[split] * sizes[stop]
            for split in range(start + 1, stop)
        )
        return min(costs, default=0)

    return count_span(0, len(call.tensors))


def _count_matrix_power(call: FunctionCall) -> int | None:
    """torch squares repeatedly. A negative exponent needs an inverse."""
    exponent: int = call.arguments["n"]
    product_count = max(exponent.bit_length() + exponent.bit_count() - 2, 0)
    return None if exponent < 0 else product_count * call.output.numel() * call.output.shape[-1]


def _count_grouped_product(call: FunctionCall) -> int:
    """Offsets assign each row or column of a matrix to one group."""
    left, right = call.tensors[:2]
    return math.prod(left.shape[-2:] if right.ndim == 2 else left.shape) * right.shape[-1]


def _count_einsum(call: FunctionCall) -> int | None:
    equation = call.arguments.get("equation")
    return count_einsum_macs(equation, [each.shape for each in call.tensors]) if isinstance(equation, str) else None


def _count_attention(call: FunctionCall) -> int:
    query, key, value = call.tensors[:3]
    return math.prod(call.output.shape[:-1]) * key.shape[-2] * (query.shape[-1] + value.shape[-1])


def _count_multi_head_attention(call: FunctionCall) -> int:
    query, key, value = call.tensors[:3]
    arguments = call.arguments
    if arguments.get("static_k") is not None:
        key_count = arguments["static_k"].shape[1]
    else:
        key_count = key.shape[1] if call.info.name.startswith("native") else len(key)
    key_count += (arguments.get("bias_k") is not None) + bool(arguments.get("add_zero_attn"))
    projection_macs = (2 * query.numel() + key.numel() + value.numel()) * query.shape[-1]
    return int(projection_macs + 2 * query.numel() * key_count)


def _count_recurrence(call: FunctionCall) -> int:
    """Every weight matrix is applied once to each step of each sequence."""
    state_count = len(list_tensors((call.arguments["hx"], call.arguments.get("batch_sizes"))))
    sequence, *others = call.tensors
    return math.prod(sequence.shape[:-1]) * sum(each.numel() for each in others[state_count:] if each.ndim == 2)


type _CostRule = Callable[[FunctionCall], int | None]

_RULES_BY_OPCODE: dict[OpCode, _CostRule] = {
    **dict.fromkeys((OpCode.CONVOLUTION, OpCode.DECONVOLUTION), _count_convolution),
    **dict.fromkeys((OpCode.LSTM, OpCode.GRU, OpCode.RNN), _count_recurrence),
    OpCode.LINEAR: _count_linear,
    OpCode.BILINEAR: _count_bilinear,
    OpCode.GROUPED_LINEAR: _count_grouped_product,
    OpCode.MATMUL: _count_product,
    OpCode.EINSUM: _count_einsum,
    OpCode.ATTENTION: _count_attention,
    OpCode.MULTI_HEAD_ATTENTION: _count_multi_head_attention,
}
_RULES_BY_NAME: dict[str, _CostRule] = {
    **dict.fromkeys(("linalg_multi_dot", "chain_matmul"), _count_matrix_chain),
    **dict.fromkeys(("matrix_power", "linalg_matrix_power"), _count_matrix_power),
    **dict.fromkeys(
        ("affine_grid", "affine_grid_generator"), lambda call: call.output.numel() * call.tensors[0].shape[-1]
    ),
    "tensordot": _count_tensordot,
    "addbmm": lambda call: call.tensors[1].numel() * call.tensors[2].shape[-1],
    "linalg_vecdot": lambda call: math.prod(torch.broadcast_shapes(*(tensor.shape for tensor in call.tensors))),  # type: ignore[no-untyped-call]
    "linear_cross_entropy": lambda call: math.prod(call.tensors[0].shape[:-1]) * call.tensors[1].numel(),
}
