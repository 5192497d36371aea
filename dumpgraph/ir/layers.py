"""A layer, the operation that it applies, and the body of an operation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dumpgraph.ir.labels import OpTraits, format_label
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Operand, Setting, WeightsOperand
from dumpgraph.ir.shapes import Tensor

type Port = tuple[int, int]
"""A tensor's address: the index of its layer, and the index among that layer's outputs."""


class Role(StrEnum):
    """What a layer contributes to its graph. `passes.roles` assigns it."""

    DATA = "data"
    AUXILIARY = "auxiliary"  # computes masks, positions, sizes or indices
    PATTERN_PART = "pattern_part"  # a step of a decomposed operation that another layer completes


@dataclass(slots=True, eq=False)
class Op:
    """What a layer does. It is immutable and hashes by identity, so equal layers share one and results are cached."""

    type: str
    """The framework's own name: `convolution`, `Add`, `Conv2d`."""
    opcode: OpCode
    kind: Kind
    """The opcode's kind, unless the operands decide: a product with weights is LEARNING."""
    settings: Mapping[str, Setting] = frozendict()
    """Every attribute under the framework's name, with defaults filled in."""
    default_names: frozenset[str] = frozenset()
    """The `settings` that the model does not state."""
    traits: OpTraits = OpTraits()
    pattern: OpCode | None = None
    """The decomposed operation that this layer completes, or that its body computes."""
    bodies: tuple[Body, ...] = ()
    display_type: str = ""
    """The type as `--style lbann` writes it, where that is not `type`."""
    spellings: Mapping[str, Setting] = frozendict()
    """The values that the model states, where `settings` has them in a normal form or not at all."""

    @property
    def label(self) -> str:
        """The text for a figure, with the key parameters: `Conv 3×3, stride 2`."""
        return format_label(self.pattern or self.opcode, self.traits)

    @property
    def symbol(self) -> str:
        """`+` or `×` for an elementwise join."""
        return self.opcode.descriptor.symbol if self.kind is Kind.JOIN else ""


@dataclass(slots=True, eq=False)
class Layer:
    """One application of an operation."""

    name: str
    op: Op
    inputs: Sequence[Port]
    outputs: Sequence[Tensor]
    weights: Sequence[str] = ()
    """The weights that count at this layer: its operands', and those of the pattern that it completes."""
    macs: int | None = 0
    """None where they cannot be counted."""
    line: int | None = None
    """In `Graph.file`."""
    aliases: Sequence[int | None] = ()
    """For each output, the index into `inputs` of the tensor whose storage it shares. Empty if none does."""
    operands: Sequence[Operand] | None = None
    """In the operation's order. None stands for the inputs followed by the weights; see `get_operands`."""
    scope: tuple[str, ...] = ()
    """The modules around the layer, outermost first; joined by dots they give the innermost one's path."""
    call: tuple[int, ...] = ()
    """For each level of `scope`, how often its parent's call had called that module before. Empty if all are 0."""
    role: Role = Role.DATA
    grid: int | None = None
    faulty: bool = False

    @property
    def is_computation(self) -> bool:
        """Whether the layer computes on data by itself, as opposed to moving it or serving another layer."""
        return self.role is Role.DATA and self.op.kind is not Kind.DATA_MOVEMENT

    def get_operands(self) -> Sequence[Operand]:
        """Return all operands in order."""
        if self.operands is not None:
            return self.operands
        return (*range(len(self.inputs)), *(WeightsOperand((name,)) for name in self.weights))

    def copy_with_inputs(self, inputs: Sequence[Port]) -> Layer:
        """Return a copy that reads `inputs`. This is ten times faster than `dataclasses.replace`."""
        return Layer(
            self.name, self.op, inputs, self.outputs, self.weights, self.macs, self.line, self.aliases, self.operands,
            self.scope, self.call, self.role, self.grid, self.faulty,
        )  # fmt: skip

    def get_call(self, depth: int) -> tuple[tuple[str, int], ...]:
        """Return a key that identifies the module call around this layer at `depth`."""
        return tuple(zip(self.scope[:depth], self.call or (0,) * depth, strict=False))


class Body(NamedTuple):
    """The layers inside an operation. It names nothing outside, so equal calls share one.

    A layer of kind INPUT with the setting `input` stands for that index of the outer layer's inputs, and one with the
    setting `parameter` for a formal parameter of a loop. Weights are named by their index in the outer layer's.
    """

    name: str
    """The attribute that holds it, such as `then_branch`, or a module's class."""
    layers: tuple[Layer, ...]
    results: tuple[Port, ...]

    @property
    def is_identity(self) -> bool:
        """Whether the body only passes its inputs on."""
        return all(layer.op.opcode in (OpCode.INPUT, OpCode.IDENTITY) for layer in self.layers)
