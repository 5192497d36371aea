"""Run an LBANN model on torch. torch is imported only after the model has been validated."""

from collections.abc import Sequence

from dumpgraph.diagnostics import require_extra
from dumpgraph.runtime.program import Program
from dumpgraph.runtime.schedule import plan_run
lazy from dumpgraph.ir.graph import Measurements
lazy from dumpgraph.model.core import Model
lazy from dumpgraph.runtime.memory import check_weight_memory
lazy from dumpgraph.runtime.network import Network
lazy from dumpgraph.runtime.session import run_program


def to_torch(model: Model, outputs: Sequence[str] = ()) -> Network:
    """Return the LBANN `model` as a `torch.nn.Module` with newly initialized weights.

    With `outputs`, the module returns those layers and holds only what they need.
    """
    program = Program.from_model(model, outputs)
    _require_torch()
    check_weight_memory(program)
    return Network(program)


def run(
    model: Model,
    *,
    full: bool = False,
    epochs: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    device: str = "cpu",
) -> Measurements:
    """Train, validate and test an LBANN model on synthetic data, and dispatch its callbacks' hooks."""
    program = Program.from_model(model)
    schedule = plan_run(model, full=full, epochs=epochs, steps=steps, batch_size=batch_size)
    _require_torch()
    return run_program(model, program, schedule, seed, device)


def _require_torch() -> None:
    require_extra("torch", "running a model", "torch", "numpy")
