"""`enrol` and `send`."""

import json
import os
import shutil
import stat
import unicodedata
import weakref
from pathlib import Path

import pytest
from doubles import killed, semveil
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import sim.enrolment
from sim import DatabaseFile
from sim.scenes.files import write_image
from sim.scenes.folder import write_subjects
from sim.scenes.views import Subject

QUICK = ("--captioner", "doubles:Stalling")
NAMES = ["tasse à $5", "second", "third", "fourth"]


@pytest.fixture(autouse=True)
def photos(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    private = study.population.private
    write_subjects([Subject(name, one.references) for name, one in zip(NAMES, private, strict=True)], Path("photos"))
    write_subjects(
        [Subject("private", private[0].queries), Subject("other", study.population.others[1].queries)], Path()
    )


def names():
    return sorted(entry.name for entry in DatabaseFile.read(Path("db")).entries)


def send(*arguments):
    semveil("send", *arguments, "--database", "db", *QUICK)
    return json.loads(Path(arguments[arguments.index("--out") + 1], "trace.json").read_text())


def test_identities_are_added_removed_and_replaced_only_when_asked(capsys):
    shutil.move("photos/fourth", "fourth")
    semveil("enrol", "photos", "--out", "db", *QUICK)
    assert "3 identities, 9 photos (3 each), 0 with no mask" in (report := capsys.readouterr().err)
    assert "9 of 9 photos look most like their own" in report
    assert stat.S_IMODE(Path("db").stat().st_mode) == 0o600
    shutil.move("fourth", "photos")
    semveil("enrol", "photos", "--out", "db", *QUICK)
    semveil("enrol", "--out", "db", "--remove", unicodedata.normalize("NFD", NAMES[0]))
    assert names() == sorted(NAMES[1:])

    before = Path("db").read_bytes()
    Path("photos/second/view0.png").unlink()
    for arguments, cause in [
        (["photos", *QUICK], "second is already enrolled"),
        (["--remove", "third", "fifth"], "no identity 'fifth'"),
        (["photos", "--captioner", "doubles:Colours"], "captioned by doubles:Stalling"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            semveil("enrol", *arguments, "--out", "db")
    assert Path("db").read_bytes() == before
    semveil("enrol", "photos", "--out", "db", "--overwrite", *QUICK)
    assert sorted(len(entry.views) for entry in DatabaseFile.read(Path("db")).entries) == [2, 3, 3, 3]


def test_a_killed_enrol_leaves_the_database_as_it_was_and_can_be_run_again():
    shutil.move("photos/fourth", "fourth")
    semveil("enrol", "photos", "--out", "db", *QUICK)
    before = Path("db").read_bytes()
    shutil.move("fourth", "photos")
    Path("stall").touch()
    killed(["-m", "sim", "enrol", "photos", "--out", "db", "--remove", "second", *QUICK], Path("stalled").exists)
    assert Path("db").read_bytes() == before
    Path("stall").unlink()
    semveil("enrol", "photos", "--out", "db", *QUICK)
    assert names() == sorted(NAMES)


def test_scenes_are_protected_cleared_or_withheld(study, capsys):
    semveil("enrol", "photos", "--out", "db", *QUICK)
    with Image.open("private/view1.png") as picture:
        picture.resize((1000, 900)).save("large.JPG")  # It has no mask, so SAM makes one.
    trace = send("private/view0.png", "large.JPG", "--out", "a")
    assert (trace["decision"], trace["identity"]) == ("protect", NAMES[0])
    assert "large.JPG: transmitted at 256x230 pixels" in capsys.readouterr().out
    assert trace["captions"]["server"] == trace["captions"]["device"]
    assert trace["key_ledger"][0]["secret_bits"] >= 128
    assert trace["channel_uses"]["picture"] == 16 * (8 * 8 + 16 * 15)
    assert "sam-vit-base" in trace["masks"]
    assert len(list(Path("a").glob("*.png"))) == 14
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("a").iterdir()} == {0o600}
    assert len(trace["revisions"]["facebook/sam-vit-base"]) == 40

    with pytest.raises(SystemExit, match="--overwrite"):
        send("other/view0.png", "--out", "a")
    trace = send("other/view0.png", "--out", "a", "--overwrite")
    assert (trace["decision"], trace["identity"], trace["devices"][0]["held_back"]) == ("clear", None, "nothing")
    assert len(list(Path("a").glob("*.png"))) == 7

    write_image(study.population.private[0].views[0].image * 0, Path("blank.png"))
    trace = send("blank.png", "--out", "b", "--segmenter", "doubles:Middle")
    assert (trace["decision"], trace["devices"][0]["held_back"]) == ("uncertain", "everything")


def changed(path, change):
    with safe_open(path, "pt") as file:
        index = json.loads(file.metadata()["semveil_database"])
    tensors = load_file(path)
    change(index, tensors)
    save_file(tensors, "changed", {"semveil_database": json.dumps(index)})
    Path("changed").replace(path)


@pytest.mark.parametrize(("damage", "cause"), [
    (lambda path: path.write_bytes(path.read_bytes()[:500]), "damaged"),
    (lambda path: changed(path, lambda index, tensors: tensors["0.0.image"].add_(1)), "damaged"),
    (lambda path: changed(path, lambda index, tensors: index["identities"].reverse()), "damaged"),
    (lambda path: changed(path, lambda index, tensors: index["identities"][0].__setitem__(0, "other")), "damaged"),
    (lambda path: changed(path, lambda index, tensors: index.update(format_version=9)), "version 9"),
])  # fmt: skip
def test_a_damaged_database_is_refused_and_left_alone(damage, cause):
    semveil("enrol", "photos", "--out", "db", *QUICK)
    damage(Path("db"))
    before = Path("db").read_bytes()
    for arguments in (["send", "other/view0.png", "--database", "db"], ["enrol", "photos", "--out", "db"]):
        with pytest.raises(SystemExit, match=cause):
            semveil(*arguments, *QUICK)
    assert Path("db").read_bytes() == before


def test_removing_an_identity_leaves_nothing_of_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SEMVEIL_CACHE", str(tmp_path / "cache"))
    semveil("enrol", "photos", "--out", "db", *QUICK)
    for partial in (".db.partial", f".{'a' * 32}"):  # As a killed command leaves them, now and in release 0.1.0.
        shutil.copy("db", partial)
    assert any(path.is_file() for path in Path("cache").rglob("*"))
    semveil("enrol", "--out", "db", "--remove", "second")
    assert not any(path.is_file() for path in Path("cache").rglob("*"))
    assert [path for path in Path().rglob("*") if path.is_file() and b"second" in path.read_bytes()] == []


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_a_database_that_was_read_is_not_held_open():
    semveil("enrol", "photos", "--out", "db", *QUICK)
    stored = DatabaseFile.read("db")
    assert str(Path("db").resolve()) not in Path("/proc/self/maps").read_text()
    assert len(stored.entries) == 4


def test_enrol_holds_only_a_few_photos_at_once(monkeypatch):
    alive, most, read = weakref.WeakSet(), [], sim.enrolment.read_photos

    def counting(*arguments):
        views = read(*arguments)
        alive.update(view.image for view in views)
        most.append(len(alive))
        return views

    monkeypatch.setattr(sim.enrolment, "read_photos", counting)
    semveil("enrol", "photos", "--out", "db", *QUICK)
    assert len(most) == 4
    assert max(most) <= 6


def test_names_reach_the_terminal_as_text(capsys):
    Path("photos/second").rename("photos/\x1b[2Jmug")
    Path("photos/third").rename(os.fsdecode(b"photos/caf\xe9"))
    semveil("enrol", "photos", "--out", "db", *QUICK)
    printed = "".join(capsys.readouterr())
    assert "\\x1b[2Jmug" in printed
    assert "\x1b" not in printed
    assert len(names()) == 4
