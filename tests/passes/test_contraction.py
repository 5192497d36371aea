"""`--depth`"""

import pytest
from torch import nn

import dumpgraph
from dumpgraph.ir.graph import compute_totals
from dumpgraph.ir.validation import validate_graph
from dumpgraph.passes.contraction import collapse_modules
from tests.support import SAMPLES


@pytest.mark.parametrize(("depth", "collapsed_type"), [(1, "GPT2Model"), (2, "GPT2Block"), (3, "GPT2Attention")])
def test_totals_are_preserved(depth, collapsed_type):
    graph = dumpgraph.load(SAMPLES / "hf" / "gpt2").graph
    collapsed = collapse_modules(graph, depth)
    validate_graph(collapsed)
    assert collapsed_type in [layer.op.type for layer in collapsed.layers]
    assert max(len(layer.scope) for layer in collapsed.layers) == depth - 1
    assert compute_totals(collapsed) == compute_totals(graph)


def test_consecutive_calls_of_one_module_are_two_layers():
    block = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    graph = collapse_modules(dumpgraph.load(nn.Sequential(block, block), inputs="4").graph, 1)
    assert [layer.name for layer in graph.layers] == ["input", "0", "0 (2)"]
