"""A JSON dump as an input."""

import json
import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dumpgraph
from tests.fixtures.version1.models import Mixer
from tests.support import SAMPLES, build_graph, build_special_names_graph, format_layer, format_linear, load_text

LENET = dumpgraph.render(dumpgraph.load(SAMPLES / "lenet.prototext").graph, "json")
GRAPHS = {
    "transformer": lambda: dumpgraph.load(SAMPLES / "transformer.prototext").graph,
    "special_characters": build_special_names_graph,
    "unknown_dims": lambda: build_graph(
        format_layer("in", 'input { data_field: "samples" }'), format_layer("fc", format_linear(2), "in")
    ),
    "broken": lambda: build_graph(
        format_layer("sum", "weighted_sum { scaling_factors: [nan, inf] } grid_tag { value: -1 }", "none"),
        keep_going=True,
    ),
    "infinity": lambda: dumpgraph.load(torch.nn.Hardtanh(0, float("inf")), inputs="3").graph,
    "unet": lambda: dumpgraph.load(f"{SAMPLES}/unet.py:UNet", inputs="1x3x32x32").graph,
    "frozen_with_bodies": lambda: dumpgraph.load(Mixer().requires_grad_(requires_grad=False), inputs="1x4x8").graph,
    "hugging_face": lambda: dumpgraph.load(SAMPLES / "hf" / "mixture-of-experts").graph,
}
MIXER = dumpgraph.render(GRAPHS["frozen_with_bodies"](), "json")


@pytest.mark.parametrize("name", GRAPHS)
def test_round_trip(name):
    graph = GRAPHS[name]()
    reloaded = load_text(dumpgraph.render(graph, "json"), "saved.json").graph
    for format_name in ("json", "dot", "mermaid"):
        assert dumpgraph.render(reloaded, format_name) == dumpgraph.render(graph, format_name)
    assert dumpgraph.diff(graph, reloaded).same


def test_trainable_parameters():
    totals = json.loads(MIXER)["totals"]
    assert (totals["parameters"], totals["trainable_parameters"]) == (132, 0)


def test_minimal_version1_dump():
    document = json.loads(LENET)
    keys = ("name", "type", "inputs", "outputs", "weights", "parameters", "macs")
    minimal = {"format_version": 1, "layers": [{key: each[key] for key in keys} for each in document["layers"]]}
    graph = load_text("\ufeff" + json.dumps(minimal | {"weights": document["weights"]}), "saved.json").graph
    assert graph.parameters().value == document["totals"]["parameters"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (LENET[:200], "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a": 1}', "not a saved dump"),
        (LENET.replace(b'"format_version": 2', b'"format_version": 3'), "format version 3"),
        (LENET.replace(b'"layer": "image"', b'"layer": "gone"'), "layer 3 refers to 'gone'"),
        (LENET.replace(b'"layer": "image"', b'"layer": "image", "output": 1'), '"image" has no output 1'),
        (LENET.replace(b"[1, 28, 28]", b"[1, -28, 28]"), "negative"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_dump(data, message):
    with pytest.raises(dumpgraph.DumpgraphError, match=re.escape(message)):
        load_text(data, "saved.json").setup()


def list_slots(value):
    """Yield each container in `value` with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from list_slots(value[key])


@given(st.randoms(), st.sampled_from([None, -1, 0, 7, 0.5, "", "x", [], [0], {}, True]))
def test_corrupted_dump_is_refused_or_usable(rng, replacement):
    document = json.loads(MIXER)
    container, key = rng.choice(list(list_slots(document)))
    container[key] = replacement
    try:
        graph = load_text(json.dumps(document), "saved.json").graph
    except dumpgraph.DumpgraphError as error:
        [diagnostic] = error.problems
    else:
        assert dumpgraph.render(graph, "mermaid")
        assert dumpgraph.render_diff(dumpgraph.diff(load_text(MIXER, "saved.json").graph, graph))
        assert dumpgraph.diff(graph, load_text(dumpgraph.render(graph, "json"), "saved.json").graph).same
        return
    assert diagnostic.place.file.endswith("saved.json")
