"""Read one file of an experiment."""

from pathlib import Path

from dumpgraph.frontends.files import STDIN, decode_text, get_display_name, read_file
from dumpgraph.frontends.lbann.experiment import Experiment
lazy from dumpgraph.frontends.lbann.binary_reader import read_binary
lazy from dumpgraph.frontends.lbann.text_reader import read_text


def read_experiment(path: Path) -> Experiment:
    """Read `path` as binary if its name contains `.protobin`, and otherwise as text."""
    file = get_display_name(path)
    if ".protobin" in path.name.lower():
        return read_binary(read_file(path), file)
    return read_text(decode_text(read_file(path), file), file)


def get_stem(path: Path) -> str:
    """Return `net` for `net.prototext`, and `net.trainer0` for `net.prototext.trainer0`."""
    if str(path) == STDIN:
        return "model"
    other_suffixes = [suffix for suffix in path.suffixes if suffix.lower() not in (".prototext", ".protobin")]
    return (
        path.stem
        if other_suffixes == path.suffixes
        else path.name.removesuffix("".join(path.suffixes)) + "".join(other_suffixes)
    )
