import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.signal
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keygen.measured.agreement import agree_on_trace
from sim.data.traces import read_logs

RNG = np.random.default_rng(0)
RSSI = (RNG.normal(-60, 6, 300) + RNG.normal(0, 0.5, (2, 300))).round()
EVE = RNG.normal(-70, 6, (300, 2)).round()
CHANNEL = np.fft.fft(RNG.normal(0, 8, (100, 4, 2)) @ [1, 1j], 30)
CSI = (CHANNEL * np.exp(2j * np.pi * RNG.random((2, 100, 1)))).round()


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(names, **options):
    return read_logs([Path(name) for name in names.split()], **options)


def assert_holds(reading, expected):
    np.testing.assert_allclose([reading.trace.device, reading.trace.server], expected, atol=1e-9)


def pairs(csi):
    return np.stack([csi.imag, csi.real], -1).reshape(len(csi), -1).astype(int)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_encodings_read_alike(encoding):
    pd.DataFrame({"Temp °C": 21, "device": RSSI[0], "server": RSSI[1]}).to_csv("t.csv", encoding=encoding)
    assert_holds(read("t.csv"), RSSI)


@pytest.mark.parametrize(("shape", "separator"), [((300, 1), ","), ((1, 300), ","), ((6, 50), ";"), ((30, 10), " ")])
def test_a_headerless_file_for_each_party(shape, separator):
    for name, values in zip("ab", RSSI, strict=True):
        np.savetxt(f"{name}.txt", values.reshape(shape), "%d", separator)
    assert_holds(read("a.txt b.txt"), RSSI)


def test_matrices_and_structs():
    np.save("t.npy", np.c_[np.arange(300), RSSI.T])
    scipy.io.savemat("t.mat", {"log": {"device": RSSI[0], "server": RSSI[1]}})
    assert_holds(read("t.npy"), RSSI)
    assert_holds(read("t.npy", columns=["2", "1"]), RSSI[::-1])
    assert_holds(read("t.mat"), RSSI)


def test_a_workbook():
    cells = [["Alice", "Bob"], *RSSI.T.tolist()]
    row = "<table:table-row>{}</table:table-row>"
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(row.format("".join(map(cell.format, values))) for values in cells)
    with zipfile.ZipFile("t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<document><table:table table:name="Walk">{rows}</table:table></document>')
    assert_holds(read("t.ods"), RSSI)


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lost=st.tuples(*[st.sets(st.integers(1, 299), max_size=40)] * 2), align=st.sampled_from([(), ("ID",)]))
def test_packet_numbers_join_logs_that_lost_other_packets(lost, align):
    for name, values, gaps in zip("ab", RSSI, lost, strict=True):
        table = pd.DataFrame({"id": (np.arange(300) + 65_400) % 65_536, f"{name} RSSI": values, "snr": 7})
        table.drop(list(gaps)).to_csv(f"{name}.csv", index=False)
    reading = read("a.csv b.csv", align=align)
    assert_holds(reading, np.delete(RSSI, list(lost[0] | lost[1]), 1))
    assert reading.dropped == len(lost[0] ^ lost[1])
    assert "by equal" in reading.notes[-1]


@pytest.mark.parametrize("options", [{}, {"columns": ["A:0", "A:1", "A"], "align": ["T"]}])
def test_a_late_eve_is_aligned_by_a_matlab_clock(options):
    clock = np.c_[np.full((300, 4), [2020, 1, 1, 9]), *np.divmod(np.arange(300.0), 60)]
    scipy.io.savemat("link.mat", {"A": RSSI.T, "T": clock})
    scipy.io.savemat("eve.mat", {"A": EVE[40:], "T": clock[40:] + np.eye(6)[5] * 0.2})
    reading = read("link.mat eve.mat", **options)
    assert_holds(reading, RSSI[:, 40:])
    np.testing.assert_array_equal(reading.trace.eve, EVE[40:])


def test_times_of_day_join_across_midnight():
    times = pd.date_range("2024-01-01 23:58", periods=300, freq="s")
    pd.DataFrame({"Time": times.strftime("%H:%M:%S"), "rssi": RSSI[0]})[5:].to_csv("a.csv", index=False)
    pd.DataFrame({"Time": times.strftime("%H:%M:%S.3"), "rssi": RSSI[1]}).to_csv("b.csv", index=False)
    assert_holds(read("a.csv b.csv"), RSSI[:, 5:])


def test_clocks_with_origins_of_their_own_are_set_by_reciprocity():
    times = RNG.uniform(0.8, 1.2, 300).cumsum()
    kept = np.delete(np.arange(300), [0, 1, 20, 90])
    np.savez("a.npz", rssi=RSSI[0, kept], time=times[kept] + 7)
    np.savez("b.npz", rssi=RSSI[1], time=times + 50.5)
    assert_holds(read("a.npz b.npz"), RSSI[:, kept])


