"""What each attack achieves, and what each scheme costs."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.quality import scheme_colour
from benchmarks.figures.style import COLOURS, panels, shared_legend

_VERDICTS = {"leak": COLOURS[1], "no leak found": COLOURS[2], "inconclusive": COLOURS[4]}
_PARTS = ("picture", "report", "feedback", "key_pilots", "reconciliation", "data_pilots", "key_exchange")


def leakage_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """A panel for each scheme, and one for the planted leaks."""
    table = table[table["metric"] == "id_accuracy"]
    planted = table["control"].fillna("") != ""
    table = table.assign(
        panel=table["scheme"].mask(planted, "planted leaks"),
        label=table["attack"].mask(planted, table["control"] + ": " + table["attack"]),
    )
    groups = table.groupby("panel", sort=False)
    figure, grid = panels(-(-groups.ngroups // 2), 2)
    figure.set_size_inches(9, len(grid) * (1 + 0.15 * groups.size().max()) + 0.8)
    for axes, (title, rows) in zip(grid.flat, groups, strict=False):
        rows = rows.assign(place=range(len(rows)))
        for verdict, chosen in rows.groupby("verdict"):
            errors = [chosen["value"] - chosen["ci_low"], chosen["ci_high"] - chosen["value"]]
            axes.barh(
                chosen["place"], chosen["value"], xerr=errors, color=_VERDICTS.get(verdict), label=verdict, zorder=2
            )
        axes.plot(rows["chance"], rows["place"], "k|", markersize=9, label="chance", zorder=3)
        axes.set_yticks(rows["place"], rows["label"].str.replace("_", " "), fontsize=7)
        axes.set(title=title, xlabel="Eve's accuracy", xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6))
    for axes in grid.flat[groups.ngroups :]:
        axes.remove()
    shared_legend(figure, 4)
    return {"leakage": figure}


def bill_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Channel uses by purpose; quality against them; and Eve's accuracy against quality."""
    figure, ((uses, quality), privacy) = panels(2, 2)
    values = table.pivot_table("value", ["key", "scheme"], ["party", "region", "metric"], sort=False)
    secret = values.loc["secret"]["server"]["full"]
    parts = pd.DataFrame(
        {part.replace("_", " "): secret[name] for part in _PARTS if (name := f"channel_uses_{part}") in secret}
    )
    for index, part in enumerate(parts):
        uses.barh(
            parts.index, parts[part], left=parts.iloc[:, :index].sum(axis=1), label=part, color=COLOURS[index], zorder=2
        )
    uses.set(xlabel="Channel uses for each picture")
    uses.legend(fontsize=6.5)
    for scheme, row in secret.iterrows():
        style = {"color": scheme_colour(scheme), "marker": "o", "markersize": 7}
        quality.plot(row["channel_uses"], row["psnr_db"], linestyle="", label=scheme, **style)
        attacks = values.xs(scheme, level="scheme")["eve"]["privacy"].filter(like="id_accuracy_")
        for axes, chosen in zip(privacy, (attacks, attacks.filter(regex="silhouette|reidentification")), strict=True):
            named = chosen.max(axis=1)
            axes.plot([row["psnr_db"]] * len(named), named, linestyle=":", markerfacecolor="none", **style)
            axes.plot(row["psnr_db"], named["secret"], **style)
    quality.set(xlabel="Channel uses for each picture", ylabel="Server's PSNR (dB)")
    quality.legend(fontsize=7)
    for axes, title in zip(privacy, ("Best attack", "From the picture alone"), strict=True):
        axes.set(
            title=f"{title}; hollow: key exposed",
            xlabel="Server's PSNR (dB)",
            ylabel="Eve's accuracy",
            ylim=(-0.03, 1.03),
        )
    return {"bill": figure}
