"""The title of a block type: its class, what its instances are called, or what it is made of."""

import re
from collections import Counter
from collections.abc import Sequence

from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.opcodes import Kind, OpCode

CONTAINER_CLASSES = frozenset({"Sequential", "ModuleList", "ModuleDict", "Module"})
_MIN_PREFIX_SHARE = 0.6
_GENERIC_NAME = re.compile(
    r"(?i)((\w*(layers?|blocks?|blk)|resnets|h|modules?|stages?|net|model|encoder\.layer|sequential|\d+)(\.|$))*"
)


def is_generic_name(name: str) -> bool:
    """Return whether `name` says no more than that something is a block."""
    return _GENERIC_NAME.fullmatch(name) is not None


def find_class_prefix(graph: Graph) -> str:
    """Return the leading words that most classes of `graph` share, such as the `Llama` of `LlamaAttention`."""
    classes = set(graph.scope_types.values()) - CONTAINER_CLASSES
    counts = Counter(name[: word.start()] for name in classes for word in re.finditer(r"(?<=.)[A-Z][a-z]", name))
    min_count = max(_MIN_PREFIX_SHARE * len(classes), 0.8 * max(counts.values(), default=0), 3)
    return max((prefix for prefix, count in counts.items() if count >= min_count), key=len, default="")


def choose_title(instances: Sequence[Part], index: NodeIndex) -> str:
    """Return the title of the type of `instances`, which are groups."""
    first = instances[0]
    if first.title:
        return first.title
    if first.is_section:
        [name, *other_names] = {part.name for part in instances}
        return f"Part of {name}" if name and not other_names else "Section"
    [word, *other_words] = {"".join(re.findall(r"[^\W\d_]+", part.name)[-1:]) for part in instances}
    if len(word) > 2 and not other_words and not is_generic_name(word) and word.lower() not in ("conv", "features"):
        return word[:1].upper() + word[1:]
    title = _describe_structure(first, index)
    [name, *other_names] = {part.name for part in instances}
    return name if title == "Block" and not other_names and not is_generic_name(name) else title


def _describe_structure(part: Part, index: NodeIndex) -> str:
    kinds = [child.kind for child in part.children if child.form is not Form.LEAF]
    if Kind.PRODUCT in kinds and Kind.LEARNING in kinds:
        return "Transformer block"
    graph = SiblingGraph(part.children, index)
    joins = [position for position, child in enumerate(part.children) if index.get_kind(child) is Kind.JOIN]
    if len(joins) != 1 or len(graph.list_sources(joins[0])) < 2:
        return "Block"
    if index.get_opcode(part.children[joins[0]]) is OpCode.CONCATENATE:
        return "Dense layer" if graph.external_inputs[joins[0]] else "Branches"
    entries = {node for nodes in graph.external_inputs for node in nodes}
    if index.get_opcode(part.children[joins[0]]) is not OpCode.ADD or len(entries) != 1:
        return "Block"
    windows = [max(op.traits.window, default=0) for op in index.list_ops(part) if op.opcode is OpCode.CONVOLUTION]
    return "Bottleneck" if sorted(windows) in ([1, 1, 3], [1, 1, 1, 3]) else "Residual block"
