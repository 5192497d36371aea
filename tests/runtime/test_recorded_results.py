"""Values, gradients, objectives and hooks, against those recorded from LBANN."""

import json
import lzma

import pytest
import torch

import dumpgraph
from tests.runtime.support import HookLog
from tests.support import CORPUS, load_text

pytestmark = pytest.mark.skipif(not CORPUS.exists(), reason="needs the conformance corpus")


def load_cases(group):
    if not CORPUS.exists():
        return []
    with lzma.open(CORPUS / "cases" / f"{group}.jsonl.xz", "rt") as lines:
        return [pytest.param(case, id=case["name"]) for case in map(json.loads, lines)]


def assert_close(actual, expected):
    torch.testing.assert_close(actual.flatten(), torch.tensor(expected, dtype=actual.dtype), rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("case", load_cases("numerics"))
def test_outputs_and_gradients(case):
    observations = {}

    class Snapshot(dumpgraph.Callback):
        def on_optimize_begin(self, model):
            observations["outputs"] = {name: model.context.activations(name)[0].clone() for name in case["outputs"]}
            observations["gradients"] = {name: weights.grad for name, weights in model.context.weights.items()}

    model = load_text(case["model"])
    model.add_callback(Snapshot())
    dumpgraph.run(model, full=True)
    for name, expected in case["outputs"].items():
        assert_close(observations["outputs"][name], expected)
    for name, expected in case.get("gradients", {}).items():
        gradient = observations["gradients"][name]
        assert_close(torch.zeros(len(expected)) if gradient is None else gradient, expected)


@pytest.mark.parametrize("case", load_cases("training"))
def test_objectives(case):
    actual = dumpgraph.run(load_text(case["model"]), full=True).objectives
    assert actual == pytest.approx(case["objectives"], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("case", load_cases("hooks"))
def test_hooks(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = load_text(case["model"])
    model.add_callback(log := HookLog())
    dumpgraph.run(model, full=True)
    assert log.hooks == case["hooks"]
