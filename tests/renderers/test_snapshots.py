"""The samples' outputs equal those in `snapshots/`. To update them, run this with DUMPGRAPH_UPDATE_SNAPSHOTS=1."""

import os
from functools import cache
from pathlib import Path

import pytest

import dumpgraph
from dumpgraph import Options
from tests.support import SAMPLES

SNAPSHOTS = Path(__file__).with_name("snapshots")
RENDERERS = {
    "dot": lambda graph: dumpgraph.render(graph, "dot").decode(),
    "compact.dot": lambda graph: dumpgraph.render(graph, "dot", Options(detail="compact")).decode(),
    "svg": lambda graph: dumpgraph.render(graph, "svg").decode(),
    "compact.svg": lambda graph: dumpgraph.render(graph, "svg", Options(detail="compact")).decode(),
    "txt": dumpgraph.summary,
    "compact.txt": lambda graph: dumpgraph.summary(graph, Options(detail="compact")),
    "outline.txt": lambda graph: dumpgraph.summary(graph, Options(detail="outline")),
}


@cache
def load_sample(name):
    if name == "tagger":
        return dumpgraph.load(f"{SAMPLES}/tagger.py:Tagger", inputs=["words=1x40:int64"]).graph
    return dumpgraph.load(SAMPLES / f"{name}.prototext").graph


@pytest.mark.parametrize("suffix", RENDERERS)
@pytest.mark.parametrize("name", ["lenet", "resnet20", "transformer", "unet", "tagger"])
def test_snapshot(name, suffix):
    actual = RENDERERS[suffix](load_sample(name))
    path = SNAPSHOTS / f"{name}.{suffix}"
    if os.environ.get("DUMPGRAPH_UPDATE_SNAPSHOTS") == "1":
        path.write_text(actual, "utf-8")
    assert actual.splitlines() == path.read_text("utf-8").splitlines()
