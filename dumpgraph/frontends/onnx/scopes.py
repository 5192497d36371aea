"""The modules and module calls around each layer, from the node names or metadata that the exporter wrote."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise

import onnx_ir as ir

from dumpgraph.ir.layers import Layer

type Scope = tuple[str, ...]

_MODULE_PATHS_KEY = "pkg.torch.onnx.name_scopes"
_MODULE_CLASSES_KEY = "pkg.torch.onnx.class_hierarchy"
_QUOTED_NAME = re.compile(r"'([^']*)'")
_MAX_DEPTH = 64


def assign_scopes(node_layers: Mapping[ir.Node, Layer]) -> dict[Scope, str]:
    """Set `scope` and `call` of each layer. Return the class of each module, if the file records it."""
    scope_types: dict[Scope, str] = {}
    convert_paths = cache(_convert_paths)
    named_layers = []
    for node, layer in node_layers.items():
        if paths := node.metadata_props.get(_MODULE_PATHS_KEY):  # ['', 'encoder', 'encoder.layer.0', 'node']
            layer.scope = convert_paths(tuple(_QUOTED_NAME.findall(paths)[:-1]))
            if layer.scope not in scope_types:
                classes = _QUOTED_NAME.findall(node.metadata_props.get(_MODULE_CLASSES_KEY, ""))[1:-1]
                if len(classes) == len(layer.scope):
                    scope_types |= {
                        layer.scope[:depth]: name.rpartition(".")[2] for depth, name in enumerate(classes, 1)
                    }
        else:  # /encoder/layer.0/MatMul
            layer.scope = convert_paths(("", *(node.name or "").split("/")[:-1]))
            named_layers.append(layer)
    _assign_calls(named_layers)
    return scope_types


def _convert_paths(paths: Sequence[str]) -> Scope:
    names = (path.removeprefix(f"{outer}.") for outer, path in pairwise(paths))
    return tuple(filter(None, names))[:_MAX_DEPTH]


def _assign_calls(layers: Sequence[Layer]) -> None:
    """PyTorch's TorchScript exporter names a module's second call `relu_1`, but only in the innermost scope."""
    calls = _find_repeated_calls(layers)
    if not calls:
        return
    call_counts = _count_calls(calls.get(layer.scope, (layer.scope, 0)) for layer in layers)
    for layer in layers:
        layer.scope, call_index = calls.get(layer.scope, (layer.scope, 0))
        if call_index:
            counts = [1, *(call_counts[layer.scope[: depth + 1]] for depth in range(len(layer.scope)))]
            # An outer module makes an equal share of an inner one's calls in each of its own.
            layer.call = tuple(
                call_index * inner // counts[-1] % math.ceil(inner / outer) for outer, inner in pairwise(counts)
            )


def _find_repeated_calls(layers: Sequence[Layer]) -> dict[Scope, tuple[Scope, int]]:
    """Map each scope that repeats an earlier module, with its operators and weights, to that and the call's index."""
    contents: defaultdict[Scope, list[object]] = defaultdict(list)
    for layer in layers:
        if layer.scope and layer.is_computation:
            contents[layer.scope].append((layer.op.type, layer.weights))
    calls = {}
    for scope, content in contents.items():
        if match := re.fullmatch(r"(.+)_([1-9]\d{0,5})", scope[-1]):
            module = (*scope[:-1], match[1])
            if contents.get(module) == content:
                calls[scope] = module, int(match[2])
    return calls


def _count_calls(calls: Iterable[tuple[Scope, int]]) -> dict[Scope, int]:
    """Return how often each module is called. For one without layers of its own, its children's counts tell."""
    own_counts: dict[Scope, int] = {}
    for scope, call_index in calls:
        own_counts[scope] = max(own_counts.get(scope, 0), call_index + 1)
    counts: defaultdict[Scope, int] = defaultdict(int)
    for scope, count in own_counts.items():
        for depth in range(1, len(scope)):
            counts[scope[:depth]] = math.gcd(counts[scope[:depth]], count)
    return counts | own_counts


def dissolve_leaf_scopes(layers: Sequence[Layer]) -> None:
    """Remove the innermost scope of `layers` where that module has only one computation in each call."""
    computation_counts = Counter((layer.scope, layer.call) for layer in layers if layer.is_computation)
    kept_scopes = {scope[:depth] for scope, _ in computation_counts for depth in range(len(scope))}
    kept_scopes |= {scope for (scope, _), count in computation_counts.items() if count > 1}
    for layer in layers:
        if layer.scope not in kept_scopes:
            layer.scope = layer.scope[:-1]
            layer.call = layer.call[:-1] if any(layer.call[:-1]) else ()
