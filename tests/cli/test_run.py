import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import torch

from tests.runtime.support import create_classifier_text
from tests.support import SAMPLES

LENET = SAMPLES / "lenet.prototext"


def write_model(*parts, **options):
    Path("net.prototext").write_text(create_classifier_text(*parts, **options))
    return "net.prototext"


def read_objectives(file):
    return json.loads(Path(file).read_text())["run"]["objectives"]


def test_default_run_output(command):
    status, out, err = command("run", LENET, "-o", "out.json", "--no-print")
    assert status == 0
    assert "a short run on synthetic data: 2 epochs of 3 steps at a mini-batch of 4" in err
    labels = ["epoch 0 training", "epoch 0 validation", "epoch 1 training", "epoch 1 validation", "test"]
    assert [line.partition(": objective ")[0] for line in out.splitlines()] == labels
    assert all(", accuracy " in line and line.endswith("%") for line in out.splitlines())
    assert len(read_objectives("out.json")) == 6
    assert os.listdir() == ["out.json"]


@pytest.mark.parametrize("sample", ["transformer", "unet", "resnet20"])
def test_sample_objectives_are_finite(command, sample):
    assert command("run", SAMPLES / f"{sample}.prototext", "--steps", 1, "-o", "out.json", "--strict").status == 0
    assert None not in read_objectives("out.json")


def test_length_options(command):
    status, out, err = command(
        "run", write_model(), "--epochs=1", "--steps=2", "--batch-size=5", "--debug-io=all", "-q"
    )
    assert (status, err) == (0, "")
    assert out.splitlines()[0].endswith("training 1i @ 5s [+5s]) + 1i @ 5s [+5s]): base offset 0")
    assert len(out.splitlines()) == 1 + 2 * 2 + 1


@pytest.mark.parametrize(("hook", "steps"), [("epoch_begin", 3), ("train_begin", 0), ("training_end", 6)])
def test_dump_at(command, hook, steps):
    assert command("run", write_model(), "--dump-at", hook, "-f", "json").status == 0
    assert len(read_objectives("net.json")) == steps


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dump-at", "batch_end"], "is not a hook"),
        (["--dump-at", "test_end"], "never reaches testing_end"),
        (["--dump-at", "phase_end"], "never reaches phase_end"),
        (["--dump-at", "epoch_end", "--epochs", "0"], "never reaches epoch_end"),
        (["--dump-at", "epoch_end", "-o", "-"], "cannot write to stdout"),
        (["--dump-at", "train_begin", "--color-by", "time"], "after a training step"),
        (["--device", "tpu"], 'no device "tpu"'),
        (["--device", f"cuda:{torch.cuda.device_count()}"], "CUDA devices"),
        (["--batch-size", 10**15, "--steps", 1], "of memory"),
        (["--format", "gif", "--profile"], 'no format "gif"'),
    ],
)
def test_errors_precede_run(command, arguments, message):
    status, out, err = command("run", write_model(), *arguments)
    assert (status, out, os.listdir()) == (2, "", ["net.prototext"])
    assert message in err


def test_trace_basename(command):
    status, out, err = command("run", write_model(), "--profile", "-o", "runs/net.v2.json")
    assert status == 0
    assert "Slowest layers" in out
    assert "wrote runs/net.v2.trace.json" in err
    assert sorted(os.listdir("runs")) == ["net.v2.json", "net.v2.trace.json"]


def test_trace_path_is_confined(command, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    model = write_model('callback { profiler {} } callback { dump_model_graph { basename: "../escaped" } }')
    assert command("run", model).status == 2
    assert os.listdir(tmp_path) == ["inner"]


def test_color_by_time_with_one_epoch(command):
    model = write_model("num_epochs: 1 callback { profiler { skip_init: true } }")
    status, out, _ = command("run", model, "--color-by", "time")
    assert (status, out.count("Slowest layers")) == (0, 1)


def test_dump_to_stdout(command):
    status, out, err = command("run", write_model(), "-o", "-", "-f", "json", "--profile", "--debug-io", "train")
    assert (status, len(json.loads(out)["run"]["objectives"])) == (0, 6)
    assert "epoch 1 training" in err


def test_non_finite_objective_note(command):
    status, _, err = command("run", write_model(optimizer="optimizer { sgd { learn_rate: 1e30 } }"))
    assert status == 0
    assert "the objective is inf in step 1" in err


def test_dump_ignores_run_callbacks(command):
    model = write_model("callback { profiler {} } callback { debug_io { lvl: 1 } }")
    code = f"from dumpgraph.cli.main import invoke; import sys; print(invoke(['{model}']), 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "0 False\n"
    assert sorted(os.listdir()) == ["net.dot", "net.prototext"]


def test_progress_bar_and_interrupt(command):
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "dumpgraph", "run", write_model(), "--profile", "--steps", "1000000"]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        shown = b""
        while b" 2/1000000" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # the terminal closes with the process
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert process.returncode == 130
    assert b"Traceback" not in shown
    names = [event["name"] for event in json.loads(Path("net.trace.json").read_text())["traceEvents"]]
    assert names[:3] == ["epoch 0", "batch 0", "forward"]
