"""A picture file's pixels, at the depth and in the orientation that the file declares."""

import struct
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, UnidentifiedImageError

register_heif_opener()

Size = tuple[int, int]  # Width and height.

MAX_PIXELS = 64_000_000
# Not all of Pillow's formats, since it reads EPS by running it.
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF", "HEIF")
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_WHITE_IS_ZERO = 0  # A value of TIFF's photometric interpretation.
_SIGNED = 2  # A value of its sample format.


@dataclass(frozen=True)
class Picture:
    """`image` is upright, and a JPEG may be shrunk already. `size` is the whole upright picture's.

    `orientation` is the file's EXIF tag, if it has one. `white` is the brightest level, where that is not 255.
    """

    image: Image.Image
    size: Size
    orientation: int | None
    white: int | None
    lossy: bool


def shrunk(size: Size, longest: int | None) -> Size:
    """`size`, scaled down if a side exceeds `longest`.

    >>> shrunk((400, 300), 100)
    (100, 75)
    """
    scale = min(1.0, (longest or max(size)) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def upright(image: Image.Image, orientation: int | None) -> Image.Image:
    """`image` as it is displayed under this EXIF orientation."""
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _orientation(image: Image.Image) -> int | None:
    """EXIF that cannot be parsed declares nothing, to us as to a viewer."""
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, TypeError, struct.error):
        return None
    return value if value in range(1, 9) else None


def _deep_levels(image: Image.Image) -> tuple[Image.Image, int]:
    """Grey of more than 8 bits with black at zero, and its white. Pillow gives a TIFF's numbers as they are stored."""
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    signed = tags.get(ExifTags.Base.SampleFormat, (1,))[0] == _SIGNED
    levels = np.asarray(image)
    if bits == 32 and not signed:
        levels = levels.view(np.uint32)
    if levels.min() < 0:
        raise ValueError("it holds negative levels, so its black is unknown: save it with 8 or 16 bits")
    white = 2 ** (bits - 1 if signed else bits) - 1
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        levels = white - levels
    return Image.fromarray(levels.astype(np.float32)), white


def _decoded(file: Image.Image, longest: int | None) -> Picture:
    if file.width * file.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if file.format == "PNG":
        file.load()  # Its EXIF may follow the pixels.
    orientation = file.info.get("original_orientation") or _orientation(file)  # A HEIC file comes turned already.
    width, height = shrunk(file.size, longest)
    size = file.size
    if draft := file.draft(None, (2 * width, 2 * height)):
        image = file.resize((width, height), Image.Resampling.LANCZOS, draft[1])
    else:
        file.load()
        image = file
        size = file.size
    image, white = _deep_levels(image) if image.mode.startswith("I") else (image, None)
    pending = _orientation(file)  # Loading a TIFF applies its tag and drops it.
    size = size[::-1] if pending in range(5, 9) else size
    return Picture(upright(image, pending), size, orientation, white, file.format in _LOSSY_FORMATS)


def open_picture(path: Path, longest: int | None = None) -> Picture:
    """Decode a file. A JPEG comes shrunk to `longest`, which saves most of the work."""
    try:
        # From a file object Pillow never maps the pixels into memory, which scrambles a turned TIFF.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
            return _decoded(Image.open(stream, formats=_FORMATS), longest)
    except Image.DecompressionBombError:
        raise ValueError(f"cannot read the image {path}: it has more than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise ValueError(f"cannot read the image {path}: it is damaged, or not one of {', '.join(_FORMATS)}") from None
    except Exception as error:  # Pillow fails on a damaged file with errors of every kind.
        raise ValueError(f"cannot read the image {path}: {error}") from error
