"""Every kind of source goes with every way of showing it."""

import json
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest

from tests.support import SAMPLES

LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
MODELS = {
    "lbann": ([SAMPLES / "transformer.prototext"], "*query"),
    "torch": ([f"{SAMPLES}/unet.py:UNet", "--input", "1x3x32x32"], "*cat*"),
    "hf": ([SAMPLES / "hf" / "gpt2"], "*h.3.attn*"),
    "onnx": ([LIGHT / "light_squeezenet.onnx"], "n2*"),
}


@pytest.mark.parametrize("model_name", MODELS)
def test_formats_details_themes_focus_and_diff(command, model_name):
    (model, *inputs), pattern = MODELS[model_name]
    assert command(model, *inputs, "-o", "saved.json").status == 0
    assert command("diff", "saved.json", model, *inputs).status == 0
    for options in (
        ["--detail", "full", "--theme", "dark", "--focus", pattern, "--color-by", "macs"],
        ["--detail", "compact", "--theme", "mono", "--depth", "3", "--color-by", "grid"],
        ["--detail", "outline", "--direction", "LR", "--no-losses", "--color-by", "parameters"],
    ):
        status, out, err = command("saved.json", "-o", "out", "--print", "-f", "dot,json,svg,mermaid", *options)
        assert (status, err) == (0, "")
        assert f"{json.loads(Path('out.json').read_text())['totals']['parameters']:,}" in out
        assert ElementTree.parse("out.svg").getroot().tag.endswith("svg")
