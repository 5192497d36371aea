"""Apply a layer's rule to its inputs.

Where an input's size is a guess, the rule runs twice: with the guess and without. Whatever differs is assumed.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from dumpgraph.diagnostics import Severity
from dumpgraph.frontends.lbann.experiment import LayerSpec, PartialDiagnostic
from dumpgraph.frontends.lbann.layers.operators import unpack_operator
from dumpgraph.frontends.lbann.legacy_upgrade import LENIENT_RULES
from dumpgraph.frontends.lbann.rules import (
    LAYER_TYPES,
    Hint,
    InferenceContext,
    LayerType,
    LayerValidationError,
    UnknownRankError,
    WeightSpec,
    check_output,
    require,
    require_choice,
)
from dumpgraph.frontends.lbann.settings import encode_settings, read_settings, split_stated_settings
from dumpgraph.frontends.lbann.sizes import UNKNOWN, UNRANKED, Shape, convert_to_dims, get_known_size
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Op
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Setting
from dumpgraph.ir.shapes import Tensor
from dumpgraph.schema import common_pb2
from dumpgraph.text import format_count, format_suggestion
lazy from dumpgraph.frontends.lbann.text.legacy_schema import get_legacy_field_names

_DTYPES = {
    common_pb2.DOUBLE: "float64",
    common_pb2.FP16: "float16",
    common_pb2.COMPLEX_FLOAT: "complex64",
    common_pb2.COMPLEX_DOUBLE: "complex128",
}
_DATA_LAYOUTS = ("", "data_parallel", "model_parallel", "DATA_PARALLEL", "MODEL_PARALLEL")
_MAX_SUGGESTIONS = 100
_get_known_shape = attrgetter("known_shape")
_get_guessed_shape = attrgetter("guessed_shape")


class InvalidGuessError(Exception):
    """A layer rejects the dims that follow from a guessed input size."""


def get_dtype(datatype: common_pb2.DataType) -> str:
    """Return the IR's name for `datatype`."""
    return _DTYPES.get(datatype, "float32")


class InferredTensor:
    """A tensor's shape with the guesses and without. Instances are interned, and hash by identity."""

    __slots__ = ("guessed_shape", "known_shape", "tensor")

    def __init__(self, guessed_shape: Shape, known_shape: Shape, dtype: str) -> None:
        self.guessed_shape = guessed_shape
        self.known_shape = known_shape
        self.tensor = Tensor(convert_to_dims(guessed_shape), dtype, assumed=guessed_shape != known_shape)


class LayerEnvironment(NamedTuple):
    """What a rule depends on besides the layer's spec and inputs. See `InferenceContext` for the fields."""

    child_count: int = 1
    listed_weight_count: int = 0
    model_tensor: InferredTensor | None = None
    hint_output: InferredTensor | None = None
    hint_input: InferredTensor | None = None
    hint_spec: LayerSpec | None = None
    hint_reference: str = ""
    """Identifies the pooling layer whose indices an unpooling layer reads."""
    skip_rule: bool = False
    """The layer's edges have an error, so the rule would report only consequences of that."""


class InferenceResult(NamedTuple):
    """What all layers with one spec, environment and list of inputs share."""

    op: Op
    outputs: Sequence[InferredTensor]
    tensors: Sequence[Tensor]
    macs: int | None
    aliases: Sequence[int]
    weight_specs: Sequence[tuple[WeightSpec, WeightSpec]]
    """Each with the guesses and without."""
    diagnostics: Sequence[PartialDiagnostic]
    is_valid: bool
    """The rule ran without an error, so `weight_specs` is complete."""


