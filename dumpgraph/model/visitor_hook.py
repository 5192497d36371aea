"""The modes of a run and the points in it, with LBANN's strings for them."""

from enum import IntEnum, StrEnum

from dumpgraph.text import quote_text


class ExecutionMode(StrEnum):
    """What a pass over the samples is for."""

    TRAINING = "training"
    VALIDATION = "validation"
    TESTING = "testing"
    PREDICTION = "prediction"
    TOURNAMENT = "tournament"
    INFERENCE = "inference"
    INVALID = "invalid"

    @classmethod
    def parse(cls, text: str) -> ExecutionMode:
        """Return the mode that LBANN calls `text`, or raise ValueError."""
        if text not in _MODES_BY_NAME:
            raise ValueError(
                f"{quote_text(text)} is not an execution mode; expected one of {', '.join(_MODES_BY_NAME)}"
            )
        return _MODES_BY_NAME[text]


# LBANN prints `inference` but cannot parse it.
_MODES_BY_NAME = {mode.value: mode for mode in ExecutionMode if mode is not ExecutionMode.INFERENCE} | {
    "train": ExecutionMode.TRAINING,
    "validate": ExecutionMode.VALIDATION,
    "test": ExecutionMode.TESTING,
    "predict": ExecutionMode.PREDICTION,
}
_MODE_PREFIX = "EXECUTION_MODE_"


class VisitorHook(IntEnum):
    """A point in setup or in a run."""

    SETUP_BEGIN = 0
    SETUP_END = 1
    PHASE_END = 2
    EPOCH_BEGIN = 3
    EPOCH_END = 4
    OPTIMIZE_BEGIN = 5
    OPTIMIZE_END = 6
    EXECUTION_MODE_BEGIN = 7
    EXECUTION_MODE_END = 8
    EXECUTION_MODE_BATCH_BEGIN = 9
    EXECUTION_MODE_BATCH_END = 10
    EXECUTION_MODE_FORWARD_PROP_BEGIN = 11
    EXECUTION_MODE_FORWARD_PROP_END = 12
    EXECUTION_MODE_BACKWARD_PROP_BEGIN = 13
    EXECUTION_MODE_BACKWARD_PROP_END = 14
    INVALID = 15

    @property
    def needs_mode(self) -> bool:
        """Whether the hook exists once for each execution mode."""
        return self.name.startswith(_MODE_PREFIX)

    def to_string(self, mode: ExecutionMode | None = None) -> str:
        """Return LBANN's string for the hook in `mode`."""
        if self.needs_mode != (mode is not None):
            raise ValueError(f"{self.name} {'needs an' if self.needs_mode else 'takes no'} execution mode")
        return self.name.replace(_MODE_PREFIX, f"{mode}_").lower()

    @classmethod
    def parse(cls, text: str) -> tuple[VisitorHook, ExecutionMode]:
        """Return the hook and the mode in `text`, or raise ValueError. A hook without a mode gets INVALID."""
        word, _, suffix = text.partition("_")
        for hook in cls:
            if not hook.needs_mode and text == hook.to_string():
                return hook, ExecutionMode.INVALID
            if hook.needs_mode and word in _MODES_BY_NAME and suffix == hook.name.removeprefix(_MODE_PREFIX).lower():
                return hook, _MODES_BY_NAME[word]
        examples = "setup_end, epoch_end, training_end or validation_batch_begin"
        raise ValueError(f"{quote_text(text)} is not a hook; expected one such as {examples}")
