"""The callback that reports which samples each step reads, in LBANN's words."""

from dumpgraph.export.files import print_text
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.model.callback import Callback
from dumpgraph.model.core import Model
from dumpgraph.model.visitor_hook import ExecutionMode
from dumpgraph.text import escape_control_characters

_PHASES = (ExecutionMode.TRAINING, ExecutionMode.VALIDATION, ExecutionMode.TESTING)


class DebugIO(Callback, proto_field="debug_io"):
    """Prints a line when a pass of `phase` starts and, with `lvl` above 0, one for each step and input layer.

    No phase means all of them. So does a mode that is never run, but then, as in LBANN, `lvl` counts as 0.
    """

    reads_activations = False

    def __init__(self, phase: str = "", lvl: int = 0) -> None:
        super().__init__()
        self.phase = phase
        self.lvl = lvl
        mode = ExecutionMode.parse(phase) if phase else None
        self._modes = (mode,) if mode in _PHASES else _PHASES
        self._reports_steps = lvl > 0 and mode in (None, *_PHASES)

    @property
    def name(self) -> str:
        return "debug_io"

    def on_epoch_begin(self, model: Model) -> None:
        context = model.context
        if context.mode in self._modes:
            size = context.mini_batch_size
            full_count = context.iterations - 1
            print_text(
                f"[0.0] @0.{context.step} Starting Phase: {context.mode} {full_count}i @ {size}s [+{size}s])"
                f" + 1i @ {context.samples - full_count * size}s [+{size}s]): base offset 0\n"
            )

    on_validation_begin = on_test_begin = on_epoch_begin

    def on_layer_forward_prop_begin(self, model: Model, layer: Layer) -> None:
        context = model.context
        if self._reports_steps and layer.op.opcode is OpCode.INPUT and context.mode in self._modes:
            print_text(
                f"[0.0] @{context.epoch}.{context.step} Phase: {context.mode} starting forward propagation"
                f" for layer {escape_control_characters(layer.name)} type: input"
                f" iteration: {context.iteration} of {context.iterations}"
                f" bs={context.current_batch_size} @{context.sample_index} ^1\n"
            )

    on_layer_evaluate_forward_prop_begin = on_layer_forward_prop_begin
