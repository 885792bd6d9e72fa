import h5py
import numpy as np
import pytest
import scipy.io

from sim.data.traces import read_trace

READINGS = np.random.default_rng(0).integers(-900, -400, (3, 40)) / 10
CLEAN = "device,server,eve\n" + "".join(",".join(map(str, row)) + "\n" for row in READINGS.T)
FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title line": "Walk, second floor\n\n" + CLEAN,
    "letter case and spaces": CLEAN.replace(",", ", ").upper(),
    "three decimals": "device;server;eve\n" + "".join("{:.3f};{:.3f};{:.3f}\n".format(*row) for row in READINGS.T),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "units and minus signs": CLEAN.replace("-", "\N{MINUS SIGN}").replace("server", "Server (dBm)"),
    "spaces": CLEAN.replace(",", "   "),
    "no header": CLEAN.partition("\n")[2],
    "pasted twice over": CLEAN.replace("\n", "\ndevice,server,eve\n", 3),
    "missing readings": CLEAN + "-50,,-51\nNaN,-50,-50\n",
}


def assert_reads(path, expected=READINGS, columns=()):
    trace, _ = read_trace(path, columns)
    np.testing.assert_array_equal([trace.device, trace.server, trace.eve], expected)


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_csv_forms_read_alike(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert_reads(tmp_path / "t.csv")


def test_other_headers_do_not_hide_eve(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN.replace("device,server", "ED RSSI,GW RSSI"))
    assert_reads(tmp_path / "t.csv", columns=("ed rssi", "GW RSSI"))


def test_complex_csi_reads_alike_from_numpy_and_both_matlab_formats(tmp_path):
    csi = READINGS.reshape(3, 20, 2) * (1 + 2j)
    named = dict(zip(("Device", "server", "EVE"), csi, strict=True))
    np.savez(tmp_path / "t.npz", **named)
    scipy.io.savemat(tmp_path / "five.mat", named)
    with h5py.File(tmp_path / "seven.mat", "w", userblock_size=512) as file:
        for name, values in named.items():
            file[name] = np.rec.fromarrays([values.T.real, values.T.imag], names="real,imag")
    for name in ("t.npz", "five.mat", "seven.mat"):
        assert_reads(tmp_path / name, csi)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", CLEAN.replace("device", "alice"), "--columns"),
        ("t.csv", CLEAN + "-50,loud,-50\n", "line 42: 'loud'"),
        ("t.csv", CLEAN.replace(".", ","), "more cells"),
        ("t.csv", CLEAN.replace("eve", "Server"), "more than one column"),
        ("t.csv", "device,server\n1,2\n", "at least 16"),
        ("t.csv", CLEAN + '-50,-50,"-5\n-50,-50,-50\n', "not closed"),
        ("t.csv", "", "no header"),
        ("t.csv", "device;server\n950;940\n1.020;990\n", "line 3: '1.020' in column device may have a thousands"),
        ("t.csv", "device\tserver\n950\t940\n990\t1,020\n", "line 3: '1,020' in column server may have a thousands"),
        ("t.mat", "MATLAB 7.3 MAT-file".ljust(124) + "\0\2IM", "cannot read"),
        ("t.npz", "junk", "cannot read"),
        ("t.mat", "junk" * 99, "cannot read"),
    ],
)
def test_a_bad_trace_names_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_trace(tmp_path / name)


def test_missing_readings_are_counted_and_an_unmeasured_subcarrier_costs_no_probes(tmp_path):
    csi = np.repeat(READINGS[..., None], 3, axis=2) * 1j
    csi[:, :, 1] = csi[2, 5, 0] = np.nan
    scipy.io.savemat(tmp_path / "t.mat", dict(zip(("device", "server", "eve"), csi, strict=True)))
    assert_reads(tmp_path / "t.mat", np.delete(csi, 5, axis=1)[..., ::2])
    assert read_trace(tmp_path / "t.mat")[1] == 1


def save_v73(path, named):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: np.atleast_2d(values).T for name, values in named.items()})


@pytest.mark.parametrize("save", [scipy.io.savemat, save_v73], ids=["v5", "v7.3"])
@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)], ids=["rows", "columns"])
def test_matlab_vectors_read_alike_beside_other_variables(tmp_path, save, shape):
    named = {name: values.reshape(shape) for name, values in zip(("device", "server", "eve"), READINGS, strict=True)}
    save(str(tmp_path / "Büro $1.MAT"), {**named, "time": np.arange(7)})
    assert_reads(tmp_path / "Büro $1.MAT")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", lambda path, named: path.write_text("device,server\n" + "1,1\n" * len(named["device"]))),
        ("t.npz", lambda path, named: np.savez(path, **named)),
        ("five.mat", scipy.io.savemat),
        ("seven.mat", save_v73),
    ],
)
def test_too_long_a_trace_is_refused(tmp_path, name, save):
    save(tmp_path / name, dict.fromkeys(("device", "server"), np.ones(2_000_001, np.int8)))
    with pytest.raises(ValueError, match="2,000,000 lines" if name == "t.csv" else "2,000,000 readings"):
        read_trace(tmp_path / name)


def test_a_pickle_in_a_trace_is_not_run(tmp_path):
    np.savez(tmp_path / "t.npz", device=np.array([{}] * 20), server=np.zeros(20))
    with pytest.raises(ValueError, match="cannot read"):
        read_trace(tmp_path / "t.npz")
