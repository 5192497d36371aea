"""The interface between `Model` and a frontend."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from dumpgraph.diagnostics import Diagnostic, SourceLocation
from dumpgraph.ir.graph import Graph


class CallbackMessage(NamedTuple):
    """A `callback { ... }` of an LBANN file."""

    message: Any
    location: SourceLocation
    is_in_trainer: bool


class Frontend(ABC):
    """Reads one model. The constructor opens it, and `build_graph` does the rest."""

    def __init__(self, stem: str, files: Iterable[Path] = ()) -> None:
        self.stem = stem
        """The default basename of the outputs: a bare file name."""
        self.files = list(files)
        """Everything that was read: no output may replace these, and a documentation build watches them."""
        self.diagnostics: list[Diagnostic] = []
        self.callback_messages: list[CallbackMessage] = []

    @abstractmethod
    def build_graph(self) -> Graph:
        """Return the graph. Called once.

        An error that leaves something to draw goes to `diagnostics`; any other raises `DumpgraphError`.
        """

    def insert_implicit_layers(self, graph: Graph) -> Graph:
        """Return the built `graph` as the framework executes it, with the layers that it adds by itself."""
        return graph
