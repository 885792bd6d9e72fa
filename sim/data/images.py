"""Reading and writing pictures and masks."""

from pathlib import Path

import numpy as np
import torch
from natsort import natsort_keygen, ns
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor, to_pil_image

from sim.data.coco import Annotated
from sim.data.masks import read_mask
from sim.data.pixels import Picture, open_picture, shrunk
from sim.data.views import View
from sim.support.files import atomic

_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".gif"}
_SUFFIXES |= {".heic", ".heif", ".avif"}


natural_order = natsort_keygen(str, ns.IGNORECASE)
"""A sort key for paths, under which view2 comes before view10, in any letter case."""


def is_picture(path: Path) -> bool:
    """Whether `path` is a file with a picture's suffix, and is not hidden. Masks count too."""
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".") and path.is_file()


def _eight_bits(picture: Picture, path: Path) -> Image.Image:
    """Pillow's own conversion would clip deeper levels, where they must be scaled."""
    if picture.image.mode != "F":
        return picture.image
    if picture.white is None:
        raise ValueError(f"{path} holds floating-point pixels of unknown range: save it with 8 or 16 bits")
    levels = np.asarray(picture.image) * np.float32(255 / picture.white)
    if 0 < levels.max() < 2:
        raise ValueError(f"{path} uses under 1% of the depth that it declares, so it reads black: save it with 8 bits")
    return Image.fromarray(levels.round().astype(np.uint8))


def _colours(picture: Picture, path: Path, longest: int | None) -> torch.Tensor:
    image = _eight_bits(picture, path)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return pil_to_tensor(image.convert("RGB").resize(shrunk(image.size, longest), Image.Resampling.LANCZOS))


def as_floats(levels: torch.Tensor) -> torch.Tensor:
    """8-bit levels as an image in [0, 1]."""
    return levels.float().div_(255)


def read_levels(path: Path, longest: int | None = None) -> torch.Tensor:
    """A picture as it is displayed: uint8 [3, height, width], shrunk if a side exceeds `longest`."""
    return _colours(open_picture(path, longest), path, longest)


def read_image(path: Path, longest: int | None = None) -> torch.Tensor:
    """`read_levels`, in [0, 1]."""
    return as_floats(read_levels(path, longest))


def read_view(image_path: Path, mask: Path | Annotated, longest: int | None = None) -> View:
    """A picture and its mask, in which the object is bright. A shrunk mask keeps every pixel that it touches."""
    photo = open_picture(image_path, longest)
    covered = Image.fromarray(read_mask(mask, photo).astype(np.float32))
    touched = np.array(covered.resize(shrunk(photo.size, longest), Image.Resampling.BOX)) > 0
    return View(as_floats(_colours(photo, image_path, longest)), torch.from_numpy(touched))


def write_image(image: torch.Tensor, path: Path) -> None:
    """Save [channels, height, width] in [0, 1] with 8 bits."""
    with atomic(path) as scratch:
        to_pil_image((255 * image.float().clamp(0, 1)).round().byte()).save(scratch)
