import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from dumpgraph.frontends.onnx.costs import find_rule
from dumpgraph.frontends.onnx.operators import FREE_OP_TYPES, OPERATORS
from dumpgraph.ir.opcodes import OpCode
from tests.frontends.onnx.models import LIGHT_MODELS, get_labels, get_result_dims, load_file, load_graph, parse_model

UNCOUNTED_OP_TYPES = {
    *("DFT", "STFT", "Det"),  # the cost depends on the algorithm
    "Gradient",
    *("LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor"),
    *("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"),
}
SCALE = np.float32(0.5)


def create_bytes(*dims):
    return np.ones(dims, np.uint8)


def test_every_standard_operator_is_classified():
    unclassified = set()
    for schema in onnx.defs.get_all_schemas_with_history():
        opcode = OPERATORS[schema.name].opcode if schema.name in OPERATORS else OpCode.UNKNOWN
        has_cost = opcode in (OpCode.IF, OpCode.LOOP) or find_rule(schema.domain, schema.name, opcode)
        if not (has_cost or opcode.is_free or schema.name in FREE_OP_TYPES):
            unclassified.add(schema.name)
    assert unclassified == UNCOUNTED_OP_TYPES


def test_resnet50_counts():
    graph, _ = load_file(LIGHT_MODELS / "light_resnet50.onnx")
    assert (graph.parameters().value, round(graph.macs().value, -7)) == (25_557_032, 4.09e9)
    assert get_labels(graph)[:4] == ["Conv 7×7, stride 2", "Batch norm", "ReLU", "Max pool 3×3, stride 2"]
    assert sum(layer.op.symbol == "+" for layer in graph.layers) == 16


@pytest.mark.parametrize(
    ("node", "dims", "initializers", "label", "macs"),
    [
        (
            "Conv <group = 2, dilations = [2, 2]> (x, w)",
            (1, 4, 9, 9),
            {"w": (6, 2, 3, 3)},
            "Conv 3×3, dilation 2, 2 groups",
            150 * 18,
        ),
        ("ConvTranspose <strides = [2]> (x, w)", (1, 4, 5), {"w": (4, 3, 2)}, "Deconv 2, stride 2", 20 * 6),
        ("DeformConv (x, w, o)", (1, 2, 4, 4), {"w": (3, 2, 3, 3), "o": (1, 18, 2, 2)}, "Deformable conv 3×3", 12 * 18),
        ("CausalConvWithState (x, w)", (2, 4, 5), {"w": (4, 1, 3)}, "Causal conv 3", 40 * 3),
        ("Gemm <transA = 1, transB = 1> (x, w)", (3, 2), {"w": (5, 3)}, "Linear 5", 30),
        ("MatMul (x, x)", (2, 3, 3), {}, "MatMul", 54),
        ("GroupedMatMul (x, w, i)", (4, 8), {"w": (3, 8, 5), "i": np.zeros((4, 2), np.int64)}, "Experts", 4 * 2 * 40),
        ('Einsum <equation = "bij,jk->bik"> (x, w)', (2, 3, 4), {"w": (4, 5)}, "Einsum", 120),
        ("LSTM <hidden_size = 5> (x, w, r)", (7, 2, 3), {"w": (1, 20, 3), "r": (1, 20, 5)}, "LSTM 5", 14 * 160),
        ("Attention (x, x, x)", (1, 2, 5, 4), {}, "Attention", 2 * 2 * 5 * 5 * 4),
        (
            'LinearAttention <q_num_heads = 2, kv_num_heads = 2, update_rule = "linear"> (x, x, x)',
            (1, 5, 6),
            {},
            "Linear attention",
            5 * 2 * 2 * 9,
        ),
        ("AffineGrid (x, size)", (1, 2, 3), {"size": [1, 1, 4, 5]}, "AffineGrid", 20 * 6),
        ("Max (x, x)", (2,), {}, "Maximum", 0),
        ("Swish <alpha = 2.0> (x)", (2,), {}, "Swish", 0),
        ("Det (x)", (3, 3), {}, "Det", None),
    ],
)
def test_standard_operator(node, dims, initializers, label, macs):
    text = f"g (float{list(dims)} x) => (float[] y) {{ y = {node} }}"
    graph = load_graph(text, 29, **initializers)
    expected = ReferenceEvaluator(parse_model(text, 29, **initializers)).run(None, {"x": np.ones(dims, np.float32)})[0]
    assert (get_labels(graph), graph.layers[-1].macs, get_result_dims(graph)) == ([label], macs, expected.shape)


@pytest.mark.parametrize(
    ("node", "initializers", "dims", "macs", "parameter_count"),
    [
        ("Attention <num_heads = 2> (x, w, b)", {"w": (16, 48), "b": (48,)}, (1, 10, 16), 7680 + 3200, 816),
        ("MultiHeadAttention <num_heads = 2> (x, x, x)", {}, (1, 10, 16), 3200, 0),
        ('MultiHeadAttention <num_heads = 2> (x, x, x, "", "", "", past, past)', {}, (1, 10, 16), 320 * 13, 0),
        ("GroupQueryAttention <num_heads = 2, kv_num_heads = 2> (x, x, x)", {}, (1, 10, 16), 3200, 0),
        ("GroupQueryAttention <num_heads = 2, kv_num_heads = 2> (x, x, x, past, past)", {}, (1, 10, 16), None, 0),
        (
            "MatMulNBits <K = 16, N = 6, bits = 4, block_size = 16> (x, w, s)",
            {"w": create_bytes(6, 1, 8), "s": (6,)},
            (1, 10, 6),
            960,
            96,
        ),
        ("FusedMatMul <transA = 1> (x, x)", {}, (1, 16, 16), 2560, 0),
        ("DynamicQuantizeMatMul (x, w, s)", {"w": create_bytes(16, 3), "s": (3,)}, (1, 10, 3), 480, 48),
        ('FusedConv <activation = "Relu"> (x, w)', {"w": (4, 10, 3)}, (1, 4, 14), 56 * 30, 120),
        ("FusedGemm <transB = 1> (matrix, w)", {"w": (5, 3)}, (2, 5), 30, 15),
        ("QGemm (codes, s, z, w, s, z)", {"w": create_bytes(3, 5), "s": SCALE, "z": np.uint8(0)}, (2, 5), 30, 15),
        ("SkipLayerNormalization (x, x, g, b)", {"g": (16,), "b": (16,)}, (1, 10, 16), 0, 32),
        (
            'EmbedLayerNormalization (ids, "", w, p, "", g, b)',
            {"w": (9, 4), "p": (8, 4), "g": (4,), "b": (4,)},
            (1, 6, 4),
            0,
            76,
        ),
    ],
)
def test_microsoft_operator(node, initializers, dims, macs, parameter_count):
    inputs = "float[1, 10, 16] x, float[1, 2, 3, 8] past, float[2, 3] matrix, uint8[2, 3] codes, int32[1, 6] ids"
    graph = load_graph(f"g ({inputs}) => (float[] y) {{ y = com.microsoft.{node} }}", **initializers)
    assert (get_result_dims(graph), graph.layers[-1].macs) == (dims, macs)
    assert graph.parameters()[:2] == (parameter_count, True)


def test_classical_model_has_incomplete_totals():
    node = "ai.onnx.ml.LinearRegressor <coefficients = [1.0, 2.0]> (x)"
    graph = load_graph(f"g (float[3, 2] x) => (float[] y) {{ y = {node} }}")
    assert (graph.macs().complete, graph.parameters().complete) == (False, False)
