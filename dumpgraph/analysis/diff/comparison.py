"""Compare two graphs, and tell causes from the dims that follow.

Any pairing is verified in full, so a poor one can lengthen the report but cannot hide a difference.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dumpgraph.analysis.diff.changes import UNPAIRED, Change, ChangeType, Delta, Diff, select_differing
from dumpgraph.analysis.diff.index import GraphIndex, index_graphs, is_generated_weights_name
from dumpgraph.analysis.diff.isomorphism import find_isomorphism
from dumpgraph.analysis.diff.matching import NameTrust, match_layers
from dumpgraph.analysis.diff.operations import OperationComparer
from dumpgraph.analysis.diff.version1 import Version1Comparer, remove_identity_modules
from dumpgraph.analysis.diff.weights import WeightsCorrespondence, describe_weights
from dumpgraph.analysis.diff.wiring import WiringComparer
from dumpgraph.gc_control import pause_gc
from dumpgraph.ir.graph import Graph, TermKind
from dumpgraph.ir.layers import Layer, Port
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.operands import Setting
from dumpgraph.ir.shapes import UNKNOWN_DTYPE, Tensor, format_dims
from dumpgraph.ir.signatures import SignatureTable


@pause_gc()
def diff(old: Graph, new: Graph) -> Diff:
    """Return what differs between `old` and `new`. Of several pairings of their layers, the shortest report wins."""
    if 1 in (old.recorded_version, new.recorded_version):
        old = remove_identity_modules(old)
        new = remove_identity_modules(new)
    table = SignatureTable()
    sides = index_graphs(old, new, table)

    def compare_pairing(to_new: Sequence[int]) -> Diff:
        return _Comparison(*sides, to_new, table).build_diff()

    best = compare_pairing(match_layers(*sides, NameTrust.ALL))
    if not best.changes and not best.consequences and not any(delta.what == "outputs" for delta in best.model_deltas):
        return best
    common_names = [name for name in old.weights if name in new.weights and not is_generated_weights_name(name)]
    for fixed_names in (common_names, []) if common_names else ([],):
        to_new = find_isomorphism(*sides, {name: number for number, name in enumerate(fixed_names, 1)})
        if to_new is not None:
            best = min(best, compare_pairing(to_new), key=_count_changes)
            if not _count_changes(best):
                return best
    change_types = {change.type for change in best.changes}
    if ChangeType.REWIRED in change_types or (ChangeType.CHANGED in change_types and len(best.changes) > 1):
        for name_trust in (NameTrust.WEIGHTED, NameTrust.NONE):
            best = min(best, compare_pairing(match_layers(*sides, name_trust)), key=_count_changes)
    return best


def _count_changes(result: Diff) -> float:
    return len(result.changes) + len(result.model_deltas) + len(result.consequences) / (1 + len(result.new.layers))


class _Comparison:
    def __init__(self, old: GraphIndex, new: GraphIndex, to_new: Sequence[int], table: SignatureTable) -> None:
        self._old = old
        self._new = new
        self._to_new = to_new
        self._to_old = [UNPAIRED] * len(new.layers)
        for old_index, new_index in enumerate(to_new):
            if new_index != UNPAIRED:
                self._to_old[new_index] = old_index
        self._is_version1 = 1 in (old.graph.recorded_version, new.graph.recorded_version)
        self._operations = (
            Version1Comparer(old.graph, new.graph)
            if self._is_version1
            else OperationComparer(table, old.graph, new.graph)
        )
        self._wiring = WiringComparer(old, new, to_new, self._to_old)
        self._weights = WeightsCorrespondence(old.graph, new.graph)
        self._old_terms = self._describe_terms(old.graph)
        self._new_terms = self._describe_terms(new.graph)
        self._old_symbols: dict[str, int] = {}
        self._new_symbols: dict[str, int] = {}

    def build_diff(self) -> Diff:
        changes = [Change(ChangeType.REMOVED, old, None) for old, new in enumerate(self._to_new) if new == UNPAIRED]
        for new, old in enumerate(self._to_old):
            if old == UNPAIRED:
                changes.append(Change(ChangeType.ADDED, None, new))
                continue
            old_layer = self._old.layers[old]
            new_layer = self._new.layers[new]
            if (
                self._old.signatures[old] != self._new.signatures[new]
                or old_layer.outputs != new_layer.outputs
                or old_layer.weights
                or new_layer.weights
                or old_layer.grid != new_layer.grid
                or old in self._old_terms
                or new in self._new_terms
                or not new_layer.inputs
                or self._is_version1
            ):
                changes += self._compare_layers(old, new)
            if isinstance(self._operations, Version1Comparer) and self._operations.skips_writes(old_layer, new_layer):
                continue
            old_ports = self._old.inputs[old]
            new_ports = self._new.inputs[new]
            carried_over = [(self._to_new[producer], output_index) for producer, output_index in old_ports]
            if carried_over != list(new_ports) and (delta := self._compare_inputs(old_ports, new_ports, new)):
                changes.append(Change(ChangeType.REWIRED, old, new, (delta,)))
        renamed, exchanged = self._weights.split_renames()
        model_deltas = list(self._compare_models())
        if exchanged:
            model_deltas.append(Delta("weights exchanged", tuple(exchanged), tuple(exchanged.values())))
        return Diff(
            old=self._old.graph,
            new=self._new.graph,
            to_new=self._to_new,
            changes=[change for change in changes if change.type is not ChangeType.RESIZED],
            consequences=[change for change in changes if change.type is ChangeType.RESIZED],
            model_deltas=model_deltas,
            renamed_weights=list(renamed.items()),
        )

    def _compare_layers(self, old: int, new: int) -> Iterator[Change]:
        old_layer = self._old.layers[old]
        new_layer = self._new.layers[new]
        old_graph = self._old.graph
        new_graph = self._new.graph
        has_resized_inputs = not self._are_compatible(
            list(map(old_graph.tensor, old_layer.inputs)), list(map(new_graph.tensor, new_layer.inputs))
        )
        causes: list[Delta] = []
        if self._old.signatures[old] != self._new.signatures[new] or self._is_version1:
            causes += self._operations.compare_layers(old_layer, new_layer, has_resized_inputs=has_resized_inputs)
        if self._old.input_keys.get(old) != self._new.input_keys.get(new):
            causes.append(Delta("input", old_layer.name, new_layer.name))
        old_names = old_layer.weights
        new_names = new_layer.weights
        if isinstance(self._operations, Version1Comparer):
            old_names, new_names = self._operations.select_weights(old_layer, new_layer)
        causes += self._weights.compare_weights(new_layer.name, old_names, new_names)
        causes += select_differing(
            Delta("grid", old_layer.grid or 0, new_layer.grid or 0),
            Delta("objective", self._old_terms.get(old), self._new_terms.get(new)),
        )
        effects = self._compare_outputs(old_layer, new_layer)
        if causes:
            yield Change(ChangeType.CHANGED, old, new, (*causes, *(delta for delta in effects if delta.what == "dims")))
            return
        if old_names or new_names:
            effects += select_differing(
                Delta("weights", describe_weights(old_graph, old_names), describe_weights(new_graph, new_names))
            )
        if effects:
            yield Change(ChangeType.RESIZED if has_resized_inputs else ChangeType.CHANGED, old, new, tuple(effects))

    def _compare_outputs(self, old: Layer, new: Layer) -> list[Delta]:
        if new.op.kind is Kind.INPUT:
            if _number_symbols(old.outputs, self._old_symbols) == _number_symbols(new.outputs, self._new_symbols):
                return []
        elif self._are_compatible(old.outputs, new.outputs):
            return []
        dims = (tuple(dict.fromkeys(format_dims(tensor.dims) for tensor in layer.outputs)) for layer in (old, new))
        dtypes = (tuple(dict.fromkeys(tensor.dtype for tensor in layer.outputs)) for layer in (old, new))
        deltas = select_differing(
            Delta("dims", *dims), Delta("dtype", *(each[0] if len(each) == 1 else each for each in dtypes))
        )
        # How many copies of a tensor a layer hands out is a matter of its consumers.
        if deltas or (len({*old.outputs, *new.outputs}) == 1 and new.op.kind is not Kind.INPUT):
            return deltas
        return [
            Delta(
                "outputs",
                *(tuple(f"{each.format_dims()}:{each.dtype}" for each in layer.outputs) for layer in (old, new)),
            )
        ]

    def _are_compatible(self, old: Sequence[Tensor], new: Sequence[Tensor]) -> bool:
        """Symbols inside a model follow from those of its inputs, and what inference left unknown is no change."""
        return old == new or (len(old) == len(new) and all(map(_is_compatible, old, new, strict=True)))

    def _compare_inputs(self, old: Sequence[Port], new: Sequence[Port], consumer: int) -> Delta | None:
        is_commutative = self._new.is_commutative(consumer)
        if self._is_version1:  # it listed what subgraphs capture in the file's order
            is_commutative |= self._new.layers[consumer].op.type in ("If", "Loop", "Scan")
        if not self._wiring.is_rewired(old, new, is_commutative=is_commutative):
            return None
        return Delta("inputs", _name_ports(self._old.graph, old), _name_ports(self._new.graph, new))

    def _describe_terms(self, graph: Graph) -> dict[int, Setting]:
        terms: dict[int, list[str]] = defaultdict(list)
        for term in graph.objective:
            if term.layer is not None:
                terms[term.layer].append(f"loss x {term.scale:.9g}" if term.kind is TermKind.LOSS else term.kind)
        return {
            index: "loss or metric" if self._is_version1 else tuple(sorted(texts)) for index, texts in terms.items()
        }

    def _compare_models(self) -> Iterator[Delta]:
        old = self._old.graph
        new = self._new.graph
        # LBANN's results are whatever no layer reads, in no order.
        if self._new.input_keys and self._wiring.is_rewired(self._old.results, self._new.results, is_commutative=False):
            yield Delta("outputs", _name_results(self._old), _name_results(self._new))
        yield from select_differing(
            Delta("unused parameters", _count_unused_parameters(old), _count_unused_parameters(new))
        )
        if self._is_version1:
            return
        yield from select_differing(
            Delta("output keys", tuple(self._old.result_keys) or None, tuple(self._new.result_keys) or None),
            Delta("gradient hooks", old.gradient_hook_count, new.gradient_hook_count),
            Delta("L2 regularization", _describe_l2_terms(old, self._weights.new_names), _describe_l2_terms(new, {})),
        )
        if old.config and new.config:
            names = {**old.config, **new.config}
            yield from select_differing(
                *(Delta(f"config {name}", old.config.get(name), new.config.get(name)) for name in names)
            )


def _is_compatible(old: Tensor, new: Tensor) -> bool:
    if old.dtype != new.dtype and UNKNOWN_DTYPE not in (old.dtype, new.dtype):
        return False
    if old.dims is None or new.dims is None:
        return True
    return len(old.dims) == len(new.dims) and all(
        a == b or a is None or b is None or (isinstance(a, str) and isinstance(b, str))
        for a, b in zip(old.dims, new.dims, strict=True)
    )


def _number_symbols(tensors: Sequence[Tensor], numbers: dict[str, int]) -> list[object]:
    """Return the dims and dtypes of `tensors`, with each symbol replaced by the order of its first appearance."""
    return [
        (
            tensor.dtype,
            tensor.dims
            and [(numbers.setdefault(dim, len(numbers)),) if isinstance(dim, str) else dim for dim in tensor.dims],
        )
        for tensor in tensors
    ]


def _name_ports(graph: Graph, ports: Sequence[Port]) -> tuple[str, ...]:
    return tuple(
        f"{graph.layers[producer].name}[{output}]" if output else graph.layers[producer].name
        for producer, output in ports
    )


def _name_results(side: GraphIndex) -> tuple[str, ...]:
    names = _name_ports(side.graph, side.results)
    return tuple(map("{}={}".format, side.result_keys, names, strict=False)) or names


def _count_unused_parameters(graph: Graph) -> int:
    used_names = {name for layer in graph.layers for name in layer.weights}
    return graph.parameters(graph.weights.keys() - used_names).value


def _describe_l2_terms(graph: Graph, new_names: dict[str, str]) -> tuple[str, ...] | None:
    texts = []
    for term in graph.objective:
        if term.kind is TermKind.L2:
            names = sorted(new_names.get(name, name) for name in term.weights)
            texts.append(f"{term.scale:.9g} on {' '.join(names) or 'all weights'}")
    return tuple(sorted(texts)) or None
