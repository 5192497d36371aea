"""The state of a run, as callbacks see it through `model.context`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dumpgraph.model.visitor_hook import ExecutionMode

if TYPE_CHECKING:
    from torch import Tensor

    from dumpgraph.ir.layers import Layer


@dataclass(slots=True)
class ExecutionContext:
    """Each mode has its own. Outside a run the mode is INVALID."""

    mode: ExecutionMode = ExecutionMode.INVALID
    epoch: int = 0
    step: int = 0
    iteration: int = 0
    """Which mini-batch of this pass over the samples."""
    samples: int = 0
    mini_batch_size: int = 1
    device: str = "cpu"
    objective: float = 0
    """The mean over the samples of this pass so far, as are the metrics."""
    metrics: dict[str, float] = field(default_factory=dict)
    metric_units: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, Tensor] = field(default_factory=dict, repr=False)
    outputs: Mapping[str, Sequence[Tensor]] = field(default_factory=dict, repr=False)

    @property
    def iterations(self) -> int:
        """The number of mini-batches in a pass."""
        return -(-self.samples // self.mini_batch_size)

    @property
    def sample_index(self) -> int:
        """The index of this mini-batch's first sample."""
        return self.iteration * self.mini_batch_size

    @property
    def current_batch_size(self) -> int:
        """The last mini-batch of a pass may be short."""
        return min(self.mini_batch_size, self.samples - self.sample_index)

    def activations(self, layer: Layer | str, output: int = 0) -> Tensor:
        """Return what `layer` computed in the latest forward pass, with the mini-batch as the first axis."""
        name = layer if isinstance(layer, str) else layer.name
        if output >= len(self.outputs.get(name, ())):
            raise LookupError(f"no layer {name!r} has computed an output {output} in this step")
        return self.outputs[name][output].detach()

    def start_pass(self) -> None:
        """Reset the counters and means for a new pass over the samples."""
        self.iteration = 0
        self.objective = 0
        self.metrics = {}

    def record(self, objective: float, metrics: Mapping[str, float]) -> None:
        """Include this mini-batch's `objective` and `metrics` in the means."""
        weight = self.current_batch_size / (self.sample_index + self.current_batch_size)
        self.objective = (1 - weight) * self.objective + weight * objective
        self.metrics = {
            name: (1 - weight) * self.metrics.get(name, 0) + weight * value for name, value in metrics.items()
        }
