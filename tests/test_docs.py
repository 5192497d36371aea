"""Every command in the README and the docs runs as written, and every link leads somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The real targets would install packages and start these tests again.
PRELUDE = f'make() {{ command make --dry-run -C {shlex.quote(str(ROOT))} "$@"; }}\n'


def list_commands(page):
    """Each as a command line."""
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language in ("yaml", "make"):
            text = "\n".join(re.findall(r"^(?: *- (?:run: )?|\t)(dumpgraph .*)", text, re.MULTILINE))
        if language == "python":
            yield [sys.executable, "-c", text]
        elif language in ("sh", "yaml", "make"):
            yield ["bash", "-ec", PRELUDE + text]


@pytest.mark.parametrize("page", [page for page in PAGES if any(list_commands(page))], ids=lambda page: page.stem)
def test_commands(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    (tmp_path / "models").mkdir()
    shutil.copy(SAMPLES / "lenet.prototext", tmp_path / "models")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": "summary",
    }
    for block in list_commands(page):
        result = subprocess.run(block, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        assert result.returncode == 0, f"{block[-1]}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https:)([^)"#]+)#?([^)"]*)', prose):
        headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text("utf-8"), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace("'", "").replace(" ", "-") for heading in headings)]
