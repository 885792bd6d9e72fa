import math
import subprocess
import sys

import pytest
import torch

from channels import Radio, make_channel

pytestmark = pytest.mark.usefixtures("ray_tracer")

NOW = torch.zeros(1)
STREET = "rt:simple_street_canyon"
PLACES = {"server_position_m": (-30.0, 0.0, 10.0), "device_position_m": (30.0, 2.0, 1.5)}


def test_mean_power_is_one_and_eve_changes_nothing():
    alone = make_channel(STREET, Radio(**PLACES)).fading.draw(20_000, NOW, 0)[0]
    assert alone.abs().square().mean() == pytest.approx(1, abs=0.02)
    watched = make_channel(STREET, Radio(**PLACES, eve_position_m=(28.0, 2.0, 1.5))).fading
    link, eve = watched.draw(20_000, NOW, 0, (watched.layout.eve_distance_wavelengths,))
    torch.testing.assert_close(link, alone)
    assert eve.abs().square().mean() == pytest.approx(1, abs=0.02)
    free_space_db = 20 * math.log10(math.dist(*PLACES.values()) / 2)
    assert watched.layout.eve_from_device_db == pytest.approx(free_space_db, abs=6)
    assert watched.layout.eve_from_server_db == pytest.approx(0, abs=3)


def test_the_map_shows_what_eve_learns_and_where_she_hears_best():
    found = make_channel("rt:box").fading.eve_map(30)
    assert 0 <= found.learned.min() < 0.1 < 0.9 < found.learned.max() <= 1
    assert found.advantage_db.argmax() == 10 * 21 + 10


def test_other_channels_load_no_ray_tracer_even_after_a_render():
    script = "import sys, mitsuba; mitsuba.set_variant('scalar_rgb')\n"
    script += "import channels.backend; assert 'sionna.rt' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_an_unknown_scene_lists_the_known_ones():
    with pytest.raises(ValueError, match="munich"):
        make_channel("rt:atlantis")


def test_a_missing_llvm_is_a_message_and_not_an_abort(monkeypatch, tmp_path):
    monkeypatch.setenv("DRJIT_LIBLLVM_PATH", str(tmp_path / "absent.so"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(OSError, match="libllvm19"):
        make_channel("rt:floor_wall")
