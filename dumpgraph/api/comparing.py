"""Compare two models as the command does."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dumpgraph.analysis.diff.comparison import diff
from dumpgraph.api.loading import LoadOptions
from dumpgraph.diagnostics import Diagnostic, DumpgraphError, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.export.files import write_outputs
from dumpgraph.export.paths import resolve_output_paths
from dumpgraph.export.rendering import render_diff
from dumpgraph.frontends.registry import is_saved_dump
from dumpgraph.ir.graph import Graph
from dumpgraph.progress import show_progress
from dumpgraph.renderers.registry import DIFF_FORMATS, get_format


class DiffRequest(NamedTuple):
    """The options of `dumpgraph diff`."""

    load_options: LoadOptions
    basename: str | None
    formats: Sequence[str]
    options: Options
    quiet: bool

    def compare_models(self, old: str, new: str, report: Callable[[Iterable[Diagnostic]], None]) -> bool:
        """Write the diff of the MODEL arguments `old` and `new`, and return whether they are the same."""
        is_one_report = len(self.formats) < 2 and all(get_format(name, DIFF_FORMATS).is_report for name in self.formats)
        basename = self.basename or ("-" if is_one_report else "diff")
        paths = resolve_output_paths(basename, self.formats, DIFF_FORMATS, explicit=bool(self.basename))
        if old == new == "-":
            raise create_error("only one model can come from stdin")
        graphs: list[Graph] = []
        input_files: list[Path] = []
        errors: list[Diagnostic] = []
        for target in (old, new):
            try:
                with show_progress(f"reading {Path(target).name}", quiet=self.quiet):
                    # A saved dump has its dims already, so the options that determine them are for the other side.
                    model = (LoadOptions() if is_saved_dump(target) else self.load_options).load_model(target)
                    graphs.append(model.graph)
                input_files += model.files
                report(model.problems)
            except DumpgraphError as error:
                errors += error.problems
        if errors:
            raise DumpgraphError(dict.fromkeys(errors))
        result = diff(*graphs)
        write_outputs({path: render_diff(result, name, self.options) for name, path in paths.items()}, input_files)
        return result.same
