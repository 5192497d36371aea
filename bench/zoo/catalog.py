"""The models of the zoo. Each is built without storage for its weights."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import diffusers
import timm
import torch
import torchvision
import transformers
from torch import nn

_TORCHVISION_INPUTS = {
    "video": (1, 3, 16, 224, 224),
    "optical_flow": (1, 3, 128, 128),
    "inception": (1, 3, 299, 299),
}


class ZooModel(NamedTuple):
    """The arguments of `dumpgraph.load`, and the module whose parameters torch counts."""

    target: str | nn.Module
    inputs: Any
    module: nn.Module


type Factory = Callable[[Path], ZooModel]
"""Takes a scratch directory."""


def iterate_models() -> Iterator[tuple[str, Factory]]:
    """Yield the name and the factory of every model."""
    for model_type in transformers.CONFIG_MAPPING.keys():  # noqa: SIM118, iterating would import every model
        yield f"transformers/{model_type}", partial(_create_transformers_model, model_type)
    for family in timm.list_modules():
        names = timm.list_models(module=family)
        name = next((each for each in names if re.search(r"tiny|small|50|_b0|_s\b", each)), names[0])
        yield f"timm/{name}", partial(_create_timm_model, name)
    families: dict[str, str] = {}
    for name in torchvision.models.list_models():
        if (module := torchvision.models.get_model_builder(name).__module__).find("quantization") < 0:
            families.setdefault(module, name)
    for module, name in families.items():
        yield f"torchvision/{name}", partial(_create_torchvision_model, name, module)
    for class_name, arguments, input_dims in _DIFFUSERS_MODELS:
        yield f"diffusers/{class_name}", partial(_create_diffusers_model, class_name, arguments, input_dims)


def _create_transformers_model(model_type: str, directory: Path) -> ZooModel:
    config = transformers.AutoConfig.for_model(model_type)
    config.save_pretrained(directory / model_type)
    with torch.device("meta"):
        module = transformers.AutoModel.from_config(config)
    return ZooModel(str(directory / model_type), None, module)


def _create_timm_model(name: str, _: Path) -> ZooModel:
    with torch.device("meta"):
        module = timm.create_model(name)
    return ZooModel(module, torch.zeros(1, *module.pretrained_cfg["input_size"]), module)


def _create_torchvision_model(name: str, module_name: str, _: Path) -> ZooModel:
    has_backbone = "detection" in module_name or "segmentation" in module_name
    module = torchvision.models.get_model(name, **({"weights_backbone": None} if has_backbone else {}))
    dims = next((dims for word, dims in _TORCHVISION_INPUTS.items() if word in module_name), (1, 3, 224, 224))
    inputs = (torch.zeros(dims), torch.zeros(dims)) if "optical_flow" in module_name else torch.zeros(dims)
    return ZooModel(module, inputs, module)


def _create_diffusers_model(
    class_name: str, arguments: dict[str, Any], input_dims: dict[str, tuple[int, ...]], _: Path
) -> ZooModel:
    with torch.device("meta"):
        module = getattr(diffusers, class_name)(**arguments)
    inputs = {
        name: torch.zeros(dims, dtype=torch.int64 if name == "class_labels" else torch.float32)
        for name, dims in input_dims.items()
    }
    return ZooModel(module, inputs, module)


_LATENT = {"sample": (1, 4, 64, 64), "timestep": (1,), "encoder_hidden_states": (1, 77, 768)}
_ENCODER = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
_DIFFUSERS_MODELS: list[tuple[str, dict[str, Any], dict[str, tuple[int, ...]]]] = [
    ("UNet2DConditionModel", {"cross_attention_dim": 768}, _LATENT),
    ("ControlNetModel", {"cross_attention_dim": 768}, _LATENT | {"controlnet_cond": (1, 3, 512, 512)}),
    ("UNet2DModel", {}, {"sample": (1, 3, 64, 64), "timestep": (1,)}),
    (
        "UNet3DConditionModel",
        {},
        {"sample": (1, 4, 8, 32, 32), "timestep": (1,), "encoder_hidden_states": (1, 77, 1024)},
    ),
    (
        "AutoencoderKL",
        _ENCODER | {"block_out_channels": [128, 256, 512, 512], "layers_per_block": 2},
        {"sample": (1, 3, 256, 256)},
    ),
    ("VQModel", _ENCODER | {"block_out_channels": [64, 128, 256, 256]}, {"sample": (1, 3, 256, 256)}),
    ("DiTTransformer2DModel", {}, {"hidden_states": (1, 4, 32, 32), "timestep": (1,), "class_labels": (1,)}),
    (
        "PixArtTransformer2DModel",
        {"use_additional_conditions": False},
        {"hidden_states": (1, 4, 128, 128), "encoder_hidden_states": (1, 120, 1152), "timestep": (1,)},
    ),
    (
        "SD3Transformer2DModel",
        {},
        {
            "hidden_states": (1, 16, 64, 64),
            "encoder_hidden_states": (1, 77, 4096),
            "pooled_projections": (1, 2048),
            "timestep": (1,),
        },
    ),
    (
        "FluxTransformer2DModel",
        {},
        {
            "hidden_states": (1, 256, 64),
            "encoder_hidden_states": (1, 77, 4096),
            "pooled_projections": (1, 768),
            "timestep": (1,),
            "img_ids": (256, 3),
            "txt_ids": (77, 3),
        },
    ),
    (
        "WanTransformer3DModel",
        {},
        {"hidden_states": (1, 16, 4, 32, 32), "timestep": (1,), "encoder_hidden_states": (1, 77, 4096)},
    ),
    (
        "CogVideoXTransformer3DModel",
        {},
        {"hidden_states": (1, 13, 16, 60, 90), "encoder_hidden_states": (1, 226, 4096), "timestep": (1,)},
    ),
]
