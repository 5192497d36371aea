"""Give real values to the placeholder tensors that a forward pass stored outside its module.

A `functools.cache` or a global variable would otherwise hand a meta tensor to the next real forward pass.
"""

import gc
import math
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from dumpgraph.frontends.pytorch.meta_device import CPU, MemoryBudget, MemoryLimitError
from dumpgraph.frontends.pytorch.pytree import list_tensors, map_leaves
from dumpgraph.frontends.pytorch.values import Value

OPERAND = sentinel("OPERAND")
MODEL_DEVICE = sentinel("MODEL_DEVICE")


@dataclass(slots=True)
class LoggedCall:
    """One call of a torch function, without references to its tensors."""

    function: Callable[..., Any]
    template: Any
    """`(args, kwargs)` as `create_template` returns them."""
    operands: Sequence[Value]
    sources: Sequence[Value]
    """The operands whose values the call reads."""
    outputs: Sequence[Value]


def create_template(args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Return `(args, kwargs)` with sentinels for the tensors, and for the device that the capture reported."""

    def replace(leaf: Any) -> Any:
        return OPERAND if isinstance(leaf, torch.Tensor) else MODEL_DEVICE if leaf is CPU else leaf

    return map_leaves(replace, (args, kwargs))


def materialize_escaped_tensors(values: Iterable[Value], log: Sequence[LoggedCall], device: torch.device) -> bool:
    """Release the tensors of `values`, and recompute on `device` those that are still referenced.

    Return False if some remain without values.
    """
    escaped = _release_tensors(values, device)
    if not escaped:
        return True
    try:
        real_tensors = _replay_calls(_select_calls(log, escaped), escaped, device)
        for value in reversed(list(escaped)):  # a view holds its base, so it goes first
            torch.utils.swap_tensors(escaped.pop(value), real_tensors[value].detach())  # type: ignore[no-untyped-call]
    except Exception, MemoryLimitError:
        return False
    return True


def _release_tensors(values: Iterable[Value], device: torch.device) -> dict[Value, torch.Tensor]:
    references = {}
    for value in values:
        if device != CPU or not value.storage.has_values or value.tensor.is_meta:
            references[value] = weakref.ref(value.tensor)
        del value.tensor
    if any(reference() is not None for reference in references.values()):
        gc.collect(1)
    return {value: tensor for value, reference in references.items() if (tensor := reference()) is not None}


def _select_calls(log: Sequence[LoggedCall], targets: Iterable[Value]) -> list[LoggedCall]:
    """Return the calls that `targets` depend on. A view shares its list of writes with its base."""
    needed_storages = {id(value.storage.writes) for value in targets}
    selected = []
    for call in reversed(log):
        if any(id(value.storage.writes) in needed_storages for value in call.outputs):
            needed_storages.update(id(value.storage.writes) for value in call.sources)
            selected.append(call)
    return selected[::-1]


def _replay_calls(calls: list[LoggedCall], targets: Iterable[Value], device: torch.device) -> dict[Value, torch.Tensor]:
    budget = MemoryBudget()
    for value in {*targets, *(value for call in calls for value in (*call.operands, *call.outputs))}:
        budget.reserve(math.prod(value.layout.shape), value.layout.dtype)
    tensors: dict[Value, torch.Tensor] = {}

    def get_tensor(value: Value) -> torch.Tensor:
        if value not in tensors:
            if value.original is None:  # only its shape, dtype and device are read
                return torch.empty(value.layout.shape, dtype=value.layout.dtype, device=device)
            tensors[value] = value.original.detach().clone()
        return tensors[value]

    for call in calls:
        args, kwargs = _fill_template(call.template, map(get_tensor, call.operands), device)
        with torch.no_grad():
            result = call.function(*args, **kwargs)
        tensors.update(zip(call.outputs, list_tensors(result), strict=False))
    return {value: get_tensor(value) for value in targets}


def _fill_template(template: Any, operands: Iterable[torch.Tensor], device: torch.device) -> Any:
    remaining = iter(operands)
    return map_leaves(
        lambda leaf: next(remaining) if leaf is OPERAND else device if leaf is MODEL_DEVICE else leaf, template
    )
