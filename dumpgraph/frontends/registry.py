"""Select the frontend for a MODEL argument. Each is imported only when it is selected."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error, require_extra
from dumpgraph.frontends.base import Frontend
from dumpgraph.frontends.inputs import InputSpec
lazy from dumpgraph.frontends.huggingface import HuggingFaceFrontend
lazy from dumpgraph.frontends.json import JsonFrontend
lazy from dumpgraph.frontends.lbann.frontend import LbannFrontend
lazy from dumpgraph.frontends.onnx.frontend import OnnxFrontend
lazy from dumpgraph.frontends.pytorch.reference import ReferenceFrontend

_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt", ".safetensors", ".pkl")
_PYTHON_REFERENCE = r".+\.py(:.*)?|[\w.]+:[A-Za-z_][\w.]*"


class LoadRequest(NamedTuple):
    """What a frontend is opened with."""

    target: str
    inputs: list[InputSpec]
    merged_files: Sequence[Path] = ()


class FrontendEntry(NamedTuple):
    """A row of the registry."""

    description: str
    matches: Callable[[str], bool]
    open: Callable[[LoadRequest], Frontend]
    extra: str = ""
    """The install extra that provides `packages`."""
    packages: tuple[str, ...] = ()
    merges_files: bool = False


def is_saved_dump(target: str) -> bool:
    """Return whether `target` names a JSON dump."""
    return _get_suffix(target) == ".json" and not _is_hugging_face_model(target)


def _get_suffix(target: str) -> str:
    return Path(target).suffix.lower()


def _is_hugging_face_model(target: str) -> bool:
    path = Path(target)
    return target.startswith("hf:") or path.name.lower() == "config.json" or os.path.isfile(path / "config.json")


def _is_python_reference(target: str) -> bool:
    """An existing file named `a.py:b` is read as LBANN text, so that a file's name never runs code."""
    if ":" not in target and _get_suffix(target) != ".py":
        return False
    return bool(re.fullmatch(_PYTHON_REFERENCE, target)) and (
        _get_suffix(target) == ".py" or not os.path.lexists(target)
    )


FRONTENDS = (
    FrontendEntry(
        "a Hugging Face model",
        _is_hugging_face_model,
        lambda request: HuggingFaceFrontend(request.target, request.inputs),
        extra="hf",
        packages=("transformers", "torch"),
    ),
    FrontendEntry(
        "a PyTorch model",
        _is_python_reference,
        lambda request: ReferenceFrontend(request.target, request.inputs),
        extra="torch",
        packages=("torch",),
    ),
    FrontendEntry(
        "an ONNX file",
        lambda target: _get_suffix(target) == ".onnx",
        lambda request: OnnxFrontend(Path(request.target), request.inputs),
        extra="onnx",
        packages=("onnx_ir", "onnx_shape_inference"),
    ),
    FrontendEntry("a saved dump", is_saved_dump, lambda request: JsonFrontend(Path(request.target), request.inputs)),
    FrontendEntry(
        "an LBANN file",
        lambda target: _get_suffix(target) not in _CHECKPOINT_SUFFIXES,
        lambda request: LbannFrontend(Path(request.target), request.merged_files, request.inputs),
        merges_files=True,
    ),
)
"""The first row that matches is used."""


def find_frontend(target: str) -> FrontendEntry:
    """Return the row for `target`. Raise if there is none, or if its packages are not installed."""
    for entry in FRONTENDS:
        if entry.matches(target):
            require_extra(entry.extra, f"reading {entry.description}", *entry.packages)
            return entry
    hint = "name the code that builds the model (net.py:Net), a Hugging Face directory, or an ONNX export"
    message = "this is a checkpoint, which dumpgraph never loads: that could run code"
    raise create_error(message, SourceLocation(target), hint)
