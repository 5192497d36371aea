"""Repeats of PyTorch modules: where they start and end, and how copies that differ are shown."""

import re

import pytest
import torch
from torch import nn

import dumpgraph
from dumpgraph.diagram.elements import join_spans
from tests.diagram.figures import build_test_diagram, get_text, list_repeat_counts
from tests.diagram.oracle import assert_expansion_equals_graph


class Block(nn.Module):
    def __init__(self, middle=lambda x: x, *, first=lambda x: x, last=lambda x: x):
        super().__init__()
        self.up = nn.Linear(4, 4)
        self.down = nn.Linear(4, 4)
        self.functions = first, middle, last

    def forward(self, x):
        first, middle, last = self.functions
        x = first(x)
        return last(x + self.down(middle(self.up(x).relu())))


class Masked(nn.Module):
    def __init__(self, diagonals):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in diagonals)
        self.diagonals = diagonals

    def forward(self, x):
        masks = {diagonal: torch.ones(4, 4).triu(diagonal).bool() for diagonal in self.diagonals}
        for layer, diagonal in zip(self.layers, self.diagonals, strict=True):
            x = x + layer(x).masked_fill(masks[diagonal], 0)
        return x


class Indexed(nn.Module):
    def __init__(self, layer_idx):
        super().__init__()
        self.layer_idx = layer_idx
        self.weight = nn.Parameter(torch.ones(4, 4))

    def forward(self, x):
        return (x @ self.weight).tanh() / (self.layer_idx + 1)


class Recurrence(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(4, 4)

    def forward(self, x):
        state = x.sum(1)
        for step in range(x.shape[1]):
            state = self.cell(x[:, step], state)
        return state


class TwoStreams(nn.Module):
    def __init__(self):
        super().__init__()
        self.image, self.text, self.image_out, self.text_out = (nn.Linear(4, 4) for _ in range(4))

    def forward(self, streams):
        image, text = streams
        mixed = self.image(image) @ self.text(text)
        return image + self.image_out(mixed).tanh(), text + self.text_out(mixed).relu()


class TwoStreamStack(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*(TwoStreams() for _ in range(5)))

    def forward(self, x, y):
        return torch.cat(self.blocks((x, y)), 1)


class Cell(nn.Module):
    def __init__(self):
        super().__init__()
        self.gates = nn.Linear(8, 8)

    def forward(self, x, state):
        gate, candidate = self.gates(torch.cat([x, state], 1)).chunk(2, 1)
        return gate.sigmoid() * state + candidate.tanh()


class StackedCells(nn.Module):
    def __init__(self):
        super().__init__()
        self.cells = nn.ModuleList([Cell(), Cell()])

    def forward(self, x):
        states = [torch.zeros(1, 4)] * 2
        for step in range(x.shape[1]):
            states[0] = self.cells[0](x[:, step], states[0])
            states[1] = self.cells[1](states[0], states[1])
        return states[1]


def build_module(module, inputs=("1x4x4",)):
    graph = dumpgraph.load(module, inputs=list(inputs)).graph
    assert_expansion_equals_graph(graph)
    return build_test_diagram(graph)


def build_stack(*blocks):
    return build_module(nn.Sequential(*blocks))


def test_transformer_boundaries():
    diagram = build_module(nn.Transformer(32, 4, dim_feedforward=64, batch_first=True), ["10x1x32", "10x1x32"])
    assert list_repeat_counts(diagram) == [6, 6]


def test_blocks_with_two_results():
    assert list_repeat_counts(build_module(TwoStreamStack(), ["1x4x4", "1x4x4"])) == [5]


def test_stacked_cells_fold_by_time_step():
    assert list_repeat_counts(build_module(StackedCells(), ["1x10x4"])) in ([9], [10])


def test_final_norm_stays_outside_last_block():
    blocks = [nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 4)) for _ in range(5)]
    assert list_repeat_counts(build_stack(*blocks, nn.LayerNorm(4))) == [5]


