"""A frontend and its callbacks."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from dumpgraph.diagnostics import Diagnostic, DumpgraphError, Severity
from dumpgraph.frontends.base import Frontend
from dumpgraph.gc_control import pause_gc
from dumpgraph.ir.graph import Graph
from dumpgraph.model.callback import Callback
from dumpgraph.model.context import ExecutionContext
from dumpgraph.model.hooks import dispatch_hook, get_listeners
from dumpgraph.model.visitor_hook import VisitorHook


class Model:
    """What `dumpgraph.load` returns.

    With `strict`, warnings count as errors. With `keep_going`, a broken model still has a graph, in which the faulty
    layers are marked; see `failed` and `problems`.
    """

    def __init__(
        self, frontend: Frontend, callbacks: Iterable[Callback] = (), *, strict: bool = False, keep_going: bool = False
    ) -> None:
        self.frontend = frontend
        self.callbacks = list(callbacks)
        self.strict = strict
        self.keep_going = keep_going
        self.context = ExecutionContext()
        self._is_set_up = False

    @property
    def files(self) -> list[Path]:
        """The files that the model was read from."""
        return self.frontend.files

    @property
    def problems(self) -> list[Diagnostic]:
        """Errors and warnings so far in the order of their locations, then the notes."""
        return sorted(
            self.frontend.diagnostics,
            key=lambda diagnostic: (
                diagnostic.severity is Severity.NOTE,
                diagnostic.place.file,
                diagnostic.place.line or 0,
            ),
        )

    @property
    def failed(self) -> bool:
        """Whether there is an error so far or, with `strict`, a warning."""
        severities = (Severity.ERROR, Severity.WARNING) if self.strict else (Severity.ERROR,)
        return any(diagnostic.severity in severities for diagnostic in self.frontend.diagnostics)

    @cached_property
    def _unchecked_graph(self) -> Graph:
        with pause_gc():
            return self.frontend.build_graph()

    @property
    def graph(self) -> Graph:
        """The model's own layers. Reading this fires no hook. Raises `DumpgraphError` for a broken model."""
        graph = self._unchecked_graph
        if self.failed and not self.keep_going:
            raise DumpgraphError(self.problems)
        return graph

    @cached_property
    def full_graph(self) -> Graph:
        """With the split, dummy and evaluation layers that LBANN inserts. Hooks see these layers."""
        with pause_gc():
            return self.frontend.insert_implicit_layers(self.graph)

    def add_callback(self, callback: Callback) -> None:
        """Append `callback`. Trainer-level callbacks stay last."""
        self.callbacks.append(callback)
        self.callbacks.sort(key=lambda added: added.trainer_level)

    def setup(self) -> Graph:
        """Build the graph and fire the setup hooks. A second call fires none."""
        if not self._is_set_up:
            for callback in self.callbacks:
                if callback.trainer_level:
                    callback.setup_trainer(self)
            dispatch_hook(self, VisitorHook.SETUP_BEGIN)
            _ = self.graph  # a broken model stops here
            listeners = get_listeners(self, VisitorHook.SETUP_BEGIN) + get_listeners(self, VisitorHook.SETUP_END)
            for layer in self.full_graph.layers if listeners else ():
                for listener in listeners:
                    listener(self, layer)
            self._is_set_up = True
            for callback in self.callbacks:
                callback.setup(self)
            dispatch_hook(self, VisitorHook.SETUP_END)
        return self.graph

    def _repr_svg_(self) -> str:
        return Graph.render_notebook_figure(self.graph)
