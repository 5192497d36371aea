"""Draw a stored model, and measure its figure."""

import time
from pathlib import Path
from typing import NamedTuple

import dumpgraph
from bench.zoo.geometry import find_overlaps, fits_page
from dumpgraph.diagram.page_size import parse_page_size
from dumpgraph.diagram.panels.panel_set import iterate_panel_sets
from dumpgraph.gc_control import pause_gc
from dumpgraph.layout.page import lay_out_page
from dumpgraph.layout.paging import plan_page
from dumpgraph.renderers.svg import write_svg


class Measurement(NamedTuple):
    """What the default figure of one model gave."""

    layer_count: int
    parameter_count: int
    seconds: float
    fits: bool
    overlaps: list[str]
    open_share: float


@pause_gc()
def measure_figure(dump_path: Path) -> Measurement:
    """Write the figure of the JSON dump at `dump_path` beside it, as SVG. The time does not include loading."""
    graph = dumpgraph.load(dump_path).graph
    start = time.process_time()
    plan = plan_page(iterate_panel_sets(graph, dumpgraph.Options()))
    data = write_svg(layout := lay_out_page(plan))
    seconds = time.process_time() - start
    dump_path.with_suffix(".svg").write_bytes(data)
    fits = fits_page(layout, parse_page_size("letter"))
    overlaps = list(find_overlaps(layout))
    return Measurement(len(graph.layers), graph.parameters().value, seconds, fits, overlaps, plan.open_share)
