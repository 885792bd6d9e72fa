"""The paper's Fig. 8: recovery against the number of references."""

from dataclasses import dataclass

import torch

from sim.finetuning import fine_tune
from sim.scenes.views import REFERENCES_PER_IDENTITY
from sim.statistics import Row, clustered_mean
from sim.study import Study
from sim.sweeps.runner import IN_PROCESS, Runner

_LOSS_POINTS = 12


def _loss_rows(losses: torch.Tensor, references: int) -> list[Row]:
    """The mean loss over each stretch of steps, at the stretch's last step."""
    rows, step = [], 0
    for stretch in losses.tensor_split(min(_LOSS_POINTS, len(losses))):
        step += len(stretch)
        estimate = clustered_mean(stretch, torch.arange(len(stretch)))
        rows.append(estimate.row("loss", refs_per_identity=references, party="server", step=step))
    return rows


@dataclass(frozen=True)
class ReferenceSweep:
    """The `paper` server before and after Algorithm 4, by references and steps. Eve is the party with no reference."""

    studies: list[tuple[Study, torch.Tensor]]
    frames: int

    @classmethod
    def of(cls, study: Study, frames: int = 1, steps: int | None = None) -> "ReferenceSweep":
        """Fine-tunes a model for each number of references, or recalls it."""
        if study.toolkit.blocks.is_users("recoverer"):
            raise ValueError("fig8 measures Algorithm 4, which does not train a recoverer of your own")
        studies = []
        for count in range(1, REFERENCES_PER_IDENTITY + 1):
            fewer = study.with_references(count)
            history = fine_tune(
                fewer.database, study.toolkit, study.conditions.seed, study.toolkit.blocks.name("recoverer"), steps
            ).losses
            studies.append((fewer, history))
        return cls(studies, frames)

    def run(self, runner: Runner = IN_PROCESS, interval_width: float | None = None) -> list[Row]:
        rows = [row for study, losses in self.studies for row in _loss_rows(losses, study.references)]
        for study, step in [(study, step) for study, losses in self.studies for step in (0, len(losses))]:
            count, sweep = (
                study.references,
                study.quality(study.schemes(["paper"], fine_tuning_steps=step), self.frames),
            )
            for row in sweep.run([sweep.conditions.channel], [sweep.conditions.snr_db], runner, interval_width)[0]:
                eve = row["party"] == "eve"
                wanted = row["region"] == "privacy" and row["metric"] in ("psnr_db", "lpips", "id_accuracy")
                if wanted and (not eve or (count, step) == (REFERENCES_PER_IDENTITY, 0)):
                    values = {name: row[name] for name in ("metric", "value", "ci_low", "ci_high", "n")}
                    rows.append(
                        {"refs_per_identity": 0 if eve else count, "party": row["party"], "step": step, **values}
                    )
        return sorted(rows, key=lambda row: (row["refs_per_identity"], row["step"]))
