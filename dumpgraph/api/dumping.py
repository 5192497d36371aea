"""Dump models as the command does: its options override the model's own `dump_model_graph` callbacks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dumpgraph.api.loading import LoadOptions
from dumpgraph.callbacks import DumpModelGraph
from dumpgraph.diagnostics import Diagnostic, DumpgraphError, SourceLocation, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.export.files import check_symbolic_links, get_file_identity, is_current
from dumpgraph.export.paths import STDOUT
from dumpgraph.export.pipeline import Export, write_export
from dumpgraph.gc_control import pause_gc
from dumpgraph.model.core import Model
from dumpgraph.progress import show_progress
from dumpgraph.renderers.registry import DEFAULT_FORMAT, FORMATS, get_format


class DumpRequest(NamedTuple):
    """The command's output options. None leaves the choice to the model's callbacks."""

    basename: str | None = None
    formats: Sequence[str] = ()
    print_summary: bool | None = None
    output_directory: Path | None = None
    """If given, outputs take the model's own name."""
    options: Options = Options()


class DumpResult(NamedTuple):
    """What one model gave. Nothing of it is written yet."""

    target: str
    export: Export
    input_files: list[Path]
    diagnostics: list[Diagnostic]
    failed: bool


def configure_dumps(model: Model, request: DumpRequest, at: str | None = None) -> list[DumpModelGraph]:
    """Replace the model's `DumpModelGraph` callbacks by those that `request` asks for at the hook `at`."""
    declared = [callback for callback in model.callbacks if isinstance(callback, DumpModelGraph)]
    targets = [(callback.basename, callback.print) for callback in declared]
    declares_print = any(callback.print for callback in declared)
    if request.basename is not None:
        targets = [(request.basename, declares_print and request.basename != "-")]
    elif request.output_directory is not None or not declared:
        # With an extension, so that none is read into a stem such as `net.json`.
        extension = get_format(next(iter(request.formats), DEFAULT_FORMAT), FORMATS).extensions[0]
        targets = [(model.frontend.stem + extension, declares_print)]
    dumps = [
        DumpModelGraph(
            basename,
            print=prints if request.print_summary is None else request.print_summary and index == 0,
            formats=request.formats,
            options=request.options,
            at=at,
            directory=request.output_directory or Path(),
            explicit=request.basename is not None,
        )
        for index, (basename, prints) in enumerate(targets)
    ]
    model.callbacks = [callback for callback in model.callbacks if callback not in declared] + list(dumps)
    return dumps


@pause_gc()
def render_model(
    target: str, load_options: LoadOptions, request: DumpRequest, *, quiet: bool = True, is_last: bool = False
) -> DumpResult:
    """Load and set up `target`, and render its outputs. `is_last` means that the process ends after this model."""
    try:
        with show_progress(f"reading {Path(target).name}", quiet=quiet):
            model = load_options.load_model(target)
            dumps = configure_dumps(model, request)
            for dump in dumps:
                dump.resolve_paths()  # refuse a bad name before the work
            model.setup()
        exports = [dump.render_outputs(model) for dump in dumps]
    except DumpgraphError as error:
        return DumpResult(target, Export({}, ""), [], error.problems, failed=True)
    if is_last:  # freeing a large graph takes a tenth of the time; in a cycle, it is left for the exit
        cycle: list[object] = [model]
        cycle.append(cycle)
    files = {path: data for export in exports for path, data in export.files.items()}
    summary = "".join(export.summary for export in exports)
    return DumpResult(target, Export(files, summary), model.files, model.problems, model.failed)


class OutputWriter:
    """Writes or checks the results of `targets`. No two may share an output, and none may replace another's input."""

    def __init__(self, targets: Iterable[str]) -> None:
        self._inputs_by_identity = {get_file_identity(path): path for path in map(Path, targets)}
        self._targets_by_output: dict[str, str] = {}

    def write_result(self, result: DumpResult) -> None:
        """Write the files of `result`, and print its summary."""
        self._claim_outputs(result)
        inputs = (self._inputs_by_identity.get(get_file_identity(output.path)) for output in result.export.files)
        write_export(result.export, protected=[*filter(None, inputs), *result.input_files])

    def find_stale_outputs(self, result: DumpResult) -> list[Path]:
        """Return the outputs of `result` that are missing or differ."""
        self._claim_outputs(result)
        files = result.export.files.items()
        return [output.path for output, data in files if output != STDOUT and not is_current(output.path, data)]

    def _claim_outputs(self, result: DumpResult) -> None:
        for output in result.export.files:
            check_symbolic_links(output)
            # Some file systems ignore case.
            owner = self._targets_by_output.setdefault(str(output.path).casefold(), result.target)
            if owner != result.target:
                message = f"{output.path} is already the output of {owner}"
                raise create_error(message, SourceLocation(result.target), "give this model its own --out-dir")
