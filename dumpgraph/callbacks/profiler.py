"""The callback that times a run: LBANN's regions, as a Chrome trace and as a table of the slowest layers."""

from collections.abc import Iterator
from os import PathLike, fspath
from pathlib import Path
from time import perf_counter_ns
lazy import json

lazy import torch

from dumpgraph.callbacks.dump_model_graph import DumpModelGraph
from dumpgraph.export.files import print_text, write_outputs
from dumpgraph.export.paths import STDOUT, OutputPath
from dumpgraph.ir.layers import Layer
from dumpgraph.model.callback import Callback
from dumpgraph.model.core import Model
from dumpgraph.text import escape_control_characters, format_count
lazy from dumpgraph.diagram.numbers import format_seconds
lazy from dumpgraph.renderers.columns import align_columns, get_terminal_width

MAX_REGIONS = 2_000_000
"""Kept for the trace, so that a long run cannot fill the memory. The table goes on counting."""
_MAX_TABLE_ROWS = 10


class Profiler(Callback, proto_field="profiler"):
    """Writes `BASENAME.trace.json` when the run ends. With no `basename` it takes that of the model's dump.

    `sync` waits for a CUDA device at each boundary. `skip_init` leaves out the first epoch and its validation.
    """

    reads_activations = False

    def __init__(
        self,
        sync: bool = False,  # noqa: FBT001, FBT002 - LBANN's signature
        skip_init: bool = False,  # noqa: FBT001, FBT002
        *,
        basename: str | PathLike[str] = "",
    ) -> None:
        super().__init__()
        self.sync = sync
        self.skip_init = skip_init
        self.basename = fspath(basename)
        self.reset()

    @property
    def name(self) -> str:
        return "profiler"

    def reset(self) -> None:
        """Discard the measurements of an earlier run."""
        self.forward_seconds: dict[str, float] = {}
        """By layer: the minimum over the full training steps, which leaves out warm-up and the machine's other work."""
        self.backward_seconds: dict[str, float] = {}
        self.trace_path: Path | None = None
        self._regions: list[tuple[int, int, str]] = []
        self._open_regions: list[tuple[int, str]] = []
        self._is_recording = not self.skip_init
        self._step_count = 0
        self._is_full_step = False

    def finish(self, model: Model) -> None:
        """Close what an interruption left open, write the trace, and print the slowest layers."""
        while self._open_regions:
            self._close_region(model)
        output = self.get_trace_path(model)
        write_outputs({output: "".join(self._format_trace()).encode()}, protected=model.files)
        self.trace_path = output.path
        print_text(self._format_table(model))

    def _open_region(self, model: Model, name: str) -> None:
        if self._is_recording:
            if model.context.device != "cpu":
                self._mark_on_device(model, name)
            self._open_regions.append((perf_counter_ns(), name))

    def _close_region(self, model: Model) -> float | None:
        """End the innermost region, and return its duration in seconds."""
        if not self._open_regions:
            return None
        if model.context.device != "cpu":
            self._mark_on_device(model, None)
        end = perf_counter_ns()
        start, name = self._open_regions.pop()
        if len(self._regions) < MAX_REGIONS:
            self._regions.append((start, end, name))
        return (end - start) / 1e9

    def _mark_on_device(self, model: Model, opened_name: str | None) -> None:
        if self.sync:
            torch.cuda.synchronize(model.context.device)
        if opened_name is None:
            torch.cuda.nvtx.range_pop()  # type: ignore[no-untyped-call]
        else:
            torch.cuda.nvtx.range_push(escape_control_characters(opened_name))  # type: ignore[no-untyped-call]

    def _close_layer_region(self, model: Model, layer: Layer, min_seconds: dict[str, float]) -> None:
        seconds = self._close_region(model)
        if seconds is not None and self._is_full_step:
            min_seconds[layer.name] = min(seconds, min_seconds.get(layer.name, seconds))

    def on_epoch_begin(self, model: Model) -> None:
        self._is_recording |= model.context.epoch == 1
        self._open_region(model, f"epoch {model.context.epoch}")

    def on_validation_begin(self, model: Model) -> None:
        self._open_region(model, f"val {model.context.epoch}")

    def on_test_begin(self, model: Model) -> None:
        self._open_region(model, f"test {model.context.epoch}")

    def on_batch_begin(self, model: Model) -> None:
        self._is_full_step = self._is_recording and model.context.current_batch_size == model.context.mini_batch_size
        self._open_region(model, f"batch {model.context.step}")

    def on_batch_evaluate_begin(self, model: Model) -> None:
        self._is_full_step = False
        self._open_region(model, f"batch eval {model.context.step}")

    def on_forward_prop_begin(self, model: Model) -> None:
        self._open_region(model, "forward")

    def on_layer_forward_prop_begin(self, model: Model, layer: Layer) -> None:
        self._open_region(model, f"fw {layer.name}")

    def on_layer_forward_prop_end(self, model: Model, layer: Layer) -> None:
        self._close_layer_region(model, layer, self.forward_seconds)

    def on_backward_prop_begin(self, model: Model) -> None:
        self._open_region(model, "backward")

    def on_layer_backward_prop_begin(self, model: Model, layer: Layer) -> None:
        self._open_region(model, f"bw {layer.name}")

    def on_layer_backward_prop_end(self, model: Model, layer: Layer) -> None:
        self._close_layer_region(model, layer, self.backward_seconds)

    def on_backward_prop_end(self, model: Model) -> None:
        self._close_region(model)
        if self._is_full_step and model.graph.run is not None:  # now, for a dump in the middle of the run
            self._step_count += 1
            model.graph.run.seconds = self._sum_layer_seconds()

    def on_optimize_begin(self, model: Model) -> None:
        self._open_region(model, "optimize")

    def on_weights_optimize_begin(self, model: Model, weights: str) -> None:
        self._open_region(model, f"opt {weights}")

    def on_weights_optimize_end(self, model: Model, weights: str) -> None:
        self._close_region(model)

    def on_epoch_end(self, model: Model) -> None:
        self._close_region(model)

    on_validation_end = on_test_end = on_batch_end = on_batch_evaluate_end = on_epoch_end
    on_forward_prop_end = on_evaluate_forward_prop_end = on_optimize_end = on_epoch_end
    on_evaluate_forward_prop_begin = on_forward_prop_begin
    on_layer_evaluate_forward_prop_begin = on_layer_forward_prop_begin
    on_layer_evaluate_forward_prop_end = on_layer_forward_prop_end

    def _sum_layer_seconds(self) -> dict[str, float]:
        return {name: seconds + self.backward_seconds.get(name, 0) for name, seconds in self.forward_seconds.items()}

    def get_trace_path(self, model: Model) -> OutputPath:
        """Return where the trace of `model` goes."""
        dumps = (callback for callback in model.callbacks if isinstance(callback, DumpModelGraph))
        output = next((output for dump in dumps for output in dump.resolve_paths().values() if output != STDOUT), None)
        if self.basename or output is None:
            path = Path(f"{self.basename or model.frontend.stem}.trace.json")
            return OutputPath(path, path.parent)
        path = output.path.with_suffix(".trace.json")
        return OutputPath(path, path.parent if output.is_explicit else output.explicit_prefix)

    def _format_trace(self) -> Iterator[str]:
        regions = sorted(self._regions, key=lambda region: (region[0], -region[1]))
        names = {name: json.dumps(name) for name in {name for _, _, name in regions}}
        yield '{"displayTimeUnit": "ms", "traceEvents": ['
        for region_index, (start, end, name) in enumerate(regions):
            times = f'"ts": {(start - regions[0][0]) / 1000:.3f}, "dur": {(end - start) / 1000:.3f}'
            yield f'{"," if region_index else ""}\n{{"name": {names[name]}, "ph": "X", {times}, "pid": 0, "tid": 0}}'
        yield f'\n], "truncated": {json.dumps(len(regions) == MAX_REGIONS)}}}\n'

    def _format_table(self, model: Model) -> str:
        if not self._step_count:
            reason = "; skip_init leaves out the first epoch" if self.skip_init else ""
            return f"The profiler timed no training step{reason}.\n"
        seconds = self._sum_layer_seconds()
        total = sum(seconds.values())
        types = {layer.name: layer.op.type for layer in model.full_graph.layers}
        rows = [
            (
                escape_control_characters(name),
                types[name],
                format_seconds(self.forward_seconds[name]),
                format_seconds(self.backward_seconds[name]) if name in self.backward_seconds else "-",
                f"{seconds[name] / total:.1%}",
            )
            for name in sorted(seconds, key=seconds.__getitem__, reverse=True)[:_MAX_TABLE_ROWS]
        ]
        lines = [
            f"Slowest layers, each at its best of {format_count(self._step_count, 'training step')}:",
            *align_columns(("Layer", "Type", "Forward", "Backward", "Share"), rows, 3, get_terminal_width()),
            f"All {format_count(len(seconds), 'layer')} take {format_seconds(total)}.",
        ]
        if model.context.device != "cpu" and not self.sync:
            lines.append("Without sync, these are the times to launch the work, not to do it.")
        if len(self._regions) == MAX_REGIONS:
            lines.append(f"The trace stops after {MAX_REGIONS:,} regions.")
        return "\n".join(lines) + "\n"
