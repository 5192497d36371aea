import json
import time
from pathlib import Path

import pytest
import torch

import dumpgraph
from dumpgraph.model.context import ExecutionContext
from dumpgraph.runtime.kernels.registry import KERNELS
from tests.runtime.support import create_classifier, create_reader

READERS = [create_reader(role, 4) for role in ("train", "validate", "test")]


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_regions(file="model.trace.json"):
    """Each as a path through the regions around it."""
    paths, around = [], []
    for event in json.loads(Path(file).read_text())["traceEvents"]:
        around = [outer for outer in around if outer["ts"] + outer["dur"] >= event["ts"] + event["dur"]] + [event]
        paths.append("/".join(region["name"] for region in around))
    return paths


def test_region_names_and_nesting():
    dumpgraph.run(create_classifier("callback { profiler {} }", readers=READERS))
    found = read_regions()
    assert [path for path in found if "/" not in path] == ["epoch 0", "val 0", "epoch 1", "val 1", "test 0"]
    assert {
        "epoch 1/batch 1/forward/fw x",
        "epoch 1/batch 1/backward/bw fc",
        "epoch 1/batch 1/optimize/opt fc_bias_weights",
        "val 1/batch eval 1/forward/fw loss_eval",
        "test 0/batch eval 0/forward/fw prob",
    } <= set(found)


def test_skip_init(capsys):
    dumpgraph.run(create_classifier(readers=READERS, callbacks=[dumpgraph.Profiler(skip_init=True)]))
    assert [path for path in read_regions() if "/" not in path] == ["epoch 1", "val 1", "test 0"]
    dumpgraph.run(create_classifier(readers=READERS, callbacks=[dumpgraph.Profiler(skip_init=True)]), epochs=1)
    assert read_regions() == []
    assert "timed no training step; skip_init" in capsys.readouterr().out


def test_slowest_layer_ranks_first(monkeypatch, capsys):
    def slow(params, call):
        output = call[0].softmax(1)
        output.grad_fn.register_hook(lambda *_: time.sleep(0.02))
        return output

    monkeypatch.setitem(KERNELS, "softmax", slow)
    model = create_classifier(callbacks=[profiler := dumpgraph.Profiler(basename="traces/slow")])
    seconds = dumpgraph.run(model).seconds
    assert seconds["prob"] >= profiler.backward_seconds["prob"] >= 0.02 > seconds["fc"]
    assert model.graph.run.seconds == model.full_graph.run.seconds == seconds
    heading, _, _, slowest, *_ = capsys.readouterr().out.splitlines()
    assert "best of 4 training steps" in heading  # the two short ones do not count
    assert slowest.startswith("prob ")
    assert read_regions("traces/slow.trace.json")


def test_interrupt_writes_partial_trace():
    class Interrupt(dumpgraph.Callback):
        def on_layer_backward_prop_begin(self, model, layer):
            if (model.context.step, layer.name) == (1, "prob"):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dumpgraph.run(create_classifier(callbacks=[dumpgraph.Profiler(), Interrupt()]))
    assert read_regions()[-1] == "epoch 0/batch 1/backward/bw prob"


def test_trace_truncation(monkeypatch, capsys):
    monkeypatch.setattr("dumpgraph.callbacks.profiler.MAX_REGIONS", 5)
    dumpgraph.run(create_classifier(callbacks=[dumpgraph.Profiler()]))
    assert len(read_regions()) == 5
    assert "The trace stops after 5 regions" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sync", "expected"), [(False, ["forward", "pop"]), (True, ["wait", "forward", "wait", "pop"])]
)
def test_cuda_calls(monkeypatch, sync, expected):
    calls = []
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device: calls.append("wait"))
    monkeypatch.setattr(torch.cuda.nvtx, "range_push", calls.append)
    monkeypatch.setattr(torch.cuda.nvtx, "range_pop", lambda: calls.append("pop"))
    model, profiler = create_classifier(), dumpgraph.Profiler(sync)
    model.context = ExecutionContext(device="cuda")
    profiler.on_forward_prop_begin(model)
    profiler.on_forward_prop_end(model)
    assert calls == expected


def test_protobuf_round_trip():
    rebuilt = dumpgraph.Callback.from_proto(dumpgraph.Profiler(sync=True, skip_init=True).to_proto())
    assert (rebuilt.name, rebuilt.sync, rebuilt.skip_init) == ("profiler", True, True)
