"""Back-propagate with torch's autograd, and track which layer it is in.

Autograd runs its operations in the reverse of the order in which they were recorded. So a layer's backward pass starts
when autograd reaches one of its outputs, and ends when it reaches those of an earlier layer.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from dumpgraph.diagnostics import create_error
from dumpgraph.ir.layers import Layer
from dumpgraph.runtime.network import TORCH_ERRORS, Network
from dumpgraph.runtime.program import Program


def find_last_backward_index(program: Program) -> int:
    """Return the index of the node at which LBANN's backward pass stops: the first with trainable weights."""
    nodes = list(program.nodes.values())
    receives_gradient: dict[str, bool] = defaultdict(bool)
    last_index = len(nodes) - 1
    for node_index in reversed(range(len(nodes))):
        node = nodes[node_index]
        has_gradient = receives_gradient[node.layer.name] or not node.output_dims
        if any(program.weights[name].is_trainable for name in node.layer.weights):
            if not has_gradient:
                return 0  # behind a stop_gradient it never gets a gradient, so LBANN visits every layer
            last_index = node_index
        for parent, _ in node.inputs[: len(node.layer.inputs)]:
            receives_gradient[parent] |= has_gradient and node.type != "stop_gradient"
    return last_index


class BackwardPass:
    """Dispatches the per-layer backward hooks of `network` while autograd runs."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._nodes = list(network.program.nodes.values())
        self._last_index = find_last_backward_index(network.program)
        self._node_index = len(self._nodes)
        self._is_in_hook = False
        self._begin_hook: Callable[[Layer], None] | None = None
        self._end_hook: Callable[[Layer], None] | None = None

    def register_outputs(self, node_index: int, outputs: Sequence[Tensor]) -> None:
        """Record that `outputs` are those of the node at `node_index`."""
        for operation in {output.grad_fn for output in outputs}:
            if operation is not None:
                operation.register_prehook(partial(self._advance_to, node_index))

    def run(
        self, objective: Tensor, begin_hook: Callable[[Layer], None] | None, end_hook: Callable[[Layer], None] | None
    ) -> None:
        """Back-propagate from `objective`, and call `begin_hook` and `end_hook` around each layer."""
        self._node_index = len(self._nodes)
        self._begin_hook = begin_hook
        self._end_hook = end_hook
        if objective.requires_grad:
            try:
                with torch.autograd.set_multithreading_enabled(False):  # or a GPU's thread would call the hooks
                    torch.autograd.backward(objective)
            except TORCH_ERRORS as error:
                if self._is_in_hook:
                    raise
                if self._node_index == len(self._nodes):
                    raise create_error("the backward pass fails", self._network.program.location, str(error)) from error
                raise self._network.create_pass_error(self._nodes[self._node_index], "backward", error) from error
        if begin_hook or end_hook:
            self._advance_to(self._last_index)
        if end_hook:
            end_hook(self._nodes[self._last_index].layer)

    def _advance_to(self, target_index: int, gradients: object = None) -> None:
        """Call the hooks of all layers up to `target_index`, including those that autograd skips."""
        self._is_in_hook = True
        while self._node_index > max(target_index, self._last_index):
            if self._end_hook and self._node_index < len(self._nodes):
                self._end_hook(self._nodes[self._node_index].layer)
            self._node_index -= 1
            if self._begin_hook:
                self._begin_hook(self._nodes[self._node_index].layer)
        self._is_in_hook = False
