"""One run: validate it, set it up, train, and write its outputs."""

import re

import torch

from dumpgraph.callbacks.dump_model_graph import DumpModelGraph
from dumpgraph.callbacks.profiler import Profiler
from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.export.files import check_replaceable
from dumpgraph.export.paths import STDOUT
from dumpgraph.ir.graph import Measurements
from dumpgraph.model.context import ExecutionContext
from dumpgraph.runtime.data import SyntheticData
from dumpgraph.runtime.loop import TrainingLoop
from dumpgraph.runtime.memory import check_training_memory
from dumpgraph.runtime.network import Network
from dumpgraph.runtime.program import Program, get_lbann_frontend
from dumpgraph.runtime.schedule import Schedule
from dumpgraph.text import quote_text
lazy from dumpgraph.model.core import Model


def run_program(model: Model, program: Program, schedule: Schedule, seed: int | None, device_name: str) -> Measurements:
    """Run `program` for `schedule`, with the callbacks of `model`. `seed` defaults to the trainer's."""
    device = _parse_device(device_name)
    dumps = [callback for callback in model.callbacks if isinstance(callback, DumpModelGraph)]
    profilers = [callback for callback in model.callbacks if isinstance(callback, Profiler)]
    for dump in dumps:
        _check_dump(dump, schedule)
    for profiler in profilers:
        check_replaceable(profiler.get_trace_path(model))
    check_training_memory(program, min(schedule.batch_size, max(schedule.samples.values(), default=0)), device)
    if seed is None:
        seed = get_lbann_frontend(model).experiment.message.trainer.random_seed

    # The run neither depends on nor changes the caller's random state and gradient mode.
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
        torch.manual_seed(seed % 2**64)
        loop = TrainingLoop(model, Network(program).to(device), SyntheticData(program, seed), schedule, device)
        model.setup()
        model.graph.run = model.full_graph.run = loop.measurements
        for profiler in profilers:
            profiler.reset()
        try:
            loop.run()
        finally:
            for profiler in profilers:
                profiler.finish(model)
            model.context = ExecutionContext()
    for dump in dumps:
        if dump.at is None:
            dump.write_outputs(model)
    return loop.measurements


def _parse_device(name: str) -> torch.device:
    match = re.fullmatch(r"cpu|cuda(?::(0|[1-9][0-9]?))?", name)
    if not match:
        raise create_error(
            f"there is no device {quote_text(name)}", SourceLocation(), "the devices are cpu, cuda and cuda:N"
        )
    if name != "cpu" and int(match[1] or 0) >= torch.cuda.device_count():
        raise create_error(f"cannot use {name}: torch finds {torch.cuda.device_count() or 'no'} CUDA devices")
    return torch.device(name)


def _check_dump(dump: DumpModelGraph, schedule: Schedule) -> None:
    """Raise before the run if `dump` could not write its outputs."""
    for output in dump.resolve_paths().values():
        if output != STDOUT:
            check_replaceable(output)
    if dump.at is not None and not schedule.reaches_hook(*dump.at):
        hook, mode = dump.at
        hook_name = hook.to_string(mode if hook.needs_mode else None)
        modes = ", ".join(schedule.samples) or "no mode"
        raise create_error(
            f"nothing would be dumped, since this run never reaches {hook_name}",
            SourceLocation(),
            f"it has data for {modes}",
        )
