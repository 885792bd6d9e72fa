import json
import math
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from channels.seeds import torch_stream
from models.captioner import VlmCaptioner
from models.crops import Window
from models.denoiser import Denoiser
from models.identifier import contrastive_loss, match_scores
from models.jscc import DeepJscc
from models.masking import HoleDetector, cut_out
from models.perceptual import LpipsAgainst, load_lpips
from models.precision import full_precision
from models.prompts import PromptReader
from models.recovery import DiffusionRecoverer
from models.store import MANIFEST, SHIPPED, WeightStore, open_weights, trainable_state
from models.symbols import unit_power_symbols
from models.text_codec import TextDecoder


def pictures(count, height=48, width=48, seed=0):
    coarse = torch.rand(count, 3, 4, 4, generator=torch_stream(seed))
    return torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")


def box(count):
    masks = torch.zeros(count, 48, 48, dtype=torch.bool)
    masks[:, 10:30, 14:38] = True
    return masks


@pytest.fixture(scope="module")
def codec():
    return WeightStore().load("image_codec", DeepJscc()).requires_grad_(False)


@given(scales=st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=4))
def test_each_message_has_unit_power_whatever_else_is_in_the_batch(scales):
    features = torch.randn(len(scales), 64, generator=torch_stream(0)) * torch.tensor(scales)[:, None]
    assert unit_power_symbols(features).abs().square().mean(1).tolist() == pytest.approx([1] * len(scales), rel=1e-4)


def test_an_all_zero_latent_stays_finite():
    assert not unit_power_symbols(torch.zeros(1, 8)).any()


def test_the_ratio_counts_complex_symbols(codec):
    assert codec.encode(pictures(2, 128, 128)).shape == (2, 1024)


@given(height=st.integers(1, 90), width=st.integers(1, 90))
def test_the_codec_takes_any_size(codec, height, width):
    image = pictures(1, height, width)
    symbols = codec.encode(image)
    assert symbols.shape[1] == 16 * math.ceil(height / 16) * math.ceil(width / 16)
    decoded = codec.decode(symbols, torch.full(symbols.shape, 0.01), (height, width))
    assert decoded.shape == image.shape
    assert (decoded - image).abs().mean() < 0.2


def test_cutting_out_hides_the_pixels_under_the_mask_and_no_others(codec):
    first, masks = pictures(2), box(2)
    inside, outside = (torch.where(where[:, None], pictures(2, seed=1), first) for where in (masks, ~masks))
    symbols = codec.encode(cut_out(first, masks))
    assert not torch.equal(codec.encode(first), codec.encode(inside))
    assert torch.equal(symbols, codec.encode(cut_out(inside, masks)))
    assert not torch.equal(symbols, codec.encode(cut_out(outside, masks)))


def test_matching_takes_the_best_reference_and_the_mean_device():
    queries = torch.tensor([[[1.0, 0.0], [0.0, 1.0]]])
    references = torch.tensor([[[1.0, 0.0], [0.6, 0.8]], [[-1.0, 0.0], [0.0, 1.0]]])
    assert match_scores(queries, references)[0].tolist() == pytest.approx([0.9, 0.5])


def test_the_contrastive_loss_leaves_the_anchor_out():
    assert float(contrastive_loss(torch.eye(2), torch.eye(2), 0.5)) == pytest.approx(math.log(1 + 2 / math.e**2))


@given(top=st.integers(0, 30), left=st.integers(0, 50), height=st.integers(1, 30), width=st.integers(1, 30))
def test_a_window_holds_its_mask_and_goes_back_where_it_was(top, left, height, width):
    mask, image = torch.zeros(40, 60, dtype=torch.bool), pictures(1, 40, 60)[0]
    mask[top : top + height, left : left + width] = True
    window = Window.around(mask)
    torch.testing.assert_close(window.place(window.cut(image, window.side), 40, 60)[:, mask], image[:, mask])


