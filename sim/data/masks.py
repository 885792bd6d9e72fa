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
_SHEET = 0.7  # An opaque part that fills this share of the picture is no cut-out.
_MOST_OF_EDGE = 0.55
_STRAY_EDGE = 0.25  # A nearly black label on this share of the edge is background that is not quite 0.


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
    """Whether the opaque part is a bright shape on black, in two tones, and not the cut-out of an object."""
    dark = brightness < _BLACK
    two_toned = (dark | (brightness > int(brightness.max()) - _BLACK))[opaque].mean() > _FULL
    rim = opaque & ~ndimage.binary_erosion(opaque)
    return bool(two_toned and dark[rim].mean() > 0.5 and not dark.all())


def _levels(image: Image.Image, source: Path | Annotated) -> np.ndarray:
    """Brightness, or opacity for a cut-out on a transparent ground, whose dark parts are the object too."""
    if image.mode in ("F", "L") and not image.has_transparency_data:
        return np.asarray(image)
    *colours, alpha = map(np.asarray, image.convert("RGBA").split())
    brightness = np.where(alpha > 0, np.maximum.reduce(colours), 0)
    if alpha.all() or not alpha.any():
        if brightness.min() > brightness.max() / 2 and max(map(np.ptp, colours)) > brightness.max() / 2:
            raise ValueError(f"the mask {source} has only bright colours: draw the object on black")
        return brightness
    if not _is_drawn_on_black(brightness, alpha > 0):
        return alpha
    if (alpha > 0).mean() < _SHEET:
        raise ValueError(
            f"the mask {source} could mean its opaque part or its bright part: save it with no transparency"
        )
    return brightness


def _edge(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _looks_like_background(covered: np.ndarray) -> bool:
    """An object may touch the frame. It does not line most of the frame, or more of that than of the middle."""
    height, width = covered.shape
    middle = covered[height // 4 : height - height // 4, width // 4 : width - width // 4].mean()
    edge = _edge(covered).mean()
    return bool(not covered.all() and (edge > _FULL or (edge > _MOST_OF_EDGE and middle < edge)))


def read_mask(source: Path | Annotated, photo: Picture) -> np.ndarray:
    """Boolean [height, width] at the photo's full size, true on the object."""
    mask = source.picture() if isinstance(source, Annotated) else open_picture(source)
    levels = _levels(_aligned(mask, photo, source), source)
    found = np.unique(levels)
    if not found[-1] > 0:
        raise ValueError(f"the mask {source} is empty: the object must be brighter than the background")
    few = 1 < len(found) <= _MOST_LABELS
    if mask.lossy:  # Compression leaves levels that lie close together.
        labelled = few and np.diff(found).min() > _BLACK
    else:
        labelled = few or (len(found) > 1 and 1 < found[-1] <= _HIGHEST_LABEL)
    covered = levels > (found[0] if labelled else found[-1] / 2)
    nearly_black = covered & (levels < found[-1] / _BLACK)
    if _looks_like_background(covered) or (found[-1] > _HIGHEST_LABEL and _edge(nearly_black).mean() > _STRAY_EDGE):
        raise ValueError(
            f"the mask {source} covers {covered.mean():.0%} of the picture and {_edge(covered).mean():.0%} of its "
            "edge: the background must be its darkest level, and the object brighter"
        )
    return covered
