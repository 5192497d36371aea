"""Save and restore the Python state that is reachable from a module."""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import filterfalse
from operator import is_
from types import MemberDescriptorType
from typing import Any

import torch
from torch import nn

from dumpgraph.frontends.pytorch.pytree import get_slots, is_data_class
from dumpgraph.frontends.pytorch.torch_internals import (
    BASE_MODULE_ATTRIBUTES,
    get_forward_hook_tables,
    get_module_tables,
)

MAX_SAVED_ARRAY_BYTES = 1 << 24
_MUTABLE_CONTAINER_TYPES = (dict, list, set, deque)
_SKIPPED_TYPES = frozenset(
    {type(None), bool, int, float, str, bytes, torch.dtype, torch.device, torch.Size, torch.Tensor, nn.Parameter}
)


@contextmanager
def preserve_module_state(root: nn.Module, arguments: object) -> Iterator[None]:
    """Put `root` in evaluation mode. On exit, restore the containers and objects that it and `arguments` reach."""
    snapshot = _Snapshot([root, arguments])
    try:
        for module in snapshot.modules:
            vars(module)["training"] = False  # an overridden `eval` may change weights
            _suspend_sharding_hooks(module)
        yield
    finally:
        snapshot.restore()


def _suspend_sharding_hooks(module: nn.Module) -> None:
    """FSDP's hooks communicate with other ranks and swap the parameters; they do not change what is computed."""
    for table in get_forward_hook_tables(module):
        if table:
            for key, hook in list(table.items()):
                if (getattr(hook, "__module__", None) or "").startswith("torch.distributed.fsdp"):
                    del table[key]


@cache
def _is_plain_module(object_type: type) -> bool:
    """Return whether `object_type` is a module that keeps all its state in `__dict__`."""
    is_container = issubclass(object_type, _MUTABLE_CONTAINER_TYPES)
    return not is_container and not get_slots(object_type) and issubclass(object_type, nn.Module)


class _Snapshot:
    def __init__(self, pending: list[Any]) -> None:
        self.modules: list[nn.Module] = []
        self._empty_containers: list[Any] = []
        self._dicts: list[tuple[dict[Any, Any], dict[Any, Any]]] = []
        self._restorers: list[Callable[[], object]] = []
        visited: set[int] = set()
        for value in pending:  # grows meanwhile
            object_type: type = type(value)
            if object_type in _SKIPPED_TYPES or id(value) in visited:
                continue
            visited.add(id(value))
            if object_type is dict:
                self._dicts.append((value, value.copy()))
                pending += value.values()
            elif object_type is tuple:
                pending += value
            elif _is_plain_module(object_type):
                self._save_module(value, pending)
            else:
                self._save_state(value, pending)

    def restore(self) -> None:
        for container in filter(None, self._empty_containers):
            container.clear()
        for current, saved in self._dicts:
            if list(current) != list(saved):
                current.clear()
            current.update(saved)
        for restore in self._restorers:
            restore()

    def _save_module(self, module: nn.Module, pending: list[Any]) -> None:
        """A faster `_save`. Most of a module's attributes are empty tables of hooks."""
        self.modules.append(module)
        attributes = vars(module)
        self._dicts.append((attributes, attributes.copy()))
        tables = get_module_tables(attributes)
        self._empty_containers += filterfalse(None, tables)
        pending += filter(None, tables)
        pending += map(attributes.__getitem__, attributes.keys() - BASE_MODULE_ATTRIBUTES)

    def _save_state(self, value: Any, pending: list[Any]) -> None:
        """Record how to restore `value`, and append the objects that it refers to to `pending`."""
        object_type: type = type(value)
        if issubclass(object_type, _MUTABLE_CONTAINER_TYPES):
            if not value:
                self._empty_containers.append(value)
            elif issubclass(object_type, dict):
                saved = dict(value.items())
                self._restorers.append(partial(_restore_mapping, value, saved))
                pending += saved.values()
            else:
                items = list(value)
                self._restorers.append(partial(_restore_collection, value, items))
                pending += items
        elif issubclass(object_type, tuple):
            pending += value
        elif object_type is torch.Generator:
            self._restorers.append(partial(value.set_state, value.get_state()))
        elif object_type is random.Random:
            self._restorers.append(partial(value.setstate, value.getstate()))
        elif object_type.__module__.startswith("numpy"):
            self._save_numpy_object(value)
        if is_data_class(object_type):
            if issubclass(object_type, nn.Module):
                self.modules.append(value)
            with suppress(AttributeError):
                pending.append(object.__getattribute__(value, "__dict__"))
            for slot in get_slots(object_type):
                try:
                    pending.append(slot.__get__(value))
                    self._restorers.append(partial(slot.__set__, value, pending[-1]))
                except AttributeError:
                    self._restorers.append(partial(_clear_slot, slot, value))

    def _save_numpy_object(self, value: Any) -> None:
        numpy = sys.modules["numpy"]
        if type(value) is numpy.ndarray:
            if value.flags.writeable and value.nbytes <= MAX_SAVED_ARRAY_BYTES:
                self._restorers.append(partial(numpy.copyto, value, value.copy()))
        elif hasattr(value, "bit_generator"):
            self._restorers.append(partial(setattr, value.bit_generator, "state", value.bit_generator.state))
        elif isinstance(value, numpy.random.RandomState):
            self._restorers.append(partial(value.set_state, value.get_state()))


def _restore_mapping(mapping: dict[Any, Any], saved: dict[Any, Any]) -> None:
    if list(mapping) != list(saved) or not all(map(is_, mapping.values(), saved.values(), strict=True)):
        mapping.clear()
        for key, value in saved.items():  # some subclasses add in `update`, or refuse it
            mapping[key] = value


def _restore_collection(collection: Any, saved: list[Any]) -> None:
    if len(collection) != len(saved) or not all(map(is_, collection, saved, strict=True)):
        collection.clear()
        (collection.update if isinstance(collection, set) else collection.extend)(saved)


def _clear_slot(slot: MemberDescriptorType, owner: object) -> None:
    with suppress(AttributeError):
        slot.__delete__(owner)
