"""A negative axis equals the positive one in the diff."""

import pytest

import dumpgraph
from tests.frontends.onnx.models import load_graph


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Softmax <axis = {}> (x)",
        "y = Concat <axis = {}> (x, x)",
        "axes = Constant <value_ints = [{}]> () y = ReduceMean (x, axes)",
    ],
)
def test_negative_axis(nodes):
    last, positive, other = (
        load_graph(f"g (float[4, 4, 4] x) => (float[] y) {{ {nodes.format(axis)} }}") for axis in (-1, 2, 1)
    )
    assert dumpgraph.diff(last, positive).same
    assert not dumpgraph.diff(last, other).same
