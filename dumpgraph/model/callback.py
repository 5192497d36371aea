"""The base class of callbacks. Every hook does nothing until a subclass overrides it."""

from typing import TYPE_CHECKING, Any, ClassVar, Self
lazy import copy

from dumpgraph.ir.layers import Layer
from dumpgraph.model.visitor_hook import ExecutionMode, VisitorHook
lazy from dumpgraph.schema import callbacks_pb2

if TYPE_CHECKING:
    from dumpgraph.model.core import Model

_CLASSES_BY_PROTO_FIELD: dict[str, type[Callback]] = {}


class Callback:
    """A subclass that an LBANN file can name gives its field of the `Callback` message as `proto_field`.

    It has an attribute and a constructor parameter for each field of its own message.
    """

    proto_field: ClassVar[str] = ""
    trainer_level: ClassVar[bool] = False
    """Such a callback gets `setup_trainer`, and is called after the model's own."""
    batch_interval: int = 1

    def __init_subclass__(cls, proto_field: str = "", **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if proto_field:
            cls.proto_field = proto_field
            _CLASSES_BY_PROTO_FIELD[proto_field] = cls

    def __init__(self, batch_interval: int = 1) -> None:
        self.batch_interval = max(batch_interval, 1)

    @property
    def name(self) -> str:
        """The name that LBANN gives the callback, or else that of its class."""
        return type(self).__name__

    def description(self) -> str:
        """Return the name, then a line for each public attribute that is a scalar."""
        settings = {key: value for key, value in vars(self).items() if isinstance(value, bool | int | float | str)}
        return "\n  ".join([self.name, *(f"{key}: {value}" for key, value in settings.items() if key[0] != "_")])

    def copy(self) -> Self:
        """Return an independent callback with the same settings and state."""
        return copy.deepcopy(self)

    def to_proto(self) -> callbacks_pb2.Callback:
        """Return LBANN's message for this callback."""
        if not self.proto_field:
            raise TypeError(f"LBANN's file format has no message for the callback {self.name}")
        message = callbacks_pb2.Callback()
        parameters = getattr(message, self.proto_field)
        parameters.SetInParent()
        for field in parameters.DESCRIPTOR.fields:
            setattr(parameters, field.name, getattr(self, field.name))
        return message

    @staticmethod
    def from_proto(message: callbacks_pb2.Callback) -> Callback | None:
        """Return None for a callback that dumpgraph does not implement. Raise ValueError if LBANN refuses it."""
        if not message.ByteSize():
            raise ValueError("a callback has no type, such as dump_model_graph {}")
        callback_class = _CLASSES_BY_PROTO_FIELD.get(message.WhichOneof("callback_type") or "")
        if callback_class is None:
            return None
        parameters = getattr(message, callback_class.proto_field)
        return callback_class.from_fields(
            **{field.name: getattr(parameters, field.name) for field in parameters.DESCRIPTOR.fields}
        )

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        """Create the callback from the `fields` of its message in a model file."""
        return cls(**fields)

    def visit(self, model: Model, hook: VisitorHook, mode: ExecutionMode) -> None:
        """Follows each hook on the whole model, for a callback that is told by a string when to act."""

    # Setup

    def setup_trainer(self, model: Model) -> None:
        """Only for trainer-level callbacks, before anything else."""

    def on_setup_begin(self, model: Model) -> None: ...

    def on_layer_setup_begin(self, model: Model, layer: Layer) -> None:
        """Layers include those that LBANN inserts."""

    def on_layer_setup_end(self, model: Model, layer: Layer) -> None: ...

    def setup(self, model: Model) -> None:
        """The callback's own set-up: the graph and its weights are final."""

    def on_setup_end(self, model: Model) -> None: ...

    # Training

    def on_train_begin(self, model: Model) -> None: ...

    def on_train_end(self, model: Model) -> None: ...

    def on_epoch_begin(self, model: Model) -> None: ...

    def on_epoch_end(self, model: Model) -> None: ...

    def on_phase_end(self, model: Model) -> None:
        """LBANN declares this hook but never fires it, and neither does dumpgraph."""

    # A training step. These fire only when the step is a multiple of `batch_interval`

    def on_batch_begin(self, model: Model) -> None: ...

    def on_batch_end(self, model: Model) -> None: ...

    def on_forward_prop_begin(self, model: Model) -> None: ...

    def on_forward_prop_end(self, model: Model) -> None: ...

    def on_layer_forward_prop_begin(self, model: Model, layer: Layer) -> None: ...

    def on_layer_forward_prop_end(self, model: Model, layer: Layer) -> None: ...

    def on_backward_prop_begin(self, model: Model) -> None: ...

    def on_backward_prop_end(self, model: Model) -> None: ...

    def on_layer_backward_prop_begin(self, model: Model, layer: Layer) -> None: ...

    def on_layer_backward_prop_end(self, model: Model, layer: Layer) -> None: ...

    def on_optimize_begin(self, model: Model) -> None: ...

    def on_optimize_end(self, model: Model) -> None: ...

    def on_weights_optimize_begin(self, model: Model, weights: str) -> None: ...

    def on_weights_optimize_end(self, model: Model, weights: str) -> None: ...

    # Validation and testing

    def on_validation_begin(self, model: Model) -> None: ...

    def on_validation_end(self, model: Model) -> None: ...

    def on_test_begin(self, model: Model) -> None: ...

    def on_test_end(self, model: Model) -> None: ...

    def on_batch_evaluate_begin(self, model: Model) -> None: ...

    def on_batch_evaluate_end(self, model: Model) -> None: ...

    def on_evaluate_forward_prop_begin(self, model: Model) -> None: ...

    def on_evaluate_forward_prop_end(self, model: Model) -> None: ...

    def on_layer_evaluate_forward_prop_begin(self, model: Model, layer: Layer) -> None: ...

    def on_layer_evaluate_forward_prop_end(self, model: Model, layer: Layer) -> None: ...