def test_recovery_paints_only_the_hole_and_never_looks_into_it():
    recoverer, masks = DiffusionRecoverer(WeightStore().load("denoiser", Denoiser()), PromptReader(), 2), box(2)
    captions = ["This is a red suitcase.", "This is a green suitcase."]
    images = cut_out(pictures(2), masks)
    painted = recoverer.recover(images, masks, captions, None, torch_stream(0))
    assert torch.equal(painted[..., :8, :], images[..., :8, :])
    uncut = recoverer.recover(pictures(2), masks, captions, None, torch_stream(0))
    assert not torch.equal(images, pictures(2))
    assert torch.equal(uncut, painted)
    (red, not_green, _), (not_red, green, _) = painted[..., 14:26, 18:34].mean((2, 3))
    assert red > not_red + 0.15
    assert green > not_green + 0.15


def test_lpips_equals_the_packages_own():
    metric, originals, images = load_lpips(), pictures(3), pictures(3, seed=1)
    ours = LpipsAgainst(metric, originals)
    torch.testing.assert_close(
        ours.full(images), metric(images, originals, normalize=True).flatten(), atol=3e-3, rtol=0
    )
    metric.spatial, masks = True, box(3)
    spatial = metric(torch.where(masks[:, None], images, originals), originals, normalize=True)[:, 0]
    torch.testing.assert_close(ours.region(images, masks), spatial[masks].view(3, -1).mean(1), atol=3e-3, rtol=0)
    assert not ours.region(torch.where(masks[:, None], originals, images), masks).any()


def test_eves_text_decoder_has_at_least_the_servers_capacity():
    eve, server = (sum(map(torch.numel, trainable_state(TextDecoder(key_bits)).values())) for key_bits in (0, 512))
    assert eve >= server


def test_a_missing_model_names_its_remedy(tmp_path):
    with pytest.raises(OSError, match="give a folder"):
        VlmCaptioner(model=str(tmp_path)).caption(list(pictures(1)))


def test_the_shipped_weights_match_their_hashes_and_their_budget():
    store = open_weights(None)
    assert {path.stem for path in SHIPPED.glob("*.safetensors")} == store.entries().keys()
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 25e6


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "hole_detector.safetensors").unlink(), "missing"),
        (lambda folder: (folder / "hole_detector.safetensors").write_bytes(b"x"), "corrupt"),
        (lambda folder: (folder / MANIFEST).write_text("{"), "corrupt"),
        (lambda folder: (folder / MANIFEST).write_text(json.dumps({"format_version": 9, "files": {}})), "version 9"),
    ],
)
def test_damaged_weights_are_refused(tmp_path, damage, message):
    for name in (MANIFEST, "hole_detector.safetensors"):
        shutil.copy(SHIPPED / name, tmp_path)
    damage(tmp_path)
    with pytest.raises(ValueError, match=message):
        WeightStore(tmp_path).load("hole_detector", HoleDetector())


def test_weights_trained_against_other_weights_are_refused(tmp_path):
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "baseline_codec.safetensors", tmp_path / "image_codec.safetensors")
    manifest = json.loads((tmp_path / MANIFEST).read_text())
    manifest["files"]["image_codec"] = manifest["files"]["baseline_codec"]
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match=r"eve_image_decoder.*against another image_codec"):
        open_weights(tmp_path)


def test_weights_of_another_network_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        WeightStore().load("hole_detector", DeepJscc())


@pytest.mark.parametrize(("height", "width"), [(250, 300), (17, 1000)])
def test_a_picture_is_coded_in_tiles_as_it_is_whole(codec, monkeypatch, height, width):
    def through():
        symbols = codec.encode(image)
        return symbols, codec.decode(symbols, torch.full(symbols.shape, 0.01), (height, width))

    image = torch.rand(1, 3, height, width, generator=torch_stream(0))
    with full_precision():
        whole = through()
        monkeypatch.setattr("models.tiles._TILE_CELLS", 7)
        torch.testing.assert_close(through(), whole, atol=1e-4, rtol=0)
