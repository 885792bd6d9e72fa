"""A user's photos in place of the renders that training would make."""

from pathlib import Path

from channels.seeds import numpy_stream
from sim.blocks.toolkit import Toolkit
from sim.data.folder import find_photos
from sim.data.render.rendered import Split
from sim.data.views import Subject
from sim.enrolment.population import read_folder, report_contents
from sim.support.hashes import fingerprint

_SIDE = 128
_VIEWS = 6
_FEWEST = 5


def _like_a_render(subject: Subject) -> Subject:
    """Six square views. Photos repeat where there are fewer, with the fourth never the first."""
    views = [view.padded(_SIDE, _SIDE) for view in subject.views if view.mask.any()]
    if len(views) < 2:
        raise ValueError(
            f"training needs two photos with an object in them of each identity, but {subject.name} has {len(views)}"
        )
    order = [min(place, len(views) - 1) if place <= 3 else place % len(views) for place in range(_VIEWS)]
    return Subject(subject.name, tuple(views[index] for index in order))


def training_photos(folder: Path, toolkit: Toolkit, seed: int) -> tuple[dict[Split, list[Subject]], str]:
    """The folder's identities, dealt to three disjoint splits; and a hash of their pixels."""
    found = find_photos(folder)
    report_contents(folder, found)
    if len(found) < _FEWEST:
        raise ValueError(f"{folder} holds {len(found)} identities, but training needs at least {_FEWEST}")
    subjects = read_folder({name: photos[:_VIEWS] for name, photos in found.items()}, _SIDE, toolkit)
    subjects = [_like_a_render(subjects[index]) for index in numpy_stream(seed, "splits").permutation(len(subjects))]
    calibration = max(2, len(subjects) // 10)
    eve = max(1, len(subjects) // 10)
    splits: dict[Split, list[Subject]] = {
        "calibration": subjects[:calibration],
        "eve": subjects[calibration : calibration + eve],
        "public": subjects[calibration + eve :],
    }
    views = [view for subject in subjects for view in subject.views]
    return splits, fingerprint(*(tensor for view in views for tensor in (view.image, view.mask)))
