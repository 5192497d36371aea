"""The invariants of a graph, and the rewriter that keeps them."""

from dataclasses import replace

import pytest

from dumpgraph.ir.builder import GraphRewriter, OpTable
from dumpgraph.ir.consumers import index_uses
from dumpgraph.ir.graph import Graph, ObjectiveTerm, TermKind
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import WeightsOperand, derive_weights
from dumpgraph.ir.shapes import Tensor
from dumpgraph.ir.validation import GraphValidationError, validate_graph

OPS = OpTable()
OUTPUTS = (Tensor((4,)),)


def create_graph(**changes):
    layers = [
        Layer("x", OPS.get_op("input", OpCode.INPUT), (), OUTPUTS),
        Layer("copy", OPS.get_op("copy", OpCode.COPY), [(0, 0)], OUTPUTS),
        replace(Layer("sum", OPS.get_op("add", OpCode.ADD), [(0, 0), (1, 0)], OUTPUTS), **changes),
    ]
    return Graph("graph", layers, results=[(2, 0)], objective=[ObjectiveTerm(TermKind.LOSS, 2)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "x"}, "not unique"),
        ({"inputs": [(2, 0)]}, "does not precede"),
        ({"inputs": [(0, 1)]}, "has no output 1"),
        ({"weights": ["w"]}, 'weights "w" are missing'),
        ({"operands": [0]}, "operands do not match"),
        ({"aliases": [2]}, "aliases"),
        ({"call": (1,)}, "does not match its scope"),
        ({"outputs": ()}, "has no output 0"),
    ],
)
def test_broken_invariant(changes, message):
    with pytest.raises(GraphValidationError, match=message):
        validate_graph(create_graph(**changes))


def test_replace_all_uses():
    rewriter = GraphRewriter(create_graph())
    rewriter.copy_layer(0)
    rewriter.replace_all_uses((1, 0), (0, 0))
    rewriter.copy_layer(2)
    graph = rewriter.finish()
    validate_graph(graph)
    assert (graph.results, graph.scored) == ([(1, 0)], [1])
    assert index_uses([layer.inputs for layer in graph.layers]) == [[(1, 0, 0), (1, 0, 1)], []]


def test_derived_weights_stay_small_and_distinct():
    operands = [WeightsOperand(("a",))]
    for _ in range(100):
        operands.append(derive_weights("add", [operands[-1], operands[-1], WeightsOperand(("b",))]))
    assert len({operand.expression for operand in operands}) == len(operands)
    assert max(len(operand.expression) for operand in operands) <= 120
    assert operands[-1].names == ("a", "b")
