"""Call torch functions on the meta device, and build a module without allocating its weights."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from dumpgraph.frontends.pytorch.deferred import compute_deferred_tensor, is_deferred, record_recipe
from dumpgraph.frontends.pytorch.functions import FunctionInfo, classify_function
from dumpgraph.frontends.pytorch.pytree import list_tensors, map_tensors
from dumpgraph.frontends.pytorch.shape_rules import SHAPE_RULES
from dumpgraph.frontends.pytorch.torch_internals import create_fake_tensor_mode, is_meta_device_error
from dumpgraph.ir.opcodes import OpCode

CPU = torch.device("cpu")
META = torch.device("meta")
MAX_REAL_ELEMENTS = 1 << 22
"""Masks, positions and inputs up to this size have values, so that a model can read them."""
MAX_REAL_ELEMENTS_PER_MODULE = 1 << 24
"""A constructor's further tables are deferred."""
MAX_REAL_BYTES = 4 << 30
_TABLE_FACTORIES = {"zeros", "ones", "full", "eye"}
_SIZED_FACTORIES = {*_TABLE_FACTORIES, "empty", "rand", "randn", "randint"}
_METADATA_OPCODES = (OpCode.RESHAPE, OpCode.REINTERPRET, OpCode.TRANSPOSE, OpCode.COPY, OpCode.STOP_GRADIENT)
"""In place, these change a tensor's dims or `requires_grad`."""

type Arguments = tuple[Sequence[Any], dict[str, Any]]


class DataDependentError(BaseException):
    """The model read the values of a meta tensor. No `except Exception` in the model may catch it."""


class UnsupportedLayoutError(DataDependentError):
    """The meta device cannot represent a sparse, nested or quantized operand."""


class MemoryLimitError(BaseException):
    """Real tensors would take more than `MAX_REAL_BYTES`."""


class MemoryBudget:
    """Counts the bytes of real tensors."""

    def __init__(self) -> None:
        self._byte_count = 0

    def reserve(self, element_count: int, dtype: torch.dtype) -> None:
        """Add a tensor, and raise MemoryLimitError if the total exceeds `MAX_REAL_BYTES`."""
        self._byte_count += element_count * dtype.itemsize
        if self._byte_count > MAX_REAL_BYTES:
            raise MemoryLimitError


def is_data_dependent_error(error: BaseException) -> bool:
    """Return whether real tensors would have avoided `error`."""
    return isinstance(error, DataDependentError) or is_meta_device_error(error)


def is_dense(tensor: torch.Tensor) -> bool:
    """Return whether `tensor` is neither sparse, nested nor quantized."""
    return tensor.layout is torch.strided and not tensor.is_nested and not tensor.is_quantized


def is_integer_scalar(tensor: torch.Tensor) -> bool:
    """Return whether `tensor` can serve as a size or an index."""
    return tensor.ndim == 0 and tensor.dtype in (torch.int64, torch.int32) and not tensor.is_meta


def convert_to_meta(tensor: torch.Tensor) -> torch.Tensor:
    """Return a tensor with the dims, strides and dtype of `tensor`, and no values."""
    if tensor.is_meta:
        return tensor
    if not is_dense(tensor):
        raise UnsupportedLayoutError
    if torch.func.debug_unwrap(tensor) is not tensor:  # this keeps the mapped axes of `torch.vmap`
        return tensor.to(META)
    return _create_empty(tensor, META)


