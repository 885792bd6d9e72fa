"""Telling photos from masks, and finding each photo's mask, in the layouts in which data sets come."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sim.data.coco import Annotated, read_annotations
from sim.data.images import is_picture
from sim.data.pixels import open_picture

PHOTO_FOLDER = "images"
_PHOTO_FOLDERS = (PHOTO_FOLDER, "jpegimages")
_MASK_FOLDERS = ("masks", "maps", "mask", "segmentations", "annotations")
_DEPTH_FOLDERS = ("depths", "depth_masks")
_JPEG_SUFFIXES = (".jpg", ".jpeg", ".JPG", ".JPEG")
_MOST_MASK_COLOURS = 8
_ENDINGS_BESIDE = (".mask", "_mask", "-mask")
_ENDINGS_APART = ("", *_ENDINGS_BESIDE, "-map", "_map")


@dataclass(frozen=True)
class Photo:
    """A picture's file, and its mask if it has one."""

    image: Path
    mask: Path | Annotated | None

    @property
    def files(self) -> list[Path]:
        """Those that it is read from."""
        mask_file = self.mask.file if isinstance(self.mask, Annotated) else self.mask
        return [self.image, mask_file] if mask_file else [self.image]


def _entries(folder: Path) -> list[Path]:
    """A folder above the photos may be closed to us, and then holds nothing of theirs."""
    return sorted(folder.iterdir()) if os.access(folder, os.R_OK) else []


class Pairing:
    """Finds masks in any letter case. It lists each folder once, so make a new one when files may have changed."""

    def __init__(self) -> None:
        self._entries = cache(_entries)
        self._pictures = cache(self._pictures_in)
        self._subfolders = cache(self._subfolders_in)
        self._annotations = cache(self._annotations_in)
        self._is_mask_folder = cache(self._holds_masks)

    def _pictures_in(self, folder: Path) -> dict[str, Path]:
        return {path.stem.casefold(): path for path in self._entries(folder) if is_picture(path)}

    def _subfolders_in(self, folder: Path) -> dict[str, Path]:
        return {path.name.casefold(): path for path in self._entries(folder) if path.is_dir()}

    def _annotations_in(self, folder: Path) -> list[dict[tuple[str, ...], Annotated]]:
        places = filter(None, (folder, self._subfolders(folder).get("annotations")))
        files = [path for place in places for path in self._entries(place) if path.suffix.lower() == ".json"]
        return [read_annotations(path) for path in files if path.is_file() and not path.name.startswith(".")]

    def _twins(self, folder: Path, here: Sequence[str], there: Sequence[str]) -> Iterator[Path]:
        """The folders that differ from `folder` in having a name of `there` for one of `here`, up to two levels up."""
        for named in (folder, *folder.parents[:2]):
            below = folder.relative_to(named)
            if named.name.casefold() in here:
                twins = (self._subfolders(named.parent).get(name) for name in there)
                yield from (twin / below for twin in twins if twin and (twin / below).is_dir())

    def _mask_files(self, image: Path) -> Iterator[Path]:
        folder = image.parent
        inside = filter(None, map(self._subfolders(folder).get, _MASK_FOLDERS))
        apart = [*inside, *self._twins(folder, _PHOTO_FOLDERS, _MASK_FOLDERS)]
        if image.stem.casefold().endswith("_crop"):  # As in the Washington RGB-D set.
            yield from filter(None, [self._pictures(folder).get(f"{image.stem[:-5]}_maskcrop".casefold())])
        for place, endings in ((folder, _ENDINGS_BESIDE), *((place, _ENDINGS_APART) for place in apart)):
            stems = (f"{name}{ending}".casefold() for ending in endings for name in (image.name, image.stem))
            yield from filter(None, map(self._pictures(place).get, stems))
        if (twin := image.with_suffix(".png")) != image and self._is_mask_of_jpeg(twin):
            yield twin

    def _is_mask_of_jpeg(self, path: Path) -> bool:
        """0.png beside 0.jpg may be its mask or a second photo. Only a mask has so few colours."""
        if (
            path.suffix != ".png"
            or not path.is_file()
            or not any(path.with_suffix(one).is_file() for one in _JPEG_SUFFIXES)
        ):
            return False
        return open_picture(path).image.convert("RGBA").getcolors(_MOST_MASK_COLOURS) is not None

    def _holds_masks(self, folder: Path) -> bool:
        """A folder named masks may also be an identity of that name. It is not, if it has some photo's mask."""
        above = [folder.parent] if folder.name.casefold() in _MASK_FOLDERS else []
        photos = (
            path
            for place in (*above, *self._twins(folder, _MASK_FOLDERS, _PHOTO_FOLDERS))
            for path in self._pictures(place).values()
        )
        return any(mask.parent == folder for photo in photos for mask in self._mask_files(photo))

    def _is_photo(self, path: Path) -> bool:
        """All but masks and depth maps. gas_mask.png is a photo, unless a picture named gas lies beside it."""
        stem = path.stem.casefold()
        if stem.endswith(".mask") or self._is_mask_folder(path.parent) or self._is_mask_of_jpeg(path):
            return False
        if any(self._twins(path.parent, _DEPTH_FOLDERS, _PHOTO_FOLDERS)):
            return False
        if not (named := re.fullmatch(r"(.+)[_-](?:mask|depth)(crop)?", stem)):
            return True
        photo = f"{named[1]}_crop" if named[2] else named[1]
        return self._pictures(path.parent).keys().isdisjoint([photo, Path(photo).stem])

    def _annotated(self, image: Path) -> Annotated | None:
        """A file name may be given from the annotations' folder, or from one folder further in."""
        found: list[Annotated] = []
        for root in image.parents[:3]:
            inside, *rest = image.relative_to(root).parts
            for annotations in self._annotations(root):
                if exact := annotations.get(tuple(part.casefold() for part in (inside, *rest))):
                    found.append(exact)
                elif loose := annotations.get(tuple(part.casefold() for part in rest)):
                    namesakes = (folder.joinpath(*rest) for folder in self._subfolders(root).values())
                    if any(path != image and path.is_file() and self._is_photo(path) for path in namesakes):
                        raise ValueError(f"two images share the mask {loose}: name their folders in that file")
                    found.append(loose)
        if any(other.segmentations != found[0].segmentations for other in found):
            raise ValueError(f"{image} has different masks in {' and '.join(str(one.file) for one in found)}: keep one")
        return found[0] if found else None

    def photos(self, images: Sequence[Path]) -> list[Photo]:
        """Those of `images` that are no masks, each with its own. A mask's file counts before an annotation."""
        photos = []
        owners: dict[Path | Annotated, Path] = {}
        for image in images:
            if not image.is_file():
                raise ValueError(f"{image} is not a file")
            if self._is_photo(image.absolute()):
                mask = next(self._mask_files(image.absolute()), None) or self._annotated(image.absolute())
                if mask and owners.setdefault(mask, image) != image:
                    raise ValueError(f"two images share the mask {mask}: give them different names")
                photos.append(Photo(image, mask))
        return photos


def with_masks(images: Sequence[Path]) -> list[Photo]:
    """The photos of a command line, with their masks. A shell's * also gives masks, which must belong to those."""
    photos = Pairing().photos(images)
    known = {path.absolute() for photo in photos for path in photo.files}
    if stray := [path for path in images if path.absolute() not in known]:
        raise ValueError(f"{stray[0]} is a mask, not a photo")
    return photos
