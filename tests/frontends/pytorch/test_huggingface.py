import json

import pytest
import torch
import transformers

import dumpgraph
from dumpgraph.diagnostics import DumpgraphError
from dumpgraph.frontends.huggingface import HuggingFaceFrontend
from dumpgraph.frontends.pytorch.live import LiveFrontend
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.validation import validate_graph
from tests.support import SAMPLES

HF_SAMPLES = SAMPLES / "hf"
TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
WHISPER = {
    "d_model": 12,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "max_source_positions": 10,
    "max_target_positions": 7,
}
WAV2VEC = {"conv_dim": [4, 4], "conv_stride": [40, 8], "conv_kernel": [40, 8], "num_conv_pos_embeddings": 4}


@pytest.fixture
def save_config(tmp_path):
    def save(model_type, architecture, **fields):
        config = {"model_type": model_type, "architectures": [architecture], **fields}
        (tmp_path / "config.json").write_text(json.dumps(config))
        return str(tmp_path)

    return save


def load_graph(reference, *inputs):
    model = dumpgraph.load(str(reference), inputs=inputs)
    validate_graph(model.graph)
    return model.graph, [diagnostic.message for diagnostic in model.problems]


def get_input_dims(graph):
    return {layer.name: layer.outputs[0].dims for layer in graph.layers if layer.op.kind is Kind.INPUT}


def list_labels(graph, scope):
    return [layer.op.label for layer in graph.layers if scope in layer.scope and layer.is_computation]


@pytest.mark.parametrize("spelling", ["{}", "hf:{}", "{}/config.json"])
def test_gpt2(spelling):
    graph, notes = load_graph(spelling.format(HF_SAMPLES / "gpt2"))
    assert (graph.name, graph.parameters().value, round(graph.macs().value, -7)) == ("gpt2", 124_439_808, 16.11e9)
    assert list_labels(graph, "h.3") == [
        *("Layer norm", "Linear 2304", "Attention", "Linear 768", "Dropout", "Add"),
        *("Layer norm", "Linear 3072", "GELU", "Linear 768", "Dropout", "Add"),
    ]
    assert len(notes) == 1
    assert "--input input_ids=1x128" in notes[0]


def test_llama_70b_with_attention_mask():
    graph, notes = load_graph(HF_SAMPLES / "llama-70b", "1x128", "attention_mask=1x128")
    assert (graph.parameters().value, notes) == (70_553_706_496, [])
    assert list_labels(graph, "layers.79") == [
        *("RMS norm", "Linear 8192", "Linear 1024", "Linear 1024", "Rotary embedding", "Rotary embedding"),
        *("Attention", "Linear 8192", "Add"),
        *("RMS norm", "Linear 28672", "SiLU", "Linear 28672", "Multiply", "Linear 8192", "Add"),
    ]


def test_mixture_of_experts_macs():
    graph, _ = load_graph(HF_SAMPLES / "mixture-of-experts")
    experts = [layer for layer in graph.layers if layer.scope[-1:] == ("experts",)]
    assert graph.parameters().value == 46_702_792_704
    assert graph.macs(experts).value == 32 * 128 * 2 * 3 * 4096 * 14336


def test_reference_counts(save_config):
    assert round(load_graph(save_config("bert", "BertModel"))[0].macs().value, -7) == 11.17e9
    assert round(load_graph(save_config("resnet", "ResNetForImageClassification"))[0].macs().value, -7) == 4.09e9
    assert load_graph(save_config("t5", "T5ForConditionalGeneration"))[0].parameters().value == 60_506_624


