import math

import h5py
import numpy as np
import pytest
import scipy.io
import torch

from channels import Radio, make_channel
from channels.backend import complex_gaussian
from channels.effects import Use, idle_settings
from channels.names import stored_file
from channels.stored import files
from channels.stored.shapes import read_recording

_STREAM = np.random.default_rng(0)
GAINS = (1e-4 * (_STREAM.normal(size=(60, 8)) + 1j * _STREAM.normal(size=(60, 8)))).astype(np.complex64)
DELAYS_S = np.sort(_STREAM.uniform(0, 1.2e-6, (60, 8)))
ECHOES_S = DELAYS_S - DELAYS_S[:, :1]


def saved(folder, name="paths.npz", **arrays):
    path = folder / name
    if name.endswith(".npz"):
        np.savez(path, **arrays)
    elif name.startswith("v73"):
        with h5py.File(path, "w") as stored:
            for key, array in arrays.items():
                pairs = np.rec.fromarrays([array.T.real, array.T.imag], names="real,imag")
                stored[key] = pairs if np.iscomplexobj(array) else array.T
    else:
        scipy.io.savemat(path, arrays, do_compression=True)
    return path


def replay(folder, radio=None, a=GAINS, tau=DELAYS_S):
    return make_channel(f"cir:{saved(folder, a=a, tau=tau)}", radio)


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("paths.npz", {"A": GAINS, "Tau": DELAYS_S + 3e-3, "notes": np.array([{}])}),
        ("paths.mat", {"a": GAINS, "TAU": DELAYS_S}),
        ("v73.MAT", {"a": GAINS, "tau": DELAYS_S}),
        (
            "sionna.npz",
            {"a": np.repeat(GAINS.reshape(20, 3, 1, 1, 1, 8, 1), 2, -1), "tau": DELAYS_S.reshape(20, 3, 1, 8)},
        ),
        ("matlab.mat", {"a": GAINS.reshape(60, 1, 1, 1, 1, 8), "tau": DELAYS_S.reshape(60, 1, 1, 8)}),
        ("traced.npz", {"a": GAINS.reshape(30, 1, 2, 1, 8, 1), "tau": DELAYS_S.reshape(30, 2, 8)}),
        ("by_antenna.npz", {"a": GAINS.reshape(60, 1, 1, 1, 8, 1), "tau": DELAYS_S.reshape(60, 1, 1, 1, 8)}),
    ],
)
def test_each_layout_gives_the_same_paths(tmp_path, name, arrays):
    recording = read_recording(saved(tmp_path, name, **arrays))
    np.testing.assert_array_equal(recording.gains[:, 0], GAINS)
    np.testing.assert_allclose(recording.delays_s, ECHOES_S, atol=1e-15)


def test_delays_may_be_shared_and_rows_padded(tmp_path):
    shared = read_recording(saved(tmp_path, "shared.mat", a=GAINS, tau=DELAYS_S[:1].T))
    np.testing.assert_allclose(shared.delays_s, np.tile(ECHOES_S[0], (60, 1)))
    live = np.arange(8) < np.arange(60)[:, None] % 9
    padded = read_recording(saved(tmp_path, a=GAINS * live, tau=np.where(live, DELAYS_S, -1)))
    np.testing.assert_allclose(padded.delays_s, ECHOES_S * live)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"tau": DELAYS_S * 1e9}, "cannot be in seconds"),
        ({"tau": DELAYS_S * 1e6}, "cannot be in seconds"),
        ({"tau": -DELAYS_S}, "negative"),
        ({"tau": DELAYS_S[:, :7]}, "fit neither"),
        ({"a": GAINS.T, "tau": DELAYS_S.T}, "down the columns"),
        ({"a": np.abs(GAINS)}, "must be complex"),
        ({"a": GAINS * 0}, "all its gains are zero"),
        ({"a": GAINS * np.nan}, "not a finite number"),
        ({"a": GAINS[:0]}, "holds no numbers"),
        ({"A": GAINS}, "both a and A"),
        ({"a": np.array([GAINS[0], GAINS[1, :3]], dtype=object)}, "not one array of numbers"),
        ({"a": GAINS.reshape(15, 1, 2, 1, 2, 8, 1), "tau": DELAYS_S[:15, None, None]}, "both ends have several"),
        ({"a": GAINS.reshape(30, 2, 1, 1, 8, 1), "tau": DELAYS_S.reshape(30, 2, 1, 1, 8)}, "between antennas"),
        ({"a": np.array([1, -1 + 0j]), "tau": np.zeros(2)}, "no power in the band"),
    ],
)
def test_a_doubtful_file_is_refused_in_one_line(tmp_path, arrays, cause):
    with pytest.raises(ValueError, match=f"^cannot replay .*{cause}.*$"):
        make_channel(f"cir:{saved(tmp_path, **({'a': GAINS, 'tau': DELAYS_S} | arrays))}")


