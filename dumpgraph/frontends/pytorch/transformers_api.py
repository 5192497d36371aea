"""What the frontends need of transformers, including every use of its private API."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from torch import nn

from dumpgraph.frontends.pytorch.settings import convert_setting
from dumpgraph.ir.operands import Setting

_METADATA_FIELDS = frozenset(
    {
        *("architectures", "auto_map", "custom_pipelines", "finetuning_task", "name_or_path", "tokenizer_class"),
        *("task_specific_params", "prefix", "id2label", "label2id", "transformers.js_config"),
        *("output_attentions", "output_hidden_states", "return_dict", "use_cache", "gradient_checkpointing"),
        *("dtype", "torch_dtype"),  # the weights record it
    }
)
_METADATA_SUFFIXES = ("_name_or_path", "transformers_version", "unsloth_version")


def is_transformers_model(module: nn.Module) -> bool:
    """Return whether `module` is a `PreTrainedModel`, without importing transformers."""
    modeling = sys.modules.get("transformers.modeling_utils")
    return modeling is not None and isinstance(module, modeling.PreTrainedModel)


def get_cache_types() -> tuple[type, ...]:
    """Return the base class of the key-value caches if it is imported."""
    caches = sys.modules.get("transformers.cache_utils")
    return () if caches is None else (caches.Cache,)


def instantiate_model(model_class: Any, config: Any) -> nn.Module:
    """Build `model_class` in the dtype of `config`, which its constructor ignores."""
    # A config can name its attention as code on the hub; None selects transformers' own.
    model: nn.Module = model_class._from_config(config, attn_implementation=None, experts_implementation=None)  # noqa: SLF001
    return model


def flatten_config(config: Any) -> dict[str, Setting]:
    """Return the fields that define a model, under dotted names. A field that is None is left out."""
    generation_fields = vars(sys.modules["transformers"].GenerationConfig())
    return dict(_flatten_fields(config, generation_fields, ""))


def _flatten_fields(owner: Any, generation_fields: Mapping[str, object], prefix: str) -> Iterator[tuple[str, Setting]]:
    is_config = hasattr(owner, "sub_configs")
    for name, value in (owner if isinstance(owner, Mapping) else vars(owner)).items():
        if value is None or _is_metadata(str(name)):
            continue
        if is_config and name in generation_fields and not hasattr(type(owner), name):
            continue  # a class may declare such a name, as `max_length`, for its architecture
        if isinstance(value, Mapping) or hasattr(value, "to_dict"):
            yield from _flatten_fields(value, generation_fields, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", convert_setting(value)


def _is_metadata(name: str) -> bool:
    return name.startswith("_") or name in _METADATA_FIELDS or name.endswith(_METADATA_SUFFIXES)
