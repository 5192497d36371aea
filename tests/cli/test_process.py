"""What only a process of its own can show: pipes, signals, locales, limits and imports."""

import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import SAMPLES, format_constant, format_model, format_residual_blocks, save_linear_project

COMMAND = [sys.executable, "-m", "dumpgraph"]
LENET = SAMPLES / "lenet.prototext"


def run_command(directory, *arguments, variables=None, **settings):
    environment = os.environ | (variables or {})
    return subprocess.run([*COMMAND, *arguments], cwd=directory, capture_output=True, env=environment, **settings)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_stdin_in_ascii_locale(tmp_path):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    text = format_model(format_constant("层", "2")).encode()
    result = run_command(tmp_path, "-", "--print", "-f", "dot,svg", input=text, variables=ascii_locale)
    assert (result.returncode, result.stderr) == (0, b"")
    assert rb"\u5c42" in result.stdout
    assert "层" in (tmp_path / "model.dot").read_text("utf-8")


def test_broken_pipe(tmp_path):
    (tmp_path / "net").write_text(format_model(*format_residual_blocks(1000)))
    with subprocess.Popen(
        [*COMMAND, "net", "--print"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_write_failure_preserves_output(tmp_path):
    (tmp_path / "out.dot").write_bytes(b"earlier")
    result = run_command(
        tmp_path, LENET, "-o", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert (result.returncode, read_files(tmp_path)) == (2, {"out.dot": b"earlier"})
    assert result.stderr.startswith(b"out.dot: error: cannot write the output")


@pytest.mark.parametrize("models", [["a"], ["a", "b"]], ids=["one model", "a batch"])
def test_interrupt_during_layout(tmp_path, models):
    for name in models:
        (tmp_path / name).write_text(format_model(*format_residual_blocks(3000)))
    (scratch := tmp_path / "scratch").mkdir()
    child = subprocess.Popen(
        [*COMMAND, *models, "-f", "svg", "--detail", "full"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    )
    while not list(scratch.glob("*/fonts.conf")) and child.poll() is None:
        time.sleep(0.02)
    time.sleep(0.2)
    child.send_signal(signal.SIGINT)
    assert (child.communicate()[1].strip(), child.returncode) == (b"interrupted", 130)
    assert sorted(path.name for path in tmp_path.rglob("*")) == [*models, "scratch"]
    with pytest.raises(ProcessLookupError):
        os.killpg(child.pid, 0)


def test_deterministic_output(tmp_path):
    outputs = []
    for seed in "12":
        (directory := tmp_path / seed).mkdir()
        arguments = SAMPLES / "transformer.prototext", "-f", "dot,json,mermaid,html", "--print"
        outputs.append(
            (
                run_command(directory, *arguments, variables={"PYTHONHASHSEED": seed}, check=True).stdout,
                read_files(directory),
            )
        )
    assert outputs[0] == outputs[1]
    assert not any(str(SAMPLES).encode() in data for data in outputs[0][1].values())


def test_dump_imports_no_framework(tmp_path):
    result = run_command(tmp_path, LENET, variables={"PYTHONPROFILEIMPORTTIME": "1"}, text=True, check=True)
    imported = {line.rpartition("| ")[2].strip() for line in result.stderr.splitlines()}
    assert "dumpgraph.ir.graph" in imported
    assert not imported & {"torch", "numpy", "onnx", "onnx_ir", "transformers", "pygraphviz", "subprocess"}
    assert Path(tmp_path, "lenet.dot").exists()


def test_closed_streams(tmp_path):
    result = run_command(tmp_path, "-", "--print", preexec_fn=lambda: os.closerange(0, 2))
    assert (result.returncode, result.stderr) == (2, b"<stdin>: error: the file is empty\n")


def test_terminal_progress(tmp_path):
    controller, terminal = os.openpty()
    with subprocess.Popen([*COMMAND, "-"], cwd=tmp_path, stdin=subprocess.PIPE, stderr=terminal) as child:
        os.close(terminal)
        assert os.read(controller, 100).startswith(b"\r\x1b[Kreading -: ")
        child.communicate(format_model(format_constant("c", "2")).encode())
    assert (child.returncode, os.read(controller, 1000)[-4:]) == (0, b"\r\x1b[K")
    os.close(controller)


def test_batch_reads_process_substitutions(tmp_path):
    script = f"{shlex.join(COMMAND)} <(cat {LENET}) <(cat {LENET}) --no-print"
    result = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stderr, len(read_files(tmp_path))) == (0, b"2 models: 2 done\n", 2)


def test_quiet_pytorch_command_has_empty_stderr(tmp_path):
    result = run_command(tmp_path, SAMPLES / "hf" / "gpt2", "-q")
    assert (result.returncode, result.stderr) == (0, b"")


def test_lock_in_model_code_leaks_no_semaphore(tmp_path):
    model = save_linear_project(tmp_path / "project", 4, "import multiprocessing\nLOCK = multiprocessing.RLock()")
    result = run_command(tmp_path, model, "--input", "1x8", "-q")
    assert (result.returncode, result.stderr) == (0, b"")


INTERRUPT_ON_IMPORT = """
import os, signal, sys
from dumpgraph.cli.main import main

def interrupt(event, arguments):
    if event == "import" and arguments[0] == module_name:
        os.killpg(0, signal.SIGINT)

module_name = sys.argv.pop(1)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
main()
"""


@pytest.mark.parametrize(
    ("module_name", "models"),
    [
        ("click", [LENET]),
        ("google.protobuf", [LENET]),
        ("torch._C", ["net.py:build"]),
        ("settings", ["net.py:build"]),
        ("torch", ["net.py:build", LENET]),
    ],
    ids=["click", "protobuf", "torch", "model_code", "batch_worker"],
)
def test_interrupt_during_import(tmp_path, module_name, models):
    save_linear_project(tmp_path, 2, "import time; time.sleep(60)")
    command = [sys.executable, "-c", INTERRUPT_ON_IMPORT, module_name, *models]
    child = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True)
    assert (child.communicate()[1], child.returncode) == (b"interrupted\n", 130)
    with pytest.raises(ProcessLookupError):
        os.killpg(child.pid, 0)
