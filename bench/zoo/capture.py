"""Load each model of the zoo in a process of its own, and store its JSON dump."""

import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import dumpgraph
from bench.zoo.catalog import Factory

_TIMEOUT_SECONDS = 120


def capture_models(models: Iterable[tuple[str, Factory]], directory: Path) -> None:
    """Write `NAME.load.json` for each of `models` that has none, and `NAME.json` for those that load."""
    for name, factory in models:
        record_path = directory / f"{name}.load.json"
        if record_path.exists():
            continue
        record_path.parent.mkdir(parents=True, exist_ok=True)
        process = multiprocessing.get_context("fork").Process(
            target=_capture_model, args=(factory, directory / f"{name}.json", record_path)
        )
        process.start()
        process.join(_TIMEOUT_SECONDS)
        process.kill()
        if not record_path.exists():
            record_path.write_text(json.dumps({"error": f"crashed, or took over {_TIMEOUT_SECONDS} s"}))


def _capture_model(factory: Factory, dump_path: Path, record_path: Path) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the libraries warn about their default configs
    with tempfile.TemporaryDirectory() as scratch_directory:
        try:
            model = factory(Path(scratch_directory))
        except Exception as error:
            record_path.write_text(json.dumps({"unbuildable": repr(error)[:200]}))
            return
        record: dict[str, object] = {"parameters": sum(each.numel() for each in model.module.parameters())}
        start = time.process_time()
        try:
            graph = dumpgraph.load(model.target, inputs=model.inputs).graph
        except dumpgraph.DumpgraphError as error:
            record["error"] = str(error)[:300]
        else:
            record["seconds"] = time.process_time() - start
            dump_path.write_bytes(dumpgraph.render(graph, "json"))
    record_path.write_text(json.dumps(record))
