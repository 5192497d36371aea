"""A Sphinx extension: `.. dumpgraph:: model.prototext` is a figure of the model."""

import hashlib
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.directives.patches import Figure
from sphinx.environment import BuildEnvironment
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata

from dumpgraph.api import (
    ASSIGNMENT_FIELDS,
    CHOICES,
    FLAG_FIELDS,
    PATTERN_FIELDS,
    LoadOptions,
    Options,
    OutputPath,
    parse_assignment,
    render,
    write_outputs,
)
from dumpgraph.diagnostics import Diagnostic, DumpgraphError, Severity
from dumpgraph.version import __version__

_IMAGE_FORMATS = {"svg": "image/svg+xml", "pdf": "application/pdf"}
_CANDIDATES_ATTRIBUTE = "dumpgraph_candidates"
_logger = logging.getLogger(__name__)


def _parse_choice(choices: Sequence[str], text: str | None) -> str:
    text = directives.unchanged_required(text)  # type: ignore[arg-type]
    for choice in choices:
        if choice.lower() == text.lower():
            return choice
    raise ValueError(f"{text!r} is not one of {', '.join(choices)}")


def _parse_flag(text: str, *, value: object) -> object:
    directives.flag(text)
    return value


def _split_words(text: str) -> list[str]:
    return shlex.split(directives.unchanged_required(text))


_PARSERS: dict[str, Callable[[str], object]] = {
    "input": _split_words,
    **dict.fromkeys(
        ("reader", "metadata", "optimizer", "callbacks"), lambda text: Path(directives.unchanged_required(text))
    ),
    **dict.fromkeys(("strict", "keep-going"), partial(_parse_flag, value=True)),
    **{f"no-{name}".replace("_", "-"): partial(_parse_flag, value=False) for name in FLAG_FIELDS},
    "no-title": partial(_parse_flag, value=""),
    **dict.fromkeys(("title", "page"), directives.unchanged_required),
    **dict.fromkeys(PATTERN_FIELDS, _split_words),
    **dict.fromkeys(ASSIGNMENT_FIELDS, _split_words),
    **{name.replace("_", "-"): partial(_parse_choice, choices) for name, choices in CHOICES.items()},
    "depth": directives.positive_int,
    "radius": directives.nonnegative_int,
    "layout-seconds": float,
}
_FIELD_NAMES = {name: name.removeprefix("no-").replace("-", "_") for name in _PARSERS} | {"input": "inputs"}


class DumpgraphDirective(Figure):
    """Takes the command's options and those of `figure`; its content is the caption."""

    option_spec: ClassVar[dict[str, Any]] = {**(Figure.option_spec or {}), **_PARSERS}

    def run(self) -> list[nodes.Node]:
        environment: BuildEnvironment = self.state.document.settings.env
        try:
            candidates = self._write_images(environment)
        except DumpgraphError as error:
            self._log_diagnostics(error.problems)
            environment.note_reread()  # or the next build would pass silently
            return []
        self.arguments[0] = "figure.svg"  # docutils would strip the spaces from the real path
        children = list(super().run())
        if image := next(children[0].findall(nodes.image), None):
            image["uri"] = f"/{candidates[_IMAGE_FORMATS['svg']]}"
            image[_CANDIDATES_ATTRIBUTE] = candidates
        return children

    def _write_images(self, environment: BuildEnvironment) -> dict[str, str]:
        """Write the figure in each format, and return the paths by MIME type, relative to the source directory."""
        model = self._pop_options(LoadOptions, environment).load_model(self._resolve_target(environment))
        options = self._pop_options(Options, environment)
        graph = model.full_graph if options.style == "lbann" else model.graph
        self._log_diagnostics(model.problems)
        for file in model.files:
            environment.note_dependency(file.resolve())
        self.options.setdefault("alt", f"The layers of {graph.name}")
        images = {name: render(graph, name, options) for name in _IMAGE_FORMATS}
        directory = Path(environment.doctreedir, "dumpgraph")
        paths = {
            name: directory / f"dumpgraph-{hashlib.sha256(images['svg']).hexdigest()[:16]}.{name}" for name in images
        }
        write_outputs({OutputPath(paths[name], directory): data for name, data in images.items()})
        return {
            _IMAGE_FORMATS[name]: Path(os.path.relpath(path, environment.srcdir)).as_posix()
            for name, path in paths.items()
        }

    def _pop_options[T: (LoadOptions, Options)](self, options_type: type[T], environment: BuildEnvironment) -> T:
        """Remove the directive's options that are fields of `options_type`, and return them as one."""
        field_names = signature(options_type).parameters
        values: dict[str, Any] = {}
        for name in [name for name in self.options if _FIELD_NAMES.get(name) in field_names]:
            value = self.options.pop(name)
            if name in ASSIGNMENT_FIELDS:
                value = dict(parse_assignment(name, text) for text in value)
            values[_FIELD_NAMES[name]] = Path(environment.relfn2path(value)[1]) if isinstance(value, Path) else value
        return options_type(**values)

    def _resolve_target(self, environment: BuildEnvironment) -> str:
        """A file is relative to the document; `hf:` and `package.module:` names stay as they are."""
        target: str = self.arguments[0]
        file, _, name = target.rpartition(":")
        if file.endswith(".py"):
            return f"{environment.relfn2path(file)[1]}:{name}"
        path = environment.relfn2path(target)[1]
        return path if not file or os.path.exists(path) else target

    def _log_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> None:
        loggers = {Severity.ERROR: _logger.error, Severity.WARNING: _logger.warning, Severity.NOTE: _logger.info}
        source, line = self.state_machine.get_source_and_line(self.lineno)
        for diagnostic in diagnostics:
            loggers[diagnostic.severity]("%s", diagnostic, location=f"{source}:{line}")


def _register_candidates(app: Sphinx, doctree: nodes.document) -> None:
    """Offer each builder both formats. Sphinx's own `name.*` is a glob, which fails on brackets in a path."""
    for image in doctree.findall(nodes.image):
        if _CANDIDATES_ATTRIBUTE in image:
            image["candidates"] = image.attributes.pop(_CANDIDATES_ATTRIBUTE)
            for path in image["candidates"].values():
                app.env.note_dependency(path)
                app.env.images.add_file(app.env.current_document.docname, path)


def setup(app: Sphinx) -> ExtensionMetadata:
    """Register the directive."""
    app.add_directive("dumpgraph", DumpgraphDirective)
    app.connect("doctree-read", _register_candidates, priority=600)  # after Sphinx's image collector
    return {"version": __version__, "parallel_read_safe": True, "parallel_write_safe": True}
