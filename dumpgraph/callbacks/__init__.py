"""The callbacks that an LBANN file can name. Importing them registers them for `Callback.from_proto`."""

from dumpgraph.callbacks.debug_io import DebugIO
from dumpgraph.callbacks.dump_model_graph import DumpModelGraph
from dumpgraph.callbacks.profiler import Profiler
from dumpgraph.model.callback import Callback

__all__ = ["Callback", "DebugIO", "DumpModelGraph", "Profiler"]
