"""Find and replace the tensors in nested containers."""

import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from types import MemberDescriptorType
from typing import Any

import torch
from torch import nn

SCALAR_TYPES = frozenset({type(None), bool, int, float, str})
_SEQUENCE_TYPES = (tuple, list)
_DATA_MODULES = ("argparse", "collections", "types", "__main__")
"""The standard library's other objects, such as loggers and queues, may be in use by other threads."""


@cache
def is_data_class(object_type: type) -> bool:
    """Return whether the attributes of an `object_type` instance may hold a model's state, inputs or outputs."""
    package = object_type.__module__.partition(".")[0]
    if issubclass(object_type, torch.Tensor | type | type(sys)):
        return False
    return package in _DATA_MODULES or package not in sys.stdlib_module_names


@cache
def get_slots(object_type: type) -> tuple[MemberDescriptorType, ...]:
    """Return the descriptors of the `__slots__` of `object_type` and its bases."""
    python_classes = (base for base in object_type.__mro__ if "__slots__" in vars(base))
    return tuple(slot for base in python_classes for slot in vars(base).values() if type(slot) is MemberDescriptorType)


def find_named_tensors(
    root: object, root_name: str = "", opaque_types: tuple[type, ...] = ()
) -> Iterator[tuple[str, torch.Tensor]]:
    """Yield the tensors in containers and in the attributes of objects other than `opaque_types`, with their paths."""
    visited: set[int] = set()
    pending: list[tuple[str, object, bool]] = [(root_name, root, False)]
    while pending:
        name, value, is_in_object = pending.pop()
        if is_in_object and id(value) in visited:  # attributes may form cycles, and often repeat a tensor
            continue
        visited.add(id(value))
        value_type: type = type(value)
        items = _list_items(value)
        if isinstance(value, torch.Tensor):
            yield name, value
        elif items is None and is_data_class(value_type) and not isinstance(value, (nn.Module, *opaque_types)):
            slots = [(slot.__name__, getattr(value, slot.__name__, None)) for slot in get_slots(value_type)]
            items = [*getattr(value, "__dict__", {}).items(), *slots]
            is_in_object = True
        pending += [(f"{name}.{key}" if name else str(key), item, is_in_object) for key, item in reversed(items or [])]


def are_positional(paths: Sequence[str]) -> bool:
    """Return whether the `paths` from `find_named_tensors` are ascending indices, as those of nested tuples are."""
    keys = [path.split(".") for path in paths if path]
    if not all(key.isdecimal() for path_keys in keys for key in path_keys):
        return False
    indices = [list(map(int, path_keys)) for path_keys in keys]
    return indices == sorted(indices)


def _list_items(value: object) -> list[tuple[Any, Any]] | None:
    if isinstance(value, _SEQUENCE_TYPES):
        return list(enumerate(value))
    if isinstance(value, Mapping):
        return list(value.items())
    if dataclasses.is_dataclass(type(value)):
        return [(field.name, getattr(value, field.name, None)) for field in dataclasses.fields(value)]  # type: ignore[arg-type]
    return None


def list_tensors(value: object) -> list[torch.Tensor]:
    """Return the tensors in the tuples, lists, slices, mappings and dataclasses of `value`."""
    if isinstance(value, torch.Tensor):
        return [value]
    items: Iterable[object]
    if isinstance(value, _SEQUENCE_TYPES):
        items = value
    elif type(value) is dict:
        items = value.values()
    elif type(value) is slice:
        items = value.start, value.stop, value.step
    else:
        items = [item for _, item in _list_items(value) or ()]
    return [tensor for item in items if type(item) not in SCALAR_TYPES for tensor in list_tensors(item)]


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Rebuild the tuples, lists, slices and dicts of `value` with `function` applied to all else but scalars."""
    value_type = type(value)
    if value_type is dict:
        return {key: item if type(item) in SCALAR_TYPES else map_leaves(function, item) for key, item in value.items()}
    if isinstance(value, _SEQUENCE_TYPES) and value_type is not torch.Size:
        items = [item if type(item) in SCALAR_TYPES else map_leaves(function, item) for item in value]
        return tuple(items) if value_type is tuple else getattr(value, "_make", value_type)(items)
    if value_type is slice:
        return slice(*map_leaves(function, (value.start, value.stop, value.step)))
    return function(value)


def map_tensors(function: Callable[[torch.Tensor], torch.Tensor], value: Any) -> Any:
    """Rebuild `value` as `map_leaves` does, with `function` applied to its tensors."""
    if isinstance(value, torch.Tensor):
        return function(value)
    return map_leaves(lambda leaf: function(leaf) if isinstance(leaf, torch.Tensor) else leaf, value)
