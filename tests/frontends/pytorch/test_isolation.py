"""A model's code affects neither the caller nor the next model."""

import importlib
import multiprocessing
import os
import sys
from pathlib import Path

import pytest
import torch

import dumpgraph
from tests.support import save_linear_project


def load_output(reference):
    return dumpgraph.load(reference, inputs="1x8").graph.layers[-1].outputs[0]


def test_diff_of_models_with_equally_named_imports(command, tmp_path):
    references = [save_linear_project(tmp_path / str(width), width) for width in (16, 512)]
    status, stdout, stderr = command("diff", *references, "--input", "1x8")
    assert (status, stderr) == (1, "")
    assert "16 -> 512" in stdout


def test_global_state_does_not_leak(tmp_path):
    preamble = """
torch.set_default_dtype(torch.float64)
torch.nn.Linear.forward = lambda self, x: x
os.environ["DUMPGRAPH_LEAK"] = "1"
os.chdir("/")
"""
    working_directory = Path.cwd()
    search_path = sys.path[:]
    assert load_output(save_linear_project(tmp_path / "a", 2, preamble))[:2] == ((1, 8), "float64")
    assert load_output(save_linear_project(tmp_path / "b", 3))[:2] == ((1, 3), "float32")
    assert (torch.get_default_dtype(), Path.cwd(), sys.path) == (torch.float32, working_directory, search_path)
    assert "DUMPGRAPH_LEAK" not in os.environ
    assert "settings" not in sys.modules


@pytest.mark.parametrize("settings_directory", [".", "library"])
def test_caller_modules_are_neither_used_nor_replaced(tmp_path, monkeypatch, settings_directory):
    save_linear_project(tmp_path / "caller", 99)
    monkeypatch.syspath_prepend(tmp_path / "caller")
    settings = importlib.import_module("settings")
    try:
        reference = save_linear_project(model := tmp_path / "model", 2)
        (model / settings_directory).mkdir(exist_ok=True)
        (model / "settings.py").rename(model / settings_directory / "settings.py")
        code = (model / "net.py").read_text()
        (model / "net.py").write_text(f"import sys; sys.path.insert(0, {str(model / settings_directory)!r})\n{code}")
        assert load_output(reference).dims == (1, 2)
        assert sys.modules["settings"] is settings
    finally:
        del sys.modules["settings"]


@pytest.mark.parametrize("reference", ["net.py:build", "net:build"])
def test_edit_within_one_second(tmp_path, monkeypatch, reference):
    monkeypatch.chdir(tmp_path)
    for width in (2, 3):
        save_linear_project(tmp_path, width)
        os.utime("settings.py", (1, 1))
        assert load_output(reference).dims == (1, width)
    assert sorted(os.listdir()) == ["net.py", "settings.py"]


def test_crash_in_model_code(tmp_path):
    with pytest.raises(dumpgraph.DumpgraphError, match="ended its process: Killed"):
        load_output(save_linear_project(tmp_path, 2, "os.kill(os.getpid(), 9)"))


def test_prints_and_open_files_are_flushed(tmp_path, capsys):
    preamble = f"print('hello'); log = open({str(tmp_path / 'log')!r}, 'w'); log.write('entry')"
    load_output(save_linear_project(tmp_path, 2, preamble))
    assert (tuple(capsys.readouterr()), (tmp_path / "log").read_text()) == (("", "hello\n"), "entry")


def test_load_in_daemonic_worker(tmp_path):
    reference = save_linear_project(tmp_path, 2)
    worker = multiprocessing.get_context("fork").Process(target=load_output, args=[reference], daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 0
