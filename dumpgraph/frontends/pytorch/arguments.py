"""Bind the arguments of a torch function to its parameters, so that every spelling of a call gives one record."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch

from dumpgraph.frontends.pytorch.functions import get_declared_name
from dumpgraph.frontends.pytorch.torch_internals import REQUIRED, Parameter, get_operator_namespace, list_schemas

type BoundArguments = list[tuple[Parameter, Any]]

_RUNTIME_OPTIONS = frozenset(
    {
        *("device", "pin_memory", "non_blocking", "copy", "memory_format", "layout", "generator", "requires_grad"),
        *("inplace", "out", "_stacklevel", "return_indices", "cudnn_enabled", "implicit"),
    }
)
"""These do not change the values of a result."""
_CANONICAL_NAMES = frozendict(
    self="input", axis="dim", keepdims="keepdim", train="training", split_size_or_sections="split_size"
)
_POSITIONAL_NAMES = frozendict(
    getitem=("input", "index"), setitem=("input", "index", "value"), einsum=("equation",), type=("input", "dtype")
)
"""For functions that have neither a signature nor a schema."""
_PYTHON_TYPES: Mapping[str, Any] = frozendict(
    Tensor=(torch.Tensor, numbers.Number),
    number=numbers.Number,
    float=(float, numbers.Real, torch.Tensor),
    int=(int, numbers.Integral, torch.Tensor),
    bool=bool,
    str=str,
    ScalarType=torch.dtype | type,
)


@dataclass(slots=True)
class _Overload:
    parameters: list[Parameter]
    names: frozenset[str]
    positional_names: list[str]
    has_variadic_sizes: bool
    """Its last positional parameter may be spread, as in `x.permute(0, 2, 1)`."""


def bind_arguments(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> BoundArguments:
    """Return each parameter with its argument or default, in declaration order, without the runtime options."""
    keywords = {_CANONICAL_NAMES.get(name, name): kwargs[name] for name in kwargs if name not in _RUNTIME_OPTIONS}
    for overload in _list_overloads(function):
        bound = _match_overload(overload, args, keywords)
        if bound is not None:
            return bound
    names = _POSITIONAL_NAMES.get(get_declared_name(function).strip("_"), ("input", "other"))
    return [
        *(
            (Parameter(names[index] if index < len(names) else f"argument{index}"), arg)
            for index, arg in enumerate(args)
        ),
        *((Parameter(name), keywords[name]) for name in sorted(keywords)),
    ]


@lru_cache(maxsize=4096)
def _list_overloads(function: Callable[..., Any]) -> list[_Overload]:
    """Return the overloads of `function`. The longest comes first, so that explicit defaults select the same one."""
    declared_name = get_declared_name(function)
    name = declared_name.strip("_")
    if name in _POSITIONAL_NAMES:
        return []
    signatures = _read_python_signature(function)
    if not signatures:
        namespace = get_operator_namespace(function) or "aten"
        signatures = list_schemas(namespace, name) or list_schemas(namespace, declared_name)
    is_method = getattr(function, "__qualname__", "").startswith("TensorBase.")
    return [_create_overload(row, is_method=is_method) for row in sorted(signatures, key=len, reverse=True)]


def _create_overload(signature: list[Parameter], *, is_method: bool) -> _Overload:
    parameters = list(map(_normalize_parameter, signature))
    positional = [parameter for parameter in parameters if not parameter.is_keyword_only]
    if is_method:  # `x.where(condition, y)` is `torch.where(condition, x, y)`
        positional.sort(key=lambda parameter: parameter.name != "input")
    return _Overload(
        parameters,
        names=frozenset(parameter.name for parameter in parameters),
        positional_names=[parameter.name for parameter in positional],
        has_variadic_sizes=0 < len(positional) <= 2 and "List[int]" in positional[-1].type,
    )


def _normalize_parameter(parameter: Parameter) -> Parameter:
    if parameter.default is REQUIRED and parameter.type.startswith("Optional["):
        parameter = parameter._replace(default=None)
    return parameter._replace(name=_CANONICAL_NAMES.get(parameter.name, parameter.name))


def _read_python_signature(function: Callable[..., Any]) -> list[list[Parameter]]:
    if inspect.isfunction(function):
        with suppress(ValueError, NameError):  # it wraps a builtin, or an annotation is for type checkers only
            declared = inspect.signature(function).parameters.values()
            if not any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in declared):
                return [list(map(_convert_parameter, declared))]
    return []


def _convert_parameter(parameter: inspect.Parameter) -> Parameter:
    return Parameter(
        parameter.name,
        "Any[Tensor]" if "Tensor" in str(parameter.annotation) else "",
        REQUIRED if parameter.default is parameter.empty else parameter.default,
        parameter.kind is parameter.KEYWORD_ONLY,
    )


def _match_overload(overload: _Overload, args: Sequence[Any], keywords: Mapping[str, Any]) -> BoundArguments | None:
    positional_count = len(overload.positional_names)
    if overload.has_variadic_sizes and len(args) >= positional_count:
        *leading, last = args[:positional_count]
        if last is not None and not isinstance(last, (tuple, list)):
            args = [*leading, tuple(args[len(leading) :])]
    if len(args) > positional_count or not overload.names.issuperset(keywords):
        return None
    arguments = dict(zip(overload.positional_names, args, strict=False))
    if not arguments.keys().isdisjoint(keywords):
        return None
    arguments |= keywords
    bound = []
    for parameter in overload.parameters:
        name, schema_type, default, _ = parameter
        value = arguments.get(name, default)
        if value is not default and schema_type and not _has_type(value, schema_type):
            value = default if value is None else REQUIRED  # a Python wrapper passes None for a default
        if value is REQUIRED:
            return None
        if name not in _RUNTIME_OPTIONS:
            bound.append((parameter, value))
    return bound


def _has_type(value: object, schema_type: str) -> bool:
    if schema_type in _PYTHON_TYPES:
        return isinstance(value, _PYTHON_TYPES[schema_type])
    container, _, item_type = schema_type.removesuffix("]").partition("[")
    if container == "Optional":
        return value is None or _has_type(value, item_type)
    if container == "List":
        if isinstance(value, (tuple, list)):
            return all(_has_type(item, item_type) for item in value)
        return item_type == "int" and isinstance(value, numbers.Integral)  # one size for all axes
    return True
