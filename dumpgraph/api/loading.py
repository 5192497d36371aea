"""Open a model with its callbacks."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dumpgraph.callbacks import Callback
from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation, create_error
from dumpgraph.frontends.base import Frontend
from dumpgraph.frontends.inputs import parse_inputs
from dumpgraph.frontends.registry import LoadRequest, find_frontend
from dumpgraph.gc_control import pause_gc
from dumpgraph.ir.graph import Graph
from dumpgraph.model.core import Model
lazy from dumpgraph.export.rendering import render
lazy from dumpgraph.frontends.lbann.reading import read_experiment
lazy from dumpgraph.frontends.pytorch.live import LiveFrontend

if TYPE_CHECKING:
    import torch

type AnyPath = str | os.PathLike[str]

Graph.render_notebook_figure = lambda graph: render(graph, "svg").decode()


class LoadOptions(NamedTuple):
    """The keywords of `load`, as the command and the Sphinx directive collect them."""

    inputs: Sequence[str] = ()
    reader: Path | None = None
    metadata: Path | None = None
    optimizer: Path | None = None
    callbacks: Path | None = None
    strict: bool = False
    keep_going: bool = False

    def load_model(self, target: str) -> Model:
        """Return `load(target)` with these keywords."""
        return load(target, **self._asdict())


def load(
    target: AnyPath | torch.nn.Module,
    *,
    inputs: Any = None,
    reader: AnyPath | None = None,
    metadata: AnyPath | None = None,
    optimizer: AnyPath | None = None,
    callbacks: AnyPath | None = None,
    strict: bool = False,
    keep_going: bool = False,
) -> Model:
    """Open a model: anything that the command takes as MODEL, or a `torch.nn.Module`."""
    entry = find_frontend(os.fspath(target)) if isinstance(target, str | os.PathLike) else None
    merges_files = entry is not None and entry.merges_files
    if not merges_files and (reader, metadata, optimizer) != (None, None, None):
        message = "--reader, --metadata and --optimizer are for LBANN models only"
        raise create_error(message, SourceLocation(), "state input dims with --input")
    if entry is None:
        frontend: Frontend = LiveFrontend(target, inputs)  # type: ignore[arg-type]
    else:
        merged_files = [Path(path) for path in (reader, metadata, optimizer, callbacks) if path is not None]
        with pause_gc():
            frontend = entry.open(LoadRequest(os.fspath(target), parse_inputs(inputs), merged_files))  # type: ignore[arg-type]
    if callbacks is not None and not merges_files:
        experiment = read_experiment(Path(callbacks))
        frontend.files.append(Path(callbacks))
        frontend.diagnostics += experiment.diagnostics
        frontend.callback_messages += experiment.get_callback_messages()
    return Model(frontend, _create_callbacks(frontend), strict=strict, keep_going=keep_going)


def _create_callbacks(frontend: Frontend) -> Iterator[Callback]:
    for message, location, is_in_trainer in frontend.callback_messages:
        try:
            callback = Callback.from_proto(message)
            if callback is not None and is_in_trainer:
                raise ValueError(f"the callback {callback.proto_field} belongs in the model, not in the trainer")
        except ValueError as error:
            frontend.diagnostics.append(Diagnostic(Severity.ERROR, str(error), location))
        else:
            if callback is not None:
                yield callback
