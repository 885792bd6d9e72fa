"""Tiny, randomly initialised models of the paper's classes, each saved to a folder as a download would be."""

import itertools
import string

import pytest
import torch

QWEN_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
    "{% if part.type == 'image' %}<|vision_start|><|image_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TRANSFORMER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def seeded(build, *arguments, **options):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return build(*arguments, **options)


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_qwen(tmp_path_factory):
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    marks = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]
    special = [f"<|{mark}|>" for mark in marks]
    vocabulary = numbered([*special, "<|endoftext|>", *sorted(ByteLevel.alphabet())])
    tokenizer = transformers.Qwen2Tokenizer(vocabulary, [], eos_token="<|im_end|>", extra_special_tokens=special)
    ids = numbered(marks)
    config = transformers.Qwen2_5_VLConfig(
        text_config={
            **TRANSFORMER,
            "vocab_size": len(tokenizer),
            "num_key_value_heads": 1,
            "initializer_range": 0.3,
            "rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]},
            "bos_token_id": None,
            "eos_token_id": ids["im_end"],
            "pad_token_id": tokenizer.pad_token_id,
        },
        vision_config={
            "depth": 2,
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_heads": 2,
            "out_hidden_size": 32,
            "fullatt_block_indexes": [1],
            "initializer_range": 0.3,
        },
        image_token_id=ids["image_pad"],
        video_token_id=ids["video_pad"],
        vision_start_token_id=ids["vision_start"],
        vision_end_token_id=ids["vision_end"],
    )
    processor = transformers.Qwen2_5_VLProcessor(
        transformers.Qwen2VLImageProcessor(), tokenizer, transformers.Qwen2VLVideoProcessor(), QWEN_TEMPLATE
    )
    network = seeded(transformers.Qwen2_5_VLForConditionalGeneration, config)
    return saved(tmp_path_factory.mktemp("model"), network, processor)


@pytest.fixture(scope="session")
def tiny_blip(tmp_path_factory):
    import transformers

    words = ["a", "red", "green", "blue", "white", "striped", "mug", "chair", "lamp", "car", "on", "the", "floor"]
    vocabulary = numbered(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    shape = {**TRANSFORMER, "initializer_range": 0.3}
    config = transformers.BlipConfig(
        text_config={**shape, "vocab_size": len(vocabulary), "bos_token_id": 2, "sep_token_id": 3},
        vision_config={**shape, "image_size": 32, "patch_size": 8},
        initializer_range=0.3,
    )
    processor = transformers.BlipProcessor(
        transformers.BlipImageProcessor(size={"height": 32, "width": 32}), transformers.BertTokenizer(vocabulary)
    )
    return saved(tmp_path_factory.mktemp("model"), seeded(transformers.BlipForConditionalGeneration, config), processor)


def clip_tokenizer():
    """Bytes, and some 1,400 short words of one token each."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import CLIPTokenizer

    letters, alphabet = string.ascii_lowercase, sorted(ByteLevel.alphabet())
    merges = [(first, f"{last}</w>") for first, last in itertools.product(letters, letters)]
    merges += [("z", first + last) for first, last in merges]
    tokens = [*alphabet, *(f"{byte}</w>" for byte in alphabet), *map("".join, merges)]
    return CLIPTokenizer(numbered([*tokens, "<|startoftext|>", "<|endoftext|>"]), merges, model_max_length=77)


@pytest.fixture(scope="session")
def tiny_stable_diffusion(tmp_path_factory):
    """Laid out like version 1.5, for pictures of 32 px and latents of 8."""
    import diffusers
    from transformers import CLIPTextConfig, CLIPTextModel

    tokenizer = clip_tokenizer()
    marks = {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}
    pipeline = diffusers.StableDiffusionPipeline(
        vae=seeded(
            diffusers.AutoencoderKL,
            down_block_types=["DownEncoderBlock2D"] * 3,
            up_block_types=["UpDecoderBlock2D"] * 3,
            block_out_channels=[8] * 3,
            norm_num_groups=2,
        ),
        text_encoder=seeded(CLIPTextModel, CLIPTextConfig(**TRANSFORMER, **marks, vocab_size=len(tokenizer))),
        tokenizer=tokenizer,
        unet=seeded(
            diffusers.UNet2DConditionModel,
            sample_size=8,
            down_block_types=["CrossAttnDownBlock2D", "DownBlock2D"],
            up_block_types=["UpBlock2D", "CrossAttnUpBlock2D"],
            block_out_channels=[16, 16],
            layers_per_block=1,
            norm_num_groups=2,
            attention_head_dim=2,
            cross_attention_dim=32,
        ),
        scheduler=diffusers.PNDMScheduler(
            beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", skip_prk_steps=True, steps_offset=1
        ),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    return saved(tmp_path_factory.mktemp("model"), pipeline)


@pytest.fixture(scope="session")
def tiny_alexnet(tmp_path_factory):
    """AlexNet's convolutions at full width, which LPIPS's calibration needs, without its classifier."""
    from safetensors.torch import save_file
    from torchvision.models import AlexNet

    with torch.device("meta"):
        shapes = AlexNet().features.state_dict(prefix="features.")
    generator, folder = torch.Generator().manual_seed(0), tmp_path_factory.mktemp("model")
    weights = {name: 0.03 * torch.randn(blank.shape, generator=generator) for name, blank in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    return folder
