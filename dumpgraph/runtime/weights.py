"""The optimizer of each weights tensor."""

from dataclasses import dataclass
from typing import Any, cast

from dumpgraph.diagnostics import SourceLocation
from dumpgraph.frontends.lbann.frontend import LbannFrontend
from dumpgraph.frontends.lbann.weights import WeightsState
from dumpgraph.ir.graph import Graph
from dumpgraph.schema import weights_pb2 as pb


@dataclass(slots=True, eq=False)
class WeightsPlan:
    """How one weights tensor is created and updated."""

    state: WeightsState
    dims: tuple[int, ...]
    location: SourceLocation
    optimizer: Any = None
    """The message of one optimizer type, or None."""
    is_updated_by_layer: bool = False
    """A sparse embedding updates its own table, without the optimize hooks."""

    @property
    def is_statistic(self) -> bool:
        """Whether these are running statistics, which become a buffer."""
        return self.state.spec is not None and not self.state.spec.learnable and self.optimizer is None

    @property
    def is_trainable(self) -> bool:
        """Whether an optimizer updates them."""
        return self.optimizer is not None and not self.state.is_frozen


def get_optimizer_message(message: pb.Optimizer) -> Any:
    """Return the message of the optimizer type that `message` selects, or None."""
    type_name = message.WhichOneof("optimizer_type")
    return None if type_name is None or type_name == "no_optimizer" else getattr(message, type_name)


def plan_weights(frontend: LbannFrontend, graph: Graph) -> dict[str, WeightsPlan]:
    """Return the plan for each weights tensor of `graph`, sorted by name."""
    experiment = frontend.experiment
    table = frontend.experiment.layers
    plans = {}
    for name, weights in graph.weights.items():
        state = frontend.inference.weights.states[name]
        dims = (1,) if weights.dims == () else cast("tuple[int, ...]", weights.dims)
        plans[name] = plan = WeightsPlan(
            state, dims, state.entry.location if state.entry else SourceLocation(experiment.file)
        )
        if state.has_optimizer():
            own_message = state.entry.message if state.entry and state.entry.message.HasField("optimizer") else None
            plan.optimizer = get_optimizer_message((own_message or experiment.message).optimizer)

    for layer in (layer for layer in graph.layers if layer.weights):
        spec = table.specs[frontend.topology.rows[layer.name]]
        if spec.type == "dist_embedding" and spec.params.sparse_sgd:
            embedding_table, placeholder = (plans[name] for name in layer.weights)
            embedding_table.optimizer = pb.SGDOptimizer(learn_rate=spec.params.learning_rate)
            embedding_table.is_updated_by_layer = True
            placeholder.optimizer = pb.SGDOptimizer()
    return plans
