"""Index the modules and tensors of a model by attribute path."""

from collections import deque
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import torch
from torch import nn

from dumpgraph.frontends.pytorch.pytree import SCALAR_TYPES
from dumpgraph.frontends.pytorch.torch_internals import (
    BASE_MODULE_ATTRIBUTES,
    count_backward_hooks,
    get_child_modules,
    get_own_buffers,
    get_own_parameters,
    is_packed_weights,
    is_persistent_buffer,
)


@dataclass(slots=True)
class StoredTensor:
    """A tensor that a module holds."""

    name: str
    tensor: torch.Tensor
    is_checkpointed: bool


class ModuleTree:
    """Also finds what torch does not register: modules and tensors in plain attributes, lists and dicts."""

    def __init__(self, root: nn.Module) -> None:
        self.root = root
        self.tensors: dict[int, StoredTensor] = {}
        """By id. Tied weights have the first name that torch gives them."""
        self.packed_weights: dict[str, Any] = {}
        """The opaque weights of quantized modules, by the module's prefix."""
        self._parents: dict[int, dict[int, str]] = {id(root): {}}
        """For each module, its name in each module that holds it, all by id."""
        self._registered_ids = {id(root)}
        self._modules: list[nn.Module] = []  # keeps the ids valid
        unregistered: list[StoredTensor] = []
        pending = [("", root)]
        while pending:
            prefix, module = pending.pop()
            self._modules.append(module)
            for name, tensor in (*get_own_parameters(module).items(), *get_own_buffers(module).items()):
                if tensor is not None and id(tensor) not in self.tensors:
                    self.tensors[id(tensor)] = StoredTensor(prefix + name, tensor, is_persistent_buffer(module, name))
            registered = get_child_modules(module)
            self._registered_ids.update(map(id, registered.values()))
            children = []
            for name, member in (*registered.items(), *_find_plain_members(module)):
                if isinstance(member, nn.Module):
                    if id(member) not in self._parents:
                        children.append((f"{prefix}{name}.", member))
                    self._parents.setdefault(id(member), {}).setdefault(id(module), name)
                elif isinstance(member, torch.Tensor):
                    unregistered.append(StoredTensor(prefix + name, member, is_checkpointed=False))
                elif member is not None:
                    self.packed_weights[f"{prefix}{name}.".replace("_packed_params.", "")] = member
            pending += reversed(children)
        for stored in unregistered:
            self.tensors.setdefault(id(stored.tensor), stored)

    def count_gradient_hooks(self) -> int:
        """Count the backward hooks of all modules and tensors."""
        return count_backward_hooks(self._modules, [stored.tensor for stored in self.tensors.values()])

    def is_scope(self, module: nn.Module) -> bool:
        """Return False for a stateless module made in `forward`, as in `nn.ReLU()(x)`, and a `Sequential`'s slice."""
        if id(module) in self._registered_ids:
            return True
        return bool(get_own_parameters(module)) or (bool(get_child_modules(module)) and id(module) in self._parents)

    def get_relative_name(self, caller: nn.Module, module: nn.Module) -> str:
        """Return the attribute path from `caller` to `module`. A shared module has one for each caller."""
        direct_parents = self._parents.get(id(module), {})
        if name := direct_parents.get(id(caller)):
            return name
        pending = deque([(id(module), "")])
        visited: set[int] = set()
        while pending:
            member_id, suffix = pending.popleft()
            parents = self._parents.get(member_id, {})
            if id(caller) in parents:
                return parents[id(caller)] + suffix
            pending.extend((parent, f".{name}{suffix}") for parent, name in parents.items() if parent not in visited)
            visited.update(parents)
        return next(iter(direct_parents.values()), type(module).__name__)


def _find_plain_members(module: nn.Module) -> list[tuple[str, object]]:
    """Return the modules, tensors and packed weights in the attributes of `module`, breadth first."""
    members = []
    attributes = vars(module)
    names = filterfalse(BASE_MODULE_ATTRIBUTES.__contains__, attributes)
    candidates = [(name, attributes[name]) for name in names if type(attributes[name]) not in SCALAR_TYPES]
    visited = set()
    for name, value in candidates:  # grows meanwhile
        if type(value) in (list, tuple, dict):
            elements = value.values() if type(value) is dict else value
            if not SCALAR_TYPES.issuperset(map(type, elements)) and id(value) not in visited:
                visited.add(id(value))
                items = value.items() if type(value) is dict else enumerate(value)
                candidates += [(f"{name}.{key}", item) for key, item in items if type(item) not in SCALAR_TYPES]
        elif isinstance(value, (nn.Module, torch.Tensor)) or is_packed_weights(value):
            members.append((name, value))
    return members
