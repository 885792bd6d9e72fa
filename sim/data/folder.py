"""Image data sets on disk: DIR/<identity>/<view>.<png|jpg|...>, each with an optional <view>.mask.png."""

import glob
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from sim.data.images import is_mask, is_picture, natural_order, read_image, read_view, write_image
from sim.data.views import Subject, View
from sim.support.ownership import outputs_in

MAX_IMAGES = 100_000
SHORTEST_SIDE = 16

Segment = Callable[[Sequence[torch.Tensor]], list[torch.Tensor]]


@dataclass(frozen=True)
class Photo:
    """A picture's file, and its mask's if it has one."""

    image: Path
    mask: Path | None


def find_pictures(folder: Path, pattern: str = "**/*") -> list[Path]:
    """The photos and masks under `folder`, in natural order. Hidden files and our commands' outputs are left out."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    outputs = cache(outputs_in)
    found = []
    photos = 0
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):  # Unlike Path.glob, it follows links.
        path = folder / name
        if is_picture(path) and path not in outputs(path.parent):
            found.append(path)
            if not is_mask(path):
                photos += 1
        if photos > MAX_IMAGES:
            raise ValueError(f"{folder} holds more than {MAX_IMAGES:,} images")
    if not photos:
        where = " in <identity>/<view>.png" if pattern == "*/*" else ""
        raise ValueError(f"{folder} holds no images{where}, semveil's own figures and scenes aside")
    return sorted(found, key=natural_order)


def find_images(folder: Path, pattern: str = "**/*") -> list[Path]:
    """`find_pictures`, less the masks."""
    return [path for path in find_pictures(folder, pattern) if not is_mask(path)]


def with_masks(images: Sequence[Path]) -> list[Photo]:
    """Each image with the mask that lies beside it, as view.mask.png or view.jpg.mask.png in any letter case."""

    @cache
    def masks_in(folder: Path) -> dict[str, Path]:
        return {path.stem.casefold(): path for path in folder.iterdir() if is_mask(path) and is_picture(path)}

    photos: list[Photo] = []
    owners: dict[Path, Path] = {}
    for image in (path for path in images if not is_mask(path)):
        if not image.is_file():
            raise ValueError(f"{image} is not a file")
        found = (masks_in(image.parent).get(f"{name}.mask".casefold()) for name in (image.name, image.stem))
        mask = next(filter(None, found), None)
        if mask and owners.setdefault(mask, image) != image:
            raise ValueError(f"two images share the mask {mask}: give them different names")
        photos.append(Photo(image, mask))
    if stray := [path for path in images if is_mask(path) and path not in owners]:  # A shell's * also gives the masks.
        raise ValueError(f"{stray[0]} is a mask, not a photo")
    return photos


def find_photos(folder: Path) -> dict[str, list[Photo]]:
    """The photos of each identity in `folder`. Nothing is read yet."""
    identities: dict[str, list[Photo]] = {}
    for photo in with_masks(find_images(folder, "*/*")):
        identities.setdefault(photo.image.parent.name, []).append(photo)
    return identities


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
