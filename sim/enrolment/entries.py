"""Making a database's entries from subjects in memory."""

from collections.abc import Iterable

from sim.blocks.toolkit import Toolkit
from sim.data.database import Entry
from sim.data.views import Subject


def enrol(subjects: Iterable[Subject], toolkit: Toolkit) -> list[Entry]:
    """An entry for each subject, with all its views as references."""
    subjects = list(subjects)
    for subject in subjects:
        for number, view in enumerate(subject.views, 1):
            if not view.mask.any():
                raise ValueError(f"no object was found in view {number} of {subject.name}: give it a mask")
    texts = iter(toolkit.captioner.caption([view.image for subject in subjects for view in subject.views]))
    return [Entry(subject.name, subject.views, tuple(next(texts) for _ in subject.views)) for subject in subjects]
