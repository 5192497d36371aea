"""Classify a torch function by what it does with its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dumpgraph.frontends.pytorch.opcode_table import find_opcode
from dumpgraph.frontends.pytorch.torch_internals import get_operator_namespace
from dumpgraph.ir.opcodes import OpCode

_QUERIES = {
    *("shape", "size", "dim", "ndim", "ndimension", "numel", "nelement", "len", "stride", "dtype", "layout"),
    *("element_size", "is_contiguous", "is_floating_point", "is_complex", "is_nested", "is_sparse", "is_meta"),
    *("is_cuda", "is_quantized", "requires_grad", "grad_fn", "hash", "set_grad_enabled"),
}
_VALUE_READERS = {"item", "tolist", "numpy", "array", "equal", "allclose", "is_nonzero", "contains"}
_NUMBER_CONVERSIONS = {"__bool__", "__int__", "__float__", "__index__", "__complex__"}
_AUGMENTED_OPERATORS = "add sub mul div truediv pow floordiv mod and or xor lshift rshift"
_IN_PLACE_METHODS = {"__setitem__", "__set__", *(f"__i{name}__" for name in _AUGMENTED_OPERATORS.split())}
_DEVICE_TRANSFERS = {"to", "type_as", "cpu", "cuda"}
_BUILTIN_NAMESPACES = ("", "aten", "quantized", "torchvision")


@dataclass(slots=True, frozen=True)
class FunctionInfo:
    """What holds for every call of one torch function."""

    name: str
    """Without leading and trailing underscores."""
    opcode: OpCode
    is_query: bool
    """It returns a tensor's metadata, and computes nothing."""
    reads_values: bool
    is_in_place: bool
    """It changes its first argument."""
    ignores_first_values: bool
    """It reads only the dims or dtype of its first argument, as `zeros_like` does."""
    ignores_other_values: bool
    """It reads only the dims, dtype or device of its other arguments, as `expand_as` does."""
    is_device_transfer: bool


def get_declared_name(function: Callable[..., Any]) -> str:
    """Return the name of `function` with its underscores. For a property's getter, return the property's."""
    name: str = getattr(function, "__name__", type(function).__name__)
    if name == "__get__":
        descriptor = function.__self__  # type: ignore[attr-defined]
        name = getattr(descriptor, "fget", descriptor).__name__
    return name.partition(".")[0]  # an operator's overload follows a dot


@lru_cache(maxsize=4096)
def classify_function(function: Callable[..., Any]) -> FunctionInfo:
    """Return the `FunctionInfo` of a function that a `TorchFunctionMode` receives."""
    declared_name = get_declared_name(function)
    name = declared_name.strip("_")
    opcode = find_opcode(name)
    if get_operator_namespace(function) not in _BUILTIN_NAMESPACES and (opcode is None or opcode.is_free):
        opcode = OpCode.UNKNOWN  # a custom operator may compute anything
    has_in_place_suffix = declared_name.endswith("_") and not declared_name.endswith("__")
    return FunctionInfo(
        name,
        opcode or OpCode.OTHER,
        is_query=name in _QUERIES and not has_in_place_suffix,
        reads_values=name in _VALUE_READERS or declared_name in _NUMBER_CONVERSIONS,
        is_in_place=has_in_place_suffix or declared_name in _IN_PLACE_METHODS,
        ignores_first_values=name.endswith("_like") or name.startswith("new_"),
        ignores_other_values=name == "to" or name.endswith("_as"),
        is_device_transfer=name in _DEVICE_TRANSFERS,
    )