class RuleEvaluator:
    """Evaluates rules, and interns the tensors and operations of the results."""

    def __init__(self, *, has_guesses: bool) -> None:
        self._has_guesses = has_guesses
        self._tensors: dict[tuple[Shape, Shape, str], InferredTensor] = {}
        self._ops = OpTable()
        self._unknown_type_count = 0

    def get_tensor(self, guessed_shape: Shape, known_shape: Shape, dtype: str = "float32") -> InferredTensor:
        """Return the one `InferredTensor` with these fields."""
        key = guessed_shape, known_shape, dtype
        return self._tensors.get(key) or self._tensors.setdefault(key, InferredTensor(*key))

    def infer_layer(
        self, spec: LayerSpec, environment: LayerEnvironment, inputs: Sequence[InferredTensor]
    ) -> InferenceResult:
        """Evaluate the rule of `spec`. Raise InvalidGuessError if it fails only with the guesses."""
        layer_type = LAYER_TYPES.get(spec.type) or _create_unknown_type(spec)
        type_name, settings, stated = _read_parameters(spec)
        context = _create_context(spec, layer_type, environment, inputs, settings.copy(), _get_known_shape)
        shapes, error, is_valid = _evaluate_rule(spec, layer_type, environment, context)
        guessed_context = context
        guessed_shapes = shapes
        operands = *inputs, environment.model_tensor, environment.hint_output, environment.hint_input
        if self._has_guesses and not error and any(operand and operand.tensor.assumed for operand in operands):
            guessed_context = _create_context(spec, layer_type, environment, inputs, settings, _get_guessed_shape)
            guessed_shapes, guess_error, _ = _evaluate_rule(spec, layer_type, environment, guessed_context)
            if guess_error:
                raise InvalidGuessError

        settings = encode_settings(context.settings)  # neither they nor the label may depend on a guess
        if environment.hint_reference:
            settings["hint_layer"] = environment.hint_reference
        default_names, spellings = split_stated_settings(settings, stated)
        op = self._ops.get_op(
            type_name,
            context.opcode,
            settings,
            kind=context.kind,
            default_names=default_names,
            spellings=spellings,
            traits=context.traits,
            display_type=layer_type.display_type,
        )
        dtype = get_dtype(spec.message.datatype)
        outputs = [
            self.get_tensor(guessed, known, dtype) for guessed, known in zip(guessed_shapes, shapes, strict=True)
        ]
        tensors = tuple([output.tensor for output in outputs])
        macs = get_known_size(guessed_context.macs)
        is_view = context.is_view and len(inputs) == 1 and inputs[0].tensor.dtype == dtype  # a conversion copies
        aliases = (0,) * len(outputs) if is_view else ()
        weight_specs = list(zip(guessed_context.weight_specs, context.weight_specs, strict=True)) if is_valid else []
        diagnostics = () if is_valid and not context.warnings else self._collect_diagnostics(spec, context, error)
        return InferenceResult(op, outputs, tensors, macs, aliases, weight_specs, diagnostics, is_valid)

    def _collect_diagnostics(self, spec: LayerSpec, context: InferenceContext, error: str) -> list[PartialDiagnostic]:
        if error:
            return [PartialDiagnostic(Severity.ERROR, error)]
        if not spec.unknown_type:
            return [PartialDiagnostic(Severity.WARNING, message) for message in context.warnings]
        message = "is of a type that LBANN does not have, so its dims are unknown"
        self._unknown_type_count += 1
        if self._unknown_type_count < _MAX_SUGGESTIONS:
            message += format_suggestion(spec.type, [*LAYER_TYPES, *get_legacy_field_names("Layer")])
        return [PartialDiagnostic(Severity.WARNING, message)]


def _create_unknown_type(spec: LayerSpec) -> LayerType:
    return LayerType(_reject_untyped_layer, OpCode.UNKNOWN, OpTraits(spec.type or "no type"))


def _reject_untyped_layer(params: object, context: InferenceContext) -> Shape:
    raise LayerValidationError("has no type, such as relu {}")


def _read_parameters(spec: LayerSpec) -> tuple[str, dict[str, Setting], dict[str, Setting]]:
    """Return the `Op.type` and the settings of `spec`, and the fields that it states."""
    type_name = spec.type or "layer"
    params = spec.params
    if type_name == "operator_layer":
        try:
            type_name, params = unpack_operator(params)
        except LayerValidationError:  # the rule reports it
            params = None
    settings, stated = ({}, {}) if params is None else read_settings(params)
    if spec.message.freeze:
        settings["freeze"] = True
        stated["freeze"] = True
    return type_name, settings, stated


def _create_context(
    spec: LayerSpec,
    layer_type: LayerType,
    environment: LayerEnvironment,
    inputs: Sequence[InferredTensor],
    settings: dict[str, Setting],
    get_shape: Callable[[InferredTensor], Shape],
) -> InferenceContext:
    context = InferenceContext(layer_type, list(map(get_shape, inputs)), settings)
    context.child_count = environment.child_count
    context.listed_weight_count = environment.listed_weight_count
    context.is_distributed = spec.message.HasField("parallel_strategy")
    if environment.model_tensor:
        context.model_shape = get_shape(environment.model_tensor)
    if environment.hint_output:
        hint_input = get_shape(environment.hint_input) if environment.hint_input else UNRANKED
        context.hint = Hint(get_shape(environment.hint_output), hint_input, environment.hint_spec)
    elif spec.reader_shape:
        context.hint = Hint(spec.reader_shape)
    return context


def _evaluate_rule(
    spec: LayerSpec, layer_type: LayerType, environment: LayerEnvironment, context: InferenceContext
) -> tuple[list[Shape], str, bool]:
    """Return the output shapes, the rule's error message if any, and `InferenceResult.is_valid`."""
    output_count = context.child_count if layer_type.child_count is None else layer_type.child_count
    has_errors = spec.diagnostics and any(diagnostic.severity is Severity.ERROR for diagnostic in spec.diagnostics)
    message = ""
    if not (environment.skip_rule or has_errors or spec.unknown_type or spec.reader_shape is UNRANKED):
        try:
            output = _apply_rule(spec, layer_type, context)
            outputs = output if isinstance(output, list) else [output] * output_count
            for shape in outputs:
                check_output(shape)
            return outputs, "", True
        except UnknownRankError:
            return [UNRANKED] * output_count, "", True
        except LayerValidationError as error:
            message = str(error)
    context.macs = UNKNOWN
    return [UNRANKED] * output_count, message, False


def _apply_rule(spec: LayerSpec, layer_type: LayerType, context: InferenceContext) -> Shape | list[Shape]:
    require_choice("data_layout", spec.message.data_layout, _DATA_LAYOUTS)
    if layer_type.parent_count is not None and layer_type.parent_count != len(context.inputs):
        expected = format_count(layer_type.parent_count, "parent")
        raise LayerValidationError(f"takes {expected}, but has {len(context.inputs)}")
    if layer_type.child_count == 0:
        require(context.child_count == 0, f"has no output, but has {context.child_count} children")
    if spec.is_lenient:
        return LENIENT_RULES[spec.type](layer_type.rule, spec.params, context)
    return layer_type.rule(spec.params, context)
