"""Reading and writing pictures and masks."""

import re
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps
from torchvision.transforms.functional import pil_to_tensor, to_pil_image

from sim.cache import atomic
from sim.scenes.views import View

MAX_PIXELS = 64_000_000
_MOST_LABELS = 8
_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".gif"}


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which view2 comes before view10, in any letter case."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).casefold()))]


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".") and path.is_file()


def is_mask(path: Path) -> bool:
    return path.stem.lower().endswith(".mask")


def _open(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
                picture.load()
                return picture
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"cannot read the image {path}: {error}") from error


def _shrunk(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    scale = min(1.0, (longest or max(size)) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _pixels(picture: Image.Image, path: Path, longest: int | None) -> torch.Tensor:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode == "F":
        raise ValueError(f"{path} holds floating-point pixels of unknown range: save it with 8 or 16 bits")
    if picture.mode.startswith("I"):
        picture = Image.fromarray((np.asarray(picture) / 257).round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return pil_to_tensor(picture.convert("RGB").resize(_shrunk(picture.size, longest), Image.Resampling.LANCZOS)) / 255


def read_image(path: Path, longest: int | None = None) -> torch.Tensor:
    """A picture as it is displayed: [3, height, width] in [0, 1], shrunk if a side exceeds `longest`."""
    return _pixels(_open(path), path, longest)


def _upright_mask(mask: Image.Image, photo: Image.Image, path: Path) -> Image.Image:
    """A mask with no orientation tag may follow its photo as stored or as displayed; only its size can tell."""
    tag = ExifTags.Base.Orientation
    orientation = photo.getexif().get(tag, 1)
    if orientation in range(2, 9) and tag not in mask.getexif():
        if orientation < 5 or photo.width == photo.height:
            raise ValueError(f"cannot tell whether {path} is turned like its photo: save the photo upright")
        if mask.size == photo.size:
            mask.getexif()[tag] = orientation
    return ImageOps.exif_transpose(mask)


def read_view(image_path: Path, mask_path: Path, longest: int | None = None) -> View:
    """A picture and its mask, in which the object is bright. A shrunk mask keeps every pixel that it touches."""
    photo = _open(image_path)
    mask, size = _upright_mask(_open(mask_path), photo, mask_path), ImageOps.exif_transpose(photo).size
    if mask.size != size:
        raise ValueError(f"the mask {mask_path} is {mask.width}x{mask.height}, but its image is {size[0]}x{size[1]}")
    if mask.mode in ("I", "I;16", "I;16B", "F"):
        levels = np.asarray(mask, dtype=np.float32)
    else:
        colours = np.asarray(mask.convert("RGBA"))
        levels = colours[..., :3].max(-1).astype(np.float32) * colours[..., 3]
    if levels.max() <= 0:
        raise ValueError(f"the mask {mask_path} is empty: the object must be brighter than the background")
    # A few levels are labels, and all of them are the object. Many are a soft edge or compression noise.
    found = np.unique(levels)
    cut = found[0] if 1 < len(found) <= _MOST_LABELS else found[-1] / 2
    covered = Image.fromarray((levels > cut).astype(np.float32))
    shrunk = covered.resize(_shrunk(size, longest), Image.Resampling.BOX)
    return View(_pixels(photo, image_path, longest), torch.from_numpy(np.array(shrunk) > 0))


def write_image(image: torch.Tensor, path: Path) -> None:
    """Save [channels, height, width] in [0, 1] with 8 bits."""
    with atomic(path) as scratch:
        to_pil_image((255 * image.float()).round().byte()).save(scratch)
