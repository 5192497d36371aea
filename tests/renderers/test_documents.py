"""TikZ through real LaTeX, and PDF files of several pages."""

import shutil
import subprocess
from io import BytesIO

import pytest
from pypdf import PdfReader

import dumpgraph
from dumpgraph import Options
from tests.support import SAMPLES

TRANSFORMER = dumpgraph.load(SAMPLES / "transformer.prototext").graph
PAPER = r"\documentclass{article}\usepackage{tikz}\begin{document}Before \input{figure} after.\end{document}"
needs_latex = pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex on the PATH")


def compile_latex(directory, name):
    """Return the pages of the result."""
    arguments = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", name]
    result = subprocess.run(arguments, cwd=directory, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1000:]
    return PdfReader(directory / f"{name}.pdf").pages


@needs_latex
def test_tikz_compiles_alone_and_in_a_paper(tmp_path):
    (tmp_path / "figure.tex").write_bytes(dumpgraph.render(TRANSFORMER, "tikz"))
    (tmp_path / "paper.tex").write_text(PAPER)
    [page] = compile_latex(tmp_path, "figure")
    assert "Self-attention" in page.extract_text()
    [page] = compile_latex(tmp_path, "paper")
    assert all(text in page.extract_text() for text in ("Before", "Self-attention", "after."))


@needs_latex
@pytest.mark.parametrize("title", [r"\undefined{x} %$#&_~", "^^5cundefined ]}\n\n", "éαΩΑ中😀\x1b --<>|\"'`"])
def test_names_stay_text(title, tmp_path):
    (tmp_path / "figure.tex").write_bytes(dumpgraph.render(TRANSFORMER, "tikz", Options(title=title)))
    [page] = compile_latex(tmp_path, "figure")
    assert ("undefined" if "undefined" in title else "[U+4E2D]") in page.extract_text()


def test_tex_extension_selects_tikz(command, tmp_path):
    assert command(SAMPLES / "lenet.prototext", "-o", "fig.tex").status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["fig.tex"]
    assert r"\begin{tikzpicture}" in (tmp_path / "fig.tex").read_text()


def test_all_pages_open_every_block():
    [page] = PdfReader(BytesIO(dumpgraph.render(TRANSFORMER, "pdf", Options(page="4x3.5in")))).pages
    assert "Collapsed" in page.extract_text()
    options = Options(page="4x3.5in", all_pages=True)
    data = dumpgraph.render(TRANSFORMER, "pdf", options)
    pages = PdfReader(BytesIO(data)).pages
    text = "".join(page.extract_text() for page in pages).replace(" ", "")
    assert len(pages) > 1
    assert "Collapsed" not in text
    assert "Dot-product" in text
    [(width, height)] = {(page.mediabox.width, page.mediabox.height) for page in pages}
    assert width <= 4 * 72
    assert height <= 3.5 * 72
    assert dumpgraph.render(TRANSFORMER, "pdf", options) == data
