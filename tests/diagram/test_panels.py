"""What the default figure shows of well-known architectures."""

from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

import dumpgraph
from bench.zoo.geometry import find_overlaps, fits_page
from dumpgraph import Options
from dumpgraph.diagram.page_size import parse_page_size
from dumpgraph.renderers.figure import lay_out_figure
from tests.diagram.figures import build_test_diagram, list_node_texts, list_page_texts
from tests.diagram.test_expansion import EXAMPLE_COUNT, generate_graphs
from tests.support import SAMPLES, build_graph, format_constant, format_layer, format_linear


class Function(nn.Module):
    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x):
        return self.function(self, x)


class Bottleneck(nn.Module):
    def __init__(self, in_channels, width, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, width, 1)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1)
        self.conv3 = nn.Conv2d(width, 4 * width, 1)
        self.shortcut = nn.Conv2d(in_channels, 4 * width, 1, stride) if in_channels != 4 * width else nn.Identity()

    def forward(self, x):
        return (self.conv3(self.conv2(self.conv1(x).relu()).relu()) + self.shortcut(x)).relu()


def create_resnet():
    model, channels = nn.Sequential(), 8
    model.add_module("stem", nn.Conv2d(3, channels, 7))
    for number, count in enumerate((3, 4, 6, 3), 1):
        width = 4 * 2**number
        blocks = [Bottleneck(4 * width if index else channels, width, 1 if index else 2) for index in range(count)]
        model.add_module(f"layer{number}", nn.Sequential(*blocks))
        channels = 4 * width
    return model


def load_module(module, dims):
    return dumpgraph.load(module, inputs=torch.zeros(dims)).graph


def list_counts(texts):
    return [int(text.partition("× ")[2].split(" | ")[0]) for text in texts if "  × " in text]


def test_resnet_reads_by_stages():
    texts = list_node_texts(load_module(create_resnet(), (1, 3, 70, 70)))
    assert list_counts(texts) == [3, 4, 6, 3]
    assert "Bottleneck  × 6 | layer3 · (a), 5 of (b) | C = 32" in texts
    assert [text for text in texts if text.startswith("Conv 3×3")] == [
        "Conv 3×3, C | stride 2 · ReLU",
        "Conv 3×3, C | ReLU",
    ]
    assert sum(text == "Conv 1×1, 4C" for text in texts) == 2


def test_resnet_without_modules():
    texts = list_node_texts(dumpgraph.load(SAMPLES / "resnet20.prototext").graph)
    assert list_counts(texts) == [3, 3, 3]
    assert "Residual block  × 3 | stage2 · (b), 2 of (a) | C = 32" in texts


def test_densenet_reads_by_blocks():
    def create_block(channels, count):
        def forward(block, x):
            features = [x]
            for child in block.children():
                features.append(child(torch.cat(features, 1)))
            return torch.cat(features, 1)

        layers = (nn.Sequential(nn.Conv2d(channels + 4 * i, 8, 1), nn.Conv2d(8, 4, 1)) for i in range(count))
        return Function(forward, **{f"layer{index}": each for index, each in enumerate(layers)})

    model = nn.Sequential(create_block(8, 6), nn.Conv2d(32, 8, 3), create_block(8, 12), nn.Conv2d(56, 8, 3))
    assert list_counts(list_node_texts(load_module(model, (1, 8, 9, 9)))) == [6, 12]


def test_transformer_structures():
    texts = list_node_texts(dumpgraph.load(SAMPLES / "transformer.prototext").graph)
    assert {"Encoder (a)  × 4", "Self-attention (b) | 4 heads", "Feed-forward | 512 · GELU"} <= set(texts)


def test_grouped_query_attention_and_experts():
    texts = "\n".join(list_node_texts(dumpgraph.load(SAMPLES / "hf" / "mixture-of-experts").graph))
    for expected in ("32 heads · 8 KV heads", "Router | top 2 of 8", "8 experts", "q_proj"):
        assert expected in texts


