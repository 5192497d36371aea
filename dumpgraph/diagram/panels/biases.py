"""Make a learned bias or a stored mask of attention scores part of its attention, as a computed mask is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Role
from dumpgraph.ir.opcodes import Kind, OpCode

_MAX_PARAMETER_SHARE = 0.02
_MAX_STEPS_TO_SOFTMAX = 8
_MASK_INPUT_INDEX = 3


def absorb_attention_biases(graph: Graph) -> Graph:
    """Return `graph` with the layers of such biases auxiliary, and their weights at the layers that add them."""
    layers = graph.layers
    is_variable: list[bool] = []
    for layer in layers:
        if layer.inputs and layer.role is not Role.AUXILIARY:  # the first input nearly always decides
            is_variable.append(is_variable[layer.inputs[0][0]] or any(is_variable[each] for each, _ in layer.inputs))
        else:
            is_variable.append(layer.op.kind is Kind.INPUT)
    if not any(layer.weights and not flag for layer, flag in zip(layers, is_variable, strict=True)):
        return graph
    consumers = defaultdict(list)
    """Of the layers that depend on no input."""
    score_sums: set[int] = set()
    for index, layer in enumerate(layers):
        for producer, _ in layer.inputs:
            if not is_variable[producer]:
                consumers[producer].append(index)
        if layer.op.opcode is OpCode.SOFTMAX:
            score_sums.update(_find_sums_before(layers, layer, is_variable))

    def adds_bias(consumer: int, producer: int) -> bool:
        if layers[consumer].op.opcode is OpCode.ATTENTION:
            return all(each != producer for each, _ in layers[consumer].inputs[:_MASK_INPUT_INDEX])
        return consumer in score_sums

    biases: set[int] = set()
    for index in sorted(consumers, reverse=True):
        readers = consumers[index]
        if not layers[index].faulty and all(
            each in biases or (is_variable[each] and adds_bias(each, index)) for each in readers
        ):
            biases.add(index)
    amount = graph.parameters(name for index in biases for name in layers[index].weights).value
    if not biases or amount > _MAX_PARAMETER_SHARE * graph.parameters().value:
        return graph

    rewritten = list(layers)
    carried: dict[int, tuple[str, ...]] = {}
    for index in sorted(biases.union(*(consumers[each] for each in biases))):
        layer = layers[index]
        inherited = [name for producer, _ in layer.inputs for name in carried.get(producer, ())]
        if index in biases or inherited:
            copy = rewritten[index] = layer.copy_with_inputs(layer.inputs)
            copy.operands = layer.get_operands()
            copy.weights = tuple(dict.fromkeys([*layer.weights, *inherited]))
            if index in biases:
                carried[index] = copy.weights
                copy.role, copy.weights, copy.operands = Role.AUXILIARY, (), range(len(layer.inputs))
    return replace(graph, layers=rewritten)


def _find_sums_before(layers: Sequence[Layer], softmax: Layer, is_variable: Sequence[bool]) -> list[int]:
    """Return the sums between `softmax` and the product of activations that gives its scores."""
    sums = []
    layer = softmax
    for _ in range(_MAX_STEPS_TO_SOFTMAX):
        index = next((producer for producer, _ in layer.inputs if is_variable[producer]), None)
        if index is None or (layer := layers[index]).op.kind is Kind.PRODUCT:
            break
        if layer.op.opcode in (OpCode.LINEAR, OpCode.CONVOLUTION, OpCode.MATMUL):
            return []
        if layer.op.opcode is OpCode.ADD:
            sums.append(index)
    return sums
