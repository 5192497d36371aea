"""Generate models, and check the diff and the counts against real forward and backward passes."""

import math
import os
import random
from collections import Counter
from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

import dumpgraph
from dumpgraph.ir.shapes import Total
from tests.frontends.pytorch.support import capture_graph

EXAMPLE_COUNT = int(os.environ.get("DUMPGRAPH_EXAMPLE_COUNT", "60"))
SIZE = 4
DIMS = (SIZE, SIZE, SIZE)
AXES = (0, 1, 2)
FACTORS = (0.5, 2.0, 3.0)


class Template(NamedTuple):
    """Equivalent expressions of the tensors `x` and `y`, the statement's own members `m`, and the option `{}`."""

    options: tuple
    spellings: tuple[str, ...]


def define(options, *spellings):
    return Template(tuple(options), spellings)


TEMPLATES = [
    define(["relu", "tanh", "sigmoid"], "x.{}()", "torch.{}(x)", "torch.{}(input=x)"),
    define([0.01, 0.2], "F.leaky_relu(x, {})", "F.leaky_relu(x, negative_slope={}, inplace=False)"),
    define(["none", "tanh"], "F.gelu(x, approximate={!r})", "F.gelu(input=x, approximate={!r})"),
    define(AXES, "x.softmax({})", "F.softmax(x, dim={})", "torch.softmax(x, {}, dtype=None)"),
    define(AXES, "x - y.mean({}, keepdim=True)", "torch.sub(x, torch.mean(y, [{}], True), alpha=1)"),
    define([0, 1], "x * y.var(1, correction={})", "y.var(dim=1, unbiased=bool({}), keepdim=False) * x"),
    define(AXES, "x.cumsum({})", "torch.cumsum(x, dim={})"),
    define(AXES, "x.flip({})", "torch.flip(x, dims=[{}])"),
    define([1, 2, 3], "x.roll({}, 1)", "torch.roll(x, dims=1, shifts={})"),
    define([(0, 2, 1), (1, 0, 2), (2, 0, 1)], "x.permute(*{})", "torch.permute(x, {})"),
    define([0, 1, -1], "x + y[:, {}]", "y[:, {}, :] + x", "x.add(y[:, {}, ...])"),
    define(["1:", ":-1"], "F.pad(x[..., {}], (0, 1))", "F.pad(x[..., {}], [0, 1], 'constant')"),
    define([0, 1], "torch.cat([x.chunk(2)[{}], y[:2]])", "torch.cat((x.chunk(2, 0)[{}], y[0:2]), dim=0)"),
    define([(2, 32), (8, 8), (16, 4)], "x.reshape({}).softmax(1).view(4, 4, 4)"),
    define(FACTORS, "x * {}", "{} * x", "torch.mul(x, other={})"),
    define(FACTORS, "{} - x"),
    define(FACTORS, "x / {}", "torch.div(x, {}, rounding_mode=None)"),
    define(FACTORS, "torch.add(x, y, alpha={})", "torch.add(other=y, input=x, alpha={})"),
    define(FACTORS, "x * torch.tensor({})"),
    define(["min", "max"], "x.clamp({}=0.1)", "torch.clamp(x, {}=0.1)"),
    define([0, 1], "x.masked_fill(torch.ones(4, 4).triu({}).bool(), 0)"),
    define([0.0, 0.3], "torch.where(x > {}, x, y)", "x.where(x.gt({}), y)"),
    define(["x @ y", "y @ x", "x * y", "x - y", "y - x", "torch.maximum(x, y)"], "{}"),
    define(["bij,bjk->bik", "bij,bkj->bik"], "torch.einsum({!r}, x, y)", "torch.einsum({!r}, [x, y])"),
    define([False, True], "F.scaled_dot_product_attention(x, y, y, is_causal={})"),
    define(["w", "w.T", "w * 2", "w.flip(0)", "w.detach()"], "x @ (m.{})", "torch.matmul(other=m.{}, input=x)"),
    define(["m.w @ x", "x @ m.w", "x + m.w[0]", "x + m.w[1]", "F.linear(x, m.w)"], "{}"),
    define([1, 2], "F.conv1d(x, m.w[:, :3, None].expand(4, 3, 4).mT, None, 1, {0}, {0})"),
    define([1, 3], "F.max_pool1d(x, {0}, 1, {0} // 2)", "F.max_pool1d(x, ({0},), stride=1, padding={0} // 2)"),
    define(["weight", "bias"], "F.layer_norm(x, [4], {}=m.w[0])", "F.layer_norm(x, (4,), eps=1e-5, {}=m.w[0])"),
    define([0, 1], "x * m.tables[{}]"),
    define([0, 1, 2], "assign_row(x, y, {})"),
    define(["x.detach() * y", "x * y.detach()"], "{}"),
    define(["m.linear(x)", "m.conv(x)", "m.norm(x)", "m.linear(m.linear(x))", "m.attention(x, y, y)[0]"], "{}"),
]