@pytest.mark.parametrize(
    ("model_type", "architecture", "fields", "inputs"),
    [
        ("bert", "BertForMaskedLM", {**TINY, "max_position_embeddings": 9}, {"input_ids": (1, 9)}),
        ("vit", "ViTForImageClassification", {**TINY, "image_size": 32}, {"pixel_values": (1, 3, 32, 32)}),
        ("wav2vec2", "Wav2Vec2ForCTC", {**TINY, **WAV2VEC}, {"input_values": (1, 16000)}),
        (
            "whisper",
            "WhisperForConditionalGeneration",
            WHISPER,
            {"input_features": (1, 80, 20), "decoder_input_ids": (1, 7)},
        ),
        (
            "clip",
            "CLIPModel",
            {"text_config": TINY, "vision_config": {**TINY, "image_size": 64}},
            {"input_ids": (1, 77), "pixel_values": (1, 3, 64, 64)},
        ),
    ],
)
def test_default_inputs_match_real_run(save_config, model_type, architecture, fields, inputs):
    directory = save_config(model_type, architecture, **fields)
    graph, _ = load_graph(directory)
    assert get_input_dims(graph) == inputs
    model = getattr(transformers, architecture)(transformers.AutoConfig.from_pretrained(directory)).eval()
    tensors = {name: torch.ones(dims, dtype=torch.int64 if "ids" in name else None) for name, dims in inputs.items()}
    assert graph.tensor(graph.results[0]).dims == model(**tensors)[0].shape
    assert graph.parameters().value == model.num_parameters()
    live = LiveFrontend(model, None).build_graph()
    assert [(layer.name, layer.outputs) for layer in live.layers] == [
        (layer.name, layer.outputs) for layer in graph.layers
    ]


def test_explicit_input_overrides_default(save_config):
    graph, notes = load_graph(save_config("t5", "T5ForConditionalGeneration", num_layers=1), "4x20")
    assert get_input_dims(graph) == {"input_ids": (4, 20), "decoder_input_ids": (4, 128)}
    assert notes[0].endswith("pass --input decoder_input_ids=4x128")


def test_config_without_model_class(save_config):
    graph, notes = load_graph(save_config("bert", "pipeline", **TINY), "1x4")
    assert "BertModel, without a head" in notes[0]
    assert graph.layers[-1].name == "pooler.activation"


@pytest.mark.parametrize("model_type", ["gpt2", "homemade"])
def test_remote_code_is_not_executed(save_config, tmp_path, model_type):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    auto_map = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    directory = save_config(model_type, "Model", auto_map=auto_map, n_layer=1, attn_implementation="no-such-kernel")
    if model_type == "gpt2":
        assert "Attention" in list_labels(load_graph(directory)[0], "h.0")
    else:
        with pytest.raises(DumpgraphError, match="code of its own"):
            load_graph(directory)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "config.json: error: no such file"),
        ('{\n"model_type": }', "config.json:2: error: cannot read the config"),
        ("[]", "config.json: error: "),
        ("{}", 'no "model_type"'),
        ('{"model_type": "lama"}', 'did you mean "llama"'),
        ('{"model_type": "gpt2", "n_head": 7}', "divisible"),
    ],
)
def test_invalid_config(tmp_path, text, message):
    if text is not None:
        (tmp_path / "config.json").write_text(text)
    with pytest.raises(DumpgraphError, match=message):
        HuggingFaceFrontend(str(tmp_path), []).build_graph()


def test_config_with_bom_and_crlf(tmp_path):
    text = (HF_SAMPLES / "gpt2" / "config.json").read_text()
    (tmp_path / "config.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert load_graph(tmp_path)[0].parameters().value == 124_439_808


def test_config_fields(save_config):
    metadata = {"_name_or_path": "/tmp/a", "id2label": {"0": "cat"}, "use_cache": False, "transformers_version": "1"}
    directory = save_config("llama", "LlamaForCausalLM", rope_theta=5e5, do_sample=True, **TINY, **metadata)
    config = load_graph(directory)[0].config
    assert (config["rope_parameters.rope_theta"], config["hidden_size"]) == (5e5, 16)
    assert not config.keys() & {*metadata, "do_sample", "architectures"}
    live = transformers.LlamaForCausalLM(transformers.AutoConfig.from_pretrained(directory))
    assert dumpgraph.diff(load_graph(directory)[0], dumpgraph.load(live).graph).same


def test_quantization_config(save_config):
    quantization = {"quant_method": "gptq", "bits": 4}
    graph, _ = load_graph(save_config("llama", "LlamaForCausalLM", quantization_config=quantization, **TINY))
    assert (graph.weight_bytes().complete, graph.parameters().complete) == (False, True)


def test_modules_replaced_in_forward(save_config):
    assert load_graph(save_config("big_bird", "BigBirdModel"))[0].parameters().value == 127_468_800
