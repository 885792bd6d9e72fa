import numpy as np
import pandas as pd
import pytest

from benchmarks.figures.traces import trace_figures


@pytest.mark.parametrize("parties", [["device"], ["device", "eve"]])
def test_bars_of_disagreement_are_centred_on_their_ticks(parties):
    kinds = [("device", "raw_bits_per_probe"), ("device", "secret_bits_per_probe"), *((who, "kdr") for who in parties)]
    rows = [(method, *kind) for method in ("default", "cqa") for kind in kinds]
    table = pd.DataFrame(rows, columns=["method", "party", "metric"]).assign(value=0.2, ci_low=0.1, ci_high=0.3)
    axes = trace_figures(table)["trace_keys"].axes[1]
    centres = np.reshape([bar.get_center()[0] for bar in axes.patches], (len(parties), 2))
    np.testing.assert_allclose(centres.mean(0), axes.get_xticks(), atol=1e-9)
