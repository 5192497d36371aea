"""The length of a run: its epochs, its mini-batch size, and the sample count of each mode."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from google.protobuf.message import DecodeError

from dumpgraph.callbacks.debug_io import DebugIO
from dumpgraph.callbacks.dump_model_graph import DumpModelGraph
from dumpgraph.callbacks.profiler import Profiler
from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation, create_error
from dumpgraph.frontends.lbann.data_readers import get_readers_by_role
from dumpgraph.frontends.lbann.experiment import Experiment
from dumpgraph.model.visitor_hook import ExecutionMode, VisitorHook
from dumpgraph.runtime.program import get_lbann_frontend
from dumpgraph.runtime.weights import get_optimizer_message
from dumpgraph.schema import experiment_pb2, readers_pb2
from dumpgraph.text import format_count, quote_text
lazy from dumpgraph.model.core import Model

SHORT_EPOCHS = 2
SHORT_STEPS = 3
SHORT_BATCH_SIZE = 4

_MODES = {"train": ExecutionMode.TRAINING, "validate": ExecutionMode.VALIDATION, "test": ExecutionMode.TESTING}
_BACKWARD_HOOKS = (VisitorHook.EXECUTION_MODE_BACKWARD_PROP_BEGIN, VisitorHook.EXECUTION_MODE_BACKWARD_PROP_END)


@dataclass(slots=True)
class Schedule:
    """The limits of one run."""

    batch_size: int
    samples: dict[ExecutionMode, int]
    """The sample count of one pass, for each mode that has data."""
    epochs: int | None
    """None where only `max_steps` or `max_seconds` ends the training."""
    max_steps: int | None = None
    max_seconds: float | None = None
    notes: list[Diagnostic] = field(default_factory=list)
    """A summary of the run, and the parts of the file that it omits."""

    def count_steps(self, mode: ExecutionMode) -> int:
        """Return the number of mini-batches in one pass of `mode`."""
        return -(-self.samples.get(mode, 0) // self.batch_size)

    def is_done(self, epoch: int, step: int, seconds: float) -> bool:
        """Return whether training has reached one of its limits."""
        limits = (epoch, self.epochs), (step, self.max_steps), (seconds, self.max_seconds)
        return any(limit is not None and count >= limit for count, limit in limits)

    def reaches_hook(self, hook: VisitorHook, mode: ExecutionMode) -> bool:
        """Return whether the run dispatches `hook` in `mode` at least once."""
        if hook in (VisitorHook.SETUP_BEGIN, VisitorHook.SETUP_END):
            return True
        mode = mode if hook.needs_mode else ExecutionMode.TRAINING
        if hook in (VisitorHook.PHASE_END, VisitorHook.INVALID) or mode not in self.samples:
            return False
        has_training = ExecutionMode.TRAINING in self.samples and not self.is_done(0, 0, 0)
        if mode is ExecutionMode.TRAINING:
            return has_training or hook in (VisitorHook.EXECUTION_MODE_BEGIN, VisitorHook.EXECUTION_MODE_END)
        return hook not in _BACKWARD_HOOKS and (has_training or mode is ExecutionMode.TESTING)


def plan_run(
    model: Model,
    *,
    full: bool = False,
    epochs: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
) -> Schedule:
    """Return the schedule that `run` would use with the same arguments."""
    experiment = get_lbann_frontend(model).experiment
    location = SourceLocation(experiment.file)
    for name, value, minimum in (("epochs", epochs, 0), ("steps", steps, 1), ("batch_size", batch_size, 1)):
        if value is not None and value < minimum:
            raise create_error(f"{name} is {value}, but must be at least {minimum}")
    if batch_size is None:
        configured_size = max(experiment.message.trainer.mini_batch_size, 0)
        batch_size = configured_size if full else min(configured_size or SHORT_BATCH_SIZE, SHORT_BATCH_SIZE)
        if not batch_size:
            raise create_error("the file states no mini_batch_size", location, "give --batch-size")

    schedule = Schedule(batch_size, {}, epochs)
    for mode, (count, reader_location) in _read_sample_counts(experiment).items():
        max_count = steps * batch_size if steps else None if full else SHORT_STEPS * batch_size
        if steps and mode is ExecutionMode.TRAINING:
            count = None
        limits = [limit for limit in (count, max_count) if limit is not None]
        if not limits:
            hint = "give --steps, the number of mini-batches in an epoch"
            raise create_error(f"the file does not state the number of {mode} samples", reader_location, hint)
        if min(limits) > 0:
            schedule.samples[mode] = min(limits)
    if epochs is None:
        _limit_training(schedule, experiment, full=full)
    schedule.notes = [Diagnostic(Severity.NOTE, text, location) for text in _describe_omissions(experiment)]
    hint = "--full takes the file's epochs, mini-batch size and sample counts"
    schedule.notes.append(
        Diagnostic(Severity.NOTE, _format_summary(schedule, full=full), location, () if full else (hint,))
    )
    return schedule


def _read_sample_counts(experiment: Experiment) -> dict[ExecutionMode, tuple[int | None, SourceLocation]]:
    """Return the count for each mode that has a reader, or None where unstated. A file without readers is trained."""
    readers = get_readers_by_role(experiment)
    if not readers:
        return {ExecutionMode.TRAINING: (None, SourceLocation(experiment.file))}
    counts = {
        mode: (_count_samples(*readers[role]), readers[role][1]) for role, mode in _MODES.items() if role in readers
    }
    if "train" in readers:
        reader = readers["train"][0]
        total, location = counts[ExecutionMode.TRAINING]
        validation_count = None if total is None else int(total * reader.validation_fraction)
        if reader.validation_fraction:
            counts.setdefault(ExecutionMode.VALIDATION, (validation_count, location))
        if total is not None and validation_count is not None:
            counts[ExecutionMode.TRAINING] = (
                total - validation_count - int(total * reader.tournament_fraction),
                location,
            )
    return counts


def _count_samples(reader: readers_pb2.Reader, location: SourceLocation) -> int | None:
    for name in ("fraction_of_data_to_use", "validation_fraction", "tournament_fraction"):
        if not 0 <= getattr(reader, name) <= 1:
            raise create_error(f"reader {quote_text(reader.name)} has a {name} outside [0, 1]", location)
    if reader.absolute_sample_count > 0:
        return reader.absolute_sample_count
    return int(reader.num_samples * (reader.fraction_of_data_to_use or 1)) if reader.num_samples > 0 else None


def _get_algorithm_name(experiment: Experiment) -> str:
    return experiment.message.trainer.training_algorithm.parameters.type_url.rpartition(".")[2]


def _limit_training(schedule: Schedule, experiment: Experiment, *, full: bool) -> None:
    schedule.epochs = max(experiment.message.model.num_epochs, 0)
    location = SourceLocation(experiment.file)
    if _get_algorithm_name(experiment) == "SGD":
        try:
            packed = experiment.message.trainer.training_algorithm.parameters.value
            criteria = experiment_pb2.SGD.FromString(packed).stopping_criteria
        except DecodeError:
            raise create_error("the training_algorithm holds a value that is not an SGD message", location) from None
        match criteria.WhichOneof("criterion"):
            case "max_epochs":
                schedule.epochs = criteria.max_epochs
            case "max_batches":
                schedule.epochs = None
                schedule.max_steps = criteria.max_batches
            case "max_seconds" if math.isfinite(criteria.max_seconds):
                schedule.epochs = None
                schedule.max_seconds = criteria.max_seconds
    elif _get_algorithm_name(experiment) and full and not schedule.epochs:
        raise create_error(
            f"dumpgraph cannot tell how long {quote_text(_get_algorithm_name(experiment))} trains",
            location,
            "give --epochs",
        )
    if not full:
        schedule.epochs = min(schedule.epochs or SHORT_EPOCHS, SHORT_EPOCHS)


def _format_summary(schedule: Schedule, *, full: bool) -> str:
    length = "no training, for lack of training samples"
    if steps := schedule.count_steps(ExecutionMode.TRAINING):
        epochs = "epochs" if schedule.epochs is None else format_count(schedule.epochs, "epoch")
        length = f"{epochs} of {format_count(steps, 'step')}"
        if schedule.max_steps is not None:
            length += f", up to {format_count(schedule.max_steps, 'step')} in all,"
        if schedule.max_seconds is not None:
            length += f", up to {schedule.max_seconds:g} s in all,"
        length += f" at a mini-batch of {min(schedule.batch_size, schedule.samples[ExecutionMode.TRAINING]):,}"
    return f"a {'full' if full else 'short'} run on synthetic data: {length}"


def _describe_omissions(experiment: Experiment) -> Iterator[str]:
    message = experiment.message
    callback_names = dict.fromkeys(
        callback.WhichOneof("callback_type") for callback in (*message.model.callback, *message.trainer.callback)
    )
    supported_names = [callback_class.proto_field for callback_class in (DumpModelGraph, Profiler, DebugIO)]
    omitted = [f"the callback {name}" for name in callback_names if name and name not in supported_names]
    if (algorithm := _get_algorithm_name(experiment)) not in ("", "SGD"):
        omitted.append(f"the training algorithm {quote_text(algorithm)}")
    if message.model.HasField("amp"):
        omitted.append("mixed precision")
    if any(not metric.HasField("layer_metric") for metric in message.model.metric):
        omitted.append("metrics that run code")
    if omitted:
        yield f"the run leaves out {', '.join(omitted)}"
    if get_optimizer_message(message.optimizer) is None:
        yield "the file has no optimizer, so only weights with their own will learn; --optimizer FILE adds one"
