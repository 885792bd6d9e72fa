"""Half-filled hub caches, revisions, and the names that libraries may change."""

import json
import os
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch
from transformers import AutoTokenizer, SamModel

from models import hub, perceptual, precision
from models.identifier import SENTENCE_MODEL, Identifier, load_sentence_model
from models.store import WeightStore, load_trainable_state, trainable_state
from models.text_codec import TEXT_MODEL


@pytest.fixture
def half_filled(tmp_path, monkeypatch):
    """A hub cache with the config and weights of the sentence model, but no vocabulary."""
    snapshot = hub.model_file(SENTENCE_MODEL, "config.json").parent
    copy = tmp_path / snapshot.relative_to(snapshot.parents[2])
    copy.mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        shutil.copy(snapshot / name, copy)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    return copy


def test_a_half_filled_cache_completes_itself(half_filled):
    assert len(load_sentence_model().tokenizer) == 30_522
    assert (half_filled / "tokenizer.json").exists()
    assert half_filled.name == hub.revision(SENTENCE_MODEL)


def test_it_is_an_error_only_where_the_hub_cannot_be_reached(half_filled, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(OSError, match=r"connection to huggingface\.co"):
            load_sentence_model()
    load_sentence_model()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert len(load_sentence_model().tokenizer) == 30_522


@pytest.mark.parametrize("name", [TEXT_MODEL, SENTENCE_MODEL])
def test_a_folder_with_no_vocabulary_is_refused(tmp_path, name):
    shutil.copy(hub.model_file(name, "config.json"), tmp_path)
    with pytest.raises(OSError, match="cannot load the model"):
        hub.load_pretrained(AutoTokenizer.from_pretrained, str(tmp_path))


def test_weights_of_another_network_are_never_filled_up_at_random(tmp_path):
    small = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "sam", "vision_config": small}))
    shutil.copy(WeightStore().path("hole_detector"), tmp_path / "model.safetensors")
    with pytest.raises(OSError, match="weights of a SamModel"):
        hub.load_network(SamModel, str(tmp_path))


def test_a_download_that_breaks_off_names_its_remedy(monkeypatch):
    class Broken(Exception):
        pass

    def download(*arguments, **options):
        raise Broken("peer closed connection")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(OSError, match=r"t5-small.*peer closed connection.*check the name"):
        hub.load_pretrained(AutoTokenizer.from_pretrained, TEXT_MODEL)


def test_a_folders_revision_changes_with_its_files(tmp_path):
    (weights := Path(tmp_path, "model.safetensors")).write_bytes(b"1")
    before = hub.revision(str(tmp_path))
    assert hub.revision(str(tmp_path)) == before
    os.utime(weights, (0, 0))
    assert hub.revision(str(tmp_path)) != before


def test_weights_load_whatever_the_library_calls_its_network():
    shipped = WeightStore().tensors("identifier")
    renamed = {name.replace(".0.model.", ".0.auto_model."): tensor for name, tensor in shipped.items()}
    loaded = trainable_state(load_trainable_state(Identifier(), renamed))
    assert renamed.keys() != shipped.keys()
    assert all(torch.equal(loaded[name].half(), tensor) for name, tensor in shipped.items())


def test_private_names_of_pytorch_may_go(monkeypatch):
    assert perceptual._can_fuse.__wrapped__() == torch.backends.mkldnn.is_available()
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert not perceptual._can_fuse.__wrapped__()
    for name in ("get_capabilities", "_is_avx512_bf16_supported"):
        monkeypatch.delattr(torch.cpu, name, raising=False)
    assert precision.fast_dtype(torch.device("cpu")) == torch.float32
