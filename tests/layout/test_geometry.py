"""The geometry of the samples' figures."""

from functools import cache
from itertools import combinations

import pytest

import dumpgraph
from dumpgraph.diagram.elements import Shape, iterate_nodes
from dumpgraph.layout.engine import compute_layout
from dumpgraph.layout.fonts import measure_lines
from dumpgraph.layout.geometry import Rect
from tests.diagram.figures import build_test_diagram
from tests.support import SAMPLES

NAMES = ["lenet", "resnet20", "transformer", "unet"]


@cache
def get_layout(name, detail="compact", direction="TB"):
    graph = dumpgraph.load(SAMPLES / f"{name}.prototext").graph
    return compute_layout(build_test_diagram(graph, detail, direction=direction, color_by="kind"), timeout=60)


@pytest.fixture(
    params=[(name, *variant) for name in NAMES for variant in [("compact", "TB"), ("outline", "LR")]], ids="-".join
)
def layout(request):
    return get_layout(*request.param)


def contains(outer, inner):
    return (
        outer.left <= inner.left
        and outer.top <= inner.top
        and inner.right <= outer.right
        and inner.bottom <= outer.bottom
    )


def list_text_bounds(layout):
    return [
        *(placed.bounds for placed in (*layout.heading, *layout.nodes)),
        *(placed.label_bounds for placed in (*layout.clusters, *layout.edges) if placed.label_bounds),
    ]


def test_no_overlap(layout):
    assert [pair for pair in combinations(list_text_bounds(layout), 2) if pair[0].intersects(pair[1])] == []


def test_containment(layout):
    page = Rect(0, 0, layout.width, layout.height)
    assert all(contains(page, bounds) for bounds in list_text_bounds(layout))
    for node, bounds in layout.nodes:
        assert contains(bounds, Rect.from_center(bounds.center, *measure_lines(node.lines)))
    for placed in layout.clusters:
        members = set(iterate_nodes(placed.cluster.items))
        assert contains(placed.bounds, placed.label_bounds)
        assert {node for node, bounds in layout.nodes if node.copies and contains(placed.bounds, bounds)} == members


def test_edges_avoid_nodes_and_cluster_labels(layout):
    for edge in layout.edges:
        obstacles = [bounds for node, bounds in layout.nodes if node.id not in (edge.source, edge.target)]
        obstacles += [placed.label_bounds for placed in layout.clusters]
        points = [Rect.from_center(point, 0, 0) for point in edge.sample_points()]
        assert not [bounds for bounds in obstacles if any(map(bounds.intersects, points))]


@pytest.mark.parametrize(("name", "min_length"), [("lenet", 8), ("transformer", 14)])
def test_straight_main_path(name, min_length):
    layout = get_layout(name)
    is_visible = {node.id: node.appearance.shape is not Shape.POINT for node, _ in layout.nodes}
    lengths = dict.fromkeys(is_visible, 1)
    for edge in sorted(layout.edges, key=lambda edge: edge.points[0].imag):
        if max(abs(point.real - edge.points[0].real) for point in edge.sample_points()) < 1:
            lengths[edge.target] = lengths[edge.source] + is_visible[edge.target]
    assert max(lengths.values()) >= min_length


def test_straight_labelled_edges_in_nested_clusters():
    layout = compute_layout(build_test_diagram(dumpgraph.load(SAMPLES / "hf" / "gpt2").graph), timeout=60)
    centers = {node.id: bounds.center.real for node, bounds in layout.nodes}
    edges = [edge for edge in layout.edges if edge.label and abs(centers[edge.source] - centers[edge.target]) < 1]
    assert len(edges) >= 5
    for edge in edges:
        assert [point.real for point in edge.points] == pytest.approx([centers[edge.source]] * len(edge.points), abs=1)
