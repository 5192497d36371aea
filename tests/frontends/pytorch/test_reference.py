import sys
from pathlib import Path

import pytest

import dumpgraph
from dumpgraph.diagnostics import DumpgraphError
from tests.support import SAMPLES

NET = """\
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width=1_000_000):
        super().__init__()
        self.rates = [rate.item() for rate in torch.linspace(0, 1, 3)]
        self.fc = nn.Linear(4, width)
        self.big = nn.Parameter(torch.randn(width, width) * 0.02)
        nn.init.trunc_normal_(self.fc.weight)

    def forward(self, x):
        print("progress")
        return self.fc(x) @ self.big

def build():
    return Net().cuda()

def read_weights():
    net = Net(3)
    net.fc.weight.sum().item()
    return net

def lazy():
    return nn.LazyLinear(3)

def require_width(width): ...

instance = Net()
number = 3

if __name__ == "__main__":
    raise SystemExit("trained")
"""


@pytest.fixture(autouse=True)
def net_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(NET)


def load_graph(reference, *inputs):
    return dumpgraph.load(reference, inputs=inputs).graph


@pytest.mark.parametrize("name", ["Net", "build", "instance"])
def test_weights_are_not_allocated(name, capsys):
    path = sys.path[:]
    graph = load_graph(f"net.py:{name}", "1x4")
    assert graph.parameters().value == 10**12 + 5 * 10**6
    assert (graph.name, graph.file, [layer.line for layer in graph.layers]) == ("net", "net.py", [None, 14, 14])
    assert (capsys.readouterr().out, sys.path, list(Path().iterdir())) == ("", path, [Path("net.py")])


def test_data_dependent_constructor():
    with pytest.raises(DumpgraphError, match=r"net\.py:21: error: this line needs real values"):
        load_graph("net.py:read_weights", "1x4")
    Path("net.py").write_text(NET.replace("instance = Net()", ""))
    assert load_graph("net.py:read_weights", "1x4").parameters().value == 24


def test_lazy_model():
    assert load_graph("net.py:lazy", "1x4").parameters().value == 15


def test_package_reference():
    assert load_graph("torch.nn:Transformer", "4x1x512", "3x1x512").parameters().value == 44_140_544


def test_sibling_import():
    Path("directory").mkdir()
    Path("directory/sibling_blocks.py").write_text("from torch.nn import Tanh")
    Path("directory/model.py").write_text("from sibling_blocks import Tanh as Model")
    assert load_graph("directory/model.py:Model", "2").layers[-1].op.label == "Tanh"


def test_file_without_name_is_not_executed():
    Path("net.py").write_text("open('ran', 'w')\nclass Net: ...")
    with pytest.raises(DumpgraphError, match=r"(?s)pass net.py:NAME.*it defines: Net"):
        load_graph("net.py")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("missing.py:Net", "missing.py: error: no such file"),
        ("net.py:Nett", 'did you mean "Net"'),
        ("net.py:number", "gives int, not a torch.nn.Module"),
        ("net.py:require_width", "missing a required argument: 'width'"),
        ("net.py:Net(3)", "expected net.py:Name"),
        ("no_such_package.models:Net", "No module named 'no_such_package'"),
    ],
)
def test_invalid_reference(reference, message):
    with pytest.raises(DumpgraphError, match=message):
        load_graph(reference, "1x4")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\ndef broken(:", "net.py:2: error: SyntaxError"),
        ("\n\nimport no_such_thing", "net.py:3: error: ModuleNotFoundError"),
        ("import sys\nsys.exit(0)", "net.py:2: error: SystemExit"),
    ],
)
def test_import_error_location(code, message):
    Path("net.py").write_text(code)
    with pytest.raises(DumpgraphError, match=f"^{message}"):
        load_graph("net.py:Net", "1x4")


@pytest.mark.parametrize(
    ("reference", "package", "extra"), [("net.py:Net", "torch", "torch"), ("hf:org/name", "transformers", "hf")]
)
def test_missing_extra_hint(monkeypatch, reference, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(DumpgraphError, match=rf"pip install '\.\[{extra}\]'"):
        dumpgraph.load(reference)


@pytest.mark.parametrize(
    ("reference", "inputs", "dims"),
    [("unet.py:UNet", "1x3x128x128", (1, 2, 128, 128)), ("tagger.py:Tagger", "words=1x40:int64", (1, 40, 17))],
)
def test_samples(reference, inputs, dims):
    graph = load_graph(str(SAMPLES / reference), inputs)
    assert graph.tensor(graph.results[0]).dims == dims
