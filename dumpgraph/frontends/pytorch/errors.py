"""Locate an exception or a call in the model's own code."""

import inspect
import linecache
import site
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from dumpgraph.diagnostics import DumpgraphError, SourceLocation, create_error
from dumpgraph.frontends.pytorch.meta_device import MAX_REAL_BYTES, DataDependentError

MODEL_ERRORS = (Exception, SystemExit, DataDependentError)
"""What a model's code can raise."""
MAX_MESSAGE_LINES = 6
_FRAMEWORK_PACKAGES = ("torch", "dumpgraph")
_PACKAGE_DIRECTORIES = tuple(map(Path, (*site.getsitepackages(), site.getusersitepackages())))


def call_model(model: Callable[..., Any], args: Iterable[Any], kwargs: dict[str, Any]) -> Any:
    """Call `model`. The frames outside this call are never taken for the model's code."""
    return model(*args, **kwargs)


def locate_current_call() -> SourceLocation:
    """Return the line of the model that is running."""
    return _find_model_line(traceback.walk_stack(inspect.currentframe()))[0]


def find_running_line(file: str) -> int | None:
    """Return the innermost line of `file` that is running."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename != file:
        frame = frame.f_back
    return None if frame is None else frame.f_lineno


def locate_error(error: BaseException) -> tuple[SourceLocation, str]:
    """Return the location and the text of the model's line that raised `error`."""
    if isinstance(error, SyntaxError) and error.filename:
        return SourceLocation(_shorten_path(Path(error.filename)), error.lineno), (error.text or "").strip()
    return _find_model_line(reversed(list(traceback.walk_tb(error.__traceback__))))


def format_error_lines(error: BaseException) -> list[str]:
    """Return the class and the first lines of the message of `error`."""
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    lines = f"{type(error).__name__}: {message.strip()}".removesuffix(": ").splitlines()
    return [line for line in lines if line.strip()][:MAX_MESSAGE_LINES]


def create_model_error(error: BaseException, fallback: SourceLocation, *details: str) -> DumpgraphError:
    """Report `error` at the model's line, or at `fallback` if it has none."""
    location, text = locate_error(error)
    headline, *other_lines = format_error_lines(error)
    return create_error(
        headline, location if location.file else fallback, *filter(None, (*other_lines, text, *details))
    )


def create_memory_limit_error(error: BaseException, fallback: SourceLocation) -> DumpgraphError:
    """Report that the line that raised `error` needs real tensors, which exceed the memory limit."""
    location, text = locate_error(error)
    return create_error(
        f"this line needs real values, and the model with its tensors takes more than {MAX_REAL_BYTES >> 30} GiB",
        location if location.file else fallback,
        *filter(None, (text, "try a smaller model or input, or code without data-dependent control flow")),
    )


def _find_model_line(frames: Iterable[tuple[FrameType, int]]) -> tuple[SourceLocation, str]:
    """Return the first of `frames` in the user's code, or else the first in an installed library."""
    library_line = None
    for frame, line in frames:
        if frame.f_code is call_model.__code__:
            break
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = Path(frame.f_code.co_filename)
        is_installed = any(map(file.is_relative_to, _PACKAGE_DIRECTORIES))
        is_standard = file.name.startswith("<frozen") or (
            package in sys.stdlib_module_names and file.is_relative_to(sys.base_prefix)
        )
        if package not in _FRAMEWORK_PACKAGES and not is_standard:
            model_line = SourceLocation(_shorten_path(file), line), linecache.getline(str(file), line).strip()
            if not is_installed:
                return model_line
            library_line = library_line or model_line
    return library_line or (SourceLocation(), "")


def _shorten_path(file: Path) -> str:
    directory = next(filter(file.is_relative_to, (*_PACKAGE_DIRECTORIES, Path.cwd())), None)
    return str(file.relative_to(directory) if directory else file)
