import io
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest
from hypothesis import settings

from dumpgraph.cli.dispatch import invoke

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Return a function that runs the command in this process, in an empty directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    def run_command(*arguments):
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            status = invoke([str(argument) for argument in arguments])
        out.seek(0)
        return Result(status, out.read(), err.getvalue())

    return run_command
