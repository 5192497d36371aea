"""Read an ONNX file, and no other file that it names."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
import onnx_ir as ir
from google.protobuf.message import DecodeError
from onnx_ir.passes.common import InlinePass

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.frontends.files import read_file
from dumpgraph.frontends.onnx.tensors import DIGEST_KEY
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.operands import compute_digest

# What these would log about an invalid model is reported as a diagnostic.
for _library in ("onnx_ir", "onnx_shape_inference"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_model(path: Path) -> ir.Model:
    """Return the model at `path` with its functions inlined and its nodes in topological order."""
    location = SourceLocation(str(path))
    try:
        proto = onnx.ModelProto.FromString(read_file(path))
    except DecodeError:
        raise create_error("this is not an ONNX model, or it is truncated", location) from None
    if not proto.HasField("graph"):
        raise create_error("this is not an ONNX model: it has no graph", location)
    try:
        _name_nodes(proto.graph)
        _replace_sparse_initializers(proto.graph)
        for function in proto.functions:
            _replace_sparse_attributes(function.node)
        model = ir.serde.deserialize_model(proto)
        if model.functions:
            InlinePass()(model)
        for graph in list(model.graphs()):
            _drop_external_data(graph)
        model.graph.sort()
    except Exception as error:  # onnx-ir raises any type for a malformed model
        raise create_error(f"the model is malformed: {format_root_cause(error)}", location) from None
    if not all(isinstance(node.op_type, str) and isinstance(node.domain, str) for node in model.graph.all_nodes()):
        raise create_error("the model is malformed: an operator's name is not UTF-8", location)
    if "ai.onnx" in model.opset_imports:
        model.opset_imports.setdefault("", model.opset_imports.pop("ai.onnx"))
    return model


def format_root_cause(error: BaseException) -> str:
    """Return the first line of the innermost cause of `error`."""
    while error.__cause__ is not None:
        error = error.__cause__
    return str(error).partition("\n")[0] or type(error).__name__


def _name_nodes(graph: onnx.GraphProto) -> None:
    """Name each unnamed node after its first output."""
    names = UniqueNames()
    for node in graph.node:
        node.name = names.claim(node.name or next(filter(None, node.output), node.op_type))


def _replace_sparse_initializers(graph: onnx.GraphProto) -> None:
    """Replace the sparse tensors of `graph`, which onnx-ir cannot read, by placeholders."""
    graph.initializer.extend(map(_create_placeholder, graph.sparse_initializer))
    _replace_sparse_attributes(graph.node)


def _replace_sparse_attributes(nodes: Iterable[onnx.NodeProto]) -> None:
    for node in nodes:
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.SPARSE_TENSOR:
                attribute.t.CopyFrom(_create_placeholder(attribute.sparse_tensor))
                attribute.type = onnx.AttributeProto.TENSOR
            elif attribute.type == onnx.AttributeProto.GRAPH:
                _replace_sparse_initializers(attribute.g)


def _create_placeholder(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
    """Return an external tensor with the name, dense dims and digest of `sparse`."""
    tensor = onnx.TensorProto(name=sparse.values.name, dims=sparse.dims, data_type=sparse.values.data_type)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="sparse")
    sparse.values.name = sparse.indices.name = ""
    tensor.metadata_props.add(key=DIGEST_KEY, value=compute_digest(sparse.SerializeToString()))
    return tensor


def _drop_external_data(graph: ir.Graph) -> None:
    """Keep only the types of external tensors, because shape inference would open their files."""
    for node in list(graph):
        for attribute in list(node.attributes.values()):
            if isinstance(attribute.value, ir.ExternalTensor):
                del node.attributes[attribute.name]
                if node.op_type == "Constant":
                    initializer = ir.Value(name=node.outputs[0].name, const_value=attribute.value)
                    node.outputs[0].replace_all_uses_with(initializer, replace_graph_outputs=True)
                    graph.remove(node)
                    graph.initializers.add(initializer)
    for value in graph.initializers.values():
        if (tensor := value.const_value) is not None:
            value.shape = ir.Shape(tensor.shape.numpy())
            value.type = ir.TensorType(tensor.dtype)
            if isinstance(tensor, ir.ExternalTensor):
                value.meta[DIGEST_KEY] = tensor.metadata_props.get(DIGEST_KEY, "")
                value.const_value = None
