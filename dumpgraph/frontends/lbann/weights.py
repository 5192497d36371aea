"""The model's weights: their dims, sharing and freezing, and the validity of their initializers."""

from collections.abc import Iterable, Sequence

from dumpgraph.diagnostics import Diagnostic, Severity
from dumpgraph.frontends.lbann.evaluator import InferenceResult, get_dtype
from dumpgraph.frontends.lbann.experiment import Experiment, LayerTable, PartialDiagnostic, WeightsEntry
from dumpgraph.frontends.lbann.rules import WeightSpec
from dumpgraph.frontends.lbann.sizes import UNRANKED, Size, convert_to_dims, format_shape, multiply_sizes, sizes_differ
from dumpgraph.ir.graph import Weights
from dumpgraph.ir.layers import Layer
from dumpgraph.text import format_suggestion, quote_text

_UNKNOWN_SPEC = WeightSpec("", UNRANKED, fans=(1, 1))
_MAX_SUGGESTIONS = 10
_FREEZING_TYPES = (
    *("fully_connected", "channelwise_fully_connected", "convolution", "deconvolution"),
    *("batch_normalization", "weights_layer"),
)
"""The layer types that apply `freeze` during setup, and so also to the weights that they create."""


class WeightsState:
    """One weights object during setup. `entry` is None if a layer created it."""

    __slots__ = ("dtype", "entry", "fans", "is_frozen", "known_spec", "last_user", "spec")

    def __init__(self, entry: WeightsEntry | None, dtype: str) -> None:
        self.entry = entry
        self.dtype = dtype
        self.spec: WeightSpec | None = None
        """What `last_user` requested, with the guesses."""
        self.known_spec: WeightSpec | None = None
        self.last_user = ""
        self.fans: tuple[Size, Size] | None = None
        self.is_frozen = False

    def has_optimizer(self) -> bool:
        """Return whether the weights get an optimizer, either their own or the model's."""
        if self.entry is None:
            return self.spec is not None and self.spec.learnable
        message = self.entry.message
        if not message.HasField("optimizer"):
            return True
        return message.optimizer.WhichOneof("optimizer_type") not in (None, "no_optimizer")


