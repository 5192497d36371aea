"""Build the layers of a forward pass, with the edges that writes in place imply."""

from collections.abc import Sequence

from dumpgraph.frontends.pytorch.calls import CallStack, ModuleCall
from dumpgraph.frontends.pytorch.errors import find_running_line
from dumpgraph.frontends.pytorch.regions import Region, are_disjoint, find_region
from dumpgraph.frontends.pytorch.values import Value, Write, describe_tensor
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.layers import Layer, Op, Port
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Operand, WeightsOperand
from dumpgraph.ir.shapes import Tensor

_MAX_VERSION_COUNT = 64
"""A read skips at most this many writes to other regions."""


class LayerList:
    """One layer for each function call, named by its type."""

    def __init__(self, stack: CallStack, ops: OpTable, file: str) -> None:
        """`file` is the one whose lines the layers record, or empty."""
        self.layers: list[Layer] = []
        self.module_calls: list[ModuleCall] = []
        """For each layer, the module call that it belongs to."""
        self.parametrization_indices: set[int] = set()
        """The layers that compute a parametrized weight."""
        self.has_untraced_tensors = False
        self._stack = stack
        self._ops = ops
        self._file = file

    def add_layer(
        self,
        op: Op,
        sources: Sequence[Value],
        outputs: Sequence[Tensor],
        operands: Sequence[Operand] | None = None,
        macs: int | None = 0,
        aliases: Sequence[int | None] = (),
    ) -> int:
        """Append a layer and return its index. The ints in `operands` and `aliases` are indices into `sources`."""
        inputs = [value.port for value in sources if value.port is not None]
        weights: Sequence[str] = ()
        if len(inputs) < len(sources) or (operands and WeightsOperand in map(type, operands)):
            source_operands = _list_source_operands(sources)
            operands, weights = _resolve_operands(operands, source_operands, len(inputs))
            if len(inputs) < len(sources):
                aliases = _resolve_aliases(aliases, source_operands) if aliases else ()
                for value in sources:
                    if value.is_untraced:
                        self.has_untraced_tensors = True
                        macs = None  # the missing layers' are unknown
        call = self._stack.current
        line = find_running_line(self._file) if self._file else None
        layer_index = len(self.layers)
        if self._stack.parametrization_depth:
            self.parametrization_indices.add(layer_index)
        self.layers.append(
            Layer(op.type, op, inputs, outputs, weights, macs, line, aliases, operands, call.scope, call.call_indices)
        )
        self.module_calls.append(call)
        return layer_index

    def apply_writes(self, value: Value) -> None:
        """Add a layer for the writes to the storage of `value` that were made through other views."""
        storage = value.storage
        writes = storage.writes[value.write_count :]
        value.write_count = len(storage.writes)
        if writes and value.subscript:
            base, region = _find_base_region(value)
            overlapping = [each for each in writes if each.base is not base or not are_disjoint(each.region, region)]
            storage.has_independent_writes |= len(overlapping) < len(writes)
            writes = overlapping
        if not writes:
            return
        for write in writes:
            _push_version(value, write.region if write.base is value else None)
        ports = [write.port for write in (writes if storage.has_independent_writes else writes[-1:])]
        sources = [value, *(Value(value.tensor, value.layout, storage, port) for port in ports)]
        op = self._ops.get_op("write", OpCode.WRITE)
        value.port = (self.add_layer(op, sources, (describe_tensor(value.tensor),), aliases=(0,)), 0)
        value.is_weights = False

    def record_write(self, target: Value, port: Port, region: Region | None) -> None:
        """Make `port` the origin of `target`, of which it changed `region`, or all for None."""
        _push_version(target, region)
        base = target
        if region is None and target.subscript:
            base, region = _find_base_region(target)
        target.port = port
        target.storage.writes.append(Write(port, base, region))
        target.write_count = len(target.storage.writes)

    def skip_disjoint_writes(self, base: Value, index: object) -> Value:
        """Return `base` as it was before its latest writes outside `base[index]`."""
        region = find_region(index, base.layout.shape)
        port = base.port
        for previous_port, written_region in reversed(base.versions):
            if not are_disjoint(region, written_region):
                break
            port = previous_port
            base.storage.has_independent_writes = True
        return Value(base.tensor, base.layout, base.storage, port, base.operand)


def _find_base_region(view: Value) -> tuple[Value, Region | None]:
    assert view.subscript is not None
    base, index, layout = view.subscript
    return base, find_region(index, layout.shape) if layout is base.layout else None


def _push_version(value: Value, region: Region | None) -> None:
    if region is None or value.port is None:
        value.versions = ()
    else:
        value.versions = (*value.versions[-_MAX_VERSION_COUNT:], (value.port, region))


def _list_source_operands(sources: Sequence[Value]) -> list[Operand]:
    operands: list[Operand] = []
    input_count = 0
    for value in sources:
        if value.port is None:
            operands.append(value.operand)
        else:
            operands.append(input_count)
            input_count += 1
    return operands


def _resolve_operands(
    operands: Sequence[Operand] | None, source_operands: list[Operand], input_count: int
) -> tuple[tuple[Operand, ...] | None, tuple[str, ...]]:
    """Return `Layer.operands` and `Layer.weights`."""
    resolved = source_operands
    if operands is not None:
        resolved = [source_operands[each] if type(each) is int else each for each in operands]
    names: list[str] = []
    is_default = True
    for position, operand in enumerate(resolved):
        if type(operand) is WeightsOperand:
            names += operand.names
            is_default = is_default and not operand.expression and len(operand.names) == 1
        elif operand != position or position >= input_count:
            is_default = False
    weights = tuple(dict.fromkeys(names)) if len(names) > 1 else tuple(names)
    return None if is_default and len(weights) == len(names) else tuple(resolved), weights


def _resolve_aliases(aliases: Sequence[int | None], source_operands: list[Operand]) -> tuple[int | None, ...]:
    operands = (None if alias is None else source_operands[alias] for alias in aliases)
    resolved = tuple(operand if type(operand) is int else None for operand in operands)
    return resolved if resolved.count(None) < len(resolved) else ()
