import json
import struct

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from sim.command import run_command
from sim.commands.render import Render
from sim.scenes.folder import find_photos, read_subjects
from sim.scenes.meshes import find_meshes

RED, GREEN, BLUE = range(3)
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
RED_OVER_BLUE = Image.fromarray(np.repeat([[[255, 0, 0]] * 4, [[0, 0, 255]] * 4], 8, 0).astype(np.uint8))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def render(tmp_path, *flags, out="out"):
    flags = ["--meshes", tmp_path / "in", "--out", tmp_path / out, "--size", 32, "--views", 2, *flags]
    run_command(Render, "render", list(map(str, flags)))
    return {subject.name: subject.views for subject in read_subjects(find_photos(tmp_path / out), 512, None)}


def refusal(tmp_path, *flags):
    with pytest.raises(SystemExit) as stop:
        render(tmp_path, *flags)
    return stop.value.code


def pillar(height=2):
    """It stands along y, far from the origin. Its texture coordinate v rises from 0 at the foot to 1 at the top."""
    mesh = trimesh.creation.box([1, height, 1])
    uv = np.c_[np.full(8, 0.5), 0.1 + 0.8 * (mesh.vertices[:, 1] > 0)]
    return mesh.apply_translation([30, -7, 5]), uv


def pillar_obj(material):
    mesh, uv = pillar()
    lines = [f"v {x} {y} {z}" for x, y, z in mesh.vertices] + [f"vt {u} {v}" for u, v in uv] + [f"usemtl {material}"]
    lines += [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in mesh.faces + 1]
    return "\n".join(["mtllib model_normalized.mtl", *lines, ""])


def glb(header):
    text = json.dumps(header).encode()
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def top_and_bottom_colours(view):
    rows = view.mask.any(1).nonzero()[:, 0]
    third = len(rows) // 3
    return [int((view.image * view.mask)[:, part].sum((1, 2)).argmax()) for part in (rows[:third], rows[-third:])]


def test_shapenet_objs_keep_their_colours_textures_and_up_axis(tmp_path):
    for name in ("photo", "plain"):
        folder = tmp_path / "in" / "0300" / name
        write(folder / "models/model_normalized.obj", pillar_obj(name))
        materials = "newmtl plain\nKd 0 0.9 0\nnewmtl photo\nKd 0 0 0\nmap_Kd ../images/texture0.png\n"
        write(folder / "models/model_normalized.mtl", materials)
        (folder / "images").mkdir()
        RED_OVER_BLUE.save(folder / "images/texture0.png")
    subjects = render(tmp_path)
    assert list(subjects) == ["0300-photo", "0300-plain"]
    for photo, plain in zip(*subjects.values(), strict=True):
        assert top_and_bottom_colours(photo) == [RED, BLUE]
        assert top_and_bottom_colours(plain) == [GREEN, GREEN]
        assert 0.1 <= plain.mask.float().mean() <= 0.4


def test_glbs_keep_their_textures_vertex_colours_and_placed_parts(tmp_path):
    material = trimesh.visual.material.PBRMaterial
    photo, uv = pillar()
    photo.visual = trimesh.visual.TextureVisuals(uv, material(baseColorTexture=RED_OVER_BLUE))
    write(tmp_path / "in/photo.glb", photo.export(file_type="glb"))
    stack, head, foot = trimesh.Scene(), trimesh.creation.box(), trimesh.creation.box()
    head.visual.vertex_colors = [0, 255, 0, 255]
    foot.visual = trimesh.visual.TextureVisuals(material=material(baseColorFactor=[255, 0, 0, 255]))
    stack.add_geometry(head, transform=trimesh.transformations.translation_matrix([0, 1, 0]))
    stack.add_geometry(foot)
    write(tmp_path / "in/stack.GLB", stack.export(file_type="glb"))
    subjects = render(tmp_path)
    assert [top_and_bottom_colours(view) for view in subjects["photo"]] == [[RED, BLUE]] * 2
    assert [top_and_bottom_colours(view) for view in subjects["stack"]] == [[GREEN, RED]] * 2


def test_of_two_coincident_faces_the_one_that_faces_the_camera_shows(tmp_path):
    inside = "".join(f"f {c}/{c} {b}/{b} {a}/{a}\n" for a, b, c in pillar()[0].faces + 1)
    write(tmp_path / "in/box.obj", f"{pillar_obj('outside')}usemtl inside\n{inside}")
    write(tmp_path / "in/model_normalized.mtl", "newmtl outside\nKd 0 1 0\nnewmtl inside\nKd 1 0 0\n")
    for view in render(tmp_path)["box"]:
        assert view.image[RED, 14:18, 14:18].max() == 0 < view.image[GREEN, 14:18, 14:18].min()


