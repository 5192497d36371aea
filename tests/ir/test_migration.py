"""Dumps of format version 1 open whole, and still serve as baselines."""

import json

import pytest

import dumpgraph
from dumpgraph.ir.shapes import format_dims
from tests.fixtures.version1.models import RESPELLED_LBANN, Mixer, save_llama, save_onnx
from tests.support import ROOT, SAMPLES, load_text

FIXTURES = ROOT / "tests" / "fixtures" / "version1"
LENET = (SAMPLES / "lenet.prototext").read_text()
MODELS = {
    "lenet": lambda old="", new="": load_text(LENET.replace(old, new, 1)),
    "unet": lambda: dumpgraph.load(SAMPLES / "unet.prototext"),
    "mixer": lambda **arguments: dumpgraph.load(Mixer(**arguments), inputs="1x4x8"),
    "tagger_compact": lambda: dumpgraph.load(f"{SAMPLES}/tagger.py:Tagger", inputs="words=1x40:int64"),
    "onnx": lambda **attributes: dumpgraph.load(save_onnx("onnx.onnx", **attributes)),
    "llama": lambda **fields: dumpgraph.load(save_llama("llama", **fields)),
}


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_baseline(name):
    return dumpgraph.load(FIXTURES / f"{name}.json").graph


def save_and_load(graph):
    return load_text(dumpgraph.render(graph, "json"), "saved.json").graph


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def test_every_recorded_value_is_kept(path):
    recorded = json.loads(path.read_text())
    graph = dumpgraph.load(path).graph
    rewritten = json.loads(dumpgraph.render(graph, "json"))
    assert (recorded.pop("format_version"), rewritten["recorded_version"]) == (1, 1)
    for old, new in zip(recorded.pop("layers"), rewritten["layers"], strict=True):
        old["kind"] = old["kind"].replace("plumbing", "data_movement")
        assert {key: new.get(key) for key in old} == old
    recorded.pop("figure", None)  # derived from the layers
    assert {key: rewritten[key] for key in recorded} == recorded
    assert format_dims(graph.layers[-1].outputs[0].dims) in dumpgraph.summary(graph)
    assert dumpgraph.render(graph, "mermaid").startswith(b"flowchart")


@pytest.mark.parametrize("name", MODELS)
def test_baseline_equals_unchanged_model(name):
    baseline = load_baseline(name)
    graph = MODELS[name]().graph
    for old, new in ((baseline, graph), (graph, baseline), (save_and_load(baseline), save_and_load(graph))):
        report = dumpgraph.render_diff(dumpgraph.diff(old, new)).decode()
        assert report.startswith("No difference in the architecture.\n\nNote: a dump of format version 1")


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("lenet", {"old": "num_neurons: 84", "new": "num_neurons: 96"}, "num_neurons 84 -> 96"),
        ("lenet", {"old": "num_neurons: 84", "new": "num_neurons: 84 transpose: true"}, "transpose unset -> true"),
        ("lenet", {"old": "relu {", "new": "elu {"}, "type relu -> elu"),
        ("mixer", {"scale": 0.25}, "0.5 -> 0.25"),
        ("mixer", {"axis": 1}, "-1 -> 1"),
        ("mixer", {"slope": 0.2}, "negative_slope 0.1 -> 0.2"),
        ("mixer", {"bias": False}, "Conv1d conv"),
        ("onnx", {"alpha": 2.0}, "alpha unset -> 2.0"),
        ("llama", {"rms_norm_eps": 0.1}, "variance_epsilon 1e-06 -> 0.1"),
        ("llama", {"mlp_bias": True}, "gate_proj"),
        ("llama", {"tie_word_embeddings": True}, "lm_head"),
    ],
)
def test_baseline_detects_recorded_change(name, arguments, expected):
    result = dumpgraph.diff(load_baseline(name), MODELS[name](**arguments).graph)
    assert not result.same
    assert expected in dumpgraph.render_diff(result).decode()


def test_baseline_with_settings_that_are_now_normalized():
    graph = load_text(RESPELLED_LBANN).graph
    assert graph.layers[-1].op.settings == {"mode": "mean"}
    assert dumpgraph.diff(load_baseline("respelled"), save_and_load(graph)).same
    assert not dumpgraph.diff(load_baseline("respelled"), load_text(RESPELLED_LBANN.replace("-1", "0")).graph).same
