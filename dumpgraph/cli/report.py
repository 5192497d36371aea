"""Diagnostics and notes on stderr, and the exit status."""

import os
from collections.abc import Iterable
from enum import IntEnum

import click

from dumpgraph.diagnostics import Diagnostic, Severity
from dumpgraph.text import escape_control_characters, escape_log_commands

_MAX_PRINTED_PER_SEVERITY = 50
_COLORS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


class ExitStatus(IntEnum):
    """The greater of two statuses is the one to report."""

    SUCCESS = 0
    DIFFERENT = 1
    ERROR = 2


def print_diagnostics(diagnostics: Iterable[Diagnostic], *, quiet: bool = False) -> None:
    """Print `diagnostics`, without notes if `quiet`. Each severity has its own limit, so no error is crowded out."""
    counts = dict.fromkeys(Severity, 0)
    for diagnostic in diagnostics:
        severity = diagnostic.severity
        if quiet and severity is Severity.NOTE:
            continue
        counts[severity] += 1
        if counts[severity] <= _MAX_PRINTED_PER_SEVERITY:
            colored = click.style(f"{severity}:", fg=_COLORS[severity], bold=True)
            click.echo(str(diagnostic).replace(f": {severity}:", f": {colored}", 1), err=True)
            if os.environ.get("GITHUB_ACTIONS") == "true" and severity is not Severity.NOTE:
                click.echo(_format_annotation(diagnostic), err=True)
    for severity, count in counts.items():
        if count > _MAX_PRINTED_PER_SEVERITY:
            click.echo(f"and {count - _MAX_PRINTED_PER_SEVERITY:,} more {severity}s", err=True)


def print_note(text: str, *, quiet: bool) -> None:
    """Print a line that has no source location, unless `quiet`."""
    if not quiet:
        click.echo(escape_log_commands(escape_control_characters(text)), err=True)


def _format_annotation(diagnostic: Diagnostic) -> str:
    """Return a workflow command, which GitHub shows at the line in a pull request."""
    file, line = diagnostic.place
    properties = ""
    if file:
        properties = " file=" + _escape_workflow_data(file).replace(":", "%3A").replace(",", "%2C")
        if line:
            properties += f",line={line}"
    text = "%0A".join(map(_escape_workflow_data, (diagnostic.message, *diagnostic.details)))
    return "::" + escape_log_commands(f"{diagnostic.severity}{properties}::{text}")


def _escape_workflow_data(text: str) -> str:
    return escape_control_characters(text).replace("%", "%25")