def test_a_slender_mesh_is_not_cropped_and_an_edited_one_is_rendered_afresh(tmp_path):
    masks = []
    for height in (2, 20):
        write(tmp_path / "in/pole.obj", pillar(height)[0].export(file_type="obj"))
        masks.append(render(tmp_path, "--size", 96)["pole"][0].mask)
    assert not torch.equal(*masks)
    assert not masks[1][[0, -1]].any()
    assert masks[1].float().mean() < 0.1


def test_categories_take_turns_and_flags_choose_how_many(tmp_path):
    for name in ("a/1", "a/2", "a/10", "b/1"):
        write(tmp_path / "in" / name / "model.obj", pillar()[0].export(file_type="obj"))
    write(tmp_path / "in/a/._junk.obj", "junk")
    assert list(find_meshes(tmp_path / "in")) == ["a-1", "b-1", "a-2", "a-10"]
    assert list(render(tmp_path, "--identities", 2)) == ["a-1", "b-1"]
    assert "choose another --out" in refusal(tmp_path)
    assert "holds only 4 meshes" in refusal(tmp_path, "--identities", 5)
    assert len(render(tmp_path, "--preset", "paper", "--views", 1, out="paper")) == 4


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "is not a folder"),
        ({"notes.txt": ""}, "holds no .obj or .glb"),
        ({"a.obj": TRIANGLE, "a.glb": ""}, "both be the identity a"),
        ({"a.obj": ""}, "no faces"),
        ({"a.obj": "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n"}, "no faces"),
        ({"a.obj": TRIANGLE.replace("v 1", "v nan")}, "not finite"),
        ({"a.obj": TRIANGLE, "b.obj": TRIANGLE + "f 1 2 9\n", "c.obj": ""}, "c.obj"),
        ({"a.obj": "mtllib a.mtl\n" + TRIANGLE}, "needs a.mtl"),
        ({"a.obj": "mtllib ../a.mtl\n" + TRIANGLE, "../a.mtl": "newmtl a"}, "not a file inside"),
        ({"a.obj": "mtllib a.mtl\n" + TRIANGLE, "a.mtl": "newmtl a\nmap_Kd a.png", "a.png": "text"}, "a.png"),
        ({"a.glb": "text"}, "not a GLB"),
        ({"a.glb": pillar()[0].export(file_type="glb")[:-40]}, "a.glb"),
        ({"a.glb": glb({"buffers": [{"uri": "file:///a.bin"}]})}, "not a file inside"),
        ({"a.glb": glb({"extensionsRequired": ["KHR_draco_mesh_compression"]})}, "without compression"),
        ({"a.glb": glb({"accessors": [{"count": 10**9}]})}, "limit of 128,000,000 bytes"),
    ],
)
def test_bad_meshes_are_refused_before_anything_is_written(tmp_path, files, cause):
    for name, content in files.items():
        write(tmp_path / "in" / name, content)
    assert cause in refusal(tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("limit", "unit"), [("MAX_BYTES", "bytes"), ("MAX_TRIANGLES", "triangles")])
def test_huge_meshes_are_refused_with_the_limit(tmp_path, monkeypatch, limit, unit):
    monkeypatch.setattr(f"sim.scenes.mesh_files.{limit}", 11)
    write(tmp_path / "in/a.obj", pillar()[0].export(file_type="obj"))
    assert f"limit of 11 {unit}" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("flags", "count", "size"),
    [
        ("", 30, 128),
        ("--preset paper", 3926, 512),
        ("--preset paper --identities 30 --size 128", 30, 128),
    ],
)
def test_the_preset_sets_whatever_the_flags_leave_open(tmp_path, monkeypatch, flags, count, size):
    asked = []
    monkeypatch.setattr("sim.scenes.rendered.rendered_subject", lambda *settings: asked.append(settings))
    monkeypatch.setattr("sim.scenes.folder.write_subjects", lambda subjects, folder: None)
    run_command(Render, "render", ["--out", str(tmp_path), *flags.split()])
    assert asked == [("database", index, 6, size, 0) for index in range(count)]


@pytest.mark.parametrize("options", ["-s 1 1 1", "-o 0 0 -clamp on -bm 1"])
def test_a_texture_may_come_after_options(tmp_path, options):
    write(tmp_path / "in/pillar.obj", pillar_obj("skin"))
    write(tmp_path / "in/model_normalized.mtl", f"newmtl skin\nKd 1 1 1\nmap_Kd {options} tex.png\n")
    RED_OVER_BLUE.save(tmp_path / "in/tex.png")
    ((view, _),) = render(tmp_path).values()
    assert top_and_bottom_colours(view) == [RED, BLUE]
