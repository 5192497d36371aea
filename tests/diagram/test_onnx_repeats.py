"""Repeats in ONNX files, whose constants are operands."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import dumpgraph
from tests.diagram.figures import build_test_diagram, get_text, list_repeat_counts


def build_clip_stack(path, bounds):
    nodes = []
    initializers = {"low": np.float32(0)}
    for index, bound in enumerate(bounds):
        initializers |= {f"w{index}": np.full((4, 4), index + 0.5, np.float32), f"high{index}": np.float32(bound)}
        nodes.append(helper.make_node("MatMul", [f"x{index}", f"w{index}"], [f"product{index}"]))
        nodes.append(helper.make_node("Clip", [f"product{index}", "low", f"high{index}"], [f"x{index + 1}"]))
    first, last = (helper.make_tensor_value_info(f"x{index}", TensorProto.FLOAT, [1, 4]) for index in (0, len(bounds)))
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in initializers.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "stack", [first], [last], tensors)), path)
    return build_test_diagram(dumpgraph.load(path).graph)


def test_varying_constant_operand(tmp_path):
    uniform = build_clip_stack(tmp_path / "uniform.onnx", [5, 5, 5, 5])
    assert list_repeat_counts(uniform) == [4]
    assert "varies" not in get_text(uniform)
    assert "varies: 5.0, 5.0, 1.0, 5.0" in get_text(build_clip_stack(tmp_path / "varied.onnx", [5, 5, 1, 5]))
