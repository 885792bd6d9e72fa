"""Reading a mask so that it lies on its object, or refusing it."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from sim.data.coco import Annotated
from sim.data.pixels import Picture, open_picture, upright

_MOST_LABELS = 8  # More levels, reaching above the highest label, are a soft edge or compression noise.
_HIGHEST_LABEL = 100
_BLACK = 16
_FULL = 0.9


def _aligned(mask: Picture, photo: Picture, source: Path | Annotated) -> Image.Image:
    """A mask with no orientation tag may follow its photo as stored or as displayed. Only its size can tell."""
    image = mask.image
    if mask.orientation is None and photo.orientation not in (None, 1):
        if photo.orientation in (2, 3, 4) or photo.size[0] == photo.size[1]:
            raise ValueError(f"cannot tell whether the mask {source} is turned like its photo: save the photo upright")
        if image.size == photo.size[::-1]:
            image = upright(image, photo.orientation)
    if image.size != photo.size:
        raise ValueError("the mask {} is {}x{}, but its image is {}x{}".format(source, *image.size, *photo.size))
    return image


def _is_drawn_on_black(brightness: np.ndarray, opaque: np.ndarray) -> bool:
    """Whether the opaque part is a black sheet with a bright shape on it, and not the cut-out of an object."""
    sheet = np.ix_(opaque.any(1), opaque.any(0))
    rim = opaque & ~ndimage.binary_erosion(opaque)
    return bool(opaque[sheet].mean() > _FULL and (brightness[rim] < _BLACK).mean() > 0.5 and brightness.any())


def _levels(image: Image.Image) -> np.ndarray:
    """Brightness, or opacity for a cut-out on a transparent ground, whose dark parts are the object too."""
    if image.mode in ("F", "L") and not image.has_transparency_data:
        return np.asarray(image)
    *colours, alpha = map(np.asarray, image.convert("RGBA").split())
    brightness = np.where(alpha > 0, np.maximum.reduce(colours), 0)
    return brightness if alpha.all() or not alpha.any() or _is_drawn_on_black(brightness, alpha > 0) else alpha


def read_mask(source: Path | Annotated, photo: Picture) -> np.ndarray:
    """Boolean [height, width] at the photo's full size, true on the object."""
    mask = source.picture() if isinstance(source, Annotated) else open_picture(source)
    levels = _levels(_aligned(mask, photo, source))
    found = np.unique(levels)
    if not found[-1] > 0:
        raise ValueError(f"the mask {source} is empty: the object must be brighter than the background")
    labelled = len(found) > 1 and not mask.lossy and (len(found) <= _MOST_LABELS or 1 < found[-1] <= _HIGHEST_LABEL)
    covered = levels > (found[0] if labelled else found[-1] / 2)
    edge = np.concatenate([covered[0], covered[-1], covered[:, 0], covered[:, -1]])
    if edge.mean() > _FULL and not covered.all():
        raise ValueError(
            f"the mask {source} covers {covered.mean():.0%} of the picture and its whole edge: the background must be "
            "its darkest level, and the object brighter"
        )
    return covered
