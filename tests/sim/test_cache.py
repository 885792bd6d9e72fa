import stat

import pytest
import torch

from models import hub
from sim.blocks.memory import Memory
from sim.blocks.perception import CachedCaptioner, CachedDescriber
from sim.support.cache import GENERATED, PERSONAL, forget_photos

ONE, TWO = torch.ones(3, 1, 1), torch.ones(3, 1, 2)
DAMAGE = {
    "empty": lambda content: b"",
    "zeroed": lambda content: bytes(len(content)),
    "short": lambda content: content[:-1],
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SEMVEIL_CACHE", str(tmp_path))
    return tmp_path


class Echo:
    def __init__(self):
        self.asked = 0

    def caption(self, images):
        self.asked += len(images)
        return [f"{float(image.sum()):g}" for image in images]

    def describe(self, images, masks):
        return [text.encode() * 9 for text in self.caption(images)]


def test_captions_are_cached_by_content_settings_and_revision(monkeypatch):
    echo = Echo()
    assert CachedCaptioner(echo, origin="a").caption([ONE]) == ["3"]
    assert CachedCaptioner(echo, origin="a").caption([TWO, ONE.clone()]) == ["6", "3"]
    assert echo.asked == 2
    CachedCaptioner(echo, origin="b").caption([ONE])
    assert echo.asked == 3
    name, pin = next(iter(hub.PINS.items()))
    monkeypatch.setitem(hub.PINS, name, pin._replace(revision="newer"))
    CachedCaptioner(echo, origin="a").caption([ONE])
    assert echo.asked == 4


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("ask", [
    lambda: CachedCaptioner(Echo(), origin="a").caption([ONE]),
    lambda: CachedDescriber(Echo(), origin="a").describe([ONE], [ONE[0] > 0]),
    lambda: Memory().tensors("kind", "key", lambda: {"a": torch.ones(1)})["a"].tolist(),
], ids=["caption", "descriptor", "tensors"])  # fmt: skip
def test_a_damaged_entry_is_worked_out_again(cache, ask, damage):
    right = ask()
    (entry,) = cache.glob("*/*/*")
    whole = entry.read_bytes()
    entry.write_bytes(DAMAGE[damage](whole))
    assert ask() == right
    assert entry.read_bytes() == whole


def test_forgetting_photos_spares_renders_and_strangers_files(cache):
    for part in (GENERATED, PERSONAL):
        part.write("captions", "key", b"a mug")
    assert stat.S_IMODE((cache / "personal").stat().st_mode) == 0o700
    (cache / "captions").mkdir()
    for name in ("0" * 32, "notes.txt"):  # The first is as release 0.1.0 stored it.
        (cache / "captions" / name).write_text("a mug")
    forget_photos()
    assert (GENERATED.read("captions", "key"), PERSONAL.read("captions", "key")) == (b"a mug", None)
    assert [path.name for path in (cache / "captions").iterdir()] == ["notes.txt"]
