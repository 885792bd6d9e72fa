import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sim import Study
from sim.scenes.evaluation import query_scenes
from sim.scenes.folder import find_photos, read_subjects, write_subjects
from sim.scenes.rendered import pose, rendered_subject, rendered_subjects
from sim.scenes.views import Subject, View


def plain_subject(name, views, height=32):
    return Subject(
        name, tuple(View(torch.full((3, height, 32), n / 255), torch.ones(height, 32) > 0) for n in range(views))
    )


def test_every_category_fills_the_stated_share_of_the_frame():
    subjects = rendered_subjects("distractor", 13, views=1)
    assert len({subject.name.split("-")[0] for subject in subjects}) == 13
    assert all(0.10 <= subject.views[0].mask.float().mean() <= 0.40 for subject in subjects)


@given(index=st.integers(0, 5000), seed=st.integers(0, 99))
def test_queries_are_twenty_degrees_from_every_reference(index, seed):
    for reference, query in itertools.product(range(3), range(3, 9)):
        assert pose("database", index, reference, seed) @ pose("database", index, query, seed) < math.cos(
            math.radians(20)
        )


def test_splits_and_seeds_give_other_objects():
    masks = [
        rendered_subject(split, 0, 1, 32, seed).views[0].mask
        for split, seed in (("public", 0), ("eve", 0), ("public", 1))
    ]
    assert not any(torch.equal(*pair) for pair in itertools.combinations(masks, 2))


def test_a_written_data_set_reads_back_despite_stray_files(tmp_path):
    written = [plain_subject("tasse à $5", 12)]
    write_subjects(written, tmp_path)
    for stray in (".DS_Store", "tasse à $5/._view0.png", "tasse à $5/notes.txt"):
        (tmp_path / stray).write_text("x")
    (tmp_path / "tasse à $5/view1.png").rename(tmp_path / "tasse à $5/VIEW1.PNG")
    (read,) = read_subjects(find_photos(tmp_path), 128, None)
    assert read.name == written[0].name
    assert all(torch.equal(a.image, b.image) for a, b in zip(read.views, written[0].views, strict=True))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "view0.png").write_bytes(b"not a picture"), "cannot read the image"),
        (lambda folder: Image.new("L", (30, 20), 1).save(folder / "view0.mask.png"), "30x20"),
        (lambda folder: Image.new("L", (32, 32)).save(folder / "view0.mask.png"), "is empty"),
        (lambda folder: Image.new("1", (9000, 9000)).save(folder / "view0.png"), "more than 64,000,000 pixels"),
        (lambda folder: (folder / "view0.png").unlink(), "at least one more to query"),
        (lambda folder: write_subjects([plain_subject("a", 4, height=9)], folder.parent), "9 pixels across"),
    ],
)
def test_a_bad_folder_names_its_fault(tmp_path, damage, message):
    write_subjects([plain_subject("a", 4), plain_subject("b", 4)], tmp_path)
    damage(tmp_path / "a")
    with pytest.raises(ValueError, match=message):
        Study.open(data=tmp_path)


def test_a_fifth_is_left_out_and_every_query_is_sent_once(tmp_path):
    write_subjects([plain_subject(f"s{n}", 4 + n, height=32 + 8 * (n % 2)) for n in range(6)], tmp_path)
    population = Study.open(data=tmp_path).population
    subjects, others = population.private, population.others
    assert (len(subjects), len({subject.name for subject in [*subjects, *others]})) == (4, 6)
    sent = [
        (int(identity), round(255 * float(image[0, 0, 0])))
        for scenes in query_scenes(subjects, [], torch.device("cpu"))
        for shots in scenes.shots
        for identity, image in zip(scenes.identities, shots.images, strict=True)
    ]
    assert sorted(sent) == [(n, view) for n, subject in enumerate(subjects) for view in range(3, len(subject.views))]
