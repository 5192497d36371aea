"""Run a user's model code in a child process, with its own modules and its own global state."""

import gc
import importlib
import io
import os
import site
import sys
import sysconfig
from collections.abc import Callable
from contextlib import nullcontext, redirect_stderr, suppress
from functools import partial
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

import torch

from dumpgraph.processes import call_in_subprocess

_SHARED_LIBRARIES = ("torch", "transformers")
_NEVER_RELOADED = frozenset({"__main__", "dumpgraph", *_SHARED_LIBRARIES, *sys.stdlib_module_names})
_INSTALLATION_ROOTS = tuple(
    root + os.sep for root in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
)
_preload_stack: list[str] = []
"""The modules of `_SHARED_LIBRARIES` that the last child imported. Later children inherit them."""


def call_isolated[T](function: Callable[[], T], directory: Path, program: str) -> T:
    """Return `function()`, called in a child process that is set up like the script `program` in `directory`."""
    while _preload_stack:
        with suppress(Exception):  # a child that needs the module repeats the import, and reports the error
            importlib.import_module(_preload_stack.pop())
    result, printed_text, library_modules = call_in_subprocess(partial(_call_as_script, function, directory, program))
    sys.stderr.write(printed_text)
    _preload_stack.extend(reversed(library_modules))
    return result


def _call_as_script[T](function: Callable[[], T], directory: Path, program: str) -> tuple[T, str, list[str]]:
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    torch.set_default_dtype(torch.float32)
    sys.path.insert(0, str(directory))
    sys.argv = [program]
    importlib.invalidate_caches()
    _bypass_bytecode_cache(directory)
    inherited_modules = sys.modules.copy()
    _unload_user_modules(directory)
    printed_text = io.StringIO()
    # Text written to a replacement of sys.stderr would stay in this process.
    with nullcontext() if sys.stderr is sys.__stderr__ else redirect_stderr(printed_text):
        result = function()
    _flush_open_files()
    new_names = (name for name in sys.modules.copy() if name not in inherited_modules)
    return result, printed_text.getvalue(), [name for name in new_names if name.partition(".")[0] in _SHARED_LIBRARIES]


def _get_location(module: object) -> str:
    """Return the file of `module`, or a namespace package's first directory, without triggering a lazy import."""
    namespace = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    return str(namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), ""))


def _unload_user_modules(directory: Path) -> None:
    """Remove from `sys.modules` the caller's own modules, and installed ones that `directory` shadows."""
    names_by_package: dict[str, list[str]] = {}
    for name in sys.modules.copy():
        if (package := name.partition(".")[0]) not in _NEVER_RELOADED:
            names_by_package.setdefault(package, []).append(name)
    for package, names in names_by_package.items():
        location = _get_location(sys.modules.get(package))
        local_spec = PathFinder.find_spec(package, [str(directory)])
        is_shadowed = local_spec is not None and local_spec.origin not in (None, location)
        is_reloadable_user_module = (
            location
            and not location.startswith(_INSTALLATION_ROOTS)
            and PathFinder.find_spec(package) is not None
            and not any(_get_location(sys.modules[name]).endswith(tuple(EXTENSION_SUFFIXES)) for name in names)
        )
        if is_shadowed or is_reloadable_user_module:
            for name in names:
                del sys.modules[name]


def _bypass_bytecode_cache(directory: Path) -> None:
    """Compile the modules in `directory` from source: bytecode is stale after an edit within the same second."""
    get_cached_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if loader.path.startswith(_INSTALLATION_ROOTS) or not Path(loader.path).is_relative_to(directory):
            return get_cached_code(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def _flush_open_files() -> None:
    """The child ends without finalizers. `gc.get_objects` leaves out the parent's files, which are frozen."""
    for candidate in gc.get_objects():
        if type(candidate) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(ValueError, OSError):
                candidate.flush()
