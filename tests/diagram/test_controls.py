"""The options that rename, colour, hide, group, expand and collapse parts of a figure."""

import json

import pytest

import dumpgraph
from dumpgraph import DumpgraphError, Options
from dumpgraph.diagram.theme import THEMES
from dumpgraph.ir.validation import validate_graph
from dumpgraph.renderers.figure import lay_out_figure
from tests.diagram.figures import list_node_texts, list_page_texts
from tests.diagram.test_panels import create_resnet, list_counts, load_module
from tests.support import SAMPLES

RESNET = load_module(create_resnet(), (1, 3, 70, 70))
LENET, RESNET20, TRANSFORMER = (
    dumpgraph.load(SAMPLES / f"{name}.prototext").graph for name in ("lenet", "resnet20", "transformer")
)
DETAILS = pytest.mark.parametrize("detail", ["panels", "compact", "outline", "full"])


def get_page_text(graph, **options):
    return "\n".join(list_page_texts(graph, **options))


def list_styled_titles(graph, style, **options):
    nodes = (each.node for each in lay_out_figure(graph, Options(**options)).nodes)
    return [node.title for node in nodes if node.appearance.style == style]


@DETAILS
def test_title(detail):
    assert list_page_texts(LENET, detail=detail, title="Figure 1")[0] == "Figure 1"
    assert not {"lenet", "layers"} & set(get_page_text(LENET, detail=detail, title="").split())


@DETAILS
@pytest.mark.parametrize(("flag", "text"), [("dims", "1×28×28"), ("counts", "parameters"), ("names", "logits")])
def test_flags_remove_text(detail, flag, text):
    assert text in get_page_text(LENET, detail=detail).replace("x", "×")
    assert text not in get_page_text(LENET, detail=detail, **{flag: False}).replace("x", "×")


def test_batch_axis():
    assert "1×3×70×70" in list_page_texts(RESNET)
    assert "3×70×70" in list_page_texts(RESNET, batch_axis=False)
    assert "1×28×28" in list_page_texts(LENET, batch_axis=False)


@pytest.mark.parametrize(("pattern", "old_text"), [("layer2", "layer2"), ("Bottleneck", "Bottleneck"), ("stem", "")])
def test_rename(pattern, old_text):
    text = get_page_text(RESNET, rename={pattern: "New text"})
    assert "New text" in text
    assert not old_text or old_text not in text


@DETAILS
def test_rename_layer(detail):
    assert "Classifier" in get_page_text(LENET, detail=detail, rename={"logits": "Classifier"})


def test_rename_title_in_any_case_and_format():
    assert "Self-attention" not in get_page_text(TRANSFORMER, rename={"self-attention": "MHA"})
    assert b"Stage 1" in dumpgraph.render(RESNET, "html", Options(rename={"layer1": "Stage 1"}))
    assert dumpgraph.render(LENET, "mermaid", Options(title='A "B"')).startswith(b'---\ntitle: "A #34;B#34;"\n---\n')


def test_rename_without_effect():
    with pytest.raises(DumpgraphError, match="does not draw as one node"):
        get_page_text(TRANSFORMER, rename={"encoder1": "First"})


def test_highlight():
    style = THEMES["light"].highlight
    assert list_styled_titles(RESNET, style, highlight="layer3") == ["Bottleneck"]
    assert list_styled_titles(RESNET, style, highlight="*.conv2") == ["Conv 3×3, C"] * 2
    assert "marked: 1 of 6" in get_page_text(RESNET, highlight="layer3.2")
    assert "marked: 1 of 12" in get_page_text(RESNET, highlight="layer3.2.conv2")


@DETAILS
def test_color_by_kind_and_pattern(detail):
    violet = THEMES["light"].categorical[3]
    assert len(list_styled_titles(LENET, violet, detail=detail, color={"pooling": "Violet"})) == 2
    nodes = lay_out_figure(LENET, Options(detail=detail, color={"conv2": "#026"})).nodes
    [node] = [each.node for each in nodes if each.node.appearance.style.fill == "#002266"]
    assert node.appearance.title_font.color == "#ffffff"


