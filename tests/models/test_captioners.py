import inspect
import runpy
import sys

import pytest
import torch
from torchvision.transforms.functional import to_pil_image
from transformers import AutoProcessor, BlipForConditionalGeneration, Qwen2_5_VLForConditionalGeneration

from models.captioner import BlipCaptioner, VlmCaptioner, make_captioner

COLOURS = torch.tensor([[255, 0, 0], [0, 90, 255]], dtype=torch.uint8)[..., None, None]
PICTURES = [COLOURS[0].expand(3, 56, 56), COLOURS[1].expand(3, 60, 140)]


def captions(folder):
    return make_captioner(str(folder), "cpu").caption([picture / 255 for picture in PICTURES])


@pytest.fixture
def full_precision(monkeypatch):
    monkeypatch.setattr("models.captioner.fast_dtype", lambda device: torch.float32)


def test_qwen_answers_a_padded_batch_as_it_does_each_picture_alone(tiny_qwen, full_precision):
    network = Qwen2_5_VLForConditionalGeneration.from_pretrained(tiny_qwen)
    processor, expected = AutoProcessor.from_pretrained(tiny_qwen), []
    for picture in PICTURES:
        content = [{"type": "image", "image": to_pil_image(picture)}, {"type": "text", "text": VlmCaptioner.prompt}]
        options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = processor.apply_chat_template([{"role": "user", "content": content}], **options)
        answer = network.generate(**inputs, max_new_tokens=22)[0, inputs.input_ids.shape[1] :]
        expected.append(" ".join(processor.decode(answer, skip_special_tokens=True).split()))
    assert captions(tiny_qwen) == expected
    assert expected[0] != expected[1]


def test_blip_captions_a_batch_as_it_does_each_picture_alone(tiny_blip, full_precision):
    network = BlipForConditionalGeneration.from_pretrained(tiny_blip)
    processor, expected = AutoProcessor.from_pretrained(tiny_blip), []
    for picture in PICTURES:
        tokens = network.generate(**processor(to_pil_image(picture), return_tensors="pt"), max_new_tokens=22)
        expected.append(processor.decode(tokens[0], skip_special_tokens=True))
    assert captions(tiny_blip) == expected
    assert expected[0] != expected[1]


def test_the_config_picks_the_captioner_and_both_run_at_the_fast_precision(tiny_qwen, tiny_blip):
    for folder, kind in ((tiny_qwen, VlmCaptioner), (tiny_blip, BlipCaptioner)):
        assert make_captioner(str(folder), "cuda:1") == kind(model=str(folder), device="cuda:1")
        assert all(captions(folder))


def test_the_default_keeps_its_cache_key_and_needs_no_transformers(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    fresh = runpy.run_path(inspect.getfile(make_captioner))
    assert repr(fresh["make_captioner"](VlmCaptioner.model, "cpu")) == (
        "VlmCaptioner(model='HuggingFaceTB/SmolVLM-256M-Instruct', "
        "prompt='What is this object and what two colors is it?', max_tokens=22, device='cpu')"
    )


@pytest.mark.parametrize("name", ["", "absent"])
def test_a_folder_without_a_model_names_its_remedy(tmp_path, name):
    with pytest.raises(OSError, match="give a folder"):
        make_captioner(str(tmp_path / name), "cpu")
