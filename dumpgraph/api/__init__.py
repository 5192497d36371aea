"""What the command and the Sphinx directive call. `dumpgraph` itself exports the documented part."""

lazy from dumpgraph.analysis.diff.comparison import diff
lazy from dumpgraph.api.comparing import DiffRequest
lazy from dumpgraph.api.dumping import DumpRequest, DumpResult, OutputWriter, configure_dumps, render_model
lazy from dumpgraph.api.loading import LoadOptions, load
lazy from dumpgraph.callbacks import Callback, DebugIO, DumpModelGraph, Profiler
lazy from dumpgraph.diagram.options import (
    ASSIGNMENT_FIELDS,
    CHOICES,
    FLAG_FIELDS,
    PATTERN_FIELDS,
    Options,
    parse_assignment,
)
lazy from dumpgraph.export.files import print_text, write_outputs
lazy from dumpgraph.export.paths import OutputPath
lazy from dumpgraph.export.rendering import render, render_diff, summary
lazy from dumpgraph.ir.graph import Graph
lazy from dumpgraph.ir.layers import Layer
lazy from dumpgraph.model.core import Model
lazy from dumpgraph.model.visitor_hook import ExecutionMode, VisitorHook
lazy from dumpgraph.renderers.registry import DIFF_FORMATS, FORMATS
lazy from dumpgraph.runtime import run, to_torch
lazy from dumpgraph.runtime.schedule import plan_run

__all__ = [
    "ASSIGNMENT_FIELDS",
    "CHOICES",
    "DIFF_FORMATS",
    "FLAG_FIELDS",
    "FORMATS",
    "PATTERN_FIELDS",
    "Callback",
    "DebugIO",
    "DiffRequest",
    "DumpModelGraph",
    "DumpRequest",
    "DumpResult",
    "ExecutionMode",
    "Graph",
    "Layer",
    "LoadOptions",
    "Model",
    "Options",
    "OutputPath",
    "OutputWriter",
    "Profiler",
    "VisitorHook",
    "configure_dumps",
    "diff",
    "load",
    "parse_assignment",
    "plan_run",
    "print_text",
    "render",
    "render_diff",
    "render_model",
    "run",
    "summary",
    "to_torch",
    "write_outputs",
]
