"""Which tensors carry data, as opposed to masks, positions and sizes."""

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Port
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant

RESULT = -1
"""Is among the consumers of a layer whose output the model returns."""
_MASK_ARITHMETIC = (Kind.DATA_MOVEMENT, Kind.MATH, Kind.JOIN, Kind.INPUT)


def is_mask_name(name: str) -> bool:
    """Return whether an input named `name` is a mask."""
    return any(word in ("mask", "masks") for word in name.lower().replace(".", "_").split("_"))


class Dataflow:
    """Data is whatever depends on an input that is no mask, on a parameter or on noise. Lists are by layer index."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.is_data: list[bool] = []
        self.data_inputs: list[list[Port]] = []
        self.is_raw_input: list[bool] = []
        """The layer's values come from a model input, with no learning layer in between."""
        self.consumers: list[list[int]] = [[] for _ in graph.layers]
        """The layers that read each as data."""
        for layer_index, layer in enumerate(graph.layers):
            data_inputs = []
            has_raw_input = False
            for port in () if layer.op.opcode is OpCode.SHAPE else layer.inputs:
                producer, output_index = port
                has_raw_input |= self.is_raw_input[producer]
                # A quantizer's further outputs are its scale and its zero point.
                if self.is_data[producer] and not (
                    output_index and graph.layers[producer].op.opcode is OpCode.QUANTIZE
                ):
                    data_inputs.append(port)
                    self.consumers[producer].append(layer_index)
            kind = layer.op.kind
            is_raw_input = kind is Kind.INPUT or (has_raw_input and kind is not Kind.LEARNING)
            self.is_data.append(bool(data_inputs) or self._starts_data(layer, is_raw_input=is_raw_input))
            self.data_inputs.append(data_inputs)
            self.is_raw_input.append(is_raw_input and all(self.is_raw_input[port[0]] for port in data_inputs))
        for producer, _ in graph.results:
            self.consumers[producer].append(RESULT)

    def get_learnable_weights(self, layer: Layer) -> list[str]:
        """Return the names of the weights of `layer` that count as parameters."""
        return [name for name in layer.weights if self.graph.weights[name].learnable]

    def reads_table(self, layer_index: int) -> bool:
        """Return whether the layer reads a mask or a table of positions: a tensor that is neither data nor a scalar."""
        layer = self.graph.layers[layer_index]
        if any(not self.is_data[port[0]] and self.graph.tensor(port).dims != () for port in layer.inputs):
            return True
        if any(isinstance(operand, Constant) and operand.dims for operand in layer.operands or ()):
            return True
        return any(not (weights := self.graph.weights[name]).learnable and weights.dims != () for name in layer.weights)

    def _starts_data(self, layer: Layer, *, is_raw_input: bool) -> bool:
        kind = layer.op.kind
        if kind is Kind.INPUT:
            return not is_mask_name(layer.name)
        if kind in (Kind.CONSTANT, Kind.LEARNING, Kind.UNKNOWN) or (is_raw_input and kind not in _MASK_ARITHMETIC):
            return True
        return bool(layer.weights) and bool(self.get_learnable_weights(layer))
