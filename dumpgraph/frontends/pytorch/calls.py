"""Track which module is running."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.nn.utils.parametrize import ParametrizationList

from dumpgraph.frontends.pytorch.module_tree import ModuleTree
from dumpgraph.ir.layers import Port


@dataclass(slots=True, eq=False)
class ModuleCall:
    """One call of a module."""

    module: nn.Module
    scope: tuple[str, ...]
    """The module's own name comes last."""
    call_indices: tuple[int, ...] = ()
    """As in `Layer.call`."""
    callee_counts: dict[str, int] = field(default_factory=dict)
    """How often it has called each module, by name."""
    result_ports: Sequence[Port] = ()


class CallStack:
    """Follows the module calls of the thread that creates it."""

    def __init__(self, tree: ModuleTree, finish_leaf_call: Callable[[ModuleCall, object], object]) -> None:
        """`finish_leaf_call` receives each call without callees and its result, and returns the result to use."""
        self._tree = tree
        self._finish_leaf_call = finish_leaf_call
        self._thread_id = threading.get_ident()
        self._callers: list[ModuleCall] = []
        self.current = ModuleCall(tree.root, ())
        self.scope_types: dict[tuple[str, ...], str] = {}
        self.parametrization_depth = 0
        """Above 0 while a parametrization computes a weight. That belongs to the module that owns the weight."""

    @contextmanager
    def track_calls(self) -> Iterator[None]:
        """Register global hooks, which leave the model's own alone and also see modules made in `forward`."""
        with (
            register_module_forward_pre_hook(self._enter_module),
            register_module_forward_hook(self._exit_module, always_call=True),  # type: ignore[arg-type]
        ):
            yield

    def _enter_module(self, module: nn.Module, args: object) -> None:
        if threading.get_ident() != self._thread_id:
            return
        caller = self.current
        self._callers.append(caller)
        if type(module) is ParametrizationList:
            self.parametrization_depth += 1
        if self.parametrization_depth or module is caller.module or not self._tree.is_scope(module):
            return
        name = self._tree.get_relative_name(caller.module, module)
        call_index = caller.callee_counts.get(name, 0)
        caller.callee_counts[name] = call_index + 1
        self.current = ModuleCall(module, (*caller.scope, name))
        if call_index or caller.call_indices:
            self.current.call_indices = (*(caller.call_indices or (0,) * len(caller.scope)), call_index)
        self.scope_types[self.current.scope] = type(module).__name__

    def _exit_module(self, module: nn.Module, args: object, result: object) -> object:
        if threading.get_ident() != self._thread_id:
            return result
        if type(module) is ParametrizationList:
            self.parametrization_depth -= 1
        caller = self._callers.pop()
        if not self.current.callee_counts and (self.current is not caller or not self._callers):
            result = self._finish_leaf_call(self.current, result)
        self.current = caller
        return result
