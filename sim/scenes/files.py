"""Reading and writing pictures and masks."""

import re
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from torchvision.transforms.functional import pil_to_tensor, to_pil_image

from sim.cache import atomic
from sim.scenes.views import View

Size = tuple[int, int]  # Width and height.

MAX_PIXELS = 64_000_000
_MOST_LABELS = 8
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF")  # Not all of Pillow's: it reads EPS by running it.
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".gif"}
_SUFFIXES |= {".heic", ".heif", ".avif"}  # Unreadable, but photos: refused by name, not skipped as stray files.


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which view2 comes before view10, in any letter case."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).casefold()))]


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".") and path.is_file()


def is_mask(path: Path) -> bool:
    return path.stem.lower().endswith(".mask")


def _shrunk(size: Size, longest: int | None) -> Size:
    scale = min(1.0, (longest or max(size)) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _open(path: Path, longest: int | None = None) -> tuple[Image.Image, Size]:
    """The picture and its size in the file. A JPEG comes already shrunk, which saves most of its decoding."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path, formats=_FORMATS) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                size, (width, height) = picture.size, _shrunk(picture.size, longest)
                if draft := picture.draft(None, (2 * width, 2 * height)):
                    return picture.resize((width, height), Image.Resampling.LANCZOS, draft[1]), size
                picture.load()
                return picture, picture.size
    except Image.DecompressionBombError:
        raise ValueError(f"cannot read the image {path}: it has more than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise ValueError(f"cannot read the image {path}: it is damaged, or not one of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise ValueError(f"cannot read the image {path}: {error}") from error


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
    return _pixels(_open(path, longest)[0], path, longest)


def _upright_mask(path: Path, photo_size: Size, orientation: int) -> Image.Image:
    """A mask with no orientation tag may follow its photo as stored or as displayed; only its size can tell."""
    mask, _ = _open(path)
    if orientation in range(2, 9) and ExifTags.Base.Orientation not in mask.getexif():
        if orientation < 5 or photo_size[0] == photo_size[1]:
            raise ValueError(f"cannot tell whether {path} is turned like its photo: save the photo upright")
        if mask.size == photo_size:
            mask.getexif()[ExifTags.Base.Orientation] = orientation
    mask = ImageOps.exif_transpose(mask)
    width, height = photo_size[::-1] if orientation in range(5, 9) else photo_size
    if mask.size != (width, height):
        raise ValueError(f"the mask {path} is {mask.width}x{mask.height}, but its image is {width}x{height}")
    return mask


def _levels(mask: Image.Image) -> np.ndarray:
    """Brightness, or opacity for a cut-out on a transparent ground, whose dark parts are the object too."""
    if mask.mode.startswith(("I", "F")):
        return np.asarray(mask)
    *colours, alpha = map(np.asarray, mask.convert("RGBA").split())
    brightness = np.maximum.reduce(colours) * (alpha > 0)
    return alpha if not alpha.all() and brightness.any() else brightness


def read_view(image_path: Path, mask_path: Path, longest: int | None = None) -> View:
    """A picture and its mask, in which the object is bright. A shrunk mask keeps every pixel that it touches."""
    photo, size = _open(image_path, longest)
    mask = _upright_mask(mask_path, size, photo.getexif().get(ExifTags.Base.Orientation, 1))
    levels = _levels(mask)
    if levels.max() <= 0:
        raise ValueError(f"the mask {mask_path} is empty: the object must be brighter than the background")
    # A few levels are labels, and all of them are the object. Many are a soft edge or compression noise.
    found = np.unique(levels)
    cut = found[0] if 1 < len(found) <= _MOST_LABELS else found[-1] / 2
    covered = Image.fromarray((levels > cut).astype(np.float32))
    shrunk = covered.resize(_shrunk(mask.size, longest), Image.Resampling.BOX)
    return View(_pixels(photo, image_path, longest), torch.from_numpy(np.array(shrunk) > 0))


def write_image(image: torch.Tensor, path: Path) -> None:
    """Save [channels, height, width] in [0, 1] with 8 bits."""
    with atomic(path) as scratch:
        to_pil_image((255 * image.float().clamp(0, 1)).round().byte()).save(scratch)