class Statement(NamedTuple):
    template: int
    option: int
    operands: tuple[int, int]
    """Indices of earlier tensors; 0 is the input."""
    spelling: int = 0
    is_leaf: bool = False
    is_frozen: bool = False
    has_gradient: bool = True

    def format_expression(self):
        options, spellings = TEMPLATES[self.template]
        return spellings[self.spelling].format(options[self.option])


def assign_row(x, y, row):
    result = x.clone()
    result[:, row] = y[:, 0]
    return result


class StatementModule(nn.Module):
    """Holds the members that its expression uses, with values that depend only on `seed`."""

    def __init__(self, statement, seed):
        super().__init__()
        self._statement = statement
        factories = {
            "w": lambda: nn.Parameter(torch.randn(SIZE, SIZE)),
            "linear": lambda: nn.Linear(SIZE, SIZE),
            "conv": lambda: nn.Conv1d(SIZE, SIZE, 3, padding=1),
            "norm": lambda: nn.LayerNorm(SIZE),
            "attention": lambda: nn.MultiheadAttention(SIZE, 2),
            "tables": lambda: torch.arange(128.0).view(2, *DIMS).cos(),
        }
        for name, create_member in factories.items():
            if f"m.{name}" in statement.format_expression():
                torch.manual_seed(seed)
                setattr(self, name, create_member())
        self.requires_grad_(not statement.is_frozen)

    def forward(self, x, y):
        names = {"torch": torch, "F": functional, "assign_row": assign_row, "m": self, "x": x, "y": y}
        with nullcontext() if self._statement.has_gradient else torch.no_grad():
            return eval(self._statement.format_expression(), names)


class GeneratedModel(nn.Module):
    """Executes `statements` in `order`, and returns the tensors that none reads."""

    def __init__(self, statements, *, order=None, prefix="block", seed=0):
        super().__init__()
        self._statements = statements
        self._order = order or range(len(statements))
        self._prefix = prefix
        for index, statement in enumerate(statements):
            self.add_module(f"{prefix}{index}", StatementModule(statement, seed + index))

    def forward(self, x):
        tensors = {0: x}
        for index in self._order:
            statement = self._statements[index]
            module = self.get_submodule(f"{self._prefix}{index}")
            call = module if statement.is_leaf else module.forward
            tensors[index + 1] = call(*(tensors[operand] for operand in statement.operands))
        first_operands = {statement.operands[0] for statement in self._statements}
        return [tensors[index] for index in sorted(tensors.keys() - first_operands)]


def generate_statement(generator, index):
    template = generator.randrange(len(TEMPLATES))
    operands = generator.randint(max(index - 1, 0), index), generator.randint(0, index)
    option = generator.randrange(len(TEMPLATES[template].options))
    return Statement(template, option, operands, is_leaf=generator.random() < 0.4)


def generate_statements(generator):
    return [generate_statement(generator, index) for index in range(generator.randint(1, 6))]


