"""Every use of a private torch API. Each function has a test that fails if torch changes it."""

# ruff: noqa: SLF001

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

import torch
from torch import nn
lazy from torch._subclasses.fake_tensor import FakeTensorMode

BASE_MODULE_ATTRIBUTES = frozenset(vars(nn.Module()))
"""The attributes that `nn.Module` itself sets."""
get_module_tables = itemgetter(*(name for name, value in vars(nn.Module()).items() if isinstance(value, dict | set)))
"""Given `vars(module)`, returns the containers of its parameters, buffers, children and hooks."""
REQUIRED = sentinel("REQUIRED")
_META_ERROR_PATTERN = re.compile(r"\bmeta\b|data-(in)?dependent", re.IGNORECASE)
_FREE_TAGS = frozenset({torch.Tag.pointwise, torch.Tag.reduction, torch.Tag.view_copy, torch.Tag.inplace_view})


class Parameter(NamedTuple):
    """A formal parameter of a torch function."""

    name: str
    type: str = ""
    """As a schema spells it, such as `Optional[Tensor]`. Empty if any value fits."""
    default: Any = REQUIRED
    is_keyword_only: bool = False


class DispatchState(NamedTuple):
    """The thread's modes that change what a function computes."""

    gradient: str
    """`disabled` under `torch.no_grad`, `custom` inside an `autograd.Function`, else empty."""
    autocast: torch.dtype | None
    is_transformed: bool
    """Inside `torch.vmap` or another transform of `torch.func`."""


def get_dispatch_state() -> DispatchState | None:
    """Return None if gradients are enabled and no other mode is."""
    has_autocast = torch.is_autocast_enabled("cpu")
    is_transformed = torch._C._are_functorch_transforms_active()
    if torch.is_grad_enabled():
        if not has_autocast and not is_transformed:
            return None
        gradient = ""
    else:
        gradient = "disabled" if torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled() else "custom"
    return DispatchState(gradient, torch.get_autocast_dtype("cpu") if has_autocast else None, is_transformed)


def get_operator_namespace(function: Callable[..., Any]) -> str:
    """Return `aten` for a function of `torch.ops.aten`, and so on. Empty for a function outside `torch.ops`."""
    module_name = getattr(function, "__module__", None) or ""
    return module_name.rpartition(".")[2] if module_name.startswith(("torch._ops.", "torch.ops.")) else ""


def _list_overloads(namespace: str, name: str) -> list[Any]:
    packet = getattr(getattr(torch.ops, namespace), name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return []
    return [getattr(packet, overload) for overload in packet.overloads()]  # type: ignore[no-untyped-call]


@cache
def list_schemas(namespace: str, name: str) -> list[list[Parameter]]:
    """Return the parameters of each overload of an operator that returns tensors, without its `out` parameters."""
    schemas = (overload._schema for overload in _list_overloads(namespace, name))
    return [
        [
            Parameter(
                argument.name,
                str(argument.real_type),
                argument.default_value if argument.has_default_value() else REQUIRED,
                argument.kwarg_only,
            )
            for argument in schema.arguments
        ]
        for schema in schemas
        if "Tensor" in str(schema) and not any(argument.is_out for argument in schema.arguments)
    ]


def is_tagged_free(name: str) -> bool:
    """Return whether ATen declares its operator `name` to be elementwise, a reduction or a view."""
    return any(each.is_view or not _FREE_TAGS.isdisjoint(each.tags) for each in _list_overloads("aten", name))


def is_meta_device_error(error: BaseException) -> bool:
    """Return whether torch raised `error` because a tensor has no values. It has no exception class for that."""
    return isinstance(error, RuntimeError) and _META_ERROR_PATTERN.search(str(error)) is not None


def create_fake_tensor_mode() -> Any:
    """Return a mode in which new CPU tensors have no storage. Unlike meta tensors, they obey autocast."""
    return FakeTensorMode(allow_non_fake_inputs=True)


def get_child_modules(module: nn.Module) -> Mapping[str, nn.Module | None]:
    """Return the children of `module`. Unlike `named_children`, this keeps a child under each of its names."""
    return module._modules


def get_own_parameters(module: nn.Module) -> Mapping[str, torch.Tensor | None]:
    """Return the parameters of `module` without its children's."""
    return module._parameters


def get_own_buffers(module: nn.Module) -> Mapping[str, torch.Tensor | None]:
    """Return the buffers of `module` without its children's."""
    return module._buffers


def is_persistent_buffer(module: nn.Module, name: str) -> bool:
    """Return whether the state dict of `module` holds its buffer `name`."""
    return name not in module._non_persistent_buffers_set


def get_forward_hook_tables(module: nn.Module) -> tuple[dict[int, Any], ...]:
    """Return the mutable tables of the hooks that run before and after `forward`."""
    return module._forward_pre_hooks, module._forward_hooks


def count_backward_hooks(modules: Iterable[nn.Module], tensors: Iterable[torch.Tensor]) -> int:
    """Count the hooks of `modules` and `tensors` that run in the backward pass."""
    module_count = sum([len(module._backward_hooks) + len(module._backward_pre_hooks) for module in modules])
    return module_count + sum(
        [len(tensor._backward_hooks or ()) + len(tensor._post_accumulate_grad_hooks or ()) for tensor in tensors]
    )


def unwrap_compiled_module(module: nn.Module) -> nn.Module:
    """Return the module that `torch.compile` wrapped, or else `module`."""
    return getattr(module, "_orig_mod", module)


def is_packed_weights(value: object) -> bool:
    """Return whether `value` is an opaque object in which a quantized module keeps its weights."""
    return type(value) is torch._C.ScriptObject


def unpack_weights(packed: Any) -> Iterator[torch.Tensor]:
    """Yield the weights and biases in `packed`. A recurrent cell holds further packed objects."""
    if packed._has_method("unpack"):
        unpacked = packed.unpack()
        yield from (each for each in (unpacked if isinstance(unpacked, tuple) else [unpacked]) if each is not None)
    elif packed._has_method("__getstate__"):
        pending = [packed.__getstate__()]
        while pending:
            state = pending.pop()
            if isinstance(state, tuple | list):
                pending += reversed(state)
            elif is_packed_weights(state):
                yield from unpack_weights(state)
