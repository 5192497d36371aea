"""The callback that writes the graph."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.export.paths import STDOUT, OutputPath, resolve_output_paths
from dumpgraph.export.pipeline import Export, export_graph, render_export
from dumpgraph.ir.graph import Graph
from dumpgraph.model.callback import Callback
from dumpgraph.model.core import Model
from dumpgraph.model.visitor_hook import ExecutionMode, VisitorHook
from dumpgraph.renderers.registry import FORMATS


class DumpModelGraph(Callback, proto_field="dump_model_graph"):
    """Writes `basename` in `directory` in each of `formats` and, with `print`, a summary.

    `at` is the `VisitorHook` string of the moment to do so, or None to wait for a call of `write_outputs`. `explicit`
    is false for a basename that the user did not type.
    """

    def __init__(
        self,
        basename: str | PathLike[str] = "",
        print: bool = False,  # noqa: A002, FBT001, FBT002 - LBANN's signature
        *,
        formats: Sequence[str] = (),
        options: Options = Options(),
        at: str | None = "setup_end",
        directory: Path = Path(),
        explicit: bool = True,
    ) -> None:
        super().__init__()
        self.basename = fspath(basename)
        self.print = print
        self.formats = formats
        self.options = options
        self.at = None if at is None else VisitorHook.parse(at)
        self.directory = directory
        self.explicit = explicit

    @property
    def name(self) -> str:
        return "print tensor dimensions"

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        return cls(**fields, explicit=False)

    def on_setup_end(self, model: Model) -> None:
        if self.at is not None and self.at[0] is VisitorHook.SETUP_END:
            self.write_outputs(model)

    def visit(self, model: Model, hook: VisitorHook, mode: ExecutionMode) -> None:
        if (hook, mode) == self.at and hook is not VisitorHook.SETUP_END:
            self.write_outputs(model)

    def resolve_paths(self) -> dict[str, OutputPath]:
        """Return the output path of each format."""
        basename = self.basename or "model"
        paths = resolve_output_paths(basename, self.formats, FORMATS, explicit=self.explicit, directory=self.directory)
        if STDOUT in paths.values() and self.print:
            raise create_error(
                "the summary and the output cannot both go to stdout", SourceLocation(), "add --no-print"
            )
        return paths

    def render_outputs(self, model: Model) -> Export:
        """Return what `write_outputs` would write."""
        return render_export(self._get_graph(model), self.resolve_paths(), self.options, with_summary=self.print)

    def write_outputs(self, model: Model) -> None:
        """Write the files, and print the summary."""
        graph = self._get_graph(model)
        export_graph(graph, self.resolve_paths(), self.options, with_summary=self.print, protected=model.files)

    def _get_graph(self, model: Model) -> Graph:
        return model.full_graph if self.options.style == "lbann" else model.graph
