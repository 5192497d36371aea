"""A model as a graph of layers, and its totals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from operator import attrgetter
from typing import ClassVar, NamedTuple

from dumpgraph.ir.layers import Layer, Op, Port
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Setting
from dumpgraph.ir.shapes import Dims, Tensor, Total, count_bytes, count_elements, sum_if_known, sum_terms

FORMAT_VERSION = 2
"""Of a graph that is saved as JSON."""


class Weights(NamedTuple):
    """A tensor that the model stores."""

    dims: Dims
    dtype: str = "float32"
    assumed: bool = False
    learnable: bool = True
    """It counts as parameters. False for running statistics, buffers and weights without an optimizer."""
    frozen: bool = False
    """It is learnable, but training does not update it."""
    constant: Constant | None = None
    """Its value, if the model's definition fixes it and no checkpoint holds it."""

    @property
    def trainable(self) -> bool:
        """Whether training updates these weights."""
        return self.learnable and not self.frozen


_is_assumed = attrgetter("assumed")


class TermKind(StrEnum):
    """How a term enters training."""

    LOSS = "loss"
    L2 = "l2"
    METRIC = "metric"
    UNSPECIFIED = "unspecified"  # a loss or a metric, in a dump of format version 1


class ObjectiveTerm(NamedTuple):
    """A term of the objective, or a metric."""

    kind: TermKind
    layer: int | None = None
    """The index of the layer that it reads. None for L2."""
    scale: float = 1.0
    weights: tuple[str, ...] = ()
    """For L2: the weights that it covers, or empty for all."""


@dataclass(slots=True)
class Measurements:
    """The results of a run."""

    objectives: list[float] = field(default_factory=list)
    """One for each training step, before its update."""
    seconds: dict[str, float] = field(default_factory=dict)
    """Forward plus backward time of a training step, by layer name; empty unless profiled."""


@dataclass(eq=False, repr=False)
class Graph:
    """A model after setup. Layers have unique names and are in execution order, each after its producers."""

    render_notebook_figure: ClassVar[Callable[[Graph], str]]
    """Set by `dumpgraph.api`, because the IR cannot import a renderer."""

    name: str
    layers: list[Layer]
    weights: dict[str, Weights] = field(default_factory=dict)
    results: Sequence[Port] = ()
    """The model's outputs, in order."""
    objective: Sequence[ObjectiveTerm] = ()
    scope_types: Mapping[tuple[str, ...], str] = frozendict()
    """The class of the module behind a scope, where it is known."""
    framework: str = ""
    """`lbann`, `pytorch` or `onnx`: whose names the types and settings have."""
    config: Mapping[str, Setting] = frozendict()
    """The fields that define a Hugging Face model, under dotted names."""
    file: str = ""
    """The bare name of the file that `Layer.line` counts in."""
    result_keys: Sequence[str] = ()
    """The dotted path of each of `results` in a returned dict or object. Empty if they are only positional."""
    gradient_hook_count: int = 0
    """The backward hooks on the modules and weights of a PyTorch model."""
    run: Measurements | None = None
    part: bool = False
    """Some of the model's layers are left out, so the totals are those of the rest."""
    recorded_version: int = FORMAT_VERSION
    """The format version that first recorded the graph. Version 1 lacks operands, bodies and most defaults."""

    def __repr__(self) -> str:
        return f"<Graph {self.name!r} of {len(self.layers):,} layers>"

    @property
    def scored(self) -> list[int]:
        """The indices of the layers that the objective or a metric reads."""
        return sorted({term.layer for term in self.objective if term.layer is not None})

    def tensor(self, port: Port) -> Tensor:
        """Return the type of the tensor at `port`."""
        return self.layers[port[0]].outputs[port[1]]

    def parameters(self, names: Iterable[str] | None = None) -> Total:
        """Count the learnable elements of the weights in `names`, or of all. Shared weights count once."""
        selected = (self.weights[name] for name in (self.weights if names is None else set(names)))
        total = sum_terms((count_elements(weights.dims), weights.assumed) for weights in selected if weights.learnable)
        if names is None and any(layer.faulty or layer.op.kind is Kind.UNKNOWN for layer in self.layers):
            return total._replace(complete=False)  # the weights of such a layer are unknown
        return total

    def macs(self, layers: Iterable[Layer] | None = None) -> Total:
        """Count the multiply-adds of `layers`, or of all."""
        return sum_terms(
            (layer.macs, any(map(_is_assumed, (*layer.outputs, *map(self.tensor, layer.inputs)))))
            for layer in (self.layers if layers is None else layers)
            if layer.macs != 0
        )

    def weight_bytes(self) -> Total:
        """Count the bytes of all weights, learnable or not."""
        return sum_terms(
            (count_bytes(weights.dims, weights.dtype), weights.assumed) for weights in self.weights.values()
        )

    def activation_bytes(self, layers: Iterable[Layer] | None = None) -> Total:
        """Count the bytes that `layers`, or all, allocate. A view or an in-place result allocates none."""
        measure_tensor = cache(lambda tensor: (count_bytes(tensor.dims, tensor.dtype), tensor.assumed))

        @cache
        def measure_body(op: Op) -> tuple[int | None, bool]:
            terms = collect_terms(layer for layer in op.bodies[0].layers if layer.op.kind is not Kind.INPUT)
            return sum_if_known(value for value, _ in terms), any(assumed for _, assumed in terms)

        def collect_terms(layers: Iterable[Layer]) -> list[tuple[int | None, bool]]:
            terms = []
            for layer in layers:
                if layer.op.bodies and layer.op.opcode not in (OpCode.IF, OpCode.LOOP):
                    terms.append(measure_body(layer.op))
                elif not layer.aliases:
                    terms += map(measure_tensor, layer.outputs)
                elif None in layer.aliases:
                    pairs = zip(layer.outputs, layer.aliases, strict=True)
                    terms += [measure_tensor(tensor) for tensor, alias in pairs if alias is None]
            return terms

        selected = self.layers if layers is None else layers
        if self.recorded_version == 1:  # it has no aliases, and took all data movement for views
            selected = [layer for layer in selected if layer.is_computation]
        return sum_terms(collect_terms(selected))

    def _repr_svg_(self) -> str:
        return Graph.render_notebook_figure(self)


def compute_totals(graph: Graph) -> dict[str, Total]:
    """Return the totals of `graph` under their JSON keys."""
    parameters = graph.parameters()
    totals = {"parameters": parameters}
    if graph.recorded_version > 1:
        frozen_names = [name for name, weights in graph.weights.items() if weights.frozen]
        totals["trainable_parameters"] = parameters._replace(
            value=parameters.value - graph.parameters(frozen_names).value
        )
    return totals | {
        "macs": graph.macs(),
        "weight_bytes": graph.weight_bytes(),
        "activation_bytes": graph.activation_bytes(),
    }


def count_parameters_by_layer(graph: Graph) -> list[Total]:
    """Return the parameters of each layer. Shared weights count at their first user, so that the list adds up."""
    counted_names: set[str] = set()
    totals = [Total(0)] * len(graph.layers)
    for layer_index, layer in enumerate(graph.layers):
        if layer.weights:
            totals[layer_index] = graph.parameters(name for name in layer.weights if name not in counted_names)
            counted_names.update(layer.weights)
    return totals
