"""SVG, PNG and PDF, through real Graphviz."""

import re
import struct
import time
from xml.etree import ElementTree

import pytest

import dumpgraph
from dumpgraph import Options
from dumpgraph.diagram.theme import THEMES
from dumpgraph.text import escape_control_characters
from tests.support import SAMPLES, SPECIAL_NAMES, build_graph, build_special_names_graph, format_residual_blocks

RESNET = dumpgraph.load(SAMPLES / "resnet20.prototext")
SVG = "{http://www.w3.org/2000/svg}"


def get_png_size(data):
    return struct.unpack(">II", data[16:24])


@pytest.mark.parametrize(("format_name", "signature"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_deterministic_and_silent_without_dot(format_name, signature, monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    first = dumpgraph.render(RESNET.graph, format_name)
    time.sleep(1 if format_name == "pdf" else 0)
    assert first.startswith(signature)
    assert dumpgraph.render(RESNET.graph, format_name) == first
    assert capfd.readouterr() == ("", "")


def test_equal_sizes():
    svg, png, pdf = (
        dumpgraph.render(build_special_names_graph(), format_name) for format_name in ("svg", "png", "pdf")
    )
    size = [int(ElementTree.fromstring(svg).get(name).removesuffix("pt")) for name in ("width", "height")]
    assert [pixels * 72 / 192 for pixels in get_png_size(png)] == pytest.approx(size, abs=0.5)
    assert list(map(int, re.search(rb"/MediaBox \[ 0 0 (\d+) (\d+) ", pdf).groups())) == size


@pytest.mark.parametrize("options", [Options(detail="full"), Options(detail="compact"), Options(style="lbann")])
def test_names_stay_text(options):
    svg = ElementTree.fromstring(dumpgraph.render(build_special_names_graph(), "svg", options))
    text = "\n".join("".join(element.itertext()) for element in svg.iter(f"{SVG}text"))
    expected = [
        name for name in SPECIAL_NAMES if options.detail != "compact" or len(name) < 20
    ]  # folding shortens names
    assert [name for name in expected if escape_control_characters(name) not in text] == []
    assert not {f"{SVG}script", f"{SVG}image", f"{SVG}a"} & {element.tag for element in svg.iter()}


def test_svg_fallback_fonts():
    assert ElementTree.fromstring(RESNET._repr_svg_()).get("font-family") == "Roboto, Helvetica, Arial, sans-serif"


@pytest.mark.parametrize("theme", THEMES)
def test_theme_background(theme):
    svg = ElementTree.fromstring(dumpgraph.render(RESNET.graph, "svg", Options(theme=theme)))
    assert svg[0].get("fill") == THEMES[theme].background


@pytest.mark.parametrize("direction", ["TB", "LR"])
def test_direction(direction):
    width, height = get_png_size(dumpgraph.render(RESNET.graph, "png", Options(detail="outline", direction=direction)))
    assert (width > height) == (direction == "LR")


def test_png_size_limit():
    with pytest.raises(dumpgraph.DumpgraphError, match=r"too large\n.*-f svg"):
        dumpgraph.render(build_graph(*format_residual_blocks(100)), "png", Options(detail="full"))


def test_layout_timeout():
    with pytest.raises(dumpgraph.DumpgraphError, match=r"did not finish in 0.01 s\n.*--detail outline"):
        dumpgraph.render(RESNET.graph, "svg", Options(detail="compact", layout_seconds=0.01))


def test_spans_share_one_text_element():
    svg = ElementTree.fromstring(
        dumpgraph.render(build_graph(*format_residual_blocks(3)), "svg", Options(detail="compact"))
    )
    [line] = [element for element in svg.iter(f"{SVG}text") if "".join(element.itertext()) == "Linear 16 · ReLU"]
    assert line.get("text-anchor") == "middle"
    assert [span.get("font-weight") for span in line] == ["bold", None, None]
