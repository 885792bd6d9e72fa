"""Who is enrolled and who is not, from renders or from a user's folder, and what that folder holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from channels.seeds import numpy_stream
from models.descriptor import descriptor_features
from sim.blocks.perception import CachedDescriber
from sim.blocks.toolkit import Toolkit
from sim.data.folder import find_photos, read_subjects
from sim.data.images import is_picture
from sim.data.pairing import Photo
from sim.data.views import REFERENCES_PER_IDENTITY, Subject, View
from sim.support.text import remark

_SURVEYED = 600


@dataclass(frozen=True)
class Population:
    """The `private` subjects, which are enrolled, and the `others`; and the source of their masks."""

    private: list[Subject]
    others: list[Subject]
    masks: str
    models: dict[str, str] = field(default_factory=dict)


def report_contents(folder: Path, identities: dict[str, list[Photo]]) -> None:
    """Say what a folder holds, before anything in it is read."""
    counts = [len(photos) for photos in identities.values()]
    photos = [p for group in identities.values() for p in group]
    unmasked = sum(photo.mask is None for photo in photos)
    each = f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    remark(f"{folder}: {len(counts)} identities, {len(photos)} photos ({each} each), {unmasked} with no mask")
    used = {Path(os.path.relpath(path, folder)).parts[0] for photo in photos for path in photo.files}
    for path in sorted(folder.iterdir()):
        if (is_picture(path) or (path.is_dir() and path.name[0] not in "._")) and path.name not in used:
            remark(f"Left out: {path.name}. Photos must lie in <identity>/<view>.jpg")


@dataclass
class Survey:
    """How often a photo looks most like another of its own identity. It keeps descriptors, and no photo."""

    describer: CachedDescriber
    _names: list[str] = field(default_factory=list)
    _descriptors: list[bytes] = field(default_factory=list)

    def add(self, name: str, views: Sequence[View]) -> None:
        """Take in some photos of the identity `name`, unless the survey is full."""
        views = views[: _SURVEYED - len(self._names)]
        self._names += [name] * len(views)
        self._descriptors += self.describer.describe([view.image for view in views], [view.mask for view in views])

    def report(self) -> None:
        """Say that share, and which identities are confused."""
        names = list(dict.fromkeys(self._names))
        owners = torch.tensor([names.index(name) for name in self._names])
        paired = owners.bincount()[owners] > 1
        if not paired.any() or len(names) < 2:
            remark("Identifiable: unknown, since that takes two identities and two photos of one")
            return
        features = descriptor_features(self._descriptors)
        nearest = owners[(features @ features.T).fill_diagonal_(-1).argmax(1)]
        wrong = paired & (nearest != owners)
        mistakes = zip(owners[wrong].tolist(), nearest[wrong].tolist(), strict=True)
        pairs = sorted({(min(pair), max(pair)) for pair in mistakes})
        confused = "; ".join(f"{names[a]} and {names[b]}" for a, b in pairs[:5])
        share = f"{int((paired & ~wrong).sum())} of {int(paired.sum())} photos look most like their own identity"
        remark(f"Identifiable: {share}" + (f". Confused: {confused}" if pairs else ""))


def segmenter_used(photos: Sequence[Photo], toolkit: Toolkit) -> dict[str, str]:
    """The segmenter under its role, if any of these photos needs it."""
    needed = toolkit.blocks.always_segments or any(photo.mask is None for photo in photos)
    return {"segmenter": toolkit.blocks.name("segmenter")} if needed else {}


def mask_source(photos: Sequence[Photo], toolkit: Toolkit) -> str:
    """Where the devices' masks come from, in words."""
    supplied = 0 if toolkit.blocks.always_segments else sum(photo.mask is not None for photo in photos)
    if supplied == len(photos):
        return "supplied with the data"
    automatic = f"automatic ({toolkit.blocks.name('segmenter')})"
    return f"{automatic} for {len(photos) - supplied} of {len(photos)} photos" if supplied else automatic


def read_folder(identities: dict[str, list[Photo]], size: int, toolkit: Toolkit) -> list[Subject]:
    """A folder's identities, segmented where need be and reported on."""
    subjects = read_subjects(identities, size, toolkit.segmenter.masks, always=toolkit.blocks.always_segments)
    if empty := [subject.name for subject in subjects if not all(view.mask.any() for view in subject.views)]:
        remark(f"No object was found in a photo of: {', '.join(empty)}")
    survey = Survey(toolkit.describer)
    for subject in subjects:
        survey.add(subject.name, subject.views)
    survey.report()
    return subjects


def _segmented(subject: Subject, toolkit: Toolkit) -> Subject:
    masks = toolkit.segmenter.masks([view.image for view in subject.views])
    return replace(
        subject, views=tuple(View(view.image, mask, view.mask) for view, mask in zip(subject.views, masks, strict=True))
    )


def rendered_population(
    toolkit: Toolkit, identities: int, size: int, seed: int, others: bool, views: int = 6
) -> Population:
    """With `others`, as many unenrolled look-alikes again."""
    from sim.data.render.rendered import rendered_subjects

    private = rendered_subjects("database", identities, views, size, seed)
    rest = rendered_subjects("distractor", identities if others else 0, views, size, seed)
    if not toolkit.blocks.always_segments:
        return Population(private, rest, "exact, from the renderer")
    private = [_segmented(subject, toolkit) for subject in private]
    rest = [_segmented(subject, toolkit) for subject in rest]
    return Population(private, rest, f"automatic ({toolkit.blocks.name('segmenter')})", segmenter_used([], toolkit))


def folder_population(
    toolkit: Toolkit, folder: Path, identities: int, size: int, seed: int, others: bool
) -> Population:
    """Up to `identities` are enrolled, and at least a fifth left out. Those are read only if `others` are wanted."""
    found = find_photos(folder)
    report_contents(folder, found)
    for name, photos in found.items():
        if len(photos) <= REFERENCES_PER_IDENTITY:
            raise ValueError(
                f"{folder / name} has {len(photos)} images, but needs {REFERENCES_PER_IDENTITY} "
                "to enrol and at least one more to query"
            )
    if len(found) < 2:
        raise ValueError(f"{folder} holds one identity, but needs at least two: a fifth are left out as distractors")
    names = list(found)
    count = min(identities, 4 * len(found) // 5)
    order = numpy_stream(seed, "enrolment").permutation(len(names)).tolist()
    left_out = order[count:] if others else []
    chosen = {names[index]: found[names[index]] for index in (*sorted(order[:count]), *sorted(left_out))}
    subjects = read_folder(chosen, size, toolkit)
    photos = [photo for group in chosen.values() for photo in group]
    return Population(subjects[:count], subjects[count:], mask_source(photos, toolkit), segmenter_used(photos, toolkit))
