"""The paper's Fig. 9, and identification against symbols sent."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import curve, look, panels

_INFORMATION = {"mi_bits": "vCLUB", "mi_bits_infonce": "InfoNCE", "mi_bits_identical": "vCLUB, identical captions"}
_BY_SYMBOLS = "id_accuracy@symbols="


def fig9_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Key disagreement and identification against SNR, shared bits against gamma, and accuracy against symbols."""
    figure, ((keys, accuracy), (information, economy)) = panels(2, 2)
    for index, (party, rows) in enumerate(table[table["metric"] == "kdr"].groupby("party")):
        curve(keys, rows, "snr_db", label=f"{party.capitalize()} and server", **look(index))
    keys.set(xlabel="SNR (dB)", ylabel="Key disagreement rate", ylim=(0, 0.55))
    accuracies = table[table["metric"] == "id_accuracy"]
    for index, ((party, cipher), rows) in enumerate(accuracies.groupby(["party", "cipher"])):
        label = f"{party.capitalize()}, {'no encryption' if cipher == 'none' else 'encrypted'}"
        curve(accuracy, rows, "snr_db", label=label, linestyle="--" if party == "eve" else "-", **look(index))
    accuracy.set(xlabel="SNR (dB)", ylabel="Identification accuracy", ylim=(-0.03, 1.03))
    for index, (metric, name) in enumerate(_INFORMATION.items()):
        for place, rows in table[table["metric"] == metric].groupby("measured_at"):
            if place == "decrypted" or metric == "mi_bits":
                line = "-" if place == "decrypted" else ":"
                curve(information, rows, "gamma", label=f"{name}, {place}", linestyle=line, **look(index))
    information.set_yscale("asinh")
    information.set_yticks([0, 1, 10, 100], ["0", "1", "10", "100"])
    information.minorticks_off()
    information.set(xlabel="gamma", ylabel="Mutual information (bits)")
    sent = table[table["metric"].str.startswith(_BY_SYMBOLS)]
    sent = sent.assign(symbols=sent["metric"].str.removeprefix(_BY_SYMBOLS).astype(float))
    for index, (gamma, rows) in enumerate(sent.groupby("gamma")):
        curve(economy, rows, "symbols", label=f"gamma {gamma:g}", **look(index))
    economy.set(xlabel="Symbols sent by all devices", ylabel="Identification accuracy", ylim=(-0.03, 1.03))
    for axes in figure.axes:
        axes.legend(fontsize=7)
    return {"fig9": figure}