@pytest.mark.parametrize("name", ["paths.npz", "paths.mat", "v73.mat"])
def test_a_missing_cut_or_oversized_file_is_refused(tmp_path, name, monkeypatch):
    with pytest.raises(ValueError, match="no such file"):
        make_channel(f"cir:{tmp_path / name}")
    with pytest.raises(ValueError, match="no array named tau, only a, delays"):
        read_recording(saved(tmp_path, name, a=GAINS, delays=DELAYS_S))
    path = saved(tmp_path, name, a=GAINS, tau=DELAYS_S)
    whole = path.read_bytes()
    for length in (0, 50, 140, len(whole) // 2, len(whole) - 9):
        (tmp_path / f"cut{name}").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cannot replay"):
            read_recording(tmp_path / f"cut{name}")
    monkeypatch.setattr(files, "MOST_VALUES", 100)
    with pytest.raises(ValueError, match="480 values, and the limit is 100"):
        read_recording(path)


@pytest.mark.parametrize(
    "settings",
    [{"speed_mps": 1}, {"scatterer_speed_mps": 1}, {"eve_distance_wavelengths": 2}, {"server_antennas": 2}],
)
def test_settings_that_stored_paths_cannot_show_are_refused(tmp_path, settings):
    with pytest.raises(ValueError, match=r"cannot replay .* with"):
        replay(tmp_path, Radio(**settings)).probe(1, 10, 0)


def test_path_loss_goes_by_one_constant_and_eve_has_other_entries(tmp_path):
    gains = np.array([[3e-6], [1e-6j]])
    probes = replay(tmp_path, Radio(csi="perfect"), a=gains, tau=np.zeros((2, 1))).probe(40, 10, 0)
    powers = probes.server[:, 0, 0, 0].abs().square()
    assert (float(powers.min()), float(powers.max())) == pytest.approx((0.2, 1.8))
    torch.testing.assert_close(probes.eve[:, 0, 0, 0].abs().square(), 2 - powers)


def test_the_stored_antennas_are_the_servers(tmp_path):
    radio = Radio(csi="perfect", server_antennas=2, subcarriers=4)
    probes = replay(tmp_path, radio, np.array([1, 1j]).reshape(1, 1, 1, 1, 2, 1, 1), np.zeros((1, 1, 1, 1))).probe(
        1, 0, 0
    )
    torch.testing.assert_close(probes.server[0, 0, :, 0], torch.tensor([1, 1j]))


def test_replayed_rayleigh_paths_disagree_as_in_theory_and_hold_no_secret(tmp_path):
    channel = replay(tmp_path)
    probes = channel.probe(1000, 10, 0)
    differ = torch.view_as_real(probes.device).sign() != torch.view_as_real(probes.server).sign()
    assert differ.float().mean() == pytest.approx(math.acos(10 / 11) / math.pi, abs=0.012)
    assert channel.fading.covariance().diagonal().real.mean() == pytest.approx(1)
    assert not len(channel.scattering.powers)
    assert "stored data set is no secret" in channel.scattering.remark


def test_late_stored_paths_interfere_and_the_receiver_knows_it(tmp_path):
    sent, errors = complex_gaussian((300, 96), 0), []
    for stretch in (1, 8):
        link = replay(tmp_path, Radio(csi="lmmse", subcarriers=96), tau=stretch * DELAYS_S).realize(len(sent), 0)
        heard = link.send(sent, 30)
        errors.append(float((heard.symbols - sent).abs().square().mean()))
        assert heard.error_variance.mean() == pytest.approx(errors[-1], rel=0.2)
    assert errors[1] > 10 * errors[0]


def test_a_name_gives_its_file_and_the_settings_that_it_ignores():
    assert str(stored_file("cir:data/tdl-a.npz")) == "data/tdl-a.npz"
    assert stored_file("rt:munich") is None
    radio = Radio(delay_spread_ns=300, carrier_hz=2e9, spacing_hz=15e3, band=1)
    assert idle_settings(radio, [Use("cir:tdl-a.npz", sends=True)]) == ["carrier_hz", "delay_spread_ns"]
