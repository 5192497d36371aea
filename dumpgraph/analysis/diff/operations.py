"""Describe how the operations of two paired layers differ: type, settings, operands and bodies."""

from collections import Counter
from collections.abc import Sequence

from dumpgraph.analysis.diff.changes import Delta, select_differing
from dumpgraph.analysis.diff.respelling import NORMALIZED_FRAMEWORKS
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Body, Layer, Op
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.operands import Constant, Operand, Setting, WeightsOperand, format_constant, format_setting
from dumpgraph.ir.signatures import SignatureTable, get_effective_operands, get_effective_settings

INPUT_SIZE_SETTINGS = frozenset(
    {"in_features", "in_channels", "input_size", "num_features", "num_channels", "normalized_shape"}
)
"""These only restate the input's dims."""


class OperationComparer:
    """Compares canonical layers whose signatures come from `signatures`."""

    def __init__(self, signatures: SignatureTable, old: Graph, new: Graph) -> None:
        self._signatures = signatures
        self._dimless_signatures = SignatureTable(with_body_dims=False)
        self._old_weights = old.weights
        self._new_weights = new.weights
        self._restores_spellings = {old.framework, new.framework} <= set(NORMALIZED_FRAMEWORKS)

    def compare_layers(self, old: Layer, new: Layer, *, has_resized_inputs: bool) -> list[Delta]:
        """Return the differences that are not explained by `has_resized_inputs`."""
        table = self._dimless_signatures if has_resized_inputs else self._signatures
        has_equal_bodies = list(map(table.get_body_signature, old.op.bodies)) == list(
            map(table.get_body_signature, new.op.bodies)
        )
        # A module that does nothing in evaluation mode is known only by its class.
        is_renamed_class = has_equal_bodies and _has_computing_body(old.op) and old.op.opcode is new.op.opcode
        if old.op.type != new.op.type and not is_renamed_class:
            return [Delta("type", old.op.type, new.op.type)]
        old_settings = get_effective_settings(old)
        new_settings = get_effective_settings(new)
        names = [
            name
            for name in {**old_settings, **new_settings}
            if not (has_resized_inputs and name in INPUT_SIZE_SETTINGS)
        ]
        deltas = select_differing(*(Delta(name, old_settings.get(name), new_settings.get(name)) for name in names))
        if self._restores_spellings:
            deltas = _restore_spellings(deltas, old.op, new.op, has_resized_inputs=has_resized_inputs)
        if not has_equal_bodies and not (deltas and _count_body_types(old.op) == _count_body_types(new.op)):
            deltas += self._compare_bodies(old.op, new.op, table)
        if not deltas and (
            old.operands is not None or new.operands is not None or old.op.opcode.descriptor.is_commutative
        ):
            deltas += _compare_operands(get_effective_operands(old), get_effective_operands(new))
        for old_name, new_name in zip(old.weights, new.weights, strict=False):
            old_constant = self._old_weights[old_name].constant
            new_constant = self._new_weights[new_name].constant
            if old_constant and new_constant and old_constant.dims == new_constant.dims:
                deltas += _compare_operands([old_constant], [new_constant], what="constant")
        return deltas

    def _compare_bodies(self, old: Op, new: Op, table: SignatureTable) -> list[Delta]:
        if len(old.bodies) != len(new.bodies):
            return [Delta("bodies", len(old.bodies), len(new.bodies))]
        deltas = []
        for old_body, new_body in zip(old.bodies, new.bodies, strict=True):
            if table.get_body_signature(old_body) != table.get_body_signature(new_body):
                what = "body" if len(old.bodies) == 1 else new_body.name
                for detail in range(3):
                    old_lines = Counter(_format_body(old_body, detail))
                    new_lines = Counter(_format_body(new_body, detail))
                    if old_lines != new_lines:
                        deltas.append(Delta(what, tuple(old_lines - new_lines), tuple(new_lines - old_lines)))
                        break
                else:
                    deltas.append(Delta(what, "as before", "changed inside"))
        return deltas


