"""The words on a node of a panel, for everything but blocks."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from dumpgraph.diagram.captions import merge_labels
from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, get_effective_opcode
from dumpgraph.diagram.panels.plans import Slot, list_child_slots
from dumpgraph.diagram.panels.symbols import Quantity, Values, format_range
from dumpgraph.diagram.panels.titles import CONTAINER_CLASSES, is_generic_name
from dumpgraph.diagram.variations import convert_to_sentence_case, describe_operation
from dumpgraph.ir.graph import Graph, TermKind
from dumpgraph.ir.labels import OpTraits, format_label
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.names import is_generated_name
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import Dim, format_dims

type NumberFormatter = Callable[[Quantity, Values], str]

_UNINFORMATIVE_NAME = (
    r"(?i)(base_layer|node_.*|conv(olution)?|linear|dense|layer|norm|matmul|gemm|gather|weights?"
    r"|default)?[_#]?\d*"
)
_CONVOLUTIONS = (OpCode.CONVOLUTION, OpCode.DECONVOLUTION)
_MAX_LISTED_OPERATIONS = 3
_MIN_RECURRENCE_STEPS = 8
_ATTENTION_RANK = 4
"""Batch, heads, positions, features."""


class Caption(NamedTuple):
    """The text of a node."""

    title: str
    notes: list[str]
    name: str = ""


class CaptionWriter:
    """Writes captions in which `format_number` stands for each number that may differ between copies."""

    def __init__(self, index: NodeIndex, format_number: NumberFormatter) -> None:
        self._index = index
        self._format_number = format_number

    def write_caption(self, slot: Slot) -> Caption:
        """Return the caption for a leaf or for a recognized structure."""
        part = slot[0]
        if part.form is Form.LEAF:
            return self._describe_leaf(slot)
        if part.form is Form.ARITHMETIC:
            counts = tuple(sum(len(node.visible) for node in copy) for each in slot for copy in each.copies)
            graph = self._index.graph
            parameters = graph.parameters(
                name for node in part.copies[0] for index in node.layer_indices for name in graph.layers[index].weights
            )
            notes = [
                f"{format_range(counts)} operations",
                *self._list_main_operations(slot),
                *(["learned terms"] if parameters.value else []),
            ]
            return Caption(
                part.title or self._name_arithmetic(part), notes, "" if is_generic_name(part.name) else part.name
            )
        if part.form is Form.DOT_PRODUCT_ATTENTION:
            return Caption(part.title, self._describe_scores(slot))
        children = list_child_slots(slot)
        learning = [child for child in children if self._index.get_kind(child[0]) is Kind.LEARNING]
        others = list(
            dict.fromkeys(describe_operation(op) for op in self._index.list_ops(part) if op.kind is not Kind.LEARNING)
        )
        match part.form:
            case Form.LORA:
                base = self._describe_leaf(children[0])
                return base._replace(notes=[*base.notes, f"+ LoRA, rank {self._format_width(learning[1])}"])
            case Form.FEED_FORWARD:
                return Caption(part.title, [self._format_width(learning[0]), *others])
            case Form.SQUEEZE_EXCITATION:
                return Caption(part.title, [f"reduced to {self._format_width(learning[0])}"])
            case Form.METRICS:
                objective = {term.layer for term in self._index.graph.objective if term.kind is TermKind.LOSS}
                children.sort(key=lambda child: objective.isdisjoint(child[0].copies[0][0].layer_indices))
                first, *rest = map(self._describe_leaf, children)
                return first._replace(
                    notes=[*first.notes, *(f"also {convert_to_sentence_case(each.title)}" for each in rest)]
                )
            case Form.ROUTER:
                return Caption(part.title, self._describe_routing(slot))
            case Form.EXPERTS:
                layers = [self._index.get_leader(node) for node in list_leaf_nodes(learning[0])]
                title = merge_labels(", ".join(layer.op.traits.qualifiers) for layer in layers)
                widths = " → ".join(map(self._format_width, learning))
                gated = describe_opcode(OpCode.MULTIPLY)
                return Caption(title or part.title, [widths, *("gated" if text == gated else text for text in others)])
        return Caption(part.title, [text for text in others[1:] if text != describe_opcode(OpCode.LAYER_NORM)])

    def _name_arithmetic(self, part: Part) -> str:
        opcodes = Counter(map(get_effective_opcode, self._index.list_ops(part)))
        if opcodes[OpCode.SOFTMAX] and opcodes[OpCode.MATMUL] + opcodes[OpCode.EINSUM] > 1:
            return "Attention arithmetic"
        return (
            "Recurrence"
            if any(each.count >= _MIN_RECURRENCE_STEPS and not each.is_parallel for each in part.iterate_parts())
            else "Arithmetic"
        )

    def _describe_scores(self, slot: Slot) -> list[str]:
        """Name the steps between the two products that all copies have."""
        note_lists = []
        for part in slot:
            layers = [self._index.graph.layers[index] for node in part.copies[0] for index in node.visible]
            steps = [
                each for each in layers if each.op.kind is not Kind.PRODUCT and each.op.opcode is not OpCode.SOFTMAX
            ]
            note_lists.append(dict.fromkeys(describe_score_step(each, self._index.graph) for each in steps))
        return [note for note in note_lists[0] if all(note in notes for notes in note_lists)]

    def _describe_routing(self, slot: Slot) -> list[str]:
        """Return `top 2 of 8`: the widths of the last top-k, and of the scores."""
        texts = []
        for copy in (copy for part in slot for copy in part.copies):
            layers = [self._index.graph.layers[index] for node in copy for index in node.visible]
            layers += [inner for layer in layers for body in layer.op.bodies for inner in body.layers]
            widths = {each.op.opcode: (each.outputs[0].dims or (None,))[-1:] for each in layers if each.outputs}
            scores = widths.get(OpCode.LINEAR) or widths.get(OpCode.MATMUL)
            texts.append(f"top {format_dims(widths[OpCode.TOP_K])} of {format_dims(scores)}")
        return [merge_labels(texts)]

    def _describe_leaf(self, slot: Slot) -> Caption:
        nodes = list_leaf_nodes(slot)
        layers = self._index.graph.layers
        leader = layers[nodes[0].visible[0]]
        opcode = get_effective_opcode(leader.op)
        traits = leader.op.traits
        is_learned = self._index.graph.parameters(leader.weights).value
        notes = []
        if traits.window or opcode in _CONVOLUTIONS or opcode is OpCode.LINEAR:
            title = format_label(opcode, OpTraits(traits.title))
            getters = (partial(_get_axis_value, "window", axis) for axis in range(len(traits.window)))
            window = "×".join(self._format_values(slot, Quantity.WINDOW, getter) for getter in getters)
            window = f"k={window}" if len(traits.window) == 1 else window
            width = self._format_width(slot) if leader.op.kind is Kind.LEARNING else ""
            title = " ".join(filter(None, [title, ", ".join(filter(None, [window, width]))]))
            notes += [*self._describe_steps(slot), *traits.qualifiers]
        else:
            label = merge_labels(layers[node.visible[0]].op.label for node in nodes)
            title, *notes = label.split(", ") if traits.qualifiers else [label]
            if is_learned and not nodes[0].inputs and leader.op.kind not in (Kind.LEARNING, Kind.CONSTANT):
                name = re.sub(r"[._]?weights?$", "", leader.weights[0]).rpartition(".")[2]
                return Caption("Weights", [convert_to_sentence_case(label)] if leader.is_computation else [], name)
            if opcode is OpCode.ATTENTION and not traits.title:
                title = "Dot-product attention"
                notes += ["learned bias"] if is_learned and leader.op.kind is Kind.PRODUCT else []
                notes += [] if traits.qualifiers else describe_attention(slot, self._index)
        for position in range(1, len(nodes[0].visible)):
            notes.append(
                convert_to_sentence_case(merge_labels(layers[node.visible[position]].op.label for node in nodes))
            )
        shows_name = leader.faulty or (
            (leader.op.kind in (Kind.LEARNING, Kind.UNKNOWN) or (is_learned and not nodes[0].inputs))
            and opcode not in _CONVOLUTIONS
        )
        name = leader.name if leader.faulty else self._choose_name(nodes) if shows_name else ""
        return Caption(title, notes, "" if name.lower() in title.lower() and not leader.faulty else name)

    def _describe_steps(self, slot: Slot) -> Iterator[str]:
        for word, quantity in (("stride", Quantity.STRIDE), ("dilation", Quantity.DILATION)):
            steps = [getattr(self._index.get_leader(node).op.traits, word) for node in list_leaf_nodes(slot)]
            if any(len(set(each)) > 1 for each in steps):
                yield f"{word} {merge_labels(format_dims(each, '×') for each in steps)}"
            elif any(step != 1 for each in steps for step in each):
                yield f"{word} {self._format_values(slot, quantity, partial(_get_axis_value, word, 0))}"
        leaders = list(map(self._index.get_leader, list_leaf_nodes(slot)))
        if leaders[0].op.traits.groups > 1:
            if all(layer.op.traits.groups == self._get_width(layer) for layer in leaders):
                yield "depthwise"
            else:
                yield f"{self._format_values(slot, Quantity.GROUPS, lambda layer: layer.op.traits.groups)} groups"

    def _format_width(self, slot: Slot) -> str:
        if slot[0].form is Form.LORA:
            slot = list_child_slots(slot)[0]
        return self._format_values(slot, Quantity.WIDTH, self._get_width)

    def _get_width(self, layer: Layer) -> Dim:
        """Return the output features of a linear layer, or the output channels of a convolution."""
        traits = layer.op.traits
        if traits.size:
            return traits.size[-1]
        dims = (layer.outputs[0].dims if layer.outputs else None) or ()
        axis = -1 - len(traits.window) if traits.window else -1
        return dims[axis] if len(dims) >= -axis and (traits.window or layer.op.opcode not in _CONVOLUTIONS) else None

    def _format_values(self, slot: Slot, quantity: Quantity, get_value: Callable[[Layer], Dim]) -> str:
        values = tuple(get_value(self._index.get_leader(node)) for node in list_leaf_nodes(slot))
        count = slot[0].count
        if all(value == values[position - position % count] for position, value in enumerate(values)):
            values = values[::count]
        return self._format_number(quantity, values)

    def _choose_name(self, nodes: list[FusedNode]) -> str:
        """Return the innermost name that says something, such as `q_proj`, if all copies have it."""
        names = set()
        for node in (nodes[0], nodes[-1]):
            layer = self._index.get_leader(node)
            if layer.op.opcode is OpCode.CALL and layer.op.traits.title in CONTAINER_CLASSES:  # made by --depth
                names.add(layer.name)
                continue
            if is_generated_name(layer.name):
                return ""
            words = [word for word in re.split(r"[./]", layer.name.partition("#")[0]) if word]
            if layer.scope and words[-1:] and words[-1] == layer.op.type:  # a function, which has no name
                return ""
            if (
                len(words) == 1 and layer.scope and self._index.graph.framework == "onnx"
            ):  # an exporter's own name for the node
                words = [*layer.scope[-1].split("."), *words]
            elif len(words) == 1:
                words = [re.split(r"\d_", re.sub(r"_instance\d*", "", layer.name))[-1]]
            names.add(next((word for word in reversed(words[-2:]) if not re.fullmatch(_UNINFORMATIVE_NAME, word)), ""))
        return names.pop() if len(names) == 1 else ""

    def _list_main_operations(self, slot: Slot) -> list[str]:
        ops = [
            op
            for op in self._index.list_ops(slot[0])
            if op.kind not in (Kind.MATH, Kind.JOIN, Kind.CONSTANT, Kind.DATA_MOVEMENT, Kind.LEARNING)
        ]
        titles = list(dict.fromkeys(map(describe_operation, ops)))
        titles = [title for title in titles if title != describe_opcode(OpCode.MATMUL)] or titles
        return titles if len(titles) <= _MAX_LISTED_OPERATIONS else [*titles[:_MAX_LISTED_OPERATIONS], "…"]


def describe_attention(slot: Slot, index: NodeIndex) -> list[str]:
    """Return the heads and the masking of the attention in `slot`."""
    branches = (each for part in slot for each in part.children if each.is_parallel)
    descriptions: set[tuple[tuple[str, ...], bool]] = {((f"{each.count} heads",), False) for each in branches}
    for layer in (index.get_leader(node) for part in slot for copy in part.copies for node in copy):
        if layer.op.opcode is OpCode.ATTENTION:
            shapes = [index.graph.tensor(port).dims or () for port in layer.inputs[:2]]
            counts = dict.fromkeys(format_dims(dims[1:2]) for dims in shapes if len(dims) == _ATTENTION_RANK)
            texts = [
                f"{count} {noun}" for count, noun in zip(counts, ("heads", "KV heads"), strict=False) if count != "1"
            ]
            descriptions.add((layer.op.traits.qualifiers or tuple(texts), bool(layer.op.settings.get("is_causal"))))
    heads, causal_flags = map(set, zip(*descriptions, strict=True)) if descriptions else ((), ())
    columns = zip_longest(*sorted(heads), fillvalue="")
    return [
        *(merge_labels(filter(None, column)) for column in columns),
        *(["causal"] if causal_flags == {True} else []),
    ]


def describe_score_step(layer: Layer, graph: Graph) -> str:
    """Return what `layer` does to the scores of attention."""
    is_learned = graph.parameters(layer.weights).value
    opcode = get_effective_opcode(layer.op)
    if opcode in (OpCode.MULTIPLY, OpCode.DIVIDE, OpCode.SCALE) and len(layer.inputs) == 1:
        return "learned scale" if is_learned else "scaled"
    if opcode is OpCode.ADD:
        return "learned bias" if is_learned else "mask or bias"
    return describe_operation(layer.op)


def _get_axis_value(field_name: str, axis: int, layer: Layer) -> Dim:
    values: tuple[int, ...] = getattr(layer.op.traits, field_name)
    return values[axis] if values else 1


def describe_opcode(opcode: OpCode) -> str:
    """Return the title of `opcode` as it reads inside a sentence."""
    return convert_to_sentence_case(opcode.descriptor.title)


def list_leaf_nodes(slot: Slot) -> list[FusedNode]:
    """Return the node of every copy of the leaves in `slot`."""
    return [copy[0] for part in slot for copy in part.copies]
