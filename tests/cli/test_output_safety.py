"""A path that the user did not type never destroys a file."""

import json
import shutil
from pathlib import Path

import pytest

from tests.runtime.support import create_classifier_text
from tests.support import ROOT, SAMPLES, format_constant, format_model

USER_DATA = '{"format_version": 1, "name": "user data"}\n'


def save_model(basename=None, name="net.prototext", width="2"):
    callback = "" if basename is None else f'callback {{ dump_model_graph {{ basename: "{basename}" }} }}'
    Path(name).write_text(format_model(callback, format_constant("c", width)))
    return name


def save_user_file(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(USER_DATA)
    return Path(name)


@pytest.mark.parametrize(
    ("basename", "arguments", "expected"),
    [
        ("package.json", [], ["package.json.dot"]),
        ("paper.PDF", [], ["paper.PDF.dot"]),
        ("graph.dot", [], ["graph.dot"]),
        ("graph.dot", ["-f", "json"], ["graph.json"]),
        ("graph.json", ["-f", "dot,json"], ["graph.dot", "graph.json"]),
        ("missing/../graph", [], ["graph.dot"]),
    ],
)
def test_model_basename_does_not_select_format(command, basename, arguments, expected):
    assert command(save_model(basename), *arguments).status == 0
    assert sorted(path.name for path in Path().iterdir() if path.suffix != ".prototext") == expected


@pytest.mark.parametrize(
    ("path", "basename", "arguments"),
    [
        ("package.json", "package.json", ["-f", "dot,json"]),
        ("docs/index.html", "docs/index", ["-f", "html"]),
        ("net.json", None, ["-f", "json"]),
        ("out/net.html", None, ["-f", "html", "--out-dir", "out"]),
        ("package.json", None, ["-o", "package.svg", "-f", "svg,json"]),
    ],
)
def test_foreign_file_is_preserved(command, path, basename, arguments):
    user_file = save_user_file(path)
    status, _, stderr = command(save_model(basename), *arguments)
    assert (status, user_file.read_text()) == (2, USER_DATA)
    assert stderr.startswith(f"{path}: error: the output would replace a file that dumpgraph did not write")
    assert sum(path.is_file() for path in Path().rglob("*")) == 2


def test_explicit_path_replaces_foreign_file_and_follows_links(command):
    user_file = save_user_file("data/notes.json")
    Path("link.json").symlink_to(user_file)
    Path("directory").symlink_to("data")
    assert command(save_model(), "-o", "link.json").status == 0
    assert command(save_model(), "--out-dir", "directory").status == 0
    assert "layers" in json.loads(user_file.read_text())
    assert Path("link.json").is_symlink()
    assert Path("data/net.dot").exists()


@pytest.mark.parametrize(
    ("link", "target", "basename", "arguments"),
    [
        ("net.dot", "data/net.dot", None, []),
        ("net.dot", "data/missing", None, []),
        ("out.dot", "data/net.dot", None, ["-o", "out"]),
        ("linked", "data", "linked/net", []),
    ],
)
def test_implicit_path_does_not_follow_link(command, link, target, basename, arguments):
    user_file = save_user_file("data/net.dot")
    Path(link).symlink_to(target)
    status, _, stderr = command(save_model(basename), *arguments)
    assert (status, user_file.read_text(), list(Path("data").iterdir())) == (2, USER_DATA, [user_file])
    assert stderr.startswith(f"{link}: error: cannot write the output: this is a symbolic link")


def test_read_only_output(command):
    save_user_file("out.dot").chmod(0o444)
    status, _, stderr = command(save_model(), "-o", "out.dot")
    assert (status, Path("out.dot").read_text()) == (2, USER_DATA)
    assert "read-only" in stderr


def test_own_outputs_are_replaced(command):
    shutil.copy(ROOT / "tests/fixtures/version1/page.html", "net.html")
    for width in "234":
        assert command(save_model(width=width), "-f", "json,html").status == 0
        reformatted = json.dumps(json.loads(Path("net.json").read_text()), indent=2, sort_keys=True)
        Path("net.json").write_text(reformatted, "utf-8-sig", newline="\r\n")


def test_default_diff_path(command):
    arguments = "diff", save_model(name="old"), save_model(name="new", width="3"), "-f", "json,dot"
    assert command(*arguments).status == 1
    save_model(name="new", width="4")
    assert command(*arguments).status == 1
    user_file = save_user_file("diff.json")
    assert (command(*arguments).status, user_file.read_text()) == (2, USER_DATA)


def test_trace_path_is_checked_before_the_run(command):
    Path("net").write_text(create_classifier_text())
    assert [command("run", "net", "--profile").status for _ in range(2)] == [0, 0]
    user_file = save_user_file("net.trace.json")
    assert (command("run", "net", "--profile")[:2], user_file.read_text()) == ((2, ""), USER_DATA)


@pytest.mark.parametrize(
    ("path", "arguments"), [("main.tex", ["-f", "tikz"]), ("main.md", ["diff", SAMPLES / "unet.prototext", "-f", "md"])]
)
def test_handwritten_document_is_preserved(command, path, arguments):
    arguments = [*arguments[:-2], SAMPLES / "lenet.prototext", *arguments[-2:], "-o", "main"]
    assert command(*arguments).status < 2
    assert command(*arguments).status < 2
    Path(path).write_text("My paper")
    assert "did not write" in command(*arguments).stderr
    assert Path(path).read_text() == "My paper"