def mutate_statements(generator, statements):
    index = generator.randrange(len(statements))
    statement = statements[index]
    other = generate_statement(generator, index)
    other_option = (statement.option + generator.randrange(1, 8)) % len(TEMPLATES[statement.template].options)
    mutations = [
        statement._replace(option=other_option),
        statement._replace(operands=other.operands),
        statement._replace(operands=statement.operands[::-1]),
        statement._replace(template=other.template, option=other.option),
        statement._replace(is_frozen=True),
        statement._replace(has_gradient=False),
    ]
    [mutation] = generator.choices(mutations, weights=[6, 2, 1, 1, 1, 1])
    return [*statements[:index], mutation, *statements[index + 1 :]]


def shuffle_topologically(generator, statements):
    order = []
    while len(order) < len(statements):
        available = {0, *(index + 1 for index in order)}
        ready = [
            index for index, each in enumerate(statements) if index not in order and set(each.operands) <= available
        ]
        order.append(generator.choice(ready))
    return order


def compute_outputs_and_gradients(model):
    x = torch.randn(DIMS, generator=torch.Generator().manual_seed(0), requires_grad=True)
    outputs = model.eval()(x)
    loss = sum((output * torch.arange(float(SIZE**3)).view(DIMS).sin()).sum() for output in outputs)
    if loss.requires_grad:
        loss.backward()
    return outputs + [torch.zeros(()) if each.grad is None else each.grad for each in (x, *model.parameters())]


def have_equal_behavior(old, new):
    old_tensors, new_tensors = map(compute_outputs_and_gradients, (old, new))
    return len(old_tensors) == len(new_tensors) and all(
        (a.shape == b.shape or not (a.ndim and b.ndim)) and torch.allclose(a, b, rtol=1e-3, atol=1e-4, equal_nan=True)
        for a, b in zip(old_tensors, new_tensors, strict=True)
    )


def have_same_graph(old, new):
    return dumpgraph.diff(capture_graph(old, DIMS), capture_graph(new, DIMS)).same


def describe_statements(statements):
    return [(statement.format_expression(), *statement[2:]) for statement in statements]


def test_mutation_is_detected():
    counts = Counter()
    misses = []
    for seed in range(EXAMPLE_COUNT):
        generator = random.Random(seed)
        statements = generate_statements(generator)
        mutated = mutate_statements(generator, statements)
        models = GeneratedModel(statements), GeneratedModel(mutated)
        is_equivalent = have_equal_behavior(*models)
        counts["equivalent" if is_equivalent else "different"] += 1
        if not is_equivalent and have_same_graph(*models):
            misses.append((seed, describe_statements(statements), describe_statements(mutated)))
    print(counts)
    assert misses == []
    assert counts["different"] > EXAMPLE_COUNT / 2


def test_respelling_is_no_change():
    for seed in range(EXAMPLE_COUNT):
        generator = random.Random(seed)
        statements = generate_statements(generator)
        respelled = [
            each._replace(spelling=generator.randrange(len(TEMPLATES[each.template].spellings))) for each in statements
        ]
        order = shuffle_topologically(generator, statements)
        original = GeneratedModel(statements)
        assert have_equal_behavior(original, GeneratedModel(respelled, order=order))
        retrained = GeneratedModel(respelled, order=order, prefix=generator.choice(["block", "renamed"]), seed=100)
        assert have_same_graph(original, retrained), (seed, order, describe_statements(respelled))


class AtenMacCounter(TorchDispatchMode):
    """Counts the operators that torch decomposes all products into."""

    macs = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        name = function.overloadpacket.__name__
        if name in ("mm", "bmm", "mv", "dot", "addmm", "baddbmm"):
            self.macs += result.numel() * args["add" in name].shape[-1]
        elif name == "convolution":
            self.macs += result.numel() * math.prod(args[1].shape[1:])
        return result


def test_counts_match_torch():
    for seed in range(EXAMPLE_COUNT):
        statements = generate_statements(random.Random(seed))
        model = GeneratedModel(statements)
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH), AtenMacCounter() as counter:
            model(torch.ones(DIMS))
        graph = capture_graph(model, DIMS)
        parameter_count = sum(parameter.numel() for parameter in model.parameters())
        assert (graph.macs(), graph.parameters()) == (Total(counter.macs), Total(parameter_count)), statements