def test_nested_parameters_each():
    def create_stage():
        blocks = [nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 4)) for _ in range(5)]
        return nn.Sequential(*blocks, nn.Conv1d(4, 4, 1))

    lines = get_text(build_stack(*(create_stage() for _ in range(3)))).splitlines()
    assert [line for line in lines if line.endswith("each")] == ["400 parameters each", "76 parameters each"]


@pytest.mark.parametrize(
    "function",
    [lambda x: x.roll(2, 1), lambda x: x.transpose(1, 2), lambda x: x.flip(1)],
    ids=["roll", "transpose", "flip"],
)
def test_alternating_blocks(function):
    diagram = build_stack(*(Block(function) if index % 2 else Block() for index in range(6)))
    assert list_repeat_counts(diagram) == [3]
    assert get_text(diagram).count("after ") == 1


def test_alternating_masks():
    assert list_repeat_counts(build_module(Masked([1] * 6))) == [6]
    diagram = build_module(Masked([1, 2] * 3))
    assert list_repeat_counts(diagram) == [3]
    assert re.findall(r"mask \d", get_text(diagram)) == ["mask 1", "mask 2"]


@pytest.mark.parametrize(("index", "argument"), [(0, "first"), (3, "last")])
def test_hidden_layer_at_call_boundary(index, argument):
    blocks = [Block(**{argument: lambda x: x.flip(1)}) if each == index else Block() for each in range(4)]
    assert "flip varies" in get_text(build_stack(*blocks))
    assert "varies" not in get_text(build_stack(nn.Flatten(0, 1), *(Block() for _ in range(4))))


def test_varying_rate():
    diagram = build_stack(*(nn.Sequential(Block(), nn.Dropout(index / 10)) for index in range(6)))
    assert list_repeat_counts(diagram) == [6]
    assert "p varies: 0.0, 0.1 … 0.5" in get_text(diagram)


def test_varying_constant():
    diagram = build_stack(*(Block(lambda x, scale=scale: x * scale) for scale in (2, 2, 3, 2)))
    assert "varies: 2, 2, 3, 2" in get_text(diagram)


def test_layer_index():
    diagram = build_stack(*map(Indexed, range(6)))
    assert list_repeat_counts(diagram) == [6]
    assert "layer_idx varies: 0, 1 … 5" in get_text(diagram)


def test_time_steps():
    diagram = build_module(Recurrence(), ["1x7x4"])
    assert list_repeat_counts(diagram) == [7]
    assert "120 parameters, shared" in get_text(diagram)
    assert "slice varies" in get_text(diagram)


def test_frozen_blocks():
    diagram = build_stack(*(Block().requires_grad_(index > 2) for index in range(5)))
    assert list_repeat_counts(diagram) == [3, 2]
    frozen, trainable = ([join_spans(line) for line in each.lines] for each in diagram.items if hasattr(each, "items"))
    assert (frozen[1:], trainable[1:]) == (["40 parameters each", "frozen"], ["40 parameters each"])


def test_partly_shared_blocks():
    shared = Block()
    diagram = build_stack(Block(), shared, shared, Block())
    assert list_repeat_counts(diagram) == [2]
    assert "40 parameters, shared" in get_text(diagram)


def test_tied_weights_count_once():
    tied = nn.Linear(4, 4)
    text = get_text(build_stack(tied, nn.Conv1d(4, 4, 3, padding=1), tied))
    assert text.count("20 parameters") == 1
    assert "shared weights" in text


def test_unused_parameters():
    block = Block()
    block.unused = nn.Linear(2, 3)
    graph = dumpgraph.load(block, inputs=["1x4"]).graph
    assert join_spans(build_test_diagram(graph).heading.lines[2]) == "includes 9 parameters that no layer uses"
    assert "(unused weights)" in dumpgraph.summary(graph)
