import struct

import numpy as np
import pytest
import torch
from PIL import Image, ImageFile
from scipy import ndimage

from sim.data.folder import all_photos
from sim.data.images import read_image, read_view

PIXELS = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
MASK = np.zeros((20, 30), dtype=np.uint8)
MASK[2:9, 4:20] = 1
STORED = {  # How a camera stores an upright picture under each EXIF orientation.
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def save_turned(pixels, path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](pixels)).save(path, exif=exif)


def as_tensor(pixels):
    return torch.tensor(pixels).permute(2, 0, 1) / 255


@pytest.mark.parametrize(
    ("suffix", "convert"),
    [
        ("png", lambda image: image),
        ("png", lambda image: image.convert("LA")),
        ("png", lambda image: image.convert("P")),
        ("png", lambda image: image.convert("RGBA")),
        ("tif", lambda image: image.convert("RGB").convert("CMYK")),
        ("png", lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257)),
    ],
    ids=["grey", "grey with alpha", "palette", "alpha", "cmyk", "16 bits"],
)
def test_colour_modes_read_alike(tmp_path, suffix, convert):
    convert(Image.fromarray(PIXELS[..., 0])).save(tmp_path / f"a.{suffix}")
    assert torch.equal(read_image(tmp_path / f"a.{suffix}"), (torch.tensor(PIXELS[..., 0]) / 255).expand(3, -1, -1))


@pytest.mark.parametrize("level", [1, 255])
@pytest.mark.parametrize("mask_turns", [0, 1], ids=["mask upright", "mask as stored"])
def test_a_rotated_photo_and_its_mask_come_out_upright(tmp_path, level, mask_turns):
    save_turned(PIXELS, tmp_path / "a.png", 6)
    Image.fromarray(np.rot90(MASK * level, mask_turns)).save(tmp_path / "m.png")
    view = read_view(tmp_path / "a.png", tmp_path / "m.png")
    assert torch.equal(view.image, as_tensor(PIXELS))
    assert torch.equal(view.mask, torch.tensor(MASK) > 0)


@pytest.mark.parametrize("labels", [(1, 2), (1, 255)])
def test_every_label_of_a_mask_is_the_object(tmp_path, labels):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(MASK * np.where(np.arange(30) < 18, *labels).astype(np.uint8)).save(tmp_path / "m.png")
    assert torch.equal(read_view(tmp_path / "a.png", tmp_path / "m.png").mask, torch.tensor(MASK) > 0)


def test_shrinking_keeps_the_aspect_and_every_object_pixel(tmp_path):
    speck = np.zeros((20, 30), dtype=np.uint8)
    speck[7, 7] = 1
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(speck).save(tmp_path / "m.png")
    view = read_view(tmp_path / "a.png", tmp_path / "m.png", longest=6)
    assert view.image.shape == (3, 4, 6)
    assert view.mask.nonzero().tolist() == [[1, 1]]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_mask_with_its_own_tag_follows_every_orientation(tmp_path, orientation, suffix):
    save_turned(PIXELS, tmp_path / f"a.{suffix}", orientation)
    save_turned(MASK, tmp_path / "m.png", orientation)
    view = read_view(tmp_path / f"a.{suffix}", tmp_path / "m.png")
    assert torch.equal(view.image, as_tensor(PIXELS))
    assert torch.equal(view.mask, torch.tensor(MASK) > 0)


@pytest.mark.parametrize(("orientation", "width"), [(3, 30), (6, 20)], ids=["upside down", "square"])
def test_a_mask_that_may_be_turned_either_way_is_refused(tmp_path, orientation, width):
    save_turned(PIXELS[:, :width], tmp_path / "a.jpg", orientation)
    Image.fromarray(MASK[:, :width]).save(tmp_path / "m.png")
    with pytest.raises(ValueError, match="save the photo upright"):
        read_view(tmp_path / "a.jpg", tmp_path / "m.png")


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_jpeg_is_decoded_small_and_stays_aligned_with_its_mask(tmp_path, monkeypatch, orientation):
    mask = np.zeros((601, 1001), dtype=np.uint8)
    mask[300:560, 700:960] = 255
    for name in ("a.jpg", "a.png"):
        save_turned(np.stack([mask] * 3, axis=2), tmp_path / name, orientation)
    Image.fromarray(mask).save(tmp_path / "m.png")
    jpeg, png = (read_view(tmp_path / name, tmp_path / "m.png", 50) for name in ("a.jpg", "a.png"))
    torch.testing.assert_close(jpeg.image, png.image, atol=0.06, rtol=0)
    assert torch.equal(jpeg.mask, png.mask)
    decoded = []
    monkeypatch.setattr(ImageFile.ImageFile, "load_end", lambda picture: decoded.append(max(picture.size)))
    assert torch.equal(read_image(tmp_path / "a.jpg", 50), jpeg.image)
    assert decoded == [126]


