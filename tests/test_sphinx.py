"""The directive, in real Sphinx builds."""

import io
import os
import re
import shutil
import time

import pytest
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from tests.support import SAMPLES, save_linear_project


@pytest.fixture
def tmp_path(tmp_path, request):
    (directory := tmp_path / getattr(request, "param", "project")).mkdir()
    return directory


@pytest.fixture
def build(tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "conf.py").write_text('extensions = ["dumpgraph.sphinx"]')
    shutil.copy(SAMPLES / "lenet.prototext", source)

    def run(directive=None, builder="html"):
        if directive:
            (source / "index.rst").write_text(f"Title\n=====\n\n{directive}\n")
        warnings = io.StringIO()
        with docutils_namespace():
            Sphinx(
                source, source, tmp_path / builder, tmp_path / "trees", builder, status=None, warning=warnings
            ).build()
        return tmp_path / builder, warnings.getvalue()

    return run


def read_figure(directory):
    return (directory / re.search(r'src="(_images/[^"]+\.svg)"', (directory / "index.html").read_text())[1]).read_text()


def test_svg_for_html_and_pdf_for_latex(build):
    directory, warnings = build(
        ".. dumpgraph:: lenet.prototext\n   :input: samples=3x32x32\n   :no-losses:\n\n   A caption"
    )
    assert warnings == ""
    assert "3×32×32" in read_figure(directory)
    assert "Cross entropy" not in read_figure(directory)
    assert "A caption" in (directory / "index.html").read_text()
    directory, warnings = build(builder="latex")
    [image] = directory.glob("dumpgraph-*.pdf")
    assert warnings == ""
    assert image.stem in next(directory.glob("*.tex")).read_text()


def test_rebuild_after_model_change(build, tmp_path):
    assert "Linear 84" in read_figure(build(".. dumpgraph:: lenet.prototext")[0])
    model = tmp_path / "source" / "lenet.prototext"
    model.write_text(model.read_text().replace("84", "96"))
    os.utime(model, (time.time() + 5,) * 2)
    assert "Linear 96" in read_figure(build()[0])


def test_broken_model_error_in_every_build(build):
    for directive in (".. dumpgraph:: lenet.prototext\n   :input: samples=1x4x4", None):
        assert re.search(r'index.rst:4: ERROR: .*lenet.prototext:\d+: error: convolution "conv1"', build(directive)[1])


def test_invalid_option(build):
    assert re.search(
        r"(?s)index.rst:4: ERROR: .*'neon' is not one of", build(".. dumpgraph:: lenet.prototext\n   :theme: neon")[1]
    )


@pytest.mark.parametrize("tmp_path", ["with space", "a[1]", "50%20#?*"], indirect=True)
def test_special_characters_in_build_path(build):
    directory, warnings = build(".. dumpgraph:: lenet.prototext")
    assert (warnings, "Linear 84" in read_figure(directory)) == ("", True)
    directory, warnings = build(builder="latex")
    assert (warnings, len(list(directory.glob("dumpgraph-*.pdf")))) == ("", 1)


def test_models_import_their_own_modules(build, tmp_path):
    for width in (16, 512):
        save_linear_project(tmp_path / "source" / f"v{width}", width)
    directory, warnings = build("\n".join(f".. dumpgraph:: v{w}/net.py:build\n   :input: 1x8\n" for w in (16, 512)))
    figures = "".join(path.read_text() for path in directory.glob("_images/*.svg"))
    assert (warnings, "Linear 16" in figures, "Linear 512" in figures) == ("", True, True)
