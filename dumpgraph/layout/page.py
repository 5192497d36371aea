"""Turn the plan of a page into geometry."""

import math
from itertools import pairwise

from dumpgraph.diagram.elements import EdgeStyle
from dumpgraph.layout.fonts import measure_lines
from dumpgraph.layout.geometry import Layout, PlacedCluster, PlacedEdge, PlacedNode, PlacedText, Rect
from dumpgraph.layout.packing import GAP, align_frames
from dumpgraph.layout.paging import MARGIN, PagePlan, PlacedPanel
from dumpgraph.layout.panels import FRAME_PADDING

_CORNER_RADIUS = 3
_ARROW_LENGTH = 4.0
_TOLERANCE = 1e-6


def lay_out_page(plan: PagePlan, min_size: tuple[int, int] = (0, 0)) -> Layout:
    """Return the geometry of `plan`, no larger than its contents or `min_size` require."""
    panel_set, heading, placed, footnote, scale, _ = plan
    panels_width = max(each.frame.right for each in placed)
    footnote_width, footnote_height = measure_lines(footnote)
    content_width = max([panels_width, footnote_width, *(2 * each.bounds.right for each in heading)])
    width = max(math.ceil(content_width + 2 * MARGIN - _TOLERANCE), min_size[0])
    origin = complex((width - panels_width) / 2, MARGIN + (heading[-1].bounds.bottom + GAP if heading else 0))
    bottom = origin.imag + max(each.frame.bottom for each in placed)
    texts = [each._replace(bounds=each.bounds.translate(complex(width / 2, MARGIN))) for each in heading]
    if footnote:
        bottom = max(bottom, min_size[1] - MARGIN - footnote_height - GAP)
        texts.append(PlacedText(footnote, Rect(0, bottom + GAP, width, bottom + GAP + footnote_height)))
        bottom = texts[-1].bounds.bottom
    diagram = panel_set.create_diagram([each.panel for each in placed])
    layout = Layout(diagram, width, math.ceil(bottom + MARGIN - _TOLERANCE), texts, [], [], [], _CORNER_RADIUS, scale)
    framed = [each for each in placed if each.panel.cluster.lines]
    unframed = [each for each in placed if not each.panel.cluster.lines]
    frames = align_frames([each.frame for each in framed], (each.frame for each in unframed))
    for each in unframed:
        _place_contents(layout, each, each.frame.translate(origin), panel_set.edge_style)
    for each, relative_frame in zip(framed, frames, strict=True):
        frame = relative_frame.translate(origin)
        header = Rect(0, 0, *measure_lines(each.panel.cluster.lines))
        header = header.translate(complex(frame.left + FRAME_PADDING, frame.top + FRAME_PADDING - 1))
        layout.clusters.append(PlacedCluster(each.panel.cluster, frame, header))
        _place_contents(layout, each, frame, panel_set.edge_style)
    return layout


def _place_contents(layout: Layout, placed: PlacedPanel, frame: Rect, edge_style: EdgeStyle) -> None:
    panel, flow = placed.panel, placed.shape.layout
    origin = complex(frame.center.real - placed.shape.width / 2, frame.top)
    layout.nodes.extend(PlacedNode(node, flow.nodes[index].translate(origin)) for index, node in enumerate(panel.nodes))
    labels = dict(flow.labels)
    for source, target in panel.edges:
        *corners, tip = (origin + complex(*position) for position in flow.routes[source, target])
        corners.append(tip - _ARROW_LENGTH * (tip - corners[-1]) / abs(tip - corners[-1]))
        label_bounds = labels.pop(source, None)
        layout.edges.append(
            PlacedEdge(
                source=panel.nodes[source].id,
                target=panel.nodes[target].id,
                style=edge_style,
                points=[corners[0], *(point for start, end in pairwise(corners) for point in (start, end, end))],
                arrow_tip=tip,
                label=panel.labels[source] if label_bounds else "",
                label_bounds=label_bounds and label_bounds.translate(origin),
            )
        )
