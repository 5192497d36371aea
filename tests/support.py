"""Helpers that many tests use."""

import json
import tempfile
from pathlib import Path

import dumpgraph

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
CORPUS = ROOT.parent / "shared" / "corpus"
SPECIAL_NAMES = ["a::b", "x-1", '"<b>', "node", "&amp;", "back\\N\\", "</script><img/onerror=f()>", "*é*`|]", "\x1b[2J"]


def format_layer(name, body, *parents):
    listed = "".join(f' parents: "{parent}"' for parent in parents)
    return f'layer {{ name: "{name}"{listed} {body} }}\n'


def format_constant(name, dims):
    """`dims` is written as in the outputs: 3x8x8."""
    return format_layer(name, f"constant {{ num_neurons: [{dims.replace('x', ', ')}] }}")


def format_operator(name, fields=""):
    packed = f"[type.googleapis.com/lbann_data.{name}Operator] {{ {fields} }}"
    return f"operator_layer {{ ops {{ parameters {{ {packed} }} }} }}"


def format_model(*parts, before=""):
    return f"{before}model {{\n{''.join(parts)}}}\n"


def load_text(text, name="model.prototext", **options):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, name)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return dumpgraph.load(path, **options)


def build_graph(*parts, before="", **options):
    return load_text(format_model(*parts, before=before), **options).graph


def list_problems(*parts, before="", **options):
    """Return each diagnostic as `line: severity: message`, with any details on further lines."""
    model = load_text(format_model(*parts, before=before), keep_going=True, **options)
    model.graph  # noqa: B018
    return [str(problem).split("model.prototext:", 1)[-1].strip() for problem in model.problems]


def get_output_dims(graph):
    return {layer.name: layer.outputs[0].format_dims() for layer in graph.layers if layer.outputs}


def format_linear(width):
    return f"fully_connected {{ num_neurons: {width} }}"


def format_residual_blocks(count, width=8, activations=None):
    """Return an input and blocks named block0, block1, ... `activations` replaces the ReLU of some, by index."""
    parts, last = [format_constant("start", str(width))], "start"
    for number in range(count):
        name = f"block{number}"
        parts += [
            format_layer(f"{name}_up", format_linear(2 * width), last),
            format_layer(f"{name}_act", f"{(activations or {}).get(number, 'relu')} {{}}", f"{name}_up"),
            format_layer(f"{name}_down", format_linear(width), f"{name}_act"),
            format_layer(f"{name}_sum", "sum {}", last, f"{name}_down"),
        ]
        last = f"{name}_sum"
    return parts


def build_special_names_graph():
    """Return a chain whose names mean something in DOT, SVG, HTML, Mermaid or a terminal."""
    parts, last = [format_constant("start", "2x99")], "start"
    for number, name in enumerate(SPECIAL_NAMES):
        escaped_name = json.dumps(name, ensure_ascii=False)[1:-1]
        parts.append(
            format_layer(
                escaped_name, f"convolution {{ num_dims: 1 out_channels: 20 kernel_size: {number + 1} }}", last
            )
        )
        last = escaped_name
    return build_graph(*parts)


def save_linear_project(directory, width, preamble=""):
    """Write a `net.py` whose `build` takes its width from a `settings.py`, and return its MODEL argument."""
    directory.mkdir(exist_ok=True)
    (directory / "settings.py").write_text(f"WIDTH = {width}\n")
    imports = "import os, sys, torch\nfrom settings import WIDTH\n"
    (directory / "net.py").write_text(f"{imports}{preamble}\ndef build(): return torch.nn.Linear(8, WIDTH)\n")
    return f"{directory}/net.py:build"