@pytest.mark.parametrize(
    ("arrange", "said"),
    [
        (np.transpose, "a row for each subcarrier"),
        (pairs, "imaginary and real"),
        (lambda csi: csi.reshape(100, 2, 15), "Device"),
    ],
)
def test_csi_layouts_are_recognised_and_named(arrange, said):
    np.savez("t.npz", device=arrange(CSI[0]), server=arrange(CSI[1]))
    reading = read("t.npz")
    assert_holds(reading, CSI)
    assert said in reading.notes[-1]


def test_decibels_about_zero_are_not_pairs_and_a_layout_can_be_stated():
    decibels = (20 * np.log10(np.abs(CSI) + 1) - 25).round()
    np.savez("t.npz", device=decibels[0], server=decibels[1])
    assert_holds(read("t.npz"), decibels)
    assert_holds(read("t.npz", layout="subcarrier-rows"), decibels.swapaxes(1, 2))


def test_cells_of_structs_in_both_matlab_formats():
    cells = [np.array([{"seq": seq, "csi": row} for seq, row in enumerate(csi)]) for csi in CSI]
    scipy.io.savemat("five.mat", {"device": cells[0], "server": cells[1][3:]})
    with h5py.File("seven.mat", "w", userblock_size=512) as file:
        for name, rows in (("device", cells[0]), ("server", cells[1][3:])):
            groups = [file.create_group(f"#refs#/{name}{row['seq']}") for row in rows]
            for group, row in zip(groups, rows, strict=True):
                group["seq"] = [[row["seq"]]]
                group["csi"] = np.rec.fromarrays([row["csi"].real, row["csi"].imag], names="real,imag")[None]
            file[name] = np.array([[group.ref for group in groups]], h5py.ref_dtype)
    for name in ("five.mat", "seven.mat"):
        assert_holds(read(name), CSI[:, 3:])


@pytest.mark.parametrize("header", ["type,role,rssi,CSI_DATA\n", ""])
def test_esp32_logs_among_boot_messages(header, tmp_path):
    for name, csi in zip("ab", CSI, strict=True):
        lines = [f"CSI_DATA,AP,-60,[{' '.join(map(str, row))} ]\n" for row in pairs(csi)]
        lines[7] = "CSI_DATA,AP,-60,[1 2 ]\n"
        (tmp_path / f"{name}.csv").write_text("I (31) boot: chip revision 1\n" + header + "".join(lines))
    assert_holds(read("a.csv b.csv"), np.delete(CSI, 7, 1))


def test_zeros_for_lost_packets_are_dropped_and_counted():
    lost = np.arange(300) % 20 == 0
    np.savez("t.npz", device=RSSI[0] * ~lost, server=RSSI[1])
    reading = read("t.npz")
    assert_holds(reading, RSSI[:, ~lost])
    assert reading.dropped == 15
    np.savez("t.npz", device=RSSI[0] + 60, server=RSSI[1] + 60)
    assert read("t.npz").dropped == 0


def test_a_lag_shifts_the_devices_rows():
    np.savez("t.npz", device=RSSI[0, 2:], server=RSSI[1, :-2])
    assert_holds(read("t.npz", lag=2), RSSI[:, 2:-2])


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("two.npy other.npy", {}, "any of matrix:0, matrix:1 could be.*--columns"),
        ("two.npy", {"columns": ["0", "5"]}, "no column 5"),
        ("two.npy", {"align": ["id"]}, "no effect"),
        ("two.npy", {"layout": "stream"}, "no effect"),
        ("two.npy other.npy", {"columns": ["0"], "align": ["id"]}, "no id to align by"),
        ("two.npy two.npy", {"columns": ["0"]}, "both"),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it(names, options, message):
    np.save("two.npy", RSSI.T)
    np.save("other.npy", EVE)
    with pytest.raises(ValueError, match=message):
        read(names, **options)


@pytest.mark.parametrize(("pace", "rows_before"), [(0.6, 0), (1, 6000), (0.8, 6000)])
def test_eves_rows_beyond_the_servers_count_against_the_key(pace, rows_before):
    generator = np.random.default_rng(1)
    track = scipy.signal.resample(generator.normal(-60, 6, 1000), 10_000)
    ends = (track[::10] + generator.normal(0, 0.3, (2, 1000))).round()
    walked = track[np.arange(0, 9999, 10 * pace).round().astype(int)]
    np.savez("link.npz", device=ends[0], server=ends[1])
    np.save("eve.npy", np.r_[generator.normal(-60, 6, rows_before), walked].round())
    outcome = agree_on_trace(read("link.npz eve.npy").trace)
    assert outcome.ledger.entropy_bits > 700
    assert outcome.secret_bits == 0
