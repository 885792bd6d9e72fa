"""Image data sets on disk: finding their photos and identities, reading them, and writing them."""

import glob
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import torch

from sim.data.images import is_picture, natural_order, read_image, read_view, write_image
from sim.data.pairing import PHOTO_FOLDER, Pairing, Photo
from sim.data.views import Subject, View
from sim.support.ownership import outputs_in

MAX_IMAGES = 100_000
SHORTEST_SIDE = 16

Segment = Callable[[Sequence[torch.Tensor]], list[torch.Tensor]]

_CAMERA_NAMES = re.compile(r"(img|dsc[fn]?|pxl|dji|image|photo|frame|view)", re.IGNORECASE)
_SPLIT_NAMES = re.compile(r"(train|val|valid|test)(ing|ation)?\d*", re.IGNORECASE)
_NUMBER = r"[-_ ]+\(?\d+\)?"


def _matching(folder: Path, *patterns: str) -> list[Photo]:
    """The photos that match, in natural order. Hidden files and our commands' outputs are left out."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    outputs = cache(outputs_in)
    # Unlike Path.glob, this follows links.
    paths = (folder / name for pattern in patterns for name in glob.iglob(pattern, root_dir=folder, recursive=True))
    pictures = list(
        islice((path for path in paths if is_picture(path) and path not in outputs(path.parent)), 2 * MAX_IMAGES + 1)
    )
    photos = Pairing().photos(sorted(set(pictures), key=natural_order)) if len(pictures) <= 2 * MAX_IMAGES else None
    if photos is None or len(photos) > MAX_IMAGES:
        raise ValueError(f"{folder} holds more than {MAX_IMAGES:,} images")
    return photos


def all_photos(folder: Path) -> list[Photo]:
    """Every photo under `folder`, at any depth, with its mask."""
    if not (photos := _matching(folder, "**/*")):
        raise ValueError(f"{folder} holds no images, semveil's own figures and scenes aside")
    return photos


def _grouped(photos: Sequence[Photo], identity: Callable[[Path], str]) -> dict[str, list[Photo]]:
    groups: dict[str, list[Photo]] = {}
    for photo in photos:
        groups.setdefault(identity(photo.image), []).append(photo)
    return groups


def _named_by_object(folder: Path, photos: Sequence[Photo]) -> dict[str, list[Photo]]:
    """Files such as mug_1.png or obj1__15.png: the identity, and then the view's number."""
    remedy = "put each identity's photos in a folder of its own"
    for photo in photos:
        named = re.fullmatch(rf"(.+?)(?:{_NUMBER})+", photo.image.stem)
        if not named or _CAMERA_NAMES.fullmatch(named[1]):
            raise ValueError(f"cannot tell which object {photo.image} shows: name it OBJECT_NUMBER, or {remedy}")
    by_last = _grouped(photos, lambda path: re.sub(rf"{_NUMBER}$", "", path.stem))
    by_all = _grouped(photos, lambda path: re.sub(rf"(?:{_NUMBER})+$", "", path.stem))
    if len(by_last) != len(by_all) and not all("__" in photo.image.stem for photo in photos):
        raise ValueError(f"the names in {folder} could mean {len(by_all)} identities or {len(by_last)}: {remedy}")
    return by_last


def find_photos(folder: Path) -> dict[str, list[Photo]]:
    """The photos of each identity in `folder`. Nothing is read yet.

    They lie in <identity>/, <identity>/images/ or images/<identity>/, or else in `folder` itself and named by object.
    """

    def identity(image: Path) -> str:
        first, *others = image.relative_to(folder).parts[:-1]
        return others[0] if others and first.casefold() == PHOTO_FOLDER else first

    images = "".join(f"[{letter}{letter.upper()}]" for letter in PHOTO_FOLDER)
    identities = _grouped(_matching(folder, "*/*", f"*/{images}/*", f"{images}/*/*"), identity)
    if len(identities) > 1 and all(map(_SPLIT_NAMES.fullmatch, identities)):
        raise ValueError(
            f"{folder} holds the splits {', '.join(identities)}, and no identities: give one of those folders"
        )
    if [name.casefold() for name in identities] == [PHOTO_FOLDER]:
        return _named_by_object(folder, *identities.values())
    if identities or (identities := _named_by_object(folder, _matching(folder, "*"))):
        return identities
    raise ValueError(f"{folder} holds no images in <identity>/<view>.png, semveil's own figures and scenes aside")


def read_photos(photos: Sequence[Photo], longest: int, segment: Segment, always: bool = False) -> list[View]:
    """The photos, shrunk so that no side exceeds `longest`. Those with no mask, or `always` all, are segmented."""
    images = []
    masks = []
    for photo in photos:
        view = read_view(photo.image, photo.mask, longest) if photo.mask else None
        images.append(view.image if view else read_image(photo.image, longest))
        masks.append(view.mask if view else None)
        if (side := min(images[-1].shape[1:])) < SHORTEST_SIDE:
            raise ValueError(f"{photo.image} is only {side} pixels across at size {longest}, but needs {SHORTEST_SIDE}")
    wanted = [image for image, mask in zip(images, masks, strict=True) if always or mask is None]
    found = iter(segment(wanted) if wanted else [])
    return [
        View(image, next(found), mask) if always or mask is None else View(image, mask)
        for image, mask in zip(images, masks, strict=True)
    ]


def read_subjects(
    identities: dict[str, list[Photo]], longest: int, segment: Segment, always: bool = False
) -> list[Subject]:
    """`read_photos` for the result of `find_photos`."""
    views = iter(read_photos([photo for photos in identities.values() for photo in photos], longest, segment, always))
    return [Subject(name, tuple(next(views) for _ in photos)) for name, photos in identities.items()]


def write_subjects(subjects: Sequence[Subject], folder: Path) -> None:
    """The inverse of `read_subjects`."""
    for subject in subjects:
        for index, view in enumerate(subject.views):
            write_image(view.image, folder / subject.name / f"view{index}.png")
            write_image(view.mask[None], folder / subject.name / f"view{index}.mask.png")
