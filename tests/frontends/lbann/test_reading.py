"""File encodings, files of other formats, limits, and corrupted input."""

import os
import random
import re

import pytest

import dumpgraph
from dumpgraph.frontends.lbann import limits
from dumpgraph.ir.validation import validate_graph
from tests.frontends.lbann.test_text import parse_with_protobuf
from tests.support import SAMPLES, build_graph, format_constant, format_model, get_output_dims, load_text

LENET = (SAMPLES / "lenet.prototext").read_text()
BINARY = parse_with_protobuf(LENET).SerializeToString()


def render_json(*arguments):
    return dumpgraph.render(load_text(*arguments).graph, "json")


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (LENET.replace("\n", "\r\n"), "model.prototext"),
        (LENET.replace("\n", "\r"), "model.prototext"),
        ("\ufeff" + LENET, "model.prototext"),
        (LENET.replace("  ", "\t").rstrip(), "my model.prototext.trainer0"),
        (BINARY, "model.protobin"),
        (BINARY, "MODEL.PROTOBIN.trainer0"),
    ],
    ids=["crlf", "cr", "bom", "tabs", "binary", "binary in capitals"],
)
def test_file_encodings(data, name):
    assert render_json(data, name) == render_json(LENET)


def test_non_ascii_names():
    assert get_output_dims(build_graph(format_constant("层é", "2"))) == {"层é": "2"}


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"", "a", "the file is empty"),
        ("# nothing\n", "a", "has no model"),
        ("model {}", "a", "the model has no layers"),
        ('data_reader { reader { name: "mnist" } }', "a", "give this one with --reader"),
        ("optimizer { sgd {} }", "a", "give this one with --optimizer"),
        ('name: "net" layer { name: "a" type: "ReLU" bottom: "b" }', "a", "Caffe"),
        (LENET.encode("utf-16"), "a", "UTF-16"),
        (b'model {\n name: "\xe9" }', "a", "a:2: error: this line is not UTF-8"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "a.protobin", "Git LFS pointer"),
        (BINARY[:-9], "a.protobin", "truncated"),
        (BINARY, "a.bin", '".protobin" in its name'),
        (b"PK", "a.pt", "never loads"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 35 else "",
)
def test_wrong_file_type(data, name, message):
    with pytest.raises(dumpgraph.DumpgraphError, match=re.escape(message)):
        load_text(data, name)


def test_directory_and_missing_file(tmp_path):
    with pytest.raises(dumpgraph.DumpgraphError, match="this is a directory"):
        dumpgraph.load(tmp_path)
    with pytest.raises(dumpgraph.DumpgraphError, match="No such file"):
        dumpgraph.load(tmp_path / "none")


def test_file_size_limit(tmp_path):
    (path := tmp_path / "huge").touch()
    os.truncate(path, 2**31)
    with pytest.raises(dumpgraph.DumpgraphError, match="limit of 2 GiB"):
        dumpgraph.load(path)


@pytest.mark.parametrize("binary", [False, True])
def test_layer_count_limit(monkeypatch, binary):
    monkeypatch.setattr(limits, "MAX_LAYERS", 2)
    text = format_model(*(format_constant(name, "1") for name in "abc"))
    with pytest.raises(dumpgraph.DumpgraphError, match="more than 2 layers"):
        load_text(*((parse_with_protobuf(text).SerializeToString(), "a.protobin") if binary else (text,)))


def corrupt_text(text, rng):
    tokens = re.findall(r'"[^"\n]*"|\w+|\S', re.sub("#.*", "", text))
    edge_tokens = ["0", "-1", "2147483647", "99999999999999999999", "1e400", '""', "nan", "{", "}", "[", '"']
    for _ in range(rng.randint(1, 4)):
        index = rng.randrange(len(tokens))
        similar_tokens = [
            token
            for token in tokens
            if (token[0] == '"', token.isdigit()) == (tokens[index][0] == '"', tokens[index].isdigit())
        ]
        if tokens[index][0] == '"' or tokens[index].isdigit() or rng.random() < 0.1:
            tokens[index] = rng.choice(rng.choice([similar_tokens, similar_tokens, edge_tokens]))
    return re.sub(r" ?([./]) ?", r"\1", " ".join(tokens))


def test_corrupted_input():
    rng = random.Random(0)
    texts = [(SAMPLES / f"{name}.prototext").read_text() for name in ("lenet", "unet", "transformer")]
    outcomes = set()
    for _ in range(int(os.environ.get("DUMPGRAPH_EXAMPLE_COUNT", "150"))):
        flipped = bytes(byte if rng.random() > 0.002 else rng.randrange(256) for byte in BINARY)
        for arguments in ((corrupt_text(rng.choice(texts), rng),), (flipped, "a.protobin")):
            try:
                model = load_text(*arguments, keep_going=True)
                validate_graph(model.graph)
                validate_graph(model.full_graph)
                assert dumpgraph.render(model.graph, "dot", dumpgraph.Options(detail="compact")).startswith(b"digraph")
                outcomes.add("faulty" if model.failed else "valid")
            except dumpgraph.DumpgraphError:
                outcomes.add("rejected")
    assert outcomes == {"valid", "faulty", "rejected"}
