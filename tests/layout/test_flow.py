"""The geometry of a panel."""

from itertools import pairwise
from random import Random

import pytest

from dumpgraph.layout.flow.checks import find_defects
from dumpgraph.layout.flow.graph import FlowGraph, FlowLayout, FlowNode
from dumpgraph.layout.flow.layered import lay_out_ranks
from dumpgraph.layout.flow.u_shape import lay_out_u_shape
from dumpgraph.layout.flow.wrapping import wrap_layout
from dumpgraph.layout.geometry import Rect


def create_node(rng):
    if rng.random() < 0.2:
        return FlowNode((10, 10), is_round=True)
    label_size = (rng.uniform(10, 60), 8) if rng.random() < 0.4 else (0, 0)
    return FlowNode((rng.uniform(25, 110), rng.choice([14, 23])), rng.uniform(1, 2), label_size)


def create_chain(rng, count, skips=()):
    return FlowGraph([create_node(rng) for _ in range(count)], [*pairwise(range(count)), *skips])


def check_layout(graph, layout):
    assert (set(layout.nodes), set(layout.routes)) == (set(range(len(graph.nodes))), set(graph.edges))
    assert list(find_defects(layout)) == []
    for edge, route in layout.routes.items():
        for index, (x, y) in zip(edge, (route[0], route[-1]), strict=True):
            box = layout.nodes[index]
            assert max(box.left - x, x - box.right, box.top - y, y - box.bottom) == pytest.approx(0, abs=1e-6)


def test_random_graphs():
    for rng in map(Random, range(400)):
        count = rng.randint(1, 16)
        edges = {
            (rng.randrange(max(target - rng.choice([2, 2, 9]), 0), target), target)
            for target in range(1, count)
            for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))
        }
        graph = FlowGraph([create_node(rng) for _ in range(count)], sorted(edges))
        layout = lay_out_ranks(graph)
        check_layout(graph, layout)
        if wrapped := wrap_layout(layout, 2):
            check_layout(graph, wrapped)


def test_main_path_is_straight_and_skips_are_short():
    layout = lay_out_ranks(create_chain(Random(0), 9, [(0, 4), (4, 8)]))
    assert {box.center.real for box in layout.nodes.values()} == {0}
    for source, target in ((0, 4), (4, 8)):
        widest = max(
            box.right
            for boxes in (layout.nodes, layout.labels)
            for index, box in boxes.items()
            if source <= index <= target
        )
        assert max(abs(x) for x, _ in layout.routes[source, target]) <= widest + 8


def test_wrapped_chain():
    graph = create_chain(Random(0), 60)
    layout = lay_out_ranks(graph)
    wrapped = wrap_layout(layout, 3)
    check_layout(graph, wrapped)
    assert wrapped.compute_bounds().bottom < 0.4 * layout.compute_bounds().bottom


def test_nested_skips_form_a_u():
    for rng in map(Random, range(100)):
        extra_skips = rng.sample([(0, 10), (1, 9), (2, 4), (8, 10), (3, 10), (2, 11)], rng.randrange(3))
        graph = create_chain(rng, 13, [(1, 11), (3, 9), (5, 7), *extra_skips])
        layout = lay_out_u_shape(graph)
        check_layout(graph, layout)
        assert len(layout.routes[5, 7]) == 2
        assert layout.nodes[1].right < layout.nodes[11].left


def test_consecutive_skips_form_no_u():
    assert lay_out_u_shape(create_chain(Random(0), 9, [(0, 4), (4, 8)])) is None


def test_defects_are_found():
    nodes = {0: Rect(0, 0, 10, 10), 1: Rect(5, 5, 15, 15)}
    routes = {(0, 1): [(2, -5), (2, 30), (9, 40)], (2, 3): [(2, 20), (2, 25)]}
    assert list(find_defects(FlowLayout(nodes, {}, routes))) == [
        "node 0 overlaps node 1",
        "edge (0, 1) crosses node 0",
        "edge (0, 1) is not orthogonal",
        "edges (0, 1) and (2, 3) share a segment",
    ]
