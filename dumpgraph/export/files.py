"""Write outputs atomically, and never over a file that the user did not mean to replace."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.export.paths import STDOUT, OutputPath
from dumpgraph.export.signatures import is_foreign_file
from dumpgraph.text import escape_log_commands

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def is_current(path: Path, data: bytes) -> bool:
    """Return whether the file at `path` already holds `data`."""
    with suppress(OSError):
        return path.stat().st_size == len(data) and path.read_bytes() == data
    return False


def get_file_identity(path: Path) -> tuple[int, int] | None:
    """Return a key that is equal for all names of one file, or None if there is no file at `path`."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def check_symbolic_links(output: OutputPath) -> None:
    """Raise if a component of the path that the user did not type is a symbolic link."""
    path = output.explicit_prefix
    for component in output.path.relative_to(path).parts:
        path /= component
        if path.is_symlink():
            hint = f"to write through it, type the whole path: --basename {output.path}"
            raise create_error("cannot write the output: this is a symbolic link", SourceLocation(str(path)), hint)


def check_replaceable(output: OutputPath) -> None:
    """Raise if a file at `output` may not be replaced."""
    path = output.path
    location = SourceLocation(str(path))
    check_symbolic_links(output)
    with _report_os_errors(path):
        if not path.exists():
            return
        if not path.is_file():
            raise create_error("cannot write the output: this is not a regular file", location)
        # A rename ignores the file's permissions, and so does os.access for root.
        if not path.stat().st_mode & _WRITE_BITS or not os.access(path, os.W_OK):
            raise create_error("cannot write the output: the file is read-only", location)
        if not output.is_explicit and is_foreign_file(path):
            hint = "choose another --basename, or delete the file"
            raise create_error("the output would replace a file that dumpgraph did not write", location, hint)


def write_outputs(outputs: Mapping[OutputPath, bytes], protected: Iterable[Path] = ()) -> None:
    """Write the `outputs` that changed. No file is replaced until all are staged, and none of `protected` is."""
    inputs = set(map(get_file_identity, protected)) - {None}
    changed: dict[Path, bytes] = {}
    for output, data in outputs.items():
        check_symbolic_links(output)
        if output == STDOUT or is_current(output.path, data):
            continue
        if get_file_identity(output.path) in inputs:
            raise create_error(
                "the output would replace an input", SourceLocation(str(output.path)), "choose another --basename"
            )
        check_replaceable(output)
        changed[output.path] = data
    staged: dict[Path, Path] = {}
    try:
        for path, data in changed.items():
            with _report_os_errors(path):
                directory = path.resolve().parent
                directory.mkdir(parents=True, exist_ok=True)
                staged[path] = directory / f".dumpgraph-{os.urandom(6).hex()}.tmp"
                staged[path].write_bytes(data)
                if path.exists():
                    staged[path].chmod(path.stat().st_mode)
        for path, temporary in staged.items():
            with _report_os_errors(path):
                temporary.replace(path.resolve())
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()
    if STDOUT in outputs:
        with _guard_stdout():
            sys.stdout.buffer.write(outputs[STDOUT])


def print_text(text: str) -> None:
    """Write `text` to stdout, with the commands of CI runners escaped."""
    if text:
        with _guard_stdout():
            sys.stdout.write(escape_log_commands(text))


@contextmanager
def _report_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise create_error(f"cannot write the output: {error.strerror}", SourceLocation(str(path))) from None


@contextmanager
def _guard_stdout() -> Iterator[None]:
    """A closed pipe, as `head` leaves it, is not an error."""
    with _report_os_errors(Path("<stdout>")):
        try:
            sys.stdout.flush()
            yield
            sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again at exit
            if not isinstance(error, BrokenPipeError):
                raise
