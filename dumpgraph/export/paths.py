"""Derive output paths from a basename, and record which part of each the user typed."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.renderers.registry import OutputFormat, get_format
from dumpgraph.text import quote_text


class OutputPath(NamedTuple):
    """Where an output goes."""

    path: Path
    explicit_prefix: Path
    """The leading part of `path` that the user typed. Only this part may pass through symbolic links."""

    @property
    def is_explicit(self) -> bool:
        """Whether the user typed the whole path."""
        return self.path == self.explicit_prefix


STDOUT = OutputPath(Path("-"), Path("-"))


def resolve_output_paths(
    basename: str,
    formats: Sequence[str],
    registry: Mapping[str, OutputFormat[Any]],
    *,
    explicit: bool,
    directory: Path = Path(),
) -> dict[str, OutputPath]:
    """Return a path for each of `formats`, or for the first format of `registry` if there are none.

    `explicit` means that the user typed `basename`. Only then may its extension select the format, and may it lead
    outside `directory`.
    """
    extensions = {name: get_format(name, registry).extensions for name in (*registry, *formats)}
    if "\0" in basename or os.path.basename(basename) in ("", ".", ".."):
        raise create_error(
            f"the basename {quote_text(basename)} names no file", SourceLocation(), "for a directory, use --out-dir"
        )
    default_format = next(iter(extensions))
    suffix = Path(basename).suffix
    candidates = extensions if explicit else {default_format, *formats}
    implied_format = next((name for name in candidates if suffix.lower() in extensions[name]), None)
    selected_formats = dict.fromkeys(formats or [implied_format or default_format])
    if basename == "-":
        if len(selected_formats) > 1:
            raise create_error("only one format can go to stdout")
        return dict.fromkeys(selected_formats, STDOUT)

    if not explicit:
        basename = _confine_basename(basename, directory)
    stem = basename.removesuffix(suffix) if implied_format else basename
    paths = {}
    for name in selected_formats:
        path = directory / (basename if name == implied_format else stem + extensions[name][0])
        if explicit:
            paths[name] = OutputPath(path, path if name == implied_format else path.parent)
        else:
            paths[name] = OutputPath(path, directory)
    return paths


def _confine_basename(basename: str, directory: Path) -> str:
    """Return `basename` relative to `directory`, without `..` components."""
    relative_path = os.path.relpath(directory / basename, directory)
    if Path(relative_path).parts[:1] in ((), (os.pardir,)):
        message = f"the file's basename {quote_text(basename)} leads outside the working directory"
        raise create_error(message, SourceLocation(), "choose one yourself with --basename")
    return relative_path
