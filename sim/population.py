"""Who is enrolled and who is not, from renders or from a user's folder, and what that folder holds."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from channels.seeds import numpy_stream
from models.descriptor import descriptor_features
from sim.scenes.files import is_picture
from sim.scenes.folder import Photo, find_photos, read_subjects
from sim.scenes.views import REFERENCES_PER_IDENTITY, Subject, View
from sim.toolkit import Toolkit

_SURVEYED = 600


@dataclass(frozen=True)
class Population:
    """The `private` subjects, which are enrolled, and the `others`; and where their masks came from."""

    private: list[Subject]
    others: list[Subject]
    masks: str


def report_contents(folder: Path, identities: dict[str, list[Photo]]) -> None:
    """Say what a folder holds, before anything in it is read."""
    counts, photos = (
        [len(photos) for photos in identities.values()],
        [p for group in identities.values() for p in group],
    )
    unmasked = sum(photo.mask is None for photo in photos)
    each = f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    print(
        f"{folder}: {len(counts)} identities, {len(photos)} photos ({each} each), {unmasked} with no mask",
        file=sys.stderr,
    )
    for path in sorted(folder.iterdir()):
        if is_picture(path) or (path.is_dir() and path.name[0] not in "._" and path.name not in identities):
            print(f"Left out: {path.name}. Photos must lie in <identity>/<view>.jpg", file=sys.stderr)


def report_likeness(subjects: Sequence[Subject], toolkit: Toolkit) -> None:
    """Say how often a photo looks most like another of its own identity, and which identities are confused."""
    views = [(index, view) for index, subject in enumerate(subjects) for view in subject.views][:_SURVEYED]
    owners = torch.tensor([index for index, _ in views])
    paired = owners.bincount()[owners] > 1
    if empty := sorted({subjects[index].name for index, view in views if not view.mask.any()}):
        print(f"No object was found in a photo of: {', '.join(empty)}", file=sys.stderr)
    if not paired.any() or len(owners.unique()) < 2:
        print("Identifiable: unknown, since that takes two identities and two photos of one", file=sys.stderr)
        return
    features = descriptor_features(
        toolkit.describer.describe(*zip(*((v.image, v.mask) for _, v in views), strict=True))
    )
    nearest = owners[(features @ features.T).fill_diagonal_(-1).argmax(1)]
    wrong = paired & (nearest != owners)
    pairs = sorted({tuple(sorted(pair)) for pair in zip(owners[wrong].tolist(), nearest[wrong].tolist(), strict=True)})
    confused = "; ".join(f"{subjects[a].name} and {subjects[b].name}" for a, b in pairs[:5])
    share = f"{int((paired & ~wrong).sum())} of {int(paired.sum())} photos look most like their own identity"
    print(f"Identifiable: {share}" + (f". Confused: {confused}" if pairs else ""), file=sys.stderr)


def mask_source(photos: Sequence[Photo], toolkit: Toolkit) -> str:
    """Where the devices' masks come from, in words."""
    supplied = 0 if toolkit.always_segments else sum(photo.mask is not None for photo in photos)
    if supplied == len(photos):
        return "supplied with the data"
    return f"automatic ({toolkit.name('segmenter')})" + (
        f" for {len(photos) - supplied} of {len(photos)} photos" if supplied else ""
    )


def read_folder(identities: dict[str, list[Photo]], size: int, toolkit: Toolkit) -> list[Subject]:
    """A folder's identities, segmented where need be and reported on."""
    subjects = read_subjects(identities, size, toolkit.segmenter.masks, always=toolkit.always_segments)
    report_likeness(subjects, toolkit)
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
    from sim.scenes.rendered import rendered_subjects

    groups = [
        rendered_subjects("database", identities, views, size, seed),
        rendered_subjects("distractor", identities * others, views, size, seed),
    ]
    if not toolkit.always_segments:
        return Population(groups[0], groups[1], "exact, from the renderer")
    private, rest = ([_segmented(subject, toolkit) for subject in group] for group in groups)
    return Population(private, rest, f"automatic ({toolkit.name('segmenter')})")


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
    names, count = list(found), min(identities, 4 * len(found) // 5)
    order = numpy_stream(seed, "enrolment").permutation(len(names)).tolist()
    left_out = order[count:] if others else []
    chosen = {names[index]: found[names[index]] for index in (*sorted(order[:count]), *sorted(left_out))}
    subjects = read_folder(chosen, size, toolkit)
    return Population(
        subjects[:count], subjects[count:], mask_source([p for group in chosen.values() for p in group], toolkit)
    )
