"""Rendered data sets, in splits that share no identity."""

from typing import Literal

import numpy as np
import torch

from channels.seeds import numpy_stream
from sim.data.render.categories import CATEGORIES
from sim.data.render.studio import Specimen, Studio, direction
from sim.data.views import REFERENCES_PER_IDENTITY, Subject, View
from sim.support.cache import GENERATED, Tensors
from sim.support.hashes import fingerprint
from sim.support.progress import track

Split = Literal["public", "eve", "calibration", "database", "distractor"]

RENDER_VERSION = 1  # Raise it with any change to what is drawn, so that cached renders are remade.


def pose(split: Split, index: int, view: int, seed: int) -> np.ndarray:
    """The unit vector from the object to the camera. Queries lie midway between the references' azimuths."""
    start_deg = numpy_stream(seed, "pose", split, index).uniform(0, 360)
    rng = numpy_stream(seed, "pose", split, index, view)
    slot_deg = 120 * view if view < REFERENCES_PER_IDENTITY else 120 * view + 60
    return direction(start_deg + slot_deg + rng.uniform(-15, 15), rng.uniform(12, 35))


def photographs(studio: Studio, split: Split, index: int, views: int, size: int, seed: int) -> Tensors:
    """`images` uint8 [views, 3, size, size] and boolean `masks` of one object, in its poses and rooms."""
    shots = [
        studio.photograph(pose(split, index, view, seed), size, numpy_stream(seed, "room", split, index, view))
        for view in range(views)
    ]
    images, masks = (torch.from_numpy(np.stack(column)) for column in zip(*shots, strict=True))
    return {"images": images.permute(0, 3, 1, 2), "masks": masks}


def subject_of(name: str, shots: Tensors) -> Subject:
    """The subject that `photographs` show."""
    return Subject(name, tuple(map(View, shots["images"] / 255, shots["masks"])))


def rendered_subject(split: Split, index: int, views: int = 6, size: int = 128, seed: int = 0) -> Subject:
    """One object of a split, rendered or read from the cache."""
    settings = (split, index, views, size, seed)
    category = index % len(CATEGORIES)

    def render() -> Tensors:
        return photographs(Specimen(category, numpy_stream(seed, "identity", split, index)), *settings)

    shots = GENERATED.tensors("renders", fingerprint(RENDER_VERSION, *settings), render)
    return subject_of(f"{CATEGORIES[category].__name__}-{split}-{index:04d}", shots)


def rendered_subjects(split: Split, identities: int, views: int = 6, size: int = 128, seed: int = 0) -> list[Subject]:
    """The first `identities` objects of a split."""
    return [
        rendered_subject(split, index, views, size, seed) for index in track(range(identities), f"Rendering {split}")
    ]
