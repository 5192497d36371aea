"""What a layer is given: settings, tensors, weights and constants."""

import math
from collections.abc import Buffer, Sequence
from typing import NamedTuple
lazy import hashlib

from dumpgraph.ir.shapes import format_dims

type Setting = bool | int | float | str | tuple[Setting, ...]

MAX_INLINE_ELEMENTS = 16
"""A constant with more elements is recorded by its digest."""
_MAX_FORMATTED_ITEMS = 8
_MAX_EXPRESSION_LENGTH = 120


class Constant(NamedTuple):
    """A value that the model's code or file fixes. With neither `value` nor `digest`, it is unknown."""

    value: Setting | None = None
    """A scalar, or the elements of a small tensor in row-major order."""
    dims: tuple[int, ...] = ()
    dtype: str = ""
    """Empty for a number of the host language."""
    digest: str = ""

    @property
    def is_known(self) -> bool:
        """Whether the value or its digest was available."""
        return self.value is not None or bool(self.digest)


class WeightsOperand(NamedTuple):
    """Weights, or a tensor that is computed from weights alone and has no layer."""

    names: tuple[str, ...]
    expression: str = ""
    """How it is computed, such as `transpose(w)`. It contains no names, and is empty for the weights themselves."""


type Operand = int | WeightsOperand | Constant | None
"""An int is an index into `Layer.inputs`. None is an optional operand that is omitted."""


def convert_float(value: float) -> Setting:
    """Return `value`, or a string for infinity and NaN: JSON has neither, and NaN is unequal to itself."""
    return value if math.isfinite(value) else str(value)


def compute_digest(data: Buffer) -> str:
    """Return the digest that stands for the elements or the long expression in `data`."""
    return hashlib.sha256(data).hexdigest()[:16]


def format_setting(value: Setting | None) -> str:
    """Return `value` for a report, with long lists truncated."""
    if isinstance(value, tuple):
        items = [format_setting(item) for item in value[:_MAX_FORMATTED_ITEMS]]
        if len(value) > _MAX_FORMATTED_ITEMS:
            items.append("...")
        return items[0] if len(items) == 1 else f"[{', '.join(items)}]"
    if value is None:
        return "unset"
    return str(value).lower() if isinstance(value, bool) else str(value)


def format_constant(constant: Constant) -> str:
    """Return the value of `constant`, or else its dims and digest."""
    if constant.value is not None:
        return format_setting(constant.value)
    return f"<{format_dims(constant.dims)} {constant.digest[:8] or 'unknown'}>"


def derive_weights(function: str, operands: Sequence[WeightsOperand | Constant], settings: str = "") -> WeightsOperand:
    """Return the operand that `function` computes from `operands`. Its size does not grow with the depth."""
    names = tuple(dict.fromkeys(name for each in operands if isinstance(each, WeightsOperand) for name in each.names))
    name_indices = {name: index for index, name in enumerate(names)}
    arguments = []
    for operand in operands:
        if isinstance(operand, Constant):
            arguments.append(operand.digest or repr(operand.value))
        elif len(names) == 1:
            arguments.append(operand.expression or "w")
        else:
            arguments.append(f"{operand.expression or 'w'}{[name_indices[name] for name in operand.names]}")
    expression = f"{function}({', '.join(filter(None, [*arguments, settings]))})"
    if len(expression) > _MAX_EXPRESSION_LENGTH:
        expression = f"{function}<{compute_digest(expression.encode(errors='replace'))}>"
    return WeightsOperand(names, expression)
