"""Put the settings of PyTorch and ONNX layers into their normal forms, also inside bodies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from dumpgraph.ir.graph import Weights
from dumpgraph.ir.layers import Layer, Op
from dumpgraph.ir.normal_forms import (
    REDUCTION_OPCODES,
    collapse_per_axis,
    find_axis_rank,
    normalize_axes,
    normalize_settings,
)
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Constant, Setting, WeightsOperand
from dumpgraph.ir.shapes import Dims

NORMALIZED_FRAMEWORKS = ("pytorch", "onnx")
"""The LBANN frontend records normal forms itself."""


class LayerNormalizer:
    """In its results, `Op.spellings` has the recorded values of exactly those settings that it has rewritten."""

    def __init__(self) -> None:
        self._get_function_op = cache(_normalize_function)
        self._get_module_op = cache(self._normalize_bodies)

    def normalize_layers(self, layers: Sequence[Layer], weights: Mapping[str, Weights]) -> list[Layer]:
        """Return `layers` in normal form. `weights` may lack those whose dims are unknown."""
        normal_layers = []
        for layer in layers:
            op = layer.op
            operands = layer.operands
            if op.bodies:
                op = self._get_module_op(op)
            elif op.settings:
                output_dims = [tensor.dims for tensor in layer.outputs]
                rank = find_axis_rank(op.opcode, _list_operand_dims(layer, layers, weights), output_dims)
                op = self._get_function_op(op, rank)
                # Since opset 18, the axes of an ONNX reduction are an operand.
                if rank and operands and "noop_with_empty_axes" in op.settings and op.opcode in REDUCTION_OPCODES:
                    operands = [
                        each._replace(value=normalize_axes(op.opcode, each.value, rank))
                        if index == 1 and isinstance(each, Constant) and each.value is not None
                        else each
                        for index, each in enumerate(operands)
                    ]
            if op is not layer.op or operands is not layer.operands:
                layer = layer.copy_with_inputs(layer.inputs)
                layer.op = op
                layer.operands = operands
            normal_layers.append(layer)
        return normal_layers

    def _normalize_bodies(self, op: Op) -> Op:
        bodies = tuple(body._replace(layers=tuple(self.normalize_layers(body.layers, {}))) for body in op.bodies)
        settings = dict(op.settings)
        if op.opcode not in (OpCode.IF, OpCode.LOOP):
            # An attribute of a module means what it does as the argument of that name.
            for layer in bodies[0].layers:
                for name, spelling in layer.op.spellings.items():
                    if name in op.settings and collapse_per_axis(name, op.settings[name]) == spelling:
                        settings[name] = layer.op.settings[name]
            settings = {name: collapse_per_axis(name, value) for name, value in settings.items()}
        return _replace_settings(replace(op, bodies=bodies), settings)


def _normalize_function(op: Op, rank: int | None) -> Op:
    return _replace_settings(op, normalize_settings(op.opcode, op.settings, rank))


def _replace_settings(op: Op, settings: Mapping[str, Setting]) -> Op:
    spellings = {name: value for name, value in op.settings.items() if value != settings[name]}
    return replace(op, settings=settings, spellings=spellings) if spellings or op.spellings else op


def _list_operand_dims(layer: Layer, layers: Sequence[Layer], weights: Mapping[str, Weights]) -> list[Dims]:
    dims: list[Dims] = []
    for operand in layer.get_operands():
        if isinstance(operand, int):
            producer, output_index = layer.inputs[operand]
            dims.append(layers[producer].outputs[output_index].dims)
        elif isinstance(operand, WeightsOperand):
            is_known = not operand.expression and operand.names[0] in weights
            dims.append(weights[operand.names[0]].dims if is_known else None)
        elif operand is not None:
            dims.append(operand.dims)
    return dims
