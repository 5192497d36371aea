"""Errors, warnings and notes, with their source locations."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple
lazy from importlib.util import find_spec

from dumpgraph.text import escape_control_characters, escape_log_commands


class Severity(StrEnum):
    """An error fails a model, a warning fails it under `--strict`, and a note never does."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class SourceLocation(NamedTuple):
    """A file and a line, as far as they are known."""

    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        file = self.file or "dumpgraph"
        return f"{file}:{self.line}" if self.line else file


class Diagnostic(NamedTuple):
    """One error, warning or note."""

    severity: Severity
    message: str
    place: SourceLocation = SourceLocation()
    details: tuple[str, ...] = ()
    """Further lines: actual and expected values, and a hint."""

    def __str__(self) -> str:
        lines = f"{self.place}: {self.severity}: {self.message}", *self.details
        return escape_log_commands("\n  ".join(map(escape_control_characters, lines)))


class DumpgraphError(Exception):
    """An error that the user can fix. The command prints it without a traceback and exits with 2."""

    def __init__(self, problems: Iterable[Diagnostic]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def create_error(message: str, location: SourceLocation = SourceLocation(), *details: str) -> DumpgraphError:
    """Return the exception for a single error: `raise create_error(...)`."""
    return DumpgraphError([Diagnostic(Severity.ERROR, message, location, details)])


def require_extra(extra: str, task: str, *packages: str) -> None:
    """Raise if one of `packages`, which `task` needs and the install extra `extra` provides, is missing."""
    for package in packages:
        if find_spec(package) is None:
            hint = f"in dumpgraph's checkout, run: pip install '.[{extra}]'"
            raise create_error(f"{task} needs {package.replace('_', '-')}", SourceLocation(), hint)
