import pytest

import dumpgraph
from dumpgraph.passes.selection import match_layers, remove_losses, select_neighborhood
from tests.support import SAMPLES

LENET = dumpgraph.load(SAMPLES / "lenet.prototext").graph


def list_layer_names(graph):
    return [layer.name for layer in graph.layers if layer.op.type != "elsewhere"]


@pytest.mark.parametrize(
    ("pattern", "radius", "expected"),
    [
        ("conv2", 1, ["pool1", "conv2", "relu2"]),
        ("conv", 0, ["conv1", "conv2"]),
        ("*[34]", 0, ["fc3", "relu3", "fc4", "relu4"]),
    ],
)
def test_focus(pattern, radius, expected):
    assert list_layer_names(select_neighborhood(LENET, match_layers(LENET, pattern), radius)) == expected


def test_subgraph_dims_and_totals():
    part = select_neighborhood(LENET, match_layers(LENET, "conv2"), 0)
    assert part.tensor(part.layers[-1].inputs[0]).dims == (6, 12, 12)
    assert (part.part, part.parameters().value) == (True, 2416)


def test_unmatched_pattern_error():
    with pytest.raises(dumpgraph.DumpgraphError, match='did you mean "logits"'):
        dumpgraph.summary(LENET, dumpgraph.Options(focus="logist"))


def test_remove_losses():
    assert set(list_layer_names(LENET)) - set(list_layer_names(remove_losses(LENET))) == {"label", "loss", "accuracy"}
