"""The interface of a layer type's inference rule, and the registry of rules. The rules are in `layers/`."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.experiment import LayerSpec
from dumpgraph.frontends.lbann.sizes import (
    UNKNOWN,
    UNRANKED,
    Shape,
    Size,
    Unknown,
    format_shape,
    is_ranked,
    multiply_sizes,
    shapes_differ,
    sizes_differ,
)
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Setting
from dumpgraph.text import format_suggestion, quote_text

ANY = None
"""An unrestricted `parent_count` or `child_count`."""


class LayerValidationError(Exception):
    """LBANN would reject the layer. The message follows the layer's name: `needs a 1-D input`."""


class UnknownRankError(Exception):
    """The rule needs the rank of an input that has none, so its output is unknown too."""


class Initializer(Enum):
    """The initial values of weights that a layer creates."""

    ZEROS = "zeros"
    ONES = "ones"
    HE_NORMAL = "He normal"
    STANDARD_NORMAL = "N(0, 1)"
    ONES_THEN_ZEROS = "scales of 1, then biases of 0"
    GRU_UNIFORM = "uniform within 1 / sqrt(hidden size)"


class WeightSpec(NamedTuple):
    """Weights that a layer needs. LBANN stores them as a matrix, and reports the column dims before the row dims."""

    suffix: str
    rows: Shape
    columns: Shape = ()
    initializer: Initializer = Initializer.ZEROS
    fans: tuple[Size, Size] | None = None
    learnable: bool = True
    is_allocated: bool = False
    """This layer allocates them, so a later layer cannot resize them."""

    @property
    def shape(self) -> Shape:
        """The dims that LBANN reports."""
        return self.columns + self.rows


class Hint(NamedTuple):
    """A layer's `hint_layer`. Only unpooling gets more than the `output`."""

    output: Shape
    input: Shape = UNRANKED
    spec: LayerSpec | None = None


class InferenceContext:
    """The operands of a rule, and its results besides the output shape.

    `context[i]` is the shape of input i, and raises UnknownRankError if that has no rank.
    """

    def __init__(self, layer_type: LayerType, inputs: Sequence[Shape], settings: dict[str, Setting]) -> None:
        self.inputs = inputs
        self.child_count = 1
        self.listed_weight_count = 0
        self.hint: Hint | None = None
        self.model_shape: Shape | None = None
        """From outside the layer: an input's dims, a reader's slice points, or the rows of the first weights."""
        self.is_distributed = False

        self.opcode = layer_type.opcode
        self.kind = layer_type.kind
        """None stands for the opcode's kind."""
        self.traits = layer_type.traits
        self.settings = settings
        """The result of `read_settings`. A rule adds the normalization that depends on its inputs."""
        self.is_view = layer_type.is_view
        self.macs: Size = 0
        self.weight_specs: list[WeightSpec] = []
        self.warnings: list[str] = []

    def __getitem__(self, input_index: int) -> Shape:
        return require_rank(self.inputs[input_index])

    def count_elements(self, input_index: int = 0) -> Size:
        """Return the number of elements in one sample of an input."""
        return multiply_sizes(self.inputs[input_index])

    def get_input_of_rank(self, input_index: int, rank: int, noun: str = "input") -> Shape:
        """Return an input that must have `rank` axes. If its rank is unknown, it is taken to be `rank`."""
        shape = self.inputs[input_index]
        if not is_ranked(shape):
            return (UNKNOWN,) * rank
        require(len(shape) == rank, f"needs a {rank}-D {noun}")
        return shape

    def get_channel_count(self) -> Size:
        """Return the first dim of the first input."""
        return self.inputs[0][0] if is_ranked(self.inputs[0]) else UNKNOWN

    def resolve_dims(self, dims: Iterable[Size] = (), setting_name: str = "") -> Shape:
        """Return the hint's dims, or else `dims`, or else the input's, and record them as `setting_name`."""
        shape = self.hint.output if self.hint else tuple(dims) or (self.inputs[0] if self.inputs else ())
        if setting_name:
            self.record_sizes(setting_name, shape)
        return shape

    def record_sizes(self, setting_name: str, sizes: Size | Shape) -> None:
        """Replace a setting by its effective value `sizes`, or remove it if that is unknown."""
        if isinstance(sizes, int):
            self.settings[setting_name] = sizes
        elif isinstance(sizes, tuple) and Unknown not in map(type, sizes):
            self.settings[setting_name] = tuple(size for size in sizes if isinstance(size, int))
        else:
            del self.settings[setting_name]

    def resolve_elementwise_dims(self) -> Shape:
        """Return the output of an elementwise layer whose dims a hint overrides, which LBANN does not check."""
        output = self.resolve_dims()
        if self.hint and sizes_differ(multiply_sizes(output), self.count_elements()):
            self.warnings.append(f"takes the dims {format_shape(output)} from a hint of another size")
        return output

    def unify_inputs(self, message: str = "needs inputs of equal dims") -> Shape:
        """Return the shape that all inputs must have."""
        require(bool(self.inputs), "needs at least 1 parent")
        return unify_shapes(self.inputs, message)

    def normalize_axis(self, axis: int, *, allow_negative: bool = False, name: str = "axis") -> int:
        """Return `axis` of the first input, counted from the start. `name` is its field."""
        rank = len(self[0])
        min_axis = -rank if allow_negative else 0
        require(min_axis <= axis < rank, f"has {name} {axis}, but its input is {rank}-D")
        return axis % rank

    def add_weights(self, *specs: WeightSpec, max_listed_count: int | None = None) -> None:
        """Declare the layer's weights. It may list `max_listed_count` names, by default one for each of `specs`."""
        limit = len(specs) if max_listed_count is None else max_listed_count
        self.weight_specs += specs
        if self.listed_weight_count > limit:
            raise LayerValidationError(f"lists {self.listed_weight_count} weights, but takes at most {limit}")

    def warn_if(self, condition: bool, message: str) -> None:  # noqa: FBT001
        """Report `message` as a warning about the layer if `condition` holds."""
        if condition:
            self.warnings.append(message)