def _restore_spellings(deltas: list[Delta], old: Op, new: Op, *, has_resized_inputs: bool) -> list[Delta]:
    """Return `deltas` with the values as the models spell them. `dim=-1` is unchanged if only the rank has changed."""
    spelled = [
        Delta(what, old.spellings.get(what, before), new.spellings.get(what, after)) for what, before, after in deltas
    ]
    return [
        restored if restored.old != restored.new else delta
        for delta, restored in zip(deltas, spelled, strict=True)
        if restored.old != restored.new or not has_resized_inputs
    ]


def _has_computing_body(op: Op) -> bool:
    return any(layer.is_computation and layer.op.kind is not Kind.INPUT for body in op.bodies for layer in body.layers)


def _count_body_types(op: Op) -> Counter[str]:
    return Counter(layer.op.type for body in op.bodies for layer in body.layers)


def _format_body(body: Body, detail: int) -> list[str]:
    """Return a line for each layer: at `detail` 0 with its constants, at 1 also its inputs, at 2 also its dims."""
    lines = []
    for layer in body.layers:
        if layer.op.kind is not Kind.INPUT:
            arguments = [
                _name_tensor(body.layers[layer.inputs[operand][0]])
                if isinstance(operand, int)
                else _format_operand(operand)
                for operand in get_effective_operands(layer)
                if detail
                or not (isinstance(operand, int) or (isinstance(operand, WeightsOperand) and not operand.expression))
            ]
            settings = get_effective_settings(layer).items()
            arguments += [
                f"{name}={format_setting(value)}" for name, value in settings if name not in layer.op.default_names
            ]
            lines.append(f"{layer.op.type}({', '.join(arguments)})" if arguments else layer.op.type)
            if detail == 2:
                lines[-1] += "".join(f" {tensor.format_dims()}" for tensor in layer.outputs)
    if detail:
        lines.append(f"return {', '.join(_name_tensor(body.layers[producer]) for producer, _ in body.results)}")
    return lines


def _name_tensor(layer: Layer) -> str:
    return (
        "".join(f"{name}{index}" for name, index in layer.op.settings.items())
        if layer.op.kind is Kind.INPUT
        else layer.name
    )


def _compare_operands(old: Sequence[Operand], new: Sequence[Operand], what: str = "operands") -> list[Delta]:
    """Inputs are the wiring's business, so a sum with one more term has the same operands."""
    if all(isinstance(operand, int) for operand in (*old, *new)):
        return []
    if len(old) == len(new) and all(map(_is_same_operand, old, new, strict=True)):
        return []
    constants = [pair for pair in zip(old, new, strict=False) if not _is_same_operand(*pair)]
    if len(old) == len(new) and all(isinstance(operand, Constant) for pair in constants for operand in pair):
        return [Delta("constant", *_describe_constants(*pair)) for pair in constants]  # type: ignore[arg-type]
    return [Delta(what, tuple(map(_format_operand, old)), tuple(map(_format_operand, new)))]


def _is_same_operand(old: Operand, new: Operand) -> bool:
    if isinstance(old, Constant) and isinstance(new, Constant):  # on the meta device, a buffer has no values
        return old == new if old.is_known and new.is_known else (old.dims, old.dtype) == (new.dims, new.dtype)
    if {type(old), type(new)} == {WeightsOperand}:
        return old.expression == new.expression  # type: ignore[union-attr]
    return type(old) is type(new)


def _describe_constants(old: Constant, new: Constant) -> tuple[Setting, Setting]:
    if old.value != new.value and old.value is not None and new.value is not None:
        return old.value, new.value
    if old.value is None or new.value is None:
        return format_constant(old), format_constant(new)
    return (
        f"{format_constant(old)} ({old.dtype} {list(old.dims)})",
        f"{format_constant(new)} ({new.dtype} {list(new.dims)})",
    )


def _format_operand(operand: Operand) -> str:
    if isinstance(operand, WeightsOperand):
        return operand.expression or "w"
    if isinstance(operand, Constant):
        return format_constant(operand)
    return "none" if operand is None else "x"
