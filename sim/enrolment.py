"""Adding identities to a database file, and removing them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from sim.choices import PHOTO_SIZE
from sim.database import Entry, enrol
from sim.database_file import MAX_IDENTITIES, MAX_REFERENCES, DatabaseFile, editing, name_key
from sim.population import read_folder, report_contents
from sim.scenes.folder import find_photos
from sim.toolkit import Toolkit


def _same(first: Entry, second: Entry) -> bool:
    return len(first.views) == len(second.views) and all(
        torch.equal(a.image, b.image) and torch.equal(a.mask, b.mask)
        for a, b in zip(first.views, second.views, strict=True)
    )


def _entries(photos: Path, toolkit: Toolkit, size: int) -> list[Entry]:
    found = find_photos(photos)
    report_contents(photos, found)
    if len(found) > MAX_IDENTITIES or max(map(len, found.values())) > MAX_REFERENCES:
        raise ValueError(
            f"a database takes {MAX_IDENTITIES:,} identities, and {MAX_REFERENCES} photos of each, at most"
        )
    if len({name_key(name) for name in found}) < len(found):
        raise ValueError(f"two folders in {photos} have the same name, but for how an accent is stored")
    subjects = read_folder(found, size, toolkit)
    for subject in subjects:
        for photo, view in zip(found[subject.name], subject.views, strict=True):
            if not view.mask.any():
                raise ValueError(f"no object was found in {photo.image}: give that photo a mask, or leave it out")
    return [replace(entry, name=name_key(entry.name)) for entry in enrol(subjects, toolkit)]


def update_database(
    path: Path | str,
    toolkit: Toolkit,
    photos: Path | str | None = None,
    remove: Sequence[str] = (),
    size: int = PHOTO_SIZE,
    overwrite: bool = False,
) -> DatabaseFile:
    """Remove the identities named, add those of the folder `photos`, and write the database in one step."""
    path, remove = Path(path), [remove] if isinstance(remove, str) else remove
    with editing(path):
        stored = (
            DatabaseFile.read(path) if path.exists() or photos is None else DatabaseFile([], toolkit.name("captioner"))
        )
        entries = {entry.name: entry for entry in stored.entries}
        for name in dict.fromkeys(map(name_key, remove)):
            if entries.pop(name, None) is None:
                raise ValueError(f"{path} holds no identity {name!r}")
        if photos is not None:
            stored.require_captioner(toolkit.name("captioner"))
            for entry in _entries(Path(photos), toolkit, size):
                if not (overwrite or _same(entry, entries.get(entry.name, entry))):
                    raise ValueError(
                        f"{entry.name} is already enrolled from other photos: add --overwrite to replace them"
                    )
                entries[entry.name] = entry
        if len(entries) > MAX_IDENTITIES:
            raise ValueError(f"a database takes {MAX_IDENTITIES:,} identities at most")
        updated = replace(stored, entries=list(entries.values()))
        updated.write(path)
    return updated