class WeightsRegistry:
    """The weights that `experiment` declares, and those that its layers create. Errors go to `diagnostics`."""

    def __init__(self, experiment: Experiment, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        self._unknown_name_count = 0
        self.states: dict[str, WeightsState] = {}
        for index, entry in enumerate(experiment.weights):
            entry.name = entry.name or f"weights{index}"
            if entry.name.split() != [entry.name]:
                self._report_error(entry, "has whitespace in its name")
            if entry.name in self.states:
                self._report_error(entry, "has the name of other weights")
            else:
                self.states[entry.name] = WeightsState(entry, get_dtype(entry.message.datatype))
        self._declared_names = set(self.states)
        objective = experiment.message.model.objective_function
        for term, location in experiment.locate_messages(objective, "l2_weight_regularization"):
            for message in self._describe_unknown_names(term.weights):
                diagnostics.append(Diagnostic(Severity.ERROR, f"the L2 term {message}", location))

    def _describe_unknown_names(self, names: Sequence[str]) -> list[str]:
        messages = []
        for name in names:
            if name not in self._declared_names:
                message = f"has the unknown weights {quote_text(name)}"
                self._unknown_name_count += 1
                if self._unknown_name_count <= _MAX_SUGGESTIONS:
                    message += format_suggestion(name, sorted(self._declared_names))
                messages.append(message)
        return messages

    def attach_layer(
        self,
        layer_name: str,
        listed_names: Sequence[str],
        result: InferenceResult,
        diagnostics: list[PartialDiagnostic],
    ) -> list[str]:
        """Assign `listed_names` to the layer's weight specs, create the missing weights, and return all names."""
        names = list(listed_names)
        if not self._declared_names.issuperset(names):
            diagnostics += [PartialDiagnostic(Severity.ERROR, text) for text in self._describe_unknown_names(names)]
            names = [name for name in names if name in self._declared_names]
        elif result.is_valid:
            for index, (spec, known_spec) in enumerate(result.weight_specs):
                if index < len(listed_names):
                    state = self.states[names[index]]
                    if state.known_spec is not None and state.known_spec is not known_spec:
                        known_spec = _reconcile_specs(names[index], state, known_spec, diagnostics)
                else:
                    names.append(name := layer_name + spec.suffix)
                    if name in self.states:
                        message = f"creates the weights {quote_text(name)}, but that name is taken"
                        diagnostics.append(PartialDiagnostic(Severity.ERROR, message))
                        continue
                    state = self.states[name] = WeightsState(None, result.tensors[0].dtype)
                state.spec = spec
                state.known_spec = known_spec
                state.last_user = layer_name
                state.fans = spec.fans or state.fans
            return names[: len(result.weight_specs)] if result.weight_specs else names
        for name in names:
            state = self.states[name]
            state.fans = state.fans or _UNKNOWN_SPEC.fans
            if state.spec is None:
                state.spec = state.known_spec = _UNKNOWN_SPEC
        return names

    def mark_frozen(self, table: LayerTable, layers_by_row: Iterable[tuple[int, Layer]]) -> None:
        """Apply `freeze`. The last layer decides for shared weights: first in file order, then in setup order."""
        if not any(spec.message.freeze for spec in table.distinct_specs):
            return
        uses = list(zip(table.specs, table.weights, strict=True))
        uses += [(table.specs[row], layer.weights) for row, layer in layers_by_row if layer.op.type in _FREEZING_TYPES]
        for spec, names in uses:
            for name in self.states.keys() & names:
                self.states[name].is_frozen = spec.message.freeze

    def finish(self) -> dict[str, Weights]:
        """Check the initializers against the final dims, and return all weights, sorted by name as in LBANN."""
        for state in self.states.values():
            if state.entry is not None and state.entry.message.HasField("initializer"):
                self._check_initializer(state.entry, state)
        shared: dict[tuple[int, int, str, bool, bool], Weights] = {}
        weights = {}
        for name in sorted(self.states):
            state = self.states[name]
            key = id(state.spec), id(state.known_spec), state.dtype, state.has_optimizer(), state.is_frozen
            weights[name] = shared.get(key) or shared.setdefault(key, _create_weights(state))
        return weights

    def _check_initializer(self, entry: WeightsEntry, state: WeightsState) -> None:
        type_name = entry.message.initializer.WhichOneof("initializer_type")
        if type_name is None:
            self._report_error(entry, "has an initializer without a type")
        elif state.fans is None and type_name.startswith(("glorot", "he", "lecun")):
            message = f"has a {type_name}, which suits only the first weights of a linear or convolution layer"
            self._report_error(entry, message)
        elif type_name == "value_initializer":
            counts = entry.count_values()
            value_count = sum(counts.values())
            shape = state.known_spec.shape if state.known_spec else (1,)
            expected_count = multiply_sizes(shape)
            if len(counts) > 1:
                self._report_error(entry, "has both values and values_d")
            elif sizes_differ(value_count, expected_count):
                message = f"has {value_count} values, but its dims {format_shape(shape)} need {expected_count}"
                self._report_error(entry, message)

    def _report_error(self, entry: WeightsEntry, text: str) -> None:
        self._diagnostics.append(Diagnostic(Severity.ERROR, f"weights {quote_text(entry.name)} {text}", entry.location))


def _reconcile_specs(
    name: str, state: WeightsState, spec: WeightSpec, diagnostics: list[PartialDiagnostic]
) -> WeightSpec:
    """Report a conflict between `spec` and what the last user of the weights requested. Return the new spec."""
    previous = state.known_spec
    assert previous is not None
    parts = (previous.rows, spec.rows), (previous.columns, spec.columns)
    if any(sizes_differ(multiply_sizes(old), multiply_sizes(new)) for old, new in parts):
        message = (
            f"needs the weights {quote_text(name)} to be {format_shape(spec.shape)}, "
            f"but shares them with {quote_text(state.last_user)}, which needs {format_shape(previous.shape)}"
        )
        if previous.shape == spec.shape:
            message += " as a matrix of another height"
        diagnostics.append(PartialDiagnostic(Severity.ERROR if previous.is_allocated else Severity.WARNING, message))
    return spec._replace(is_allocated=True) if previous.is_allocated else spec


def _create_weights(state: WeightsState) -> Weights:
    if state.spec is None or state.known_spec is None:
        return Weights((), state.dtype, learnable=False)
    learnable = state.spec.learnable and state.has_optimizer()
    return Weights(
        convert_to_dims(state.spec.shape),
        state.dtype,
        assumed=state.spec.shape != state.known_spec.shape,
        learnable=learnable,
        frozen=learnable and state.is_frozen,
    )
