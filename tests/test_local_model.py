"""A tiny Qwen-VL with random weights, in the files that the real ones come in. torchvision is not installed."""

import json

import pytest

from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess
from tvp_gpu_tools.photos.photo import jpeg, open_photo

pytestmark = pytest.mark.networks

TEMPLATE = (
    "{% for part in messages[0].content %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}"
    "{% endfor %}"
)
SPECIAL = ["<|endoftext|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
LAYER = {"hidden_size": 32, "intermediate_size": 32}


def save_tiny(folder, model_type, processor, patch_px, vision):
    # Collecting the tests must not import torch.
    import torch
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import AutoConfig, AutoModelForImageTextToText, Qwen2Tokenizer

    vocabulary = {token: number for number, token in enumerate([*SPECIAL, *sorted(ByteLevel.alphabet())])}
    Qwen2Tokenizer(vocab=vocabulary, merges=[], extra_special_tokens=SPECIAL[1:]).save_pretrained(folder)
    text = LAYER | {"vocab_size": len(vocabulary), "num_hidden_layers": 1, "bos_token_id": 0, "eos_token_id": 0}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [2, 3, 3]}
    config = AutoConfig.for_model(
        model_type,
        text_config=text,
        vision_config=LAYER | {"depth": 1, "num_heads": 2, "out_hidden_size": 32, "patch_size": patch_px} | vision,
        vision_start_token_id=1,
        vision_end_token_id=2,
        image_token_id=3,
        video_token_id=4,
    )
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    sizes = {"patch_size": patch_px, "size": {"shortest_edge": 4096, "longest_edge": 10**6}}
    settings = sizes | {"processor_class": processor, "image_processor_type": "Qwen2VLImageProcessorFast"}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    (folder / "video_preprocessor_config.json").write_text(json.dumps(sizes | {"processor_class": processor}))
    (folder / "chat_template.jinja").write_text(TEMPLATE)


def test_qwen_vl_models_read_a_picture_without_torchvision(image, tmp_path):

    worker, picture = WorkerProcess(Networks()), jpeg(open_photo(image).pixels[:224, :448])
    try:
        for model_type, processor, patch_px, vision in [
            ("qwen2_5_vl", "Qwen2_5_VLProcessor", 14, {"fullatt_block_indexes": [0]}),
            ("qwen3_vl", "Qwen3VLProcessor", 16, {"deepstack_visual_indexes": [0]}),
        ]:
            save_tiny(folder := tmp_path / model_type, model_type, processor, patch_px, vision)
            _, read, written = worker.call("generate", str(folder), "Hi", [picture], 3, 60)
            assert (read, written) == (len("Hi") + 2 + 224 * 448 // (2 * patch_px) ** 2, 3)
    finally:
        worker.stop()
