"""Choose the inputs of a transformers model from its config."""

from collections.abc import Sequence
from typing import Any

from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.pytorch.examples import get_forward_parameters
from dumpgraph.frontends.pytorch.shape_rules import expand_per_axis

DEFAULT_TOKEN_COUNT = 128
DEFAULT_IMAGE_SIZE = 224
DEFAULT_SAMPLE_COUNT = 16_000
DEFAULT_FRAME_COUNT = 100
_SUB_CONFIGS = ("text_config", "vision_config", "audio_config", "encoder")


def complete_inputs(model: Any, specs: Sequence[InputSpec]) -> tuple[list[InputSpec], list[InputSpec]]:
    """Return `specs` with names and dtypes filled in, and default inputs for the other required parameters."""
    names = _list_required_names(model)
    unassigned_names = iter([name for name in names if all(name != spec.field for spec in specs)])
    named_specs = [spec._replace(field=spec.field or next(unassigned_names, None)) for spec in specs]
    named_specs = [
        spec._replace(dtype=spec.dtype or "int64") if "mask" in (spec.field or "") else spec for spec in named_specs
    ]
    fields = {spec.field for spec in named_specs}
    batch_size = named_specs[0].dims[0] if named_specs else 1
    missing_names = [name for name in names if not fields & {name, name.replace("input_ids", "inputs_embeds")}]
    default_specs = [
        InputSpec(name, (batch_size, *dims)) for name in missing_names if (dims := _choose_dims(model.config, name))
    ]
    return named_specs, default_specs


def _list_required_names(model: Any) -> list[str]:
    parameters = get_forward_parameters(model)
    main_names = model.main_input_name
    names = [main_names] if isinstance(main_names, str) else list(main_names)
    if hasattr(model, "get_text_features"):
        names += ["input_ids", "pixel_values"]  # two encoders, as in CLIP
    names += [name for name, each in parameters.items() if each.default is each.empty]
    if model.config.is_encoder_decoder:
        names.append("decoder_input_ids")
    return [name for name in dict.fromkeys(names) if name in parameters]


def _choose_dims(config: Any, name: str) -> tuple[int, ...] | None:
    def get_field(key: str, default: Any = None) -> Any:
        owners = (config, *(getattr(config, name, None) for name in _SUB_CONFIGS))
        return next((value for owner in owners if (value := getattr(owner, key, None))), default)

    if name in ("input_ids", "decoder_input_ids"):
        max_length = get_field("max_target_positions") or get_field("max_position_embeddings", DEFAULT_TOKEN_COUNT)
        return (max_length if 0 < max_length < DEFAULT_TOKEN_COUNT else DEFAULT_TOKEN_COUNT,)
    if name == "pixel_values":
        frames = [get_field("num_frames")] if get_field("num_frames") else []
        return (*frames, get_field("num_channels", 3), *expand_per_axis(get_field("image_size", DEFAULT_IMAGE_SIZE), 2))
    if name == "input_values":
        if get_field("num_mel_bins"):  # a spectrogram
            return get_field("max_length", DEFAULT_FRAME_COUNT), get_field("num_mel_bins")
        return (
            (get_field("audio_channels"), DEFAULT_SAMPLE_COUNT)
            if get_field("audio_channels")
            else (DEFAULT_SAMPLE_COUNT,)
        )
    if name == "input_features":
        if get_field("num_mel_bins") and get_field("max_source_positions"):  # Whisper halves a fixed length
            return get_field("num_mel_bins"), 2 * get_field("max_source_positions")
        features = (
            get_field("input_feat_per_channel")
            or get_field("feature_projection_input_dim")
            or get_field("num_mel_bins")
        )
        return (DEFAULT_FRAME_COUNT, features) if features else None
    return None
