"""Tell the numbers that a model reads from its weights or data, as with `.item()`, from its constants.

Python arithmetic cannot be traced. So the pass runs again with each such number slightly changed, and whatever changes
with them is recorded as unknown.
"""

from collections.abc import Sequence

import torch

from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.layers import Layer, Op
from dumpgraph.ir.operands import Constant, Operand, WeightsOperand

UNKNOWN_SETTING = "data-dependent"
_UNKNOWN_EXPRESSION = "data_dependent(w)"
_PERTURBATION = 2**-6
"""Large enough to change a bfloat16 number."""


def perturb_tensor(tensor: torch.Tensor) -> torch.Tensor:
    """Return `tensor` with each element moved away from zero, so that few comparisons change their outcome."""
    return torch.where(tensor == 0, _PERTURBATION, tensor.detach() * (1 + _PERTURBATION))


def erase_read_numbers(layers: Sequence[Layer], perturbed_layers: Sequence[Layer], ops: OpTable) -> None:
    """Erase the operands and settings of `layers` that differ in `perturbed_layers`, until the passes diverge."""
    for layer, perturbed in zip(layers, perturbed_layers, strict=False):
        if _describe_structure(layer) != _describe_structure(perturbed):
            return
        if layer.operands and perturbed.operands:
            layer.operands = tuple(map(_erase_operand, layer.operands, perturbed.operands, strict=True))
        if layer.op.settings != perturbed.op.settings:
            layer.op = _erase_settings(layer.op, perturbed.op, ops)


def _describe_structure(layer: Layer) -> object:
    return layer.op.type, layer.scope, layer.inputs, layer.weights, list(map(type, layer.operands or ()))


def _erase_operand(operand: Operand, perturbed: Operand) -> Operand:
    if operand != perturbed:
        if isinstance(operand, Constant):
            return Constant(None, operand.dims, operand.dtype)
        if isinstance(operand, WeightsOperand):
            return WeightsOperand(operand.names, _UNKNOWN_EXPRESSION)
    return operand


def _erase_settings(op: Op, perturbed: Op, ops: OpTable) -> Op:
    changed_names = {name for name, value in op.settings.items() if value != perturbed.settings.get(name)}
    general = op if op.opcode is perturbed.opcode else perturbed  # `alpha=1` makes a weighted sum a plain one
    return ops.get_op(
        op.type,
        general.opcode,
        {name: UNKNOWN_SETTING if name in changed_names else value for name, value in op.settings.items()},
        kind=general.kind,
        default_names=op.default_names - changed_names,
        traits=op.traits,
        spellings={name: value for name, value in op.spellings.items() if name not in changed_names},
    )