@DETAILS
def test_hide(detail):
    text = get_page_text(LENET, detail=detail, hide=["ReLU", "pool1"])
    assert "relu" not in text.lower()
    assert text.count("Max pool") == 1


def test_hidden_parameters_leave_the_totals():
    assert "part with" not in get_page_text(LENET, hide="ReLU")
    assert "part with" in get_page_text(LENET, hide="conv2")


def test_json_stays_whole():
    options = Options(hide="conv2", group={"fc*": "Head"}, rename={"conv1": "First"})
    assert dumpgraph.render(LENET, "json", options) == dumpgraph.render(LENET, "json")


def test_group():
    texts = list_page_texts(LENET, group={"conv?": "Features", "pool?": "Features", "relu[12]": "Features"})
    assert "(a) Features" in texts
    assert "Features" in get_page_text(LENET, detail="compact", group={"*[12]": "Features"})
    assert "Stem" in get_page_text(RESNET, group={"stem": "Stem"})


def test_expand():
    texts = list_node_texts(TRANSFORMER, expand="feed-forward")
    assert not any("Feed-forward" in text for text in texts)
    assert any(text.startswith("Linear 512") for text in texts)
    assert len(list_node_texts(RESNET20, detail="outline", expand="stage1")) > len(
        list_node_texts(RESNET20, detail="outline")
    )


@pytest.mark.parametrize("detail", ["panels", "compact"])
def test_collapse(detail):
    assert "3×3" not in get_page_text(RESNET, detail=detail, collapse="Bottleneck")
    assert "Conv 1×1" in get_page_text(RESNET20, detail=detail, collapse="stage2")
    assert "Conv 1×1" not in get_page_text(RESNET20, detail=detail, collapse=["stage2", "stage3_*"])


def test_collapsed_stages_keep_their_counts():
    assert list_counts(list_node_texts(RESNET, collapse="Bottleneck")) == [3, 4, 6, 3]


@pytest.mark.parametrize("name", ["highlight", "hide", "expand", "collapse", "rename", "group", "color"])
def test_unmatched_pattern(name):
    value = {"Botleneck": "red"} if name in ("rename", "group", "color") else "Botleneck"
    with pytest.raises(DumpgraphError, match=f'matches --{name} "Botleneck"; did you mean "Bottleneck"'):
        get_page_text(RESNET, **{name: value})


def test_focus_adds_up():
    dump = json.loads(dumpgraph.render(LENET, "json", Options(focus=["conv1", "logits"], radius=0)))
    assert [each["name"] for each in dump["layers"] if each["type"] != "elsewhere"] == ["conv1", "logits"]


@pytest.mark.parametrize(("graph", "depth"), [(RESNET20, 1), (RESNET20, 2), (TRANSFORMER, 1), (TRANSFORMER, 2)])
def test_depth_without_modules(graph, depth, tmp_path):
    (path := tmp_path / "dump.json").write_bytes(dumpgraph.render(graph, "json", Options(depth=depth)))
    collapsed = dumpgraph.load(path).graph
    validate_graph(collapsed)
    assert len(collapsed.layers) < len(graph.layers) / 2
    assert (collapsed.parameters(), collapsed.macs()) == (graph.parameters(), graph.macs())


def test_depth_keeps_names_of_containers():
    assert "layer3" in get_page_text(RESNET, depth=1)


def test_focus_by_class():
    assert "Conv 7×7" not in get_page_text(RESNET, focus="Bottleneck", radius=0)


def test_command_options(command, tmp_path):
    arguments = ["--rename", "logits=A = B", "--no-title", "--no-dims", "--page", "Column", "--direction", "bt"]
    assert command(SAMPLES / "lenet.prototext", "-o", "a.svg", "--no-print", *arguments).status == 0
    options = Options(rename={"logits": "A = B"}, title="", dims=False, page="column", direction="BT")
    assert (tmp_path / "a.svg").read_bytes() == dumpgraph.render(LENET, "svg", options)
    assert "must be PATTERN=TEXT" in command(SAMPLES / "lenet.prototext", "--rename", "logits").stderr
    assert "only to PDF" in command(SAMPLES / "lenet.prototext", "-f", "svg", "--all-pages").stderr
