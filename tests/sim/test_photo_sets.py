"""Photo sets in the layouts in which they are published."""

import json
from itertools import product

import numpy as np
import pillow_heif
import pytest
import torch
from PIL import Image
from pycocotools import mask as run_lengths

from sim.data.folder import all_photos, find_photos, read_subjects
from sim.data.images import read_image, read_view
from sim.data.pairing import with_masks

SHOTS = list(product(("ball", "box"), range(2)))


def box_of(name, view):
    """Left, top, right and bottom. Each photo has its own, so that a mask on the wrong photo shows."""
    return 2 + view, 3 + len(name), 12, 15


def mask_of(name, view):
    left, top, right, bottom = box_of(name, view)
    mask = np.zeros((20, 24), np.uint8)
    mask[top:bottom, left:right] = 255
    return mask


def write(folder, pattern):
    for name, view in SHOTS:
        (path := folder / pattern.format(name=name, view=view)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask_of(name, view)).save(path)


def assert_read_with_masks(folder):
    subjects = read_subjects(find_photos(folder), 64, lambda images: pytest.fail("a mask was not found"))
    masks = {(one.name, n): view.mask.tolist() for one in subjects for n, view in enumerate(one.views)}
    assert masks == {shot: (mask_of(*shot) > 0).tolist() for shot in SHOTS}
    assert len(photos := all_photos(folder)) == 4
    assert with_masks([photos[0].image]) == photos[:1]


@pytest.mark.parametrize(("photo", "mask"), [
    ("{name}/{view}.jpg", "{name}/{view}_mask.png"),
    ("{name}/{view}.jpg", "{name}/{view}.jpg-MASK.png"),
    ("{name}/{name}-{view}.png", "{name}/maps/{name}-{view}-map.png"),
    ("{name}/{view}.jpg", "{name}/{view}.png"),
    ("{name}/{view}_crop.png", "{name}/{view}_maskcrop.png"),
    ("images/{name}/{view}.jpg", "segmentations/{name}/{view}.png"),
    ("{name}/{view}.png", "{name}/Masks/{view}.png"),
    ("{name}/images/frame{view}.jpg", "{name}/masks/frame{view}.png"),
    ("Images/{name}/{view}.jpg", "masks/{name}/{view}.png"),
    ("{name}__{view}.png", "{name}__{view}_mask.png"),
    ("{name} ({view}).png", "masks/{name} ({view}).png"),
    ("images/{name}_{view}.png", "masks/{name}_{view}.png"),
])  # fmt: skip
def test_masks_are_found_and_never_taken_for_photos(tmp_path, photo, mask):
    write(tmp_path, photo)
    write(tmp_path, mask)
    assert_read_with_masks(tmp_path)
    with pytest.raises(ValueError, match="is a mask"):
        with_masks([tmp_path / mask.format(name="box", view=0)])


def test_photos_of_masks_and_maps_stay_photos(tmp_path):
    for pattern in ("masks/{name}{view}.png", "maps/{name}{view}.png", "gear/{name}{view}_mask.png"):
        write(tmp_path, pattern)
    assert {name: len(photos) for name, photos in find_photos(tmp_path).items()} == {"gear": 4, "maps": 4, "masks": 4}


def test_depth_maps_are_no_photos(tmp_path):
    for kind in ("images", "masks", "depths", "depth_masks"):
        write(tmp_path, f"{{name}}/{kind}/{{view}}.png")
    write(tmp_path, "{name}/images/{view}_depth.png")
    assert_read_with_masks(tmp_path)


def test_one_photo_never_takes_the_annotation_of_its_namesake(tmp_path):
    write(tmp_path, "{name}/{view}.png")
    annotate(tmp_path / "annotations/ball.json", "{view}.png", polygon)
    with pytest.raises(ValueError, match="share the mask"):
        with_masks([tmp_path / "box/0.png"])


def polygon(name, view):
    left, top, right, bottom = box_of(name, view)
    return [[left, top, right, top, right, bottom, left, bottom]]


def counted(name, view):
    edges = np.flatnonzero(np.diff(mask_of(name, view).T.ravel() > 0, prepend=False, append=True))
    return {"size": [20, 24], "counts": np.diff(edges, prepend=0).tolist()}


def compressed(name, view):
    return {"size": [20, 24], "counts": run_lengths.encode(np.asfortranarray(mask_of(name, view)))["counts"].decode()}


def annotate(path, file_name, outline):
    images = [
        {"id": n, "file_name": file_name.format(name=name, view=view), "width": 24, "height": 20}
        for n, (name, view) in enumerate(SHOTS)
    ]
    annotations = [{"image_id": n, "segmentation": outline(*shot)} for n, shot in enumerate(SHOTS)]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"images": images, "annotations": annotations}))


@pytest.mark.parametrize("outline", [polygon, counted, compressed])
@pytest.mark.parametrize(("photo", "file", "file_name"), [
    ("{name}/{view}.png", "annotations.json", "{name}/{view}.png"),
    ("images/{name}_{view}.jpg", "annotations/instances.json", "{name}_{view}.jpg"),
])  # fmt: skip
def test_coco_annotations_are_masks(tmp_path, photo, file, file_name, outline):
    write(tmp_path, photo)
    annotate(tmp_path / file, file_name, outline)
    (tmp_path / "other.json").write_text("[1, 2")
    assert_read_with_masks(tmp_path)


@pytest.mark.parametrize(("file_name", "outline", "cause"), [
    ("{view}.png", polygon, "share the mask"),
    ("{name}/{view}.png", lambda *shot: {"size": [20, 24], "counts": [5, 10**6]}, "do not add up"),
    ("{name}/{view}.png", lambda *shot: [[1, 2]], "cannot read the mask of ball/0.png"),
])  # fmt: skip
def test_doubtful_annotations_are_refused(tmp_path, file_name, outline, cause):
    write(tmp_path, "{name}/{view}.png")
    annotate(tmp_path / "a.json", file_name, outline)
    with pytest.raises(ValueError, match=cause):
        assert_read_with_masks(tmp_path)


@pytest.mark.parametrize(("pattern", "cause"), [
    ("{name}{view}.png", "cannot tell which object"),
    ("train{view}/{name}_1.png", "holds the splits"),
    ("IMG_{view}.png", "cannot tell which object"),
    ("{name}_{view}_7.png", "2 identities or 4"),
])  # fmt: skip
def test_a_flat_folder_whose_names_leave_doubt_is_refused(tmp_path, pattern, cause):
    write(tmp_path, pattern)
    with pytest.raises(ValueError, match=cause):
        find_photos(tmp_path)


@pytest.mark.parametrize("suffix", ["HEIC", "avif"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_phone_formats_come_out_upright_with_their_masks(tmp_path, suffix, orientation):
    upright = mask_of("ball", 0)
    stored = Image.fromarray(np.rot90(upright, {1: 0, 3: 2, 6: 1}[orientation])).convert("RGB")
    exif = stored.getexif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    if suffix == "HEIC":
        pillow_heif.from_pillow(Image.frombytes("RGB", stored.size, stored.tobytes())).save(
            path, exif=exif.tobytes(), quality=95
        )
    else:
        stored.save(path, exif=exif, quality=95)
    assert torch.equal(read_image(path)[0] > 0.5, torch.tensor(upright) > 0)
    Image.fromarray(upright).save(tmp_path / "m.png")
    if orientation == 3:
        with pytest.raises(ValueError, match="turned like its photo"):
            read_view(path, tmp_path / "m.png")
    else:
        assert torch.equal(read_view(path, tmp_path / "m.png").mask, torch.tensor(upright) > 0)