def run_attention(module, x):
    query, key, value = module.q(x), module.k(x), module.v(x)
    return module.norm(x + module.out((query @ key.mT / 4).softmax(-1) @ value))


@pytest.mark.parametrize(
    ("forward", "dims", "expected"),
    [
        (run_attention, (1, 5, 8), ["Self-attention (a)", "Add & norm", "Dot-product attention | scaled"]),
        (lambda m, x: m.q(x) + m.up(m.down(x)), (1, 8), ["Linear 8 | q · + LoRA, rank 2"]),
        (lambda m, x: x + m.out(functional.silu(m.q(x)) * m.k(x)), (1, 8), ["Gated feed-forward (a)"]),
        (
            lambda m, x: x * m.up(m.down(x.mean((2, 3))).relu()).sigmoid()[..., None, None],
            (1, 8, 4, 4),
            ["Squeeze-excitation | reduced to 2"],
        ),
    ],
)
def test_structures_are_named(forward, dims, expected):
    linears = {name: nn.Linear(8, 8) for name in ("q", "k", "v", "out")}
    block = Function(forward, **linears, down=nn.Linear(8, 2), up=nn.Linear(2, 8), norm=nn.LayerNorm(8))
    model = nn.Sequential(block, nn.Flatten(0), nn.LazyLinear(400))
    assert set(expected) <= set(list_node_texts(load_module(model, dims)))


def test_gate_without_sigmoid_is_no_squeeze_excitation():
    def forward(module, x):
        return x * module.up(module.down(x.mean((2, 3))).relu()).exp()[..., None, None]

    graph = load_module(Function(forward, down=nn.Linear(8, 2), up=nn.Linear(2, 8)), (1, 8, 4, 4))
    assert not any("Squeeze" in text for text in list_node_texts(graph))


def test_expert_loop_is_drawn_once():
    def forward(module, x):
        weights, indices = module.gate(x).softmax(-1).topk(2)
        result = torch.zeros_like(x)
        for number, expert in enumerate(module.experts):
            rows, columns = torch.where(indices == number)
            result[rows] += weights[rows, columns, None] * expert(x[rows])
        return result

    experts = nn.ModuleList(nn.Sequential(nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8)) for _ in range(4))
    texts = list_node_texts(load_module(Function(forward, gate=nn.Linear(8, 4), experts=experts), (6, 8)))
    assert [text.partition(" | ")[0] for text in texts] == ["x", "Router", "Feed-forward  × 4", "Combine"]


def test_recurrent_state_is_drawn():
    def forward(module, x):
        state, outputs = module.start(x[0]), []
        for step in x:
            outputs.append(module.out(state := module.cell(step, state)))
        return torch.stack(outputs)

    module = Function(forward, start=nn.Linear(8, 4), cell=nn.GRUCell(8, 4), out=nn.Linear(4, 2))
    graph = load_module(module, (6, 1, 8))
    assert sum(edge.style.is_dashed for edge in build_test_diagram(graph).edges) == 1
    assert all(text in "\n".join(list_page_texts(graph)) for text in ("next copy", "output of each"))


def test_scan_is_one_node():
    def scan(module, x):
        state = x[0]
        for step in module.gate(x):
            state = state * step.sigmoid() + step
        return module.out(state)

    texts = list_node_texts(load_module(Function(scan, gate=nn.Linear(4, 4), out=nn.Linear(4, 2)), (50, 4)))
    assert [text.partition(" | ")[0] for text in texts] == ["x", "Linear 4", "Recurrence", "Linear 2"]


