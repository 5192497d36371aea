"""The elementwise operators."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from dumpgraph.frontends.lbann.layers.operators import OPERATORS
from dumpgraph.frontends.lbann.rules import require
from dumpgraph.runtime.kernels.losses import compute_weighted_log
from dumpgraph.runtime.kernels.registry import KERNELS, KernelContext, register_kernel
from dumpgraph.schema import operators_pb2 as pb


def _is_true(x: Tensor) -> Tensor:
    return x.abs() > 0  # NaN is false


def _round_half_away(x: Tensor) -> Tensor:
    """Halves go away from zero, where torch takes the even neighbour."""
    return torch.where(x.frac().abs() == 0.5, x.trunc() + x.sign(), x.round())


def _divide_or_zero(a: Tensor, b: Tensor) -> Tensor:
    is_finite = (a.detach() / b.detach()).isfinite()
    return torch.where(is_finite, a, 0) / torch.where(is_finite, b, 1)


def _clamp_inclusive(x: Tensor, lower: float, upper: float) -> Tensor:
    """Clamp `x`, and pass the gradient at the bounds too, which `torch.clamp` does not."""
    clamped = x.detach().clamp(lower, upper)
    return torch.where(clamped == x, x, clamped)


def _compute_sigmoid(x: Tensor) -> Tensor:
    epsilon = torch.finfo(x.dtype).eps
    return functional.hardtanh(x.sigmoid(), epsilon, 1 - epsilon)


_TORCH_FUNCTION_NAMES = """Abs Negative Sign Ceil Floor Reciprocal Square Sqrt Rsqrt Exp Expm1 Log Log1p Erf
    Cos Sin Tan Acos Asin Atan Cosh Sinh Tanh Acosh Asinh Atanh Selu Add Subtract Multiply Divide Pow"""
_COMPARISONS = {
    "Equal": torch.eq,
    "NotEqual": torch.ne,
    "Less": torch.lt,
    "LessEqual": torch.le,
    "Greater": torch.gt,
    "GreaterEqual": torch.ge,
}
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(torch, name.lower()) for name in _TORCH_FUNCTION_NAMES.split()},
    "Round": _round_half_away,
    "SafeReciprocal": lambda x: _divide_or_zero(torch.ones_like(x), x),
    "ErfInv": lambda x: _clamp_inclusive(x, -1, 1).erfinv(),
    "Gelu": partial(functional.gelu, approximate="tanh"),
    "Sigmoid": _compute_sigmoid,
    "LogSigmoid": functional.logsigmoid,
    "Softplus": functional.softplus,
    "Softsign": functional.softsign,
    "Mod": torch.fmod,
    "SafeDivide": _divide_or_zero,
    "SquaredDifference": lambda a, b: (a - b).square(),
    "Max": torch.maximum,
    "Min": torch.minimum,
    **_COMPARISONS,
    "LogicalNot": lambda x: ~_is_true(x),
    "LogicalAnd": lambda a, b: _is_true(a) & _is_true(b),
    "LogicalOr": lambda a, b: _is_true(a) | _is_true(b),
    "LogicalXor": lambda a, b: _is_true(a) ^ _is_true(b),
    "BinaryCrossEntropy": lambda a, b: -compute_weighted_log(b, a) - compute_weighted_log(1 - b, 1 - a),
    "SigmoidBinaryCrossEntropy": lambda a, b: functional.binary_cross_entropy_with_logits(
        a, _clamp_inclusive(b, 0, 1), reduction="none"
    ),
    "BooleanAccuracy": lambda a, b: (a >= 0.5) == (b >= 0.5),
    "BooleanFalseNegative": lambda a, b: (a < 0.5) & (b >= 0.5),
    "BooleanFalsePositive": lambda a, b: (a >= 0.5) & (b < 0.5),
}
_WITH_CONSTANT: dict[str, Callable[..., Tensor]] = {
    "AddConstant": operator.add,
    "Scale": operator.mul,
    "SubtractConstant": operator.sub,
    "ConstantSubtract": lambda x, constant: constant - x,
    "MaxConstant": lambda x, constant: x.maximum(x.new_tensor(constant)),
    "MinConstant": lambda x, constant: x.minimum(x.new_tensor(constant)),
    **{f"{name}Constant": compare for name, compare in _COMPARISONS.items()},
}


def _get_operands(context: KernelContext, count: int) -> list[Tensor]:
    """Return the first `count` inputs in the output's dims. Only their sizes must agree."""
    require(len(context.inputs) >= count, f"needs {count} parents, but has {len(context.inputs)}")
    return [context.reshape_output(operand) for operand in context.inputs[:count]]


def _apply_function(function: Callable[..., Tensor], count: int, params: Any, context: KernelContext) -> Tensor:
    return function(*_get_operands(context, count)).to(context.dtype)


def _apply_with_constant(function: Callable[..., Tensor], params: Any, context: KernelContext) -> Tensor:
    return function(*_get_operands(context, 1), params.constant).to(context.dtype)


KERNELS.update(
    {name: partial(_apply_function, function, OPERATORS[name].input_count) for name, function in _FUNCTIONS.items()}
)
KERNELS.update({name: partial(_apply_with_constant, function) for name, function in _WITH_CONSTANT.items()})


@register_kernel("Clamp")
def compute_clamp(params: pb.ClampOperator, context: KernelContext) -> Tensor:
    """As in LBANN, the gradient is 0 at and beyond the bounds."""
    [values] = _get_operands(context, 1)
    limit = torch.finfo(context.dtype).max
    return functional.hardtanh(values, max(params.min, -limit), min(params.max, limit))


@register_kernel("Select")
def compute_select(params: pb.SelectOperator, context: KernelContext) -> Tensor:
    condition_values, *others = _get_operands(context, 3 - params.constant_if_true - params.constant_if_false)
    if_true = context.create_full(params.value_if_true) if params.constant_if_true else others[0]
    if_false = context.create_full(params.value_if_false) if params.constant_if_false else others[-1]
    return torch.where((condition_values.detach() - params.value).abs() < params.epsilon, if_true, if_false)
