"""Image data sets on disk: DIR/<identity>/<view>.<png|jpg|...>, each with <view>.mask.png."""

import glob
from collections.abc import Sequence
from pathlib import Path

from sim.scenes.files import is_mask, is_picture, natural_order, read_view, write_image
from sim.scenes.views import Subject

MAX_IMAGES = 100_000


def find_images(folder: Path, pattern: str = "**/*") -> list[Path]:
    """The pictures under `folder`, in natural order, less masks and hidden files and folders."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    found = []
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):  # Unlike Path.glob, it follows links.
        path = folder / name
        if is_picture(path) and not is_mask(path):
            found.append(path)
        if len(found) > MAX_IMAGES:
            raise ValueError(f"{folder} holds more than {MAX_IMAGES:,} images")
    if not found:
        where = " in <identity>/<view>.png" if pattern == "*/*" else ""
        raise ValueError(f"{folder} holds no images{where}")
    return sorted(found, key=natural_order)


def read_subjects(folder: Path, longest: int | None = None) -> list[Subject]:
    """Every identity in `folder`, with images shrunk so that no side exceeds `longest`."""
    images = find_images(folder, "*/*")
    masks = {
        (path.parent, path.stem.casefold()): path for path in folder.glob("*/*") if is_picture(path) and is_mask(path)
    }
    pairs: dict[str, list[tuple[Path, Path]]] = {}
    for image in images:
        # Both view.mask.png and view.jpg.mask.png are in use.
        mask = next(
            filter(None, (masks.get((image.parent, f"{name}.mask".casefold())) for name in (image.name, image.stem))),
            None,
        )
        if mask is None:
            raise ValueError(f"{image} has no mask: save one beside it as {image.stem}.mask.png")
        if any(mask == taken for _, taken in pairs.setdefault(image.parent.name, [])):
            raise ValueError(f"two images share the mask {mask}: give them different names")
        pairs[image.parent.name].append((image, mask))
    return [Subject(name, tuple(read_view(*pair, longest) for pair in views)) for name, views in pairs.items()]


def write_subjects(subjects: Sequence[Subject], folder: Path) -> None:
    """The inverse of `read_subjects`."""
    for subject in subjects:
        for index, view in enumerate(subject.views):
            write_image(view.image, folder / subject.name / f"view{index}.png")
            write_image(view.mask[None], folder / subject.name / f"view{index}.mask.png")