def _create_empty(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


def estimate_result_elements(info: FunctionInfo, arguments: Arguments, tensors: Sequence[torch.Tensor]) -> int:
    """Return the size that a factory is given, or else the size of `tensors` broadcast together."""
    args, kwargs = arguments
    if info.name.removeprefix("new_") in _SIZED_FACTORIES:
        shapes = [arg for arg in (*args, kwargs.get("size")) if isinstance(arg, tuple | list)]
        sizes = [size for size in (shapes[0] if shapes else args) if isinstance(size, int)]
        return math.prod(sizes * 2 if info.name == "eye" and len(sizes) == 1 else sizes)
    reversed_shapes = (reversed(tensor.shape) for tensor in tensors if is_dense(tensor))
    return math.prod(map(max, zip_longest(*reversed_shapes, fillvalue=1)))


def cast_without_transfer(args: Sequence[Any], kwargs: dict[str, Any]) -> torch.Tensor:
    """Apply the dtype and memory copy of `to(device, dtype)`, and ignore the device."""
    tensor: torch.Tensor = args[0]
    for target in (*args[1:], *kwargs.values()):
        if isinstance(target, (torch.dtype, torch.Tensor)):
            tensor = tensor.to(target if isinstance(target, torch.dtype) else target.dtype)
    return tensor.clone() if kwargs.get("copy") else tensor


def place_on_cpu(info: FunctionInfo, arguments: Arguments) -> Arguments:
    """Return `arguments` such that the function creates its result on the CPU."""
    args, kwargs = arguments
    return (args, {**kwargs, "device": CPU}) if info.ignores_first_values or "device" in kwargs else arguments


def place_on_meta(info: FunctionInfo, arguments: Arguments, tensors: Sequence[torch.Tensor]) -> Arguments:
    """Return `arguments`, which hold `tensors`, without values. Raise DataDependentError if the function reads them."""
    if info.reads_values:
        raise DataDependentError
    args, kwargs = arguments
    if not all(tensor.is_meta for tensor in tensors):
        others, kwargs = map_tensors(
            lambda each: each if is_integer_scalar(each) else convert_to_meta(each), (args[1:], kwargs)
        )
        args = (*map_tensors(convert_to_meta, args[:1]), *others)
    if info.ignores_first_values or "device" in kwargs or info.name in _SIZED_FACTORIES:
        kwargs = {**kwargs, "device": META}
    return args, kwargs


def call_on_meta(function: Callable[..., Any], info: FunctionInfo, arguments: Arguments) -> Any:
    """Call `function` on the result of `place_on_meta`, through its shape rule if that applies."""
    args, kwargs = arguments
    rule = SHAPE_RULES.get(info.name)
    try:
        result = rule(*args, **kwargs) if rule else None
    except TypeError:  # an overload with other parameters
        result = None
    if result is None:
        return function(*args, **kwargs)
    return args[0] if info.is_in_place or kwargs.get("inplace") else result


def call_with_autocast(function: Callable[..., Any], arguments: Arguments) -> Any:
    """Call `function` on meta tensors as autocast does on CPU tensors."""
    with create_fake_tensor_mode():
        args, kwargs = map_tensors(lambda each: _create_empty(each, CPU) if each.is_meta else each, arguments)
        result = function(*args, **kwargs)
    return map_tensors(lambda tensor: _create_empty(tensor, META), result)


class ConstructionMode(TorchFunctionMode):
    """Creates weights on the meta device. Small tables keep their values, because constructors often read them.

    With `budget`, all tensors are real until it is exhausted.
    """

    def __init__(self, budget: MemoryBudget | None = None) -> None:
        self._budget = budget
        self._real_element_count = 0

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        info = classify_function(func)
        arguments = args, kwargs or {}
        if info.is_query:
            return func(*args, **arguments[1])
        tensors = list_tensors(arguments)
        if info.name == "set":  # weight.data = ...
            return func(*args) if all(tensor.is_meta == args[0].is_meta for tensor in tensors) else None
        has_meta_operand = any(tensor.is_meta for tensor in tensors)
        if not has_meta_operand and self._reserve_result(info, arguments):
            return _call_on_cpu(func, info, arguments)
        if has_meta_operand and _writes_elements(info):
            result = tensors[0]  # an initializer, whose meta kernel is slow to import and has no effect
            if not result.is_meta:
                _write_deferred_values(func, arguments)
        elif info.is_device_transfer:
            result = cast_without_transfer(*arguments)
        else:
            result = call_on_meta(func, info, place_on_meta(info, arguments, tensors))
        if any(map(is_deferred, tensors)) or _is_table_factory(info, arguments):
            _defer_call(func, info, arguments, result)
        return result

    def _reserve_result(self, info: FunctionInfo, arguments: Arguments) -> bool:
        """Return whether the result may have values."""
        if info.name not in _SIZED_FACTORIES:
            return True
        element_count = estimate_result_elements(info, arguments, ())
        if self._budget:
            self._budget.reserve(element_count, torch.get_default_dtype())
            return True
        available = min(MAX_REAL_ELEMENTS, MAX_REAL_ELEMENTS_PER_MODULE - self._real_element_count)
        if info.name == "empty" or element_count > available:  # torch.nn creates all weights with `empty`
            return False
        self._real_element_count += element_count
        return True


def _call_on_cpu(function: Callable[..., Any], info: FunctionInfo, arguments: Arguments) -> Any:
    if info.is_device_transfer:
        return cast_without_transfer(*arguments)
    args, kwargs = place_on_cpu(info, arguments)
    return function(*args, **kwargs)


def _writes_elements(info: FunctionInfo) -> bool:
    changes_metadata = info.name == "resize" or (info.opcode in _METADATA_OPCODES and info.name != "copy")
    return info.is_in_place and not changes_metadata


def _is_table_factory(info: FunctionInfo, arguments: Arguments) -> bool:
    return info.name in _TABLE_FACTORIES and estimate_result_elements(info, arguments, ()) <= MAX_REAL_ELEMENTS


def _defer_call(function: Callable[..., Any], info: FunctionInfo, arguments: Arguments, result: Any) -> None:
    is_write = info.is_in_place or bool(arguments[1].get("inplace")) or arguments[1].get("out") is not None
    if isinstance(result, torch.Tensor):
        record_recipe(function, partial(_call_on_cpu, function, info), arguments, result, is_write=is_write)


def _write_deferred_values(function: Callable[..., Any], arguments: Arguments) -> None:
    """Call `function`, which writes to a real tensor, if its meta operands can be computed."""

    def compute_tensor(tensor: torch.Tensor) -> torch.Tensor:
        values = compute_deferred_tensor(tensor)
        return tensor if values is None else values

    args, kwargs = arguments = map_tensors(compute_tensor, arguments)
    if not any(tensor.is_meta for tensor in list_tensors(arguments)):
        function(*args, **kwargs)
