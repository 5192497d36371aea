"""Read a user's file, or report why it cannot be a model."""

import io
import sys
from pathlib import Path

from dumpgraph.diagnostics import SourceLocation, create_error

STDIN = "-"
MAX_FILE_BYTES = 2**31 - 1
"""Protobuf's own limit."""


def get_display_name(path: Path) -> str:
    """Return `path` as diagnostics show it."""
    return "<stdin>" if str(path) == STDIN else str(path)


def read_file(path: Path) -> bytes:
    """Return the contents of `path`, or of stdin for `-`."""
    location = SourceLocation(get_display_name(path))
    size_error = create_error(f"the file is larger than the limit of {MAX_FILE_BYTES / 2**30:.0f} GiB", location)
    try:
        if str(path) == STDIN:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        elif path.is_dir():
            raise create_error("this is a directory; name the model file in it", location)
        elif path.stat().st_size > MAX_FILE_BYTES:
            raise size_error
        else:
            with path.open("rb") as stream:  # a pipe has no size to ask for
                data = stream.read() if path.is_file() else stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise create_error(f"cannot read the file: {error.strerror}", location) from None
    if len(data) > MAX_FILE_BYTES:
        raise size_error
    if not data:
        raise create_error("the file is empty", location)
    if data.startswith(b"version https://git-lfs"):
        raise create_error("this is a Git LFS pointer, not the file that it stands for", location, "run: git lfs pull")
    return data


def decode_text(data: bytes, file: str) -> str:
    """Decode the UTF-8 contents `data` of `file`, dropping a BOM and normalizing line ends."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise _create_decoding_error(data, SourceLocation(file, data.count(b"\n", 0, error.start) + 1)) from None
    if "\0" in text[:100]:
        raise _create_decoding_error(data, SourceLocation(file))
    return text


def _create_decoding_error(data: bytes, location: SourceLocation) -> Exception:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")) or data[:16].count(0) == 8:
        return create_error("the file is saved as UTF-16", SourceLocation(location.file), "save it as UTF-8")
    if min(data[:1000].translate(None, b"\t\r\n"), default=0) < ord(" "):
        hint = 'a binary LBANN file needs ".protobin" in its name, and an ONNX file ends in ".onnx"'
        return create_error("the file is binary, but was expected to be text", SourceLocation(location.file), hint)
    return create_error("this line is not UTF-8 text", location, "save the file as UTF-8")
