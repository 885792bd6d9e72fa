import types
from functools import partial
from pathlib import Path
from urllib.error import URLError

import lpips
import pytest
import torch
from safetensors.torch import load_file, save_file
from torchvision.models import AlexNet

from models.perceptual import LpipsAgainst, load_lpips

ORIGINALS, IMAGES = torch.rand(2, 3, 3, 64, 80, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (None, 1e-3)])
def test_alexnet_lpips_equals_the_packages_own(tiny_alexnet, monkeypatch, dtype, tolerance):
    ours = load_lpips(str(tiny_alexnet))
    with torch.device("meta"):
        trunk = AlexNet()
    trunk.load_state_dict(load_file(tiny_alexnet / "model.safetensors"), strict=False, assign=True)
    monkeypatch.setattr(lpips.pretrained_networks, "tv", types.SimpleNamespace(alexnet=lambda pretrained: trunk))
    monkeypatch.setattr(torch, "load", partial(torch.load, weights_only=False))  # For the package's old file format.
    reference = lpips.LPIPS(net="alex", verbose=False).requires_grad_(False)
    if dtype is not None:
        monkeypatch.setattr("models.perceptual.fast_dtype", lambda device: dtype)
    distance = LpipsAgainst(ours, ORIGINALS)
    expected = reference(IMAGES, ORIGINALS, normalize=True).flatten()
    assert expected.min() > 0.05
    torch.testing.assert_close(distance.full(IMAGES), expected, atol=tolerance, rtol=0)
    assert not distance.full(ORIGINALS).any()

    reference.spatial, masks = True, torch.zeros(3, 64, 80, dtype=torch.bool)
    masks[:, 10:40, 30:70] = True
    spatial = reference(torch.where(masks[:, None], IMAGES, ORIGINALS), ORIGINALS, normalize=True)[:, 0]
    expected = spatial[masks].view(3, -1).mean(1)
    torch.testing.assert_close(distance.region(IMAGES, masks), expected, atol=tolerance, rtol=0)


def test_alexnet_comes_from_torchvisions_cache_or_names_its_remedy(tiny_alexnet, tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise URLError("no route")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    with pytest.raises(OSError, match=r"save https://\S+/alexnet-owt-7be5be79.pth in \S+checkpoints"):
        load_lpips("alexnet")
    torch.save(load_file(tiny_alexnet / "model.safetensors"), tmp_path / "hub/checkpoints/alexnet-owt-7be5be79.pth")
    torch.testing.assert_close(load_lpips("alexnet").state_dict(), load_lpips(str(tiny_alexnet)).state_dict())


def test_incomplete_or_damaged_weights_are_refused(tiny_alexnet, tmp_path):
    with pytest.raises(OSError, match="give a folder"):
        load_lpips(str(tmp_path))
    weights = load_file(tiny_alexnet / "model.safetensors")
    del weights["features.10.bias"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match="no VGG16 or AlexNet"):
        load_lpips(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="no VGG16 or AlexNet"):
        load_lpips(str(tmp_path))


def test_an_altered_calibration_file_is_not_opened(tiny_alexnet, tmp_path, monkeypatch):
    (tmp_path / "weights/v0.1").mkdir(parents=True)
    original = Path(lpips.__file__).parent / "weights/v0.1/alex.pth"
    (tmp_path / "weights/v0.1/alex.pth").write_bytes(original.read_bytes() + b" ")
    monkeypatch.setattr(lpips, "__file__", str(tmp_path / "__init__.py"))
    with pytest.raises(ValueError, match="reinstall lpips"):
        load_lpips(str(tiny_alexnet))
