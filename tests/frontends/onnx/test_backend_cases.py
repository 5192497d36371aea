"""Load the operator test cases that the onnx package defines."""

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from dumpgraph.diagnostics import Severity
from tests.frontends.onnx.models import get_result_dims, load_model


def prepare_model(case):
    """Return the model of `case` without declared output dims, and with initializers for all inputs but the first."""
    graph = case.model.graph
    del graph.value_info[:]
    for value in graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    for value, array in list(zip(graph.input, case.data_sets[0][0], strict=False))[1:]:
        if isinstance(array, np.ndarray | np.generic) and value.type.HasField("tensor_type"):
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), value.name))
    return case.model


def is_compatible(dims, expected):
    if dims is None:
        return True
    return len(dims) == len(expected) and all(dim in (size, None) for dim, size in zip(dims, expected, strict=True))


def test_inferred_dims_are_right_or_unknown():
    failed_names = []
    is_exact = []
    for case in collect_testcases(None):
        graph, diagnostics = load_model(prepare_model(case))
        if any(diagnostic.severity is not Severity.NOTE for diagnostic in diagnostics):
            failed_names.append(case.name)
        for index, (value, array) in enumerate(zip(case.model.graph.output, case.data_sets[0][1], strict=False)):
            if value.type.HasField("tensor_type"):
                expected = tuple(array.dims) if isinstance(array, onnx.TensorProto) else np.shape(array)
                is_exact.append(get_result_dims(graph, index) == expected)
                if not is_compatible(get_result_dims(graph, index), expected):
                    failed_names.append(case.name)
    print(f"{sum(is_exact)} of {len(is_exact)} outputs have exact dims")
    assert failed_names == []
    assert np.mean(is_exact) > 0.9
