"""One spelling for the axes and Einstein sums of PyTorch and ONNX operations."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_letters

from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Setting
from dumpgraph.ir.shapes import Dims

AXIS_SETTINGS = frozenset(
    {"dim", "dims", "dim0", "dim1", "dim2", "dimension", "source", "destination", "axis", "axes", "axis0", "axis1"}
)
REDUCTION_OPCODES = frozenset(
    {
        *(OpCode.REDUCE_MEAN, OpCode.REDUCE_SUM, OpCode.REDUCE_MAX, OpCode.REDUCE_MIN),
        *(OpCode.VARIANCE, OpCode.STANDARD_DEVIATION),
    }
)
_PER_AXIS_SETTINGS = ("dim", "kernel_size", "stride", "padding", "output_padding", "dilation", "output_size")
_EXCHANGED_AXES = (("dim0", "dim1"), ("axis0", "axis1"))
_SELECTING_OPCODES = (OpCode.SLICE, OpCode.SPLIT, OpCode.GATHER, OpCode.UNFOLD)


def collapse_per_axis(name: str, setting: Setting) -> Setting:
    """Return one number for a tuple of equal numbers, if PyTorch accepts both for the parameter `name`."""
    if name in _PER_AXIS_SETTINGS and isinstance(setting, tuple) and len(set(setting)) == 1:
        return setting[0]
    return setting


def find_axis_rank(opcode: OpCode, operands: Sequence[Dims], outputs: Sequence[Dims]) -> int | None:
    """Return the rank that the negative axes of an operation count from, or None if it is not certain."""
    if opcode in (OpCode.UNKNOWN, OpCode.IF, OpCode.LOOP):
        return None
    if opcode in (OpCode.CONCATENATE, OpCode.STACK):
        references = outputs
    elif opcode in _SELECTING_OPCODES or opcode.descriptor.kind in (Kind.POOLING, Kind.NORMALIZATION):
        references = operands[:1]
    else:
        references = [*operands, *outputs]
    ranks = {None if dims is None else len(dims) for dims in references}
    return ranks.pop() if len(ranks) == 1 else None


def normalize_settings(opcode: OpCode, settings: Mapping[str, Setting], rank: int | None) -> dict[str, Setting]:
    """Return `settings` in a normal form. `rank` is from `find_axis_rank`."""
    normal = dict(settings)
    if opcode is OpCode.EINSUM and isinstance(equation := settings.get("equation"), str):
        normal["equation"] = _normalize_equation(equation)
    if rank:
        for name in AXIS_SETTINGS.intersection(settings):
            normal[name] = normalize_axes(opcode, settings[name], rank)
    for first, second in _EXCHANGED_AXES if opcode is OpCode.TRANSPOSE else ():
        axes = [axis for axis in (normal.get(first), normal.get(second)) if type(axis) is int]
        if len(axes) == 2:
            normal[first], normal[second] = sorted(axes)
    return normal


def normalize_axes(opcode: OpCode, axes: Setting, rank: int) -> Setting:
    """Return `axes` counted from 0, and sorted if their order is immaterial."""
    if type(axes) is int:
        return axes + rank if -rank <= axes < 0 else axes
    if not isinstance(axes, tuple):
        return axes
    indices = [axis + rank if -rank <= axis < 0 else axis for axis in axes if type(axis) is int]
    if len(indices) < len(axes):
        return axes
    return tuple(sorted(indices) if opcode in REDUCTION_OPCODES or opcode is OpCode.FLIP else indices)


def _normalize_equation(equation: str) -> str:
    """Name the indices in the order of their first use."""
    equation = equation.replace(" ", "")
    letters = re.findall("[a-zA-Z]", equation)
    if "->" not in equation:  # the implicit output is alphabetical, so renaming could transpose it
        free_letters = sorted(letter for letter in letters if letters.count(letter) == 1)
        equation += ("->..." if "..." in equation else "->") + "".join(free_letters)
    return equation.translate(str.maketrans(dict(zip(dict.fromkeys(letters), ascii_letters, strict=False))))
