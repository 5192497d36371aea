"""Capture and DOT of four models, beside torchview. Run: python -m bench.pytorch_capture

Each tool is measured in its own process. Both get the same module on the meta device and draw it at full depth.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

lazy import torch
lazy import torchview
lazy import transformers

lazy import dumpgraph

SAMPLES = Path(__file__).parent.parent / "samples" / "hf"
REPEAT_COUNT = 5
TOKEN_DIMS = (1, 128)
IMAGE_DIMS = (1, 3, 224, 224)


class CaptureCase(NamedTuple):
    model_class: str
    sample: str | None
    dims: tuple[int, ...]
    target_speedup: int


CASES = {
    "ResNet-50": CaptureCase("ResNetForImageClassification", None, IMAGE_DIMS, 3),
    "BERT base": CaptureCase("BertModel", None, TOKEN_DIMS, 3),
    "GPT-2": CaptureCase("GPT2LMHeadModel", "gpt2", TOKEN_DIMS, 3),
    "Llama-70B": CaptureCase("LlamaForCausalLM", "llama-70b", TOKEN_DIMS, 5),
}


def build_meta_model(case: CaptureCase) -> Any:
    model_class = getattr(transformers, case.model_class)
    config_class = model_class.config_class
    config = config_class.from_pretrained(SAMPLES / case.sample) if case.sample else config_class()
    config.use_cache = False  # torchview cannot follow a cache
    with torch.device("meta"):
        return model_class(config).eval()


def run_dumpgraph(model: Any, example: Any, directory: Path) -> None:
    loaded = dumpgraph.load(model, inputs=example)
    loaded.add_callback(dumpgraph.DumpModelGraph(basename=str(directory / "model")))
    loaded.setup()


def run_torchview(model: Any, example: Any, directory: Path) -> None:
    # It fails where a language model makes its own causal mask, so it is given one.
    mask = {"attention_mask": torch.ones(1, 1, TOKEN_DIMS[1], TOKEN_DIMS[1], dtype=torch.bool, device="meta")}
    extra_inputs = mask if model.can_generate() else {}
    drawing = torchview.draw_graph(
        model, input_data=example.to("meta"), device="meta", depth=sys.maxsize, **extra_inputs
    )
    (directory / "model.dot").write_text(drawing.visual_graph.source)


TOOLS: dict[str, Callable[[Any, Any, Path], None]] = {"dumpgraph": run_dumpgraph, "torchview": run_torchview}


def measure_in_process(tool: str, case: CaptureCase) -> dict[str, float]:
    torch.set_num_threads(1)
    sys.modules["kernels"] = None  # type: ignore[assignment]  # its wrappers in Llama crash torchview
    model = build_meta_model(case)
    example = torch.ones(case.dims, dtype=torch.int64 if case.dims == TOKEN_DIMS else torch.float32)
    with tempfile.TemporaryDirectory() as directory:
        TOOLS[tool](model, example, Path(directory))
        cold = time.process_time()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        warm = []
        for _ in range(REPEAT_COUNT):
            start = time.process_time()
            TOOLS[tool](model, example, Path(directory))
            warm.append(time.process_time() - start)
    return {"warm": statistics.median(warm), "cold": cold, "megabytes": peak * 1024 / 1e6}


def measure_in_subprocess(tool: str, name: str) -> dict[str, float]:
    command = [sys.executable, "-m", "bench.pytorch_capture", tool, name]
    completed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    measurements: dict[str, float] = json.loads(completed.stdout)
    return measurements


def main() -> None:
    print("CPU seconds and peak memory, as dumpgraph / torchview. With imports is a whole process, model built too.\n")
    print("| Model | Without imports | Speed-up | Target | With imports | Speed-up | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, case in CASES.items():
        actual, baseline = (measure_in_subprocess(tool, name) for tool in TOOLS)
        warm, cold = (
            f"{actual[key]:.3f} / {baseline[key]:.3f} | {baseline[key] / actual[key]:.1f}×" for key in ("warm", "cold")
        )
        memory = f"{actual['megabytes']:.0f} / {baseline['megabytes']:.0f}"
        print(f"| {name} | {warm} | {case.target_speedup}× | {cold} | {memory} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(measure_in_process(sys.argv[1], CASES[sys.argv[2]])))
    else:
        main()
