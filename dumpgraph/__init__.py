"""Shows what a neural network really is. `docs/python.md` describes this API."""

lazy from dumpgraph.api import (
    Callback,
    DebugIO,
    DumpModelGraph,
    ExecutionMode,
    Graph,
    Layer,
    Model,
    Options,
    Profiler,
    VisitorHook,
    diff,
    load,
    plan_run,
    render,
    render_diff,
    run,
    summary,
    to_torch,
)
lazy from dumpgraph.diagnostics import DumpgraphError
lazy from dumpgraph.version import __version__

__all__ = [
    "Callback",
    "DebugIO",
    "DumpModelGraph",
    "DumpgraphError",
    "ExecutionMode",
    "Graph",
    "Layer",
    "Model",
    "Options",
    "Profiler",
    "VisitorHook",
    "__version__",
    "diff",
    "load",
    "plan_run",
    "render",
    "render_diff",
    "run",
    "summary",
    "to_torch",
]
