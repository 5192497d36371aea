"""Run the Graphviz of pygraphviz in a child process, with a timeout and the packaged font."""

import html
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.layout.fonts import FONT_PATHS
from dumpgraph.progress import show_progress
from dumpgraph.text import escape_control_characters

SIZE_HINT = "show less with --detail compact, --detail outline or --focus"


def run_graphviz(
    source: str,
    *,
    engine: str,
    output_format: str,
    timeout: float,
    attributes: Mapping[str, str] = frozendict(),
    uses_system_fonts: bool = False,
) -> bytes:
    """Return the output for the DOT text `source`. The graph `attributes` need no escaping."""
    job = {
        "source": source,
        "engine": engine,
        "format": output_format,
        "timeout": timeout,
        "attributes": {**attributes},
    }
    try:
        with tempfile.TemporaryDirectory(prefix="dumpgraph-") as directory:
            configuration = _write_font_configuration(Path(directory), uses_system_fonts=uses_system_fonts)
            # A newer Cairo compresses a PDF's date, but lets Graphviz set it from SOURCE_DATE_EPOCH.
            environment = os.environ | {"FONTCONFIG_FILE": str(configuration), "SOURCE_DATE_EPOCH": "0"}
            return _run_worker(json.dumps(job).encode(), timeout, environment)
    except OSError as error:
        raise create_error(f"cannot run the layout: {error.strerror}", SourceLocation(error.filename or "")) from None


def _write_font_configuration(directory: Path, *, uses_system_fonts: bool) -> Path:
    """With only the packaged font, every machine draws the same."""
    for path in FONT_PATHS.values():
        shutil.copy(path, directory)
    escaped = html.escape(str(directory))
    system = '<include ignore_missing="yes">/etc/fonts/fonts.conf</include>' if uses_system_fonts else ""
    no_hinting = '<match target="font"><edit name="hinting" mode="assign"><bool>false</bool></edit></match>'
    configuration = directory / "fonts.conf"
    text = f"<fontconfig><dir>{escaped}</dir><cachedir>{escaped}</cachedir>{system}{no_hinting}</fontconfig>"
    configuration.write_text(text, "utf-8")
    return configuration


def _run_worker(job: bytes, timeout: float, environment: Mapping[str, str]) -> bytes:
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    pipe = subprocess.PIPE
    with (
        show_progress(f"laying out the figure (for at most {timeout:g} s)"),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as child,
    ):
        try:
            stdout, stderr = child.communicate(job, timeout=timeout)
        except subprocess.TimeoutExpired:
            hint = f"{SIZE_HINT}, or raise --layout-seconds"
            raise create_error(f"the layout did not finish in {timeout:g} s", SourceLocation(), hint) from None
        finally:
            child.kill()
            child.wait()  # after Ctrl-C, Popen does not
    if child.returncode or not stdout:
        last_line = escape_control_characters(stderr.decode(errors="replace").strip().rpartition("\n")[2])
        reason = last_line or f"exit status {child.returncode}"
        raise create_error(f"Graphviz could not lay the figure out: {reason}", SourceLocation(), SIZE_HINT)
    return stdout
