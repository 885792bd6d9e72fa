"""Adding identities to a database file, and removing them. Only a few photos are in memory at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

import torch

from sim.blocks.choices import PHOTO_SIZE
from sim.blocks.toolkit import Toolkit
from sim.data.database_file import (
    MAX_IDENTITIES,
    MAX_REFERENCES,
    DatabaseFile,
    Reference,
    editing,
    name_key,
    reading,
    require_captioner,
    writing,
)
from sim.data.folder import find_photos, read_photos
from sim.data.pairing import Photo
from sim.enrolment.population import Survey, report_contents
from sim.support.cache import PERSONAL, forget_photos
from sim.support.progress import track

_BATCH = 6


def _find(folder: Path) -> dict[str, list[Photo]]:
    found = find_photos(folder)
    report_contents(folder, found)
    if max(map(len, found.values())) > MAX_REFERENCES:
        raise ValueError(f"a database takes {MAX_REFERENCES} photos of each identity at most")
    by_key = {name_key(name): photos for name, photos in found.items()}
    if len(by_key) < len(found):
        raise ValueError(f"two folders in {folder} have the same name, but for how an accent is stored")
    return by_key


def _references(name: str, photos: list[Photo], size: int, toolkit: Toolkit, survey: Survey) -> Iterator[Reference]:
    for start in range(0, len(photos), _BATCH):
        batch = photos[start : start + _BATCH]
        views = read_photos(batch, size, toolkit.segmenter.masks, toolkit.blocks.always_segments)
        for photo, view in zip(batch, views, strict=True):
            if not view.mask.any():
                raise ValueError(f"no object was found in {photo.image}: give that photo a mask, or leave it out")
        survey.add(name, views)
        for view, caption in zip(views, toolkit.captioner.caption([view.image for view in views]), strict=True):
            yield Reference((255 * view.image).round().byte(), view.mask, caption)


def _unchanged(name: str, new: Iterable[Reference], old: Iterable[Reference]) -> Iterator[Reference]:
    """`new`, which must show what `old` does."""
    for one, other in zip_longest(new, old):
        if not (one and other and torch.equal(one.levels, other.levels) and torch.equal(one.mask, other.mask)):
            raise ValueError(f"{name} is already enrolled from other photos: add --overwrite to replace them")
        yield one


def edit_database(
    path: Path, toolkit: Toolkit, photos: Path | None, remove: Sequence[str], size: int, overwrite: bool
) -> list[str]:
    """`update_database`, which returns only the names that the file then holds."""
    toolkit = toolkit.caching_in(PERSONAL)
    chosen = toolkit.blocks.name("captioner")
    if photos is None and not path.exists():
        raise ValueError(f"{path} is not a database file, so nothing can be removed from it")
    with editing(path), ExitStack() as old_file:
        stored = old_file.enter_context(reading(path)) if path.exists() else None
        kept = dict(stored.captions) if stored else {}
        for name in dict.fromkeys(map(name_key, remove)):
            if kept.pop(name, None) is None:
                raise ValueError(f"{path} holds no identity {name!r}")
        if stored and photos:
            require_captioner(stored.captioner, chosen)
        added = _find(photos) if photos else {}
        names = list(kept | added)
        if len(names) > MAX_IDENTITIES:
            raise ValueError(f"a database takes {MAX_IDENTITIES:,} identities at most")
        if remove:  # First, so that a kill cannot leave the identity in the cache and out of the database.
            forget_photos()
        survey = Survey(toolkit.describer)
        with writing(path, stored.captioner if stored else chosen) as writer:
            for name in track(names, "Enrolling"):
                new = _references(name, added.get(name, []), size, toolkit, survey)
                if stored and name not in added:
                    writer.add(name, stored.references(name))
                elif stored and name in kept and not overwrite:
                    writer.add(name, _unchanged(name, new, stored.references(name)))
                else:
                    writer.add(name, new)
            old_file.close()  # Windows cannot replace an open file.
        if added:
            survey.report()
    return names


def update_database(
    path: Path | str,
    toolkit: Toolkit,
    photos: Path | str | None = None,
    remove: Sequence[str] = (),
    size: int = PHOTO_SIZE,
    overwrite: bool = False,
) -> DatabaseFile:
    """Remove the identities named, add those of the folder `photos`, write the file in one step, and load it.

    Photos are shrunk so that no side exceeds `size` pixels. With `overwrite`, they replace an identity of their name.
    """
    names = [remove] if isinstance(remove, str) else remove
    edit_database(Path(path), toolkit, None if photos is None else Path(photos), names, size, overwrite)
    return DatabaseFile.read(path)
