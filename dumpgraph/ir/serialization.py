"""Write a graph as JSON, one layer to a line, so that a committed dump gives readable diffs."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from dumpgraph.ir.graph import FORMAT_VERSION, Graph, ObjectiveTerm, Weights, compute_totals, count_parameters_by_layer
from dumpgraph.ir.layers import Body, Layer, Op, Port, Role
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.operands import Constant, Operand, WeightsOperand
from dumpgraph.ir.shapes import Tensor
from dumpgraph.text import escape_json_log_commands

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def serialize_graph(graph: Graph, extra_lists: Mapping[str, Iterable[object]] = frozendict()) -> str:
    """Return the JSON dump of `graph`, followed by the top-level keys of `extra_lists`."""
    writer = _LayerWriter()
    counts = (str(total.value) if total.complete else "null" for total in count_parameters_by_layer(graph))
    format_weights = cache(_format_weights)
    weights = (f"{_encode(name)}: {format_weights(entry)}" for name, entry in graph.weights.items())
    members = {"format_version": _encode(FORMAT_VERSION), "name": _encode(graph.name)}
    if graph.framework:
        members["framework"] = _encode(graph.framework)
    if graph.recorded_version != FORMAT_VERSION:
        members["recorded_version"] = _encode(graph.recorded_version)
    members |= {
        "layers": _format_block("[]", writer.format_layers(graph.layers, counts)),
        "weights": _format_block("{}", weights),
        "results": _format_block("[]", _format_ports(graph.layers, graph.results)),
        "scored": _encode([graph.layers[index].name for index in graph.scored]),
        "totals": _encode(describe_totals(graph)),
    }
    if graph.result_keys:
        members["result_keys"] = _encode(list(graph.result_keys))
    if graph.objective:
        members["objective"] = _format_block("[]", (_format_term(graph, term) for term in graph.objective))
    if writer.body_texts:
        members["bodies"] = _format_block("{}", writer.body_texts)
    if graph.scope_types:
        scopes = (_encode({"scope": scope, "type": name}) for scope, name in graph.scope_types.items())
        members["scopes"] = _format_block("[]", scopes)
    if graph.config:
        members["config"] = _format_block("{}", (_format_members({key: value}) for key, value in graph.config.items()))
    if graph.gradient_hook_count:
        members["gradient_hooks"] = _encode(graph.gradient_hook_count)
    if graph.run is not None:
        objectives = [value if math.isfinite(value) else None for value in graph.run.objectives]
        members["run"] = _encode({"objectives": objectives})
    if graph.part:
        members["part"] = "true"
    members |= {key: _format_block("[]", map(_encode, items)) for key, items in extra_lists.items()}
    return escape_json_log_commands("{\n" + ",\n".join(f' "{key}": {text}' for key, text in members.items()) + "\n}\n")


def describe_totals(graph: Graph) -> dict[str, object]:
    """Return the value of the `totals` key."""
    totals = compute_totals(graph)
    caveats = {
        "incomplete": [name for name, total in totals.items() if not total.complete],
        "assumed": [name for name, total in totals.items() if total.assumed],
    }
    return {"layers": len(graph.layers)} | {name: total.value for name, total in totals.items()} | _drop_empty(caveats)


class _LayerWriter:
    def __init__(self) -> None:
        self.body_texts: list[str] = []
        self._body_keys: dict[int, str] = {}
        self._unique_keys = UniqueNames()
        self._format_op = cache(self._format_op_members)
        self._format_tensor = cache(lambda tensor: _format_members(_describe_tensor(tensor)))

    def format_layers(self, layers: Sequence[Layer], parameter_counts: Iterator[str] | None = None) -> Iterator[str]:
        format_tensor, format_op = self._format_tensor, self._format_op
        format_details = cache(_format_details)
        names = [_encode(layer.name) for layer in layers]
        for name, layer in zip(names, layers, strict=True):
            inputs = []
            for producer, output_index in layer.inputs:
                output = f', "output": {output_index}' if output_index else ""
                tensor = format_tensor(layers[producer].outputs[output_index])
                inputs.append(f'{{"layer": {names[producer]}{output}, {tensor}}}')
            outputs = ", ".join([f"{{{format_tensor(tensor)}}}" for tensor in layer.outputs])
            parameters = "" if parameter_counts is None else f'"parameters": {next(parameter_counts)}, '
            details = format_details(tuple(layer.aliases), layer.scope, layer.call, layer.role, layer.grid)
            if layer.operands is not None:
                details += f', "operands": {_encode(list(map(_describe_operand, layer.operands)))}'
            if layer.faulty:
                details += ', "faulty": true'
            yield (
                f'{{"name": {name}, {format_op(layer.op)}, "inputs": [{", ".join(inputs)}], "outputs": [{outputs}], '
                f'"weights": {_encode(layer.weights) if layer.weights else "[]"}, {parameters}'
                f'"macs": {"null" if layer.macs is None else layer.macs}{details}}}'
            )

    def _format_op_members(self, op: Op) -> str:
        optional = {
            "pattern": op.pattern and op.pattern.name.lower(),
            "symbol": op.symbol,
            "display_type": "" if op.display_type == op.type else op.display_type,
            "traits": {name: value for name, value in op.traits._asdict().items() if value not in ("", (), 1)},
            "settings": dict(op.settings),
            "defaults": sorted(op.default_names),
            "spellings": dict(op.spellings),
            "bodies": list(map(self._add_body, op.bodies)),
        }
        required = {"type": op.type, "opcode": op.opcode.name.lower(), "kind": op.kind, "label": op.label}
        return _format_members(required | _drop_empty(optional))

    def _add_body(self, body: Body) -> str:
        """Return the key of `body` under `bodies`, where it follows the bodies that it refers to."""
        if id(body) not in self._body_keys:
            layers = ",\n   ".join(self.format_layers(body.layers))
            results = ", ".join(_format_ports(body.layers, body.results))
            key = self._body_keys[id(body)] = self._unique_keys.claim(body.name)
            text = f'{{"name": {_encode(body.name)}, "results": [{results}], "layers": [\n   {layers}]}}'
            self.body_texts.append(f"{_encode(key)}: {text}")
        return self._body_keys[id(body)]


def _format_details(
    aliases: tuple[int | None, ...], scope: tuple[str, ...], call: tuple[int, ...], role: Role, grid: int | None
) -> str:
    members = _drop_empty({"aliases": aliases, "scope": scope, "call": call, "role": role is not Role.DATA and role})
    if grid is not None:
        members["grid"] = grid
    return f", {_format_members(members)}" if members else ""


def _describe_tensor(tensor: Tensor | Weights) -> dict[str, object]:
    optional = {"dtype": tensor.dtype != "float32" and tensor.dtype, "assumed": tensor.assumed}
    return {"dims": tensor.dims} | _drop_empty(optional)


def _format_weights(weights: Weights) -> str:
    members = _describe_tensor(weights)
    if not weights.learnable:
        members["learnable"] = False
    elif weights.frozen:
        members["trainable"] = False
    if weights.constant is not None:
        members["constant"] = _describe_constant(weights.constant)
    return _encode(members)


def _describe_constant(constant: Constant) -> dict[str, object]:
    optional = {"dims": constant.dims, "dtype": constant.dtype, "digest": constant.digest}
    return {"value": constant.value} | _drop_empty(optional)


def _describe_operand(operand: Operand) -> object:
    if isinstance(operand, WeightsOperand):
        return _drop_empty({"weights": operand.names, "expression": operand.expression})
    if isinstance(operand, Constant):
        return _describe_constant(operand)
    return None if operand is None else {"input": operand}


def _format_term(graph: Graph, term: ObjectiveTerm) -> str:
    layer = {} if term.layer is None else {"layer": graph.layers[term.layer].name}
    scale = term.scale if math.isfinite(term.scale) else str(term.scale)
    return _encode({"kind": term.kind, **layer, "scale": scale} | _drop_empty({"weights": term.weights}))


def _format_ports(layers: Sequence[Layer], ports: Iterable[Port]) -> Iterator[str]:
    return (_encode({"layer": layers[producer].name, "output": output_index}) for producer, output_index in ports)


def _drop_empty(members: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in members.items() if value}


def _format_members(members: Mapping[str, object]) -> str:
    return _encode(members)[1:-1]


def _format_block(brackets: str, items: Iterable[str]) -> str:
    text = ",\n  ".join(items)
    return f"{brackets[0]}\n  {text}\n {brackets[1]}" if text else brackets
