"""Read a graph from a parsed JSON dump of any format version."""

from typing import Any

from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.graph import FORMAT_VERSION, Graph, Measurements, ObjectiveTerm, TermKind, Weights
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Body, Layer, Op, Port, Role
from dumpgraph.ir.migration import migrate_version1
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Operand, Setting, WeightsOperand, convert_float
from dumpgraph.ir.shapes import Dim, Tensor
from dumpgraph.ir.validation import validate_graph
from dumpgraph.text import quote_text

_MAX_RANK = 64
_MAX_COUNT = 2**1000
_OP_KEYS = (
    "type",
    "opcode",
    "kind",
    "pattern",
    "display_type",
    "traits",
    "settings",
    "defaults",
    "spellings",
    "bodies",
)


class DumpFormatError(ValueError):
    """A dump is not as dumpgraph writes it."""


def deserialize_graph(document: dict[str, Any]) -> Graph:
    """Return the graph in `document`, which may be modified. Raise DumpFormatError if it is malformed."""
    version = document["format_version"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise DumpFormatError(
            f"the dump has the format version {version!r:.20}, but this dumpgraph reads 1 to {FORMAT_VERSION}"
        )
    reader = _DumpReader()
    try:
        if version == 1:
            migrate_version1(document)
        graph = reader.read_graph(document)
        validate_graph(graph)
    except KeyError as missing:
        raise DumpFormatError(f"{reader.context} refers to {missing}, which is missing") from None
    except (TypeError, ValueError, AttributeError, RecursionError, OverflowError) as error:
        raise DumpFormatError(f"{reader.context} is not as dumpgraph writes it: {error}") from None
    return graph


class _DumpReader:
    """Equal tensors and operations become one object, as in a graph from a frontend."""

    def __init__(self) -> None:
        self.context = "the dump"
        """The part that is being read, for error messages."""
        self._tensors: dict[str, Tensor] = {}
        self._ops: dict[str, Op] = {}
        self._op_table = OpTable()
        self._body_entries: dict[str, Any] = {}
        self._bodies: dict[str, Body] = {}

    def read_graph(self, document: dict[str, Any]) -> Graph:
        weights = {}
        for name, entry in document.get("weights", {}).items():
            self.context = f"weights {quote_text(name)}"
            weights[_check_type(name, str)] = self._read_weights(entry)
        self._body_entries = document.get("bodies", {})
        layers, layer_indices = self._read_layers(document["layers"])
        self.context = "the dump"
        if not layers:
            raise ValueError("it has no layers")
        objectives = document["run"]["objectives"] if "run" in document else None
        return Graph(
            name=_check_type(document.get("name", "model"), str),
            layers=layers,
            weights=weights,
            results=[_read_port(entry, layer_indices) for entry in document.get("results", ())],
            result_keys=_read_strings(document.get("result_keys", [])),
            objective=[_read_term(entry, layer_indices) for entry in document.get("objective", ())],
            scope_types={
                _read_strings(entry["scope"]): _check_type(entry["type"], str) for entry in document.get("scopes", ())
            },
            framework=_check_type(document.get("framework", ""), str),
            config=_read_settings(document.get("config", {})),
            gradient_hook_count=_check_type(document.get("gradient_hooks", 0), int),
            run=None if objectives is None else Measurements([float("nan" if x is None else x) for x in objectives]),
            part=bool(document.get("part")),
            recorded_version=_check_type(document.get("recorded_version", FORMAT_VERSION), int),
        )

    def _read_layers(self, entries: object) -> tuple[list[Layer], dict[str, int]]:
        layers: list[Layer] = []
        layer_indices: dict[str, int] = {}
        for layer_index, entry in enumerate(_check_type(entries, list)):
            self.context = f"layer {layer_index + 1}"
            layers.append(layer := self._read_layer(entry, layer_indices))
            if layer_indices.setdefault(layer.name, layer_index) != layer_index:
                raise ValueError(f"the name {quote_text(layer.name)} is not unique")
        return layers, layer_indices

    def _read_layer(self, entry: dict[str, Any], layer_indices: dict[str, int]) -> Layer:
        return Layer(
            name=_check_type(entry["name"], str),
            op=self._read_op(entry),
            inputs=[_read_port(source, layer_indices) for source in entry["inputs"]],
            outputs=[self._read_tensor(output) for output in entry["outputs"]],
            weights=_read_strings(entry["weights"]) if entry.get("weights") else (),
            macs=_read_count(entry.get("macs", 0)),
            aliases=tuple(map(_read_count, entry["aliases"])) if "aliases" in entry else (),
            operands=tuple(map(_read_operand, entry["operands"])) if "operands" in entry else None,
            scope=_read_strings(entry["scope"]) if "scope" in entry else (),
            call=_read_integers(entry["call"]) if "call" in entry else (),
            role=Role(entry["role"]) if "role" in entry else Role.DATA,
            grid=_read_count(entry.get("grid")),
            faulty=bool(entry.get("faulty")),
        )

    def _read_op(self, entry: dict[str, Any]) -> Op:
        key = repr(list(map(entry.get, _OP_KEYS)))
        if key not in self._ops:
            self._ops[key] = self._op_table.get_op(
                _check_type(entry["type"], str),
                _read_opcode(entry["opcode"]),
                _read_settings(entry.get("settings", {})),
                kind=Kind(entry["kind"]),
                default_names=frozenset(_read_strings(entry.get("defaults", []))),
                traits=_read_traits(entry.get("traits", {})),
                pattern=_read_opcode(entry["pattern"]) if "pattern" in entry else None,
                bodies=tuple(map(self._read_body, entry.get("bodies", ()))),
                spellings=_read_settings(entry.get("spellings", {})),
                display_type=_check_type(entry.get("display_type", ""), str),
            )
        return self._ops[key]

    def _read_body(self, key: str) -> Body:
        if key not in self._bodies:
            entry = self._body_entries.pop(key)  # so that a body cannot contain itself
            layers, layer_indices = self._read_layers(entry["layers"])
            results = tuple(_read_port(result, layer_indices) for result in entry["results"])
            self._bodies[key] = Body(_check_type(entry["name"], str), tuple(layers), results)
        return self._bodies[key]

    def _read_tensor(self, entry: dict[str, Any]) -> Tensor:
        key = repr(entry)
        if key not in self._tensors:
            dims = None if entry["dims"] is None else _read_dims(entry["dims"])
            self._tensors[key] = Tensor(
                dims, _check_type(entry.get("dtype", "float32"), str), bool(entry.get("assumed"))
            )
        return self._tensors[key]

    def _read_weights(self, entry: dict[str, Any]) -> Weights:
        return Weights(
            *self._read_tensor(entry),
            learnable=bool(entry.get("learnable", True)),
            frozen=not entry.get("trainable", True),
            constant=_read_constant(entry["constant"]) if "constant" in entry else None,
        )


def _check_type[T](value: object, expected_type: type[T]) -> T:
    if type(value) is not expected_type:
        raise TypeError(f"expected {expected_type.__name__}, found {type(value).__name__}")
    if isinstance(value, str):
        value.encode()  # JSON can hold a lone surrogate
    elif isinstance(value, int) and not 0 <= value < _MAX_COUNT:
        raise ValueError("a number is negative or too large")
    return value


def _read_count(value: object) -> int | None:
    return None if value is None else _check_type(value, int)


def _read_strings(values: object) -> tuple[str, ...]:
    return tuple(_check_type(value, str) for value in _check_sequence(values))


def _read_integers(values: object) -> tuple[int, ...]:
    return tuple(_check_type(value, int) for value in _check_sequence(values))


def _check_sequence(values: object) -> list[Any] | tuple[Any, ...]:
    return values if isinstance(values, tuple) else _check_type(values, list)


def _read_dims(values: object) -> tuple[Dim, ...]:
    dims = tuple(_check_type(dim, str) if isinstance(dim, str) else _read_count(dim) for dim in _check_sequence(values))
    if len(dims) > _MAX_RANK:
        raise ValueError(f"a tensor has more than {_MAX_RANK} dims")
    return dims


def _read_opcode(name: object) -> OpCode:
    """A later release may add opcodes; `type` still tells such operations apart."""
    return OpCode.__members__.get(_check_type(name, str).upper(), OpCode.OTHER)


def _read_traits(entry: dict[str, Any]) -> OpTraits:
    """A faulty layer may have negative numbers here."""
    return OpTraits(
        title=_check_type(entry.get("title", ""), str),
        size=tuple(
            dim if dim is None or isinstance(dim, int) else _check_type(dim, str) for dim in entry.get("size", ())
        ),
        window=tuple(map(int, entry.get("window", ()))),
        stride=tuple(map(int, entry.get("stride", ()))),
        dilation=tuple(map(int, entry.get("dilation", ()))),
        groups=int(entry.get("groups", 1)),
        argument=_check_type(entry.get("argument", ""), str),
        qualifiers=_read_strings(entry.get("qualifiers", ())),
    )


def _read_setting(value: object) -> Setting:
    if isinstance(value, list):
        return tuple(map(_read_setting, value))
    if isinstance(value, float):
        return convert_float(value)
    return value if isinstance(value, int) else _check_type(value, str)


def _read_settings(entry: dict[str, Any]) -> dict[str, Setting]:
    return {_check_type(name, str): _read_setting(value) for name, value in entry.items()}


def _read_constant(entry: dict[str, Any]) -> Constant:
    return Constant(
        value=None if entry["value"] is None else _read_setting(entry["value"]),
        dims=_read_integers(entry.get("dims", ())),
        dtype=_check_type(entry.get("dtype", ""), str),
        digest=_check_type(entry.get("digest", ""), str),
    )


def _read_operand(entry: dict[str, Any] | None) -> Operand:
    if entry is None:
        return None
    if "input" in entry:
        return _check_type(entry["input"], int)
    if "weights" in entry:
        return WeightsOperand(_read_strings(entry["weights"]), _check_type(entry.get("expression", ""), str))
    return _read_constant(entry)


def _read_port(entry: dict[str, Any], layer_indices: dict[str, int]) -> Port:
    return layer_indices[entry["layer"]], _check_type(entry["output"], int) if "output" in entry else 0


def _read_term(entry: dict[str, Any], layer_indices: dict[str, int]) -> ObjectiveTerm:
    layer_index = layer_indices[entry["layer"]] if "layer" in entry else None
    scale = float(entry.get("scale", 1))
    return ObjectiveTerm(TermKind(entry["kind"]), layer_index, scale, _read_strings(entry.get("weights", ())))
