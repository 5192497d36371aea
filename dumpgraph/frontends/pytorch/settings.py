"""Convert Python values to the settings and constants of the IR."""

import enum
import numbers
from collections.abc import Mapping
from functools import cache, partial
from itertools import filterfalse, repeat
from types import CodeType, FunctionType

import torch
from torch import nn

from dumpgraph.frontends.pytorch.torch_internals import BASE_MODULE_ATTRIBUTES
from dumpgraph.ir.operands import MAX_INLINE_ELEMENTS, Constant, Setting, compute_digest, convert_float

_MAX_INDEX_LENGTH = 120
_MAX_CLOSURE_DEPTH = 4
_NUMBER_TYPES = (int, float)
_SEQUENCE_TYPES = (tuple, list)
_IGNORED_ATTRIBUTES = BASE_MODULE_ATTRIBUTES | {"inplace", "train", "requires_grad", "non_blocking"}


@cache
def format_dtype(dtype: torch.dtype) -> str:
    """Return `float32` for `torch.float32`."""
    return str(dtype).removeprefix("torch.")


def convert_setting(value: object, depth: int = 0) -> Setting:
    """Return `value` as a setting that is the same in every process. `depth` counts the closures around it."""
    if type(value) is int or type(value) is bool or type(value) is str:  # before the slow tests for abstract classes
        return value
    match value:
        case tuple() | list() | range():
            return tuple([item if type(item) is int else convert_setting(item, depth) for item in value])
        case float():
            return convert_float(float(value))
        case enum.Enum():
            return value.name
        case str():
            return str(value)
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return convert_float(float(value))
        case Mapping():
            return tuple((str(key), convert_setting(item, depth)) for key, item in value.items())
        case torch.Tensor():
            return "tensor"  # an operand
        case None | complex() | slice() | torch.dtype() | torch.layout():
            return str(value).removeprefix("torch.")
        case FunctionType() if depth < _MAX_CLOSURE_DEPTH:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = _describe_code(value.__code__), convert_setting((cells, value.__defaults__), depth + 1)
            return f"function {compute_digest(repr(parts).encode())}"
        case partial():
            return convert_setting((value.func, value.args, value.keywords), depth)
        case _ if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            return convert_setting(value.tolist())
    return type(value).__name__


def _describe_code(code: CodeType) -> object:
    constants = [_describe_code(each) if type(each) is CodeType else convert_setting(each) for each in code.co_consts]
    return code.co_code, code.co_names, constants


def read_public_attributes(module: nn.Module) -> dict[str, Setting]:
    """Return the attributes that are numbers, strings or lists of numbers."""
    attributes = vars(module)
    settings: dict[str, Setting] = {}
    for name in filterfalse(_IGNORED_ATTRIBUTES.__contains__, attributes):
        value = attributes[name]
        if name[0] == "_":
            continue
        if type(value) is int:
            settings[name] = value
        elif isinstance(value, (int, float, str)) or (
            isinstance(value, _SEQUENCE_TYPES) and value and all(map(isinstance, value, repeat(_NUMBER_TYPES)))
        ):
            settings[name] = convert_setting(value)
    return settings


def format_index(index: object) -> str:
    """Return a subscript as Python spells it, such as `[:, -1]`, without the parts that select everything."""
    items = [_format_index_item(item) for item in (index if isinstance(index, tuple) else (index,))]
    while len(items) > 1 and (items[-1] == "..." or (items[-1] == ":" and "..." not in items)):
        items.pop()
    text = f"[{', '.join(items)}]"
    return text if len(text) <= _MAX_INDEX_LENGTH else f"[<{compute_digest(text.encode())}>]"


def _format_index_item(item: object) -> str:
    if item is ...:
        return "..."
    if isinstance(item, slice):
        start, stop, step = (
            "" if bound in (None, default) else bound
            for bound, default in zip(
                (each if each is None else convert_setting(each) for each in (item.start, item.stop, item.step)),
                (0, None, 1),
                strict=True,
            )
        )
        return f"{start}:{stop}:{step}" if step else f"{start}:{stop}"
    setting = convert_setting(item)
    return str(list(setting) if isinstance(setting, tuple) else setting)


def create_constant(tensor: torch.Tensor, *, has_values: bool = True) -> Constant:
    """Return the elements of `tensor`, or their digest. They are unknown on the meta device."""
    if tensor.is_nested:
        return Constant(dtype=format_dtype(tensor.dtype))
    constant = Constant(None, tuple(tensor.shape), format_dtype(tensor.dtype))
    if tensor.is_meta or not has_values:
        return constant
    tensor = tensor.detach().cpu()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout is not torch.strided:
        sparse = tensor.to_sparse_coo().coalesce()  # type: ignore[no-untyped-call]
        return constant._replace(digest=compute_digest(_copy_bytes(sparse.indices()) + _copy_bytes(sparse.values())))
    if tensor.numel() > MAX_INLINE_ELEMENTS:
        return constant._replace(digest=compute_digest(_copy_bytes(tensor)))
    return constant._replace(value=convert_setting(tensor.flatten().tolist() if tensor.ndim else tensor.item()))


def _copy_bytes(tensor: torch.Tensor) -> bytes:
    return tensor.resolve_conj().resolve_neg().flatten().contiguous().view(torch.uint8).numpy().tobytes()