@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_grey_and_cmyk_jpegs_keep_their_tones(tmp_path, mode):
    Image.new("RGB", (64, 48), (50, 50, 50)).convert(mode).save(tmp_path / "a.jpg")
    torch.testing.assert_close(read_image(tmp_path / "a.jpg", 8), torch.full((3, 6, 8), 50 / 255), atol=0.01, rtol=0)


def test_transparency_hides_what_is_under_it(tmp_path):
    Image.fromarray(np.dstack([PIXELS, 255 * MASK])).save(tmp_path / "a.png")
    assert torch.equal(read_image(tmp_path / "a.png"), as_tensor(np.where(MASK[..., None], PIXELS, 255)))


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("m.png", Image.fromarray(MASK > 0)),
        ("m.png", Image.fromarray(MASK.astype(np.uint16))),
        ("m.png", Image.fromarray(np.dstack([0 * MASK, 0 * MASK, 128 * MASK])).convert("P")),
        ("m.png", Image.fromarray(np.dstack([PIXELS, 255 * MASK]))),
        ("m.jpg", Image.fromarray(255 * MASK)),
    ],
    ids=["1 bit", "16 bits", "palette", "cut-out", "jpeg"],
)
def test_mask_forms_read_alike(tmp_path, name, picture):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    picture.save(tmp_path / name)
    assert torch.equal(read_view(tmp_path / "a.png", tmp_path / name).mask, torch.tensor(MASK) > 0)


def test_pictures_are_told_from_masks_and_stray_files_in_any_case(tmp_path):
    pictures = ["IMG_1.HEIC", "vue à $2.JPG", "Vue à $10.jpeg"]
    for name in (*pictures, "vue à $2.MASK.PNG", ".DS_Store", "._vue à $2.JPG", "Thumbs.db"):
        (tmp_path / name).touch()
    assert [photo.image.name for photo in all_photos(tmp_path)] == pictures


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "truncated"),
        (lambda path: Image.fromarray(PIXELS).save(path, "EPS"), "not one of PNG, JPEG"),
        (lambda path: Image.fromarray(MASK.astype(np.float32)).save(path, "TIFF"), "floating-point"),
        (lambda path: path.write_bytes(b"P5 9000 9000 255 "), "more than 64,000,000 pixels"),
        (lambda path: path.write_bytes(b"P5 90000 90000 255 "), "more than 64,000,000 pixels"),
    ],
    ids=["cut short", "postscript", "floats", "large", "huge"],
)
def test_a_bad_photo_names_its_fault(tmp_path, save, message):
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg")
    save(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match=message):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_an_untagged_mask_of_an_upside_down_photo_is_refused_in_every_format(tmp_path, suffix):
    save_turned(PIXELS, tmp_path / f"a.{suffix}", 3)
    Image.fromarray(np.rot90(MASK, 2)).save(tmp_path / "m.png")
    with pytest.raises(ValueError, match=r"m\.png is turned like its photo"):
        read_view(tmp_path / f"a.{suffix}", tmp_path / "m.png")


def test_a_white_on_black_mask_may_have_a_transparent_row(tmp_path):
    alpha = np.full_like(MASK, 255)
    alpha[-1] = 0
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(np.dstack([255 * MASK] * 3 + [alpha])).save(tmp_path / "m.png")
    assert torch.equal(read_view(tmp_path / "a.png", tmp_path / "m.png").mask, torch.tensor(MASK) > 0)


