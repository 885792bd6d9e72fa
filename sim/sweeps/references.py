"""The paper's Fig. 8: recovery against the number of references."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch

from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Row, clustered_mean
from sim.sweeps.quality import QualitySweep

_LOSS_POINTS = 12
_METRICS = ("psnr_db", "lpips", "id_accuracy")


def _loss_rows(losses: torch.Tensor, references: int) -> list[Row]:
    """The mean loss over each stretch of steps, at the stretch's last step."""
    rows = []
    step = 0
    for stretch in losses.tensor_split(min(_LOSS_POINTS, len(losses))):
        step += len(stretch)
        estimate = clustered_mean(stretch, torch.arange(len(stretch)))
        rows.append(estimate.row("loss", refs_per_identity=references, party="server", step=step))
    return rows


@dataclass(frozen=True)
class ReferenceSweep:
    """The `paper` server before and after Algorithm 4, by references and steps. Eve is the party with no reference."""

    losses: Mapping[int, torch.Tensor]
    """The loss [steps] of fine-tuning, by the number of references."""
    quality: Callable[[int, int], QualitySweep]
    """The sweep for a number of references and of fine-tuning steps."""

    def run(self, runner: Runner = IN_PROCESS, interval_width: float | None = None) -> list[Row]:
        """The rows of the loss, and of quality in the privacy region."""
        rows = [row for count, losses in self.losses.items() for row in _loss_rows(losses, count)]
        for count, step in [(count, step) for count, losses in self.losses.items() for step in (0, len(losses))]:
            sweep = self.quality(count, step)
            found, _ = sweep.run([sweep.conditions.channel], [sweep.conditions.snr_db], runner, interval_width)
            references = {"server": count, "eve": 0} if (count, step) == (max(self.losses), 0) else {"server": count}
            for row in found:
                if row["party"] in references and row["region"] == "privacy" and row["metric"] in _METRICS:
                    axes = {"refs_per_identity": references[row["party"]], "party": row["party"], "step": step}
                    rows.append(axes | {name: row[name] for name in ("metric", "value", "ci_low", "ci_high", "n")})
        return sorted(rows, key=lambda row: (row["refs_per_identity"], row["step"]))