def require(condition: bool, message: str) -> None:  # noqa: FBT001
    """Raise LayerValidationError with `message` unless `condition` holds."""
    if not condition:
        raise LayerValidationError(message)


def reject_if(condition: bool, message: str) -> None:  # noqa: FBT001
    """The inverse of `require`, for comparisons of sizes, which are false when one is unknown."""
    if condition:
        raise LayerValidationError(message)


def require_rank(shape: Shape) -> Shape:
    """Return `shape`, or raise UnknownRankError."""
    if not is_ranked(shape):
        raise UnknownRankError
    return shape


def unify_shapes(shapes: Iterable[Shape], message: str) -> Shape:
    """Return the most specific form of `shapes`, or raise LayerValidationError with `message` if they differ."""
    unified = UNRANKED
    for shape in filter(is_ranked, dict.fromkeys(shapes)):
        reject_if(shapes_differ(unified, shape), message)
        pairs = zip(unified if is_ranked(unified) else shape, shape, strict=True)
        unified = tuple(new if isinstance(old, Unknown) else old for old, new in pairs)
    return unified


def require_choice(name: str, value: str, choices: Sequence[str]) -> None:
    """Raise LayerValidationError unless `value` of the field `name` is one of `choices`."""
    if value not in choices:
        words = [word for word in choices if word]
        raise LayerValidationError(
            f"has {name} {quote_text(value)}, but expects one of {', '.join(words)}{format_suggestion(value, words)}"
        )


def check_output(shape: Shape) -> None:
    """Raise LayerValidationError unless LBANN can represent `shape`."""
    if not shape:
        raise LayerValidationError("has no output dims: give them, or a hint_layer")
    if len(shape) > limits.MAX_RANK:
        raise LayerValidationError(f"has more than {limits.MAX_RANK} dims")
    for dim in shape:
        if dim < 1:
            raise LayerValidationError(f"would have the output dims {format_shape(shape)}, but each must be positive")
        if dim > limits.MAX_DIM:
            raise LayerValidationError(f"has the output dims {format_shape(shape)}, which exceed LBANN's 32 bits")


type Rule = Callable[[Any, InferenceContext], Shape | list[Shape]]
"""Takes the message of the layer's type. Returns the shape that every child gets, or one for each child."""


class LayerType(NamedTuple):
    """A registered rule, and the defaults of its results."""

    rule: Rule
    opcode: OpCode
    traits: OpTraits
    kind: Kind | None = None
    display_type: str = ""
    parent_count: int | None = ANY
    child_count: int | None = 1
    is_view: bool = False
    """Every output shares the storage of the first input."""


LAYER_TYPES: dict[str, LayerType] = {}


def has_single_output(spec: LayerSpec) -> bool:
    """Return whether all children of the layer read one tensor, so that LBANN inserts a split or a dummy layer."""
    return spec.type not in LAYER_TYPES or LAYER_TYPES[spec.type].child_count == 1


def register_layer_type[RuleT: Rule](
    name: str,
    opcode: OpCode,
    title: str = "",
    *,
    kind: Kind | None = None,
    display_type: str = "",
    parent_count: int | None = 1,
    child_count: int | None = 1,
    is_view: bool = False,
) -> Callable[[RuleT], RuleT]:
    """Register the rule for the field `name` of `Layer`.

    `title` and `kind` default to the opcode's. `display_type`, LBANN's own name, defaults to `name` with spaces.
    """
    display_type = display_type or name.replace("_", " ")

    def register_rule(rule: RuleT) -> RuleT:
        LAYER_TYPES[name] = LayerType(
            rule, opcode, OpTraits(title), kind, display_type, parent_count, child_count, is_view
        )
        return rule

    return register_rule
