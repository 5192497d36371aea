"""On generated models, expanding the repeats gives back the graph, and the counts add up."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

import dumpgraph
from dumpgraph.diagram.elements import Cluster
from tests.diagram.figures import build_test_diagram, get_text, list_nodes
from tests.diagram.oracle import assert_expansion_equals_graph
from tests.support import build_graph, format_constant, format_layer

LINEAR = "channelwise_fully_connected { output_channel_dims: 4 }"
BODIES = [
    "relu {}",
    "elu {}",
    "elu { alpha: 0.5 }",
    "identity {}",
    "permute { axes: [1, 0] }",
    "layer_norm { scale: true }",
    LINEAR,
    LINEAR,
    f"freeze: true {LINEAR}",
    f'weights: "shared" weights: "shared_bias" {LINEAR}',
]
WEIGHTS = 'weights { name: "shared" } weights { name: "shared_bias" }\n'
EXAMPLE_COUNT = int(os.environ.get("DUMPGRAPH_EXAMPLE_COUNT", "150"))


@st.composite
def generate_graphs(draw):
    """Nested repeats of random blocks, in series or in parallel, in which some copies are altered or read twice."""
    parts = [format_constant("start", "4x4")]

    def add_layer(body, *parents):
        parts.append(format_layer(name := f"layer{len(parts)}", body, *dict.fromkeys(parents)))
        return name

    def draw_steps(depth):
        kinds = st.sampled_from([*BODIES, "sum {}", "sum {}", *(["repeat"] * 3 if depth < 2 else [])])
        steps = draw(st.lists(st.tuples(kinds, st.integers(0, 9)), min_size=1, max_size=4))
        return [(draw_repeat(depth + 1) if kind == "repeat" else kind, operand) for kind, operand in steps]

    def draw_repeat(depth):
        return draw_steps(depth), draw(st.integers(2, 4)), draw(st.booleans())

    def add_repeat(repeat, source):
        steps, count, is_parallel = repeat
        ends = []
        for _ in range(count):
            names = ["start", source if is_parallel or not ends else ends[-1]]
            for body, operand in steps:
                mutation = draw(st.integers(0, 40))
                if isinstance(body, tuple):
                    names.append(add_repeat(body, names[-1]))
                elif body == "sum {}":
                    names.append(add_layer(body, names[-1], names[(operand + (mutation == 40)) % len(names)]))
                else:
                    names.append(add_layer(draw(st.sampled_from(BODIES)) if mutation == 40 else body, names[-1]))
                if mutation == 39:
                    names[-1] = add_layer(draw(st.sampled_from(BODIES)), names[-1])
                if mutation == 38:
                    add_layer("l1_norm {}", names[-1])
            ends.append(names[-1])
        return add_layer("sum {}", *ends) if is_parallel else ends[-1]

    end = "start"
    for _ in range(draw(st.integers(1, 2))):
        end = add_repeat(draw_repeat(1 if len(parts) > 20 else 0), end)
    return build_graph(*parts, WEIGHTS if any("shared" in part for part in parts) else "")


@settings(max_examples=EXAMPLE_COUNT)
@given(generate_graphs())
def test_expansion(graph):
    assert_expansion_equals_graph(graph)


@settings(max_examples=EXAMPLE_COUNT // 2)
@given(generate_graphs(), st.sampled_from(["compact", "outline"]))
def test_counts_add_up(graph, detail):
    diagram = build_test_diagram(graph, detail)
    layer_indices = [index for node in list_nodes(diagram) for copy in node.copies for index in copy]
    assert sorted(layer_indices) == list(range(len(graph.layers)))
    assert sum_drawn_parameters(diagram.items, 1) == graph.parameters().value, get_text(diagram)

    lines = dumpgraph.summary(graph, dumpgraph.Options(detail=detail)).split("\n\n")[1].splitlines()
    end = lines[0].index("Parameters") + len("Parameters")
    cells = [line[end - len("Parameters") : end].strip() for line in lines[2:] if not line.startswith(" ")]
    assert sum(int(cell.replace(",", "")) for cell in cells if cell) == graph.parameters().value


def sum_drawn_parameters(items, outer_count):
    """Add up the nodes as a reader would. Text has three digits, so a larger count is taken from the summary."""
    total = 0
    for item in items:
        count = outer_count * (item.summary.repeat_count if item.summary else 1)
        if isinstance(item, Cluster):
            total += sum_drawn_parameters(item.items, count)
            continue
        for words in (text.split() for line in item.lines for text, _ in line if " parameters" in text):
            if not words[0].isdigit() or words[1] == "K":
                total += int(item.summary.parameters.replace(",", ""))
            elif words[-1] == "sets":
                total += int(words[0]) * int(words[-3])
            else:
                total += int(words[0]) * (1 if words[-1] == "shared" else count)
    return total
