"""`dumpgraph MODEL...`, in this process."""

import os
from pathlib import Path

import pytest

import dumpgraph
from dumpgraph.diagram.theme import THEMES
from tests.support import SAMPLES, format_constant, format_layer, format_model, format_operator

LENET = SAMPLES / "lenet.prototext"
VALID = format_model(format_constant("c", "2"))
BROKEN = format_model(format_constant("c", "2"), format_layer("bad", "reshape { dims: 5 }", "c"))
WITH_WARNING = format_model(
    format_constant("a", "2"), format_constant("b", "3"), format_layer("add", format_operator("Add"), "a", "b")
)


def save_model(name, text=VALID):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def list_files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def create_model_with_basename(basename):
    return format_model(f'callback {{ dump_model_graph {{ basename: "{basename}" }} }}', format_constant("c", "2"))


def test_basename_and_print(command):
    status, out, err = command(LENET, "--basename", "out", "--print")
    assert (status, err, list_files()) == (0, "", ["out.dot"])
    assert "6x24x24" in out
    assert "6x24x24" in Path("out.dot").read_text()


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        (VALID, [], ["net.dot"]),
        (create_model_with_basename("own"), [], ["own.dot"]),
        (create_model_with_basename(""), [], ["model.dot"]),
        (create_model_with_basename("own"), ["-o", "a.v2"], ["a.v2.dot"]),
        (VALID, ["-o", "a.gv"], ["a.gv"]),
        (VALID, ["-o", "deep/er/a.JSON"], ["deep/er/a.JSON"]),
        (VALID, ["-o", "a.svg", "-f", "json,Mermaid"], ["a.json", "a.mmd"]),
        (create_model_with_basename("own"), ["--out-dir", "d"], ["d/net.dot"]),
    ],
)
def test_output_names(command, text, arguments, expected):
    assert command(save_model("net.prototext", text), *arguments).status == 0
    assert [name for name in list_files() if name != "net.prototext"] == expected


def test_print_option_overrides_callback(command):
    assert "Parameters" in command(LENET).stdout
    assert command(LENET, "--no-print").stdout == ""
    assert command(LENET, "-o", "-").stdout.startswith("digraph")


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (VALID, ["-o", "-", "--print"], "cannot both go to stdout"),
        (VALID, ["-o", "-", "-f", "dot,json"], "only one format"),
        (VALID, ["-f", "svgg"], 'did you mean "svg"'),
        (VALID, ["-o", "net.dot"], "would replace an input"),
        (VALID, ["-o", "net.dot/below"], "cannot write the output"),
        (VALID, ["other", "-o", "a"], "several models"),
        (VALID, ["--input", "3x0"], "cannot read the input"),
        (VALID, ["--style", "lbann", "--detail", "compact"], "shows every layer"),
        (VALID, ["--colour"], "No such option"),
        (create_model_with_basename("../escaped"), [], "outside the working directory"),
        (create_model_with_basename("/escaped"), [], "outside the working directory"),
        (WITH_WARNING, ["--strict", "-o", "a"], "unequal sizes"),
    ],
)
def test_errors_write_nothing(command, text, arguments, message):
    status, out, err = command(save_model("net.dot", text), *arguments)
    assert (status, out, list_files(), Path("net.dot").read_text()) == (2, "", ["net.dot"], text)
    assert message in err


def test_broken_model_and_keep_going(command):
    save_model("net.dot", "earlier")
    status, _, err = command(save_model("net.prototext", BROKEN))
    assert (status, Path("net.dot").read_text()) == (2, "earlier")
    assert err.startswith('net.prototext:3: error: reshape "bad"')
    assert command("net.prototext", "--keep-going") == (2, "", err)
    assert THEMES["light"].fault.fill in Path("net.dot").read_text()


def test_quiet_keeps_warnings(command):
    text = WITH_WARNING.replace("model {", 'model { layer { input { data_field: "samples" } }')
    assert "note:" in command(save_model("net", text)).stderr
    status, _, err = command("net", "--quiet")
    assert (status, "note:" in err, "warning:" in err) == (0, False, True)


def test_annotations_under_github_actions(command, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert '\n::error file=a%2Cb,line=3::reshape "bad"' in command(save_model("a,b", BROKEN)).stderr


def test_check(command):
    assert command(save_model("net"), "--check") == (1, "net.dot is missing\n", "")
    assert list_files() == ["net"]
    command("net")
    assert command("net", "--check") == (0, "", "")
    assert command(save_model("net", WITH_WARNING), "--check")[:2] == (1, "net.dot is stale\n")


def test_unchanged_output_keeps_mtime(command):
    command(save_model("net"))
    os.utime("net.dot", (1, 1))
    command("net")
    assert Path("net.dot").stat().st_mtime == 1


def test_batch_continues_after_error(command):
    status, _, err = command(save_model("a"), save_model("b", BROKEN), LENET, "--out-dir", "out", "-f", "dot,json")
    assert (status, err.splitlines()[-1]) == (2, "3 models: 2 done, 1 failed")
    assert sorted(os.listdir("out")) == ["a.dot", "a.json", "lenet.dot", "lenet.json"]


def test_batch_output_collision(command):
    status, _, err = command(save_model("one/net"), save_model("two/NET", WITH_WARNING), "--out-dir", "out")
    assert (status, os.listdir("out")) == (2, ["net.dot"])
    assert "is already the output of one/net" in err


@pytest.mark.parametrize(("link", "message"), [(os.link, "would replace an input"), (os.symlink, "symbolic link")])
def test_batch_preserves_inputs(command, link, message):
    link(save_model("b"), "a.dot")
    status, _, err = command(save_model("a", WITH_WARNING), "b")
    assert (status, Path("a.dot").read_text()) == (2, VALID)
    assert "\na.dot: error: " in err
    assert message in err


def test_help_and_version(command):
    assert all(f"\n{group}:\n" in command("--help").stdout for group in ("Model", "Output", "Figure", "Examples"))
    assert command("--version") == (0, f"dumpgraph, version {dumpgraph.__version__}\n", "")