class Block(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.first, self.second, self.third = (nn.Linear(4, 4) for _ in range(3))
        self.inner = inner

    def forward(self, x):
        return x + self.third(self.second(self.inner(self.first(x))))


def attend_with_heads(head_count, module, x):
    heads = module.norm(x).view(1, 3, head_count, -1).transpose(1, 2)
    return functional.scaled_dot_product_attention(heads, heads, heads).transpose(1, 2).reshape(3, 4)


def apply_weight(is_transposed, module, x):
    return module.linear(x) @ (module.linear.weight.T if is_transposed else module.linear.weight)


def detach_input(is_detached, module, x):
    return module.norm(x.detach() if is_detached else x)


class StochasticDepth(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.rate = rate

    def forward(self, x):
        return x * (torch.rand(()) > self.rate) if self.training else x


class Roll(nn.Module):
    def __init__(self, shift):
        super().__init__()
        self.norm = nn.LayerNorm(4)
        self.shift = shift

    def forward(self, x):
        return self.norm(x.roll(self.shift, 0) if self.shift else x)


@pytest.mark.parametrize(
    ("create_inner", "expected"),
    [
        (lambda index: Roll(index % 2), "roll in every second"),
        (lambda index: StochasticDepth(index / 10), "rate varies"),
        (lambda index: Function(partial(detach_input, index == 2), norm=nn.LayerNorm(4)), "stop gradient in 1 of 6"),
        (lambda index: Function(partial(apply_weight, index == 2), linear=nn.Linear(4, 4)), "use of weights varies"),
        (lambda index: Function(partial(attend_with_heads, 2 + 2 * (index % 2)), norm=nn.LayerNorm(4)), "2–4 heads"),
        (lambda index: nn.LeakyReLU(0.5 if index == 3 else 0.1), "negative_slope: 0.1 or 0.5"),
        (lambda index: nn.Tanh() if index == 5 else nn.ReLU(), "5 of (a), (b)"),
        (lambda index: Function((lambda _, x: x * x.tanh()) if index else (lambda _, x: x * x.cos())), "(a), 5 of (b)"),
    ],
)
def test_differences_between_copies_are_stated(create_inner, expected):
    graph = load_module(nn.Sequential(*(Block(create_inner(index)) for index in range(6))), (3, 4))
    assert expected in "\n".join(list_page_texts(graph))


def test_count_of_a_difference_covers_every_copy():
    def forward(is_shifted, module, x):
        update = module.out(module.norm(module.linear(x)).relu() * x)
        return x + (update.roll(1, 0) if is_shifted else update)

    blocks = [
        Function(partial(forward, index in (1, 4)), linear=nn.Linear(4, 4), norm=nn.LayerNorm(4), out=nn.Linear(4, 4))
        for index in range(6)
    ]
    assert "roll in 2 of 6" in list_page_texts(load_module(nn.Sequential(*blocks), (3, 4)))


def test_stochastic_depth_rates_in_one_graph():
    graph = load_module(nn.Sequential(*(Block(StochasticDepth(index / 10)) for index in range(6))), (3, 4))
    assert "rate varies: 0.0, 0.1 … 0.5" in "\n".join(list_page_texts(graph, detail="compact"))


def test_differences_in_the_overview_are_stated():
    layers = [each for index in range(8) for each in (nn.Linear(4, 4), nn.LeakyReLU(0.1 * (index + 1)))]
    [_, text] = list_node_texts(load_module(nn.Sequential(*layers), (3, 4)))
    assert "× 8" in text
    assert "negative_slope varies" in text


def test_metrics_share_the_node_of_the_loss():
    assert list_node_texts(dumpgraph.load(SAMPLES / "lenet.prototext").graph)[-1] == "Cross entropy | also accuracy"


def test_panels_are_lettered_in_reading_order():
    layout = lay_out_figure(dumpgraph.load(SAMPLES / "hf" / "llama-70b").graph, Options())
    clusters = sorted(layout.clusters, key=lambda each: (each.bounds.top, each.bounds.left))
    assert [each.cluster.lines[0][0][0] for each in clusters] == ["(a) ", "(b) ", "(c) "]


def test_long_chain_wraps_into_columns():
    parts = [format_constant("layer0", "8")]
    parts += [
        format_layer(f"layer{n}", f"fully_connected {{ num_neurons: {8 + n % 2} }}", f"layer{n - 1}") for n in (1, 2)
    ]
    for number in range(3, 45):
        body = "dropout { keep_prob: 0.5 }" if number**2 % 7 < 2 else f"fully_connected {{ num_neurons: {number} }}"
        parts.append(format_layer(f"layer{number}", body, f"layer{number - 1}"))
    layout = lay_out_figure(build_graph(*parts), Options(page="6.5x3in"))
    assert fits_page(layout, parse_page_size("6.5x3in"))
    assert len({round(each.bounds.center.real) for each in layout.nodes}) > 1


@pytest.mark.parametrize(("page", "direction"), [("letter", "TB"), ("column", "LR")])
def test_many_disconnected_parts_fit(page, direction):
    parts = []
    for number in range(1, 40):
        parts.append(format_constant(f"input{number}", str(number)))
        parts.append(format_layer(f"projection_with_a_long_name{number}", format_linear(number), f"input{number}"))
    layout = lay_out_figure(build_graph(*parts), Options(page=page, direction=direction))
    assert fits_page(layout, parse_page_size(page))
    assert list(find_overlaps(layout)) == []


def test_skips_form_a_u():
    layout = lay_out_figure(dumpgraph.load(SAMPLES / "unet.prototext").graph, Options())
    joins = {each.node.id: each.bounds for each in layout.nodes if each.node.title == "Concatenate"}
    level_edges = [edge for edge in layout.edges if edge.target in joins and len({p.imag for p in edge.points}) == 1]
    assert len(level_edges) == len(joins) == 3


def test_collapsed_blocks_are_marked_and_named():
    graph = dumpgraph.load(SAMPLES / "hf" / "llama-70b").graph
    layout = lay_out_figure(graph, Options(page="4x4in"))
    [title, *_] = [each.node.title for each in layout.nodes if each.node.appearance.is_dashed]
    assert f"Collapsed (dashed): {title}" in " ".join(list_page_texts(graph, page="4x4in"))
    assert "DecoderLayer" not in title  # the costliest block opens first


@pytest.mark.parametrize("page", ["letter", "column", "slide", "120x90mm"])
@pytest.mark.parametrize("direction", ["TB", "BT", "LR"])
@pytest.mark.parametrize("path", [*SAMPLES.glob("*.prototext"), *SAMPLES.glob("hf/*")], ids=lambda path: path.stem)
def test_sample_geometry(path, direction, page, load_cached):
    layout = lay_out_figure(load_cached(path), Options(page=page, direction=direction))
    assert fits_page(layout, parse_page_size(page))
    assert list(find_overlaps(layout)) == []


@pytest.fixture(scope="module")
def load_cached():
    graphs = {}
    return lambda path: graphs.get(path) or graphs.setdefault(path, dumpgraph.load(path).graph)


@settings(max_examples=EXAMPLE_COUNT)
@given(generate_graphs(), st.sampled_from(["letter", "column", "slide"]), st.sampled_from(["TB", "LR"]))
def test_generated_models_fit_and_lose_no_layer(graph, page, direction):
    layout = lay_out_figure(graph, Options(page=page, direction=direction))
    assert fits_page(layout, parse_page_size(page))
    assert list(find_overlaps(layout)) == []
    indices = {index for each in layout.nodes for copy in each.node.copies for index in copy}
    assert indices == set(range(len(graph.layers)))


def test_overlaps_are_found():
    layout = lay_out_figure(dumpgraph.load(SAMPLES / "lenet.prototext").graph, Options())
    first, second = (each for each in layout.nodes if each.node.title.startswith("Conv"))
    layout.nodes[layout.nodes.index(first)] = first._replace(bounds=second.bounds.translate(-9j))
    problems = set(find_overlaps(layout))
    assert {"node 'Conv 5×5, 6' overlaps node 'Conv 5×5, 16'", "an edge crosses node 'Conv 5×5, 6'"} <= problems
    assert not fits_page(layout, parse_page_size("slide"))