@pytest.mark.parametrize("levels", [np.where(MASK, 255, 1) * (np.arange(600).reshape(20, 30) > 0), 255 - 255 * MASK])
def test_a_mask_that_would_cover_the_background_is_refused(tmp_path, levels):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(levels.astype(np.uint8)).save(tmp_path / "m.png")
    with pytest.raises(ValueError, match=r"m\.png covers"):
        read_view(tmp_path / "a.png", tmp_path / "m.png")


def grey_tiff(levels, bits, white_is_zero):
    """One uncompressed strip, written from the format's description."""
    stream = "".join(f"{level:0{bits}b}" for level in levels.ravel().tolist())
    packed = int(stream, 2).to_bytes(len(stream) // 8)
    pixels = packed if bits == 12 else levels.astype(f"<u{bits // 8}").tobytes()
    height, width = levels.shape
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: int(not white_is_zero), 273: 8, 277: 1, 278: height}
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in (tags | {279: len(pixels)}).items()]
    return (
        struct.pack("<2sHI", b"II", 42, 8 + len(pixels)) + pixels + struct.pack("<H", 9) + b"".join(entries) + bytes(4)
    )


@pytest.mark.parametrize(("bits", "white_is_zero"), [(12, False), (16, False), (16, True), (32, False)])
def test_a_tiff_is_scaled_by_the_depth_that_it_declares(tmp_path, bits, white_is_zero):
    grey = PIXELS[..., 0] / 255
    levels = np.round((1 - grey if white_is_zero else grey) * (2**bits - 1)).astype(np.uint64)
    (tmp_path / "a.tif").write_bytes(grey_tiff(levels, bits, white_is_zero))
    assert torch.equal(read_image(tmp_path / "a.tif")[0], torch.tensor(PIXELS[..., 0]) / 255)


TEXT_RESOLUTION = struct.pack(">2sHIH", b"MM", 42, 8, 2) + struct.pack(
    ">HHIH2xHHI4sI", 274, 3, 1, 6, 282, 2, 3, b"72", 0
)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize(("exif", "shape"), [(TEXT_RESOLUTION, (3, 30, 20)), (b"garbage!" * 4, (3, 20, 30))])
def test_odd_exif_does_not_stop_a_photo(tmp_path, suffix, exif, shape):
    Image.fromarray(PIXELS).save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0" + exif)
    assert read_image(tmp_path / f"a.{suffix}").shape == shape


CROPPED = np.zeros((20, 30), dtype=np.uint8)
CROPPED[5:, 8:22] = 1  # The frame cuts this object off.
BEZEL = np.dstack([PIXELS * ndimage.binary_erosion(MASK)[..., None], 255 * MASK])


def with_clear_corners(levels):
    alpha = np.full_like(levels, 255)
    alpha[-6:, :7] = alpha[-6:, -7:] = 0
    return np.dstack([levels] * 3 + [alpha])


@pytest.mark.parametrize(("name", "levels", "truth"), [
    ("m.png", 255 * CROPPED, CROPPED),
    ("m.png", BEZEL, MASK),
    ("m.png", with_clear_corners(255 * MASK), MASK),
    ("m.webp", MASK * np.where(np.arange(30) < 12, 60, 255), MASK),
    ("m.png", 255 - 255 * CROPPED, None),
    ("m.png", np.where(CROPPED, np.where(ndimage.binary_erosion(CROPPED), 1, 3), 2), None),
    ("m.png", np.where(MASK[..., None], (255, 0, 0), (255, 255, 255)), None),
    ("m.png", np.where(MASK[..., None], (255, 0, 0), (0, 0, 255)), None),
    ("m.png", np.where(MASK, 255, np.arange(30) < 15), None),
], ids=["cropped", "bezel", "corners", "webp", "inverted", "trimap", "on white", "on blue", "half ones"])  # fmt: skip
def test_a_mask_lies_on_its_object_or_is_refused(tmp_path, name, levels, truth):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(levels.astype(np.uint8)).save(tmp_path / name, lossless=True)
    if truth is None:
        with pytest.raises(ValueError, match=name):
            read_view(tmp_path / "a.png", tmp_path / name)
    else:
        assert torch.equal(read_view(tmp_path / "a.png", tmp_path / name).mask, torch.tensor(truth) > 0)
