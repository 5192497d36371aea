"""Compare what format version 1 recorded of a layer with the same layer of any other graph."""

from collections.abc import Iterator

from dumpgraph.analysis.diff.changes import Delta, select_differing
from dumpgraph.analysis.diff.operations import INPUT_SIZE_SETTINGS
from dumpgraph.ir.builder import GraphRewriter
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Setting

_POSITIONAL_NUMBERS = "arguments"
"""Version 1 listed the positional numbers of a torch function under this name."""
_FULLY_RECORDED_KINDS = (Kind.ACTIVATION, Kind.JOIN, Kind.MATH, Kind.LOSS)
"""Of these torch functions, version 1 recorded every argument that is a number."""


def remove_identity_modules(graph: Graph) -> Graph:
    """Return `graph` without the calls of modules that return their input, for which version 1 had no layer."""
    if not any(map(_is_identity_module, graph.layers)):
        return graph
    rewriter = GraphRewriter(graph)
    for layer_index, layer in enumerate(graph.layers):
        if not _is_identity_module(layer):
            rewriter.copy_layer(layer_index)
            continue
        for output_index, input_index in enumerate(layer.aliases):
            rewriter.replace_all_uses((layer_index, output_index), rewriter.map_port(layer.inputs[input_index or 0]))
    return rewriter.finish()


def _is_identity_module(layer: Layer) -> bool:
    is_alias = bool(layer.aliases) and None not in layer.aliases
    return layer.op.opcode is OpCode.IDENTITY and bool(layer.op.bodies) and is_alias


class Version1Comparer:
    """Compares the layers of `old` and `new`, of which at least one was recorded in version 1."""

    def __init__(self, old: Graph, new: Graph) -> None:
        self._is_reversed = old.recorded_version != 1
        self._baseline = new if self._is_reversed else old
        self._other = old if self._is_reversed else new

    def compare_layers(self, old: Layer, new: Layer, *, has_resized_inputs: bool) -> list[Delta]:
        """Return the differences in type and settings that are not explained by `has_resized_inputs`."""
        if old.op.type != new.op.type:
            return [Delta("type", old.op.type, new.op.type)]
        deltas = select_differing(
            *(self._compare_settings(new, old) if self._is_reversed else self._compare_settings(old, new))
        )
        return [
            Delta(delta.what, delta.new, delta.old) if self._is_reversed else delta
            for delta in deltas
            if not (has_resized_inputs and delta.what in INPUT_SIZE_SETTINGS)
        ]

    def select_weights(self, old: Layer, new: Layer) -> tuple[list[str], list[str]]:
        """Return the weights of both layers that must correspond. Which layer of a pattern holds them may vary."""
        recorded, other = (new, old) if self._is_reversed else (old, new)
        recorded_names = [
            name for name in recorded.weights if not self._is_unchanged(name) and self._baseline.weights[name].learnable
        ]
        other_names = [
            name for name in other.weights if not self._is_unchanged(name) and self._other.weights[name].learnable
        ]
        if self._other.framework == "onnx" and not recorded.weights:  # version 1 took these for constants
            other_names = []
        return (other_names, recorded_names) if self._is_reversed else (recorded_names, other_names)

    def skips_writes(self, old: Layer, new: Layer) -> bool:
        """Return whether both are slices and the baseline's reads a write, as version 1 had even for other elements."""
        recorded = new if self._is_reversed else old
        if self._other.framework != "pytorch" or not (old.op.type == new.op.type == "getitem" and recorded.inputs):
            return False
        return self._baseline.layers[recorded.inputs[0][0]].op.type in ("setitem", "write")

    def _is_unchanged(self, name: str) -> bool:
        recorded = self._baseline.weights.get(name)
        other = self._other.weights.get(name)
        if recorded is None or other is None or (recorded.dims, recorded.dtype) != (other.dims, other.dtype):
            return False
        return recorded.learnable == other.learnable or self._other.framework == "onnx"  # there, it is inferred

    def _compare_settings(self, recorded: Layer, other: Layer) -> Iterator[Delta]:
        recorded_settings = recorded.op.settings
        settings = other.op.settings
        is_torch = self._other.framework == "pytorch"
        is_function = is_torch and not other.op.bodies
        numbers = recorded_settings.get(_POSITIONAL_NUMBERS, ()) if is_function else ()
        for name, value in recorded_settings.items():
            if (name in settings or not is_function) and other.op.spellings.get(name) != value:
                yield Delta(name, value, settings.get(name))
        if isinstance(numbers, tuple) and not set(numbers) <= set(_flatten_values(_list_arguments(other))):
            yield Delta(_POSITIONAL_NUMBERS, numbers, _list_arguments(other, stated_only=True))
        if is_function and (
            not recorded.is_computation or other.op.opcode.descriptor.kind not in _FULLY_RECORDED_KINDS
        ):
            return
        for name, value in settings.items():
            is_positional = isinstance(numbers, tuple) and value in numbers
            is_respelled = any(spelling.startswith(name) for spelling in other.op.spellings.keys() & recorded_settings)
            if is_torch:  # `axis=1` was recorded under that name, and is now `dim`
                is_respelled |= value in (recorded_settings[each] for each in recorded_settings.keys() - settings)
                is_recordable = isinstance(other.op.spellings.get(name, value), int | float)
            else:
                is_recordable = name != "value" or self._other.framework != "onnx"
            if (
                name not in recorded_settings
                and name not in other.op.default_names
                and is_recordable
                and not (is_positional or is_respelled)
            ):
                yield Delta(name, None, value)


def _list_arguments(layer: Layer, *, stated_only: bool = False) -> tuple[Setting, ...]:
    constants = (operand.value for operand in layer.get_operands() if isinstance(operand, Constant))
    settings = (
        value for name, value in layer.op.settings.items() if not (stated_only and name in layer.op.default_names)
    )
    return tuple(value for value in (*constants, *settings) if value is not None)


def _flatten_values(value: Setting) -> Iterator[Setting]:
    if isinstance(value, tuple):
        for item in value:
            yield from _flatten_values(item)
    else:
        yield value
