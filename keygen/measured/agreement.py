"""The agreement of `keygen.halves`, on a measured trace."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F

from channels.seeds import torch_stream
from keygen.construction import equivocation_bits, level_profiles
from keygen.entropy import renyi_entropies
from keygen.halves import Agreement, exchange
from keygen.ledger import Ledger
from keygen.list_reconciliation import ListReconciler
from keygen.measured.clues import Clues
from keygen.measured.guessability import Quantized, min_entropies
from keygen.measured.innovations import FEWEST_PROBES, Innovations, Trace
from keygen.posterior import CellTable, Posterior
from keygen.quantizers import Cells, MultiBit, Quantizer
from keygen.reconciliation import LONGEST_BLOCK, Group, Reconciler

# One sign bit from each sample: with more, a short trace could not show how guessable they are. Hints of magnitude
# and a guard band suit a trace whose variance wanders; hints of place within the half-line suit a steady one.
_CHOICES = (
    Cells(edges=(-1.2, -0.5, 0.5, 1.2), labels=(0, 0, 0, 1, 1), hints=(2, 1, 0, 1, 2)),
    MultiBit(max_bits=1, hint_bits=3).cells(0),
)
_CORRELATIONS = tuple(math.sqrt(1 - 10 ** (-quality_db / 10)) for quality_db in np.arange(20, 2.9, -0.25))
_DEAREST_BIT = 0.6  # A mode that needs more than this disclosed for each bit is left out.
_SUREST_LOGIT = 5.0  # Real traces hold outliers that no Gaussian model expects.
_MOST_TRIAL_SAMPLES = 100_000  # Enough to measure the device's doubt in one mode.
_STANDARD_ERRORS = 2.5  # Of the device's doubt over the whole key, which all modes share.


@dataclass(frozen=True)
class TraceOutcome:
    """The ledger, the agreement if the ledger allowed one, the modes of `series` that it drew on, and the raw bits."""

    ledger: Ledger
    agreement: Agreement | None
    series: Innovations
    modes: np.ndarray
    raw: np.ndarray

    @property
    def secret_bits(self) -> int:
        """The length of the confirmed key, or zero."""
        return self.ledger.secret_bits if self.agreement is not None and self.agreement.device.accepted.all() else 0


def _safe_correlation(
    device: torch.Tensor, server: torch.Tensor, cells: Cells, soft: bool, errors: float
) -> float | None:
    """The highest correlation whose Gaussian model is no more hopeful than the device's measured doubt."""
    if len(server) < FEWEST_PROBES:
        return None
    if len(server) > _MOST_TRIAL_SAMPLES:
        trial = torch.randperm(len(server), generator=torch_stream(0, "trial"))[:_MOST_TRIAL_SAMPLES]
        device = device[trial]
        server = server[trial]
    table = CellTable(cells)
    bits, hints = table.quantize(server)
    for correlation in _CORRELATIONS:
        modelled = equivocation_bits(level_profiles(cells, correlation, soft))
        if modelled > _DEAREST_BIT * renyi_entropies(cells, 0.0)[0]:
            break
        logits = Posterior(table, device, hints, correlation, soft).logits(0, bits)
        doubt = F.binary_cross_entropy_with_logits(logits, bits.float(), reduction="none") / math.log(2)
        if modelled >= doubt.mean() + errors * doubt.std() / math.sqrt(len(doubt)):
            return correlation
    return None


class _Design:
    """The modes, codes and ledger that one choice of cells gives."""

    def __init__(self, clues: Clues, cells: Cells, soft: bool) -> None:
        series = clues.series
        device, server = (
            torch.from_numpy(view.surprise[series.fresh].T).float() for view in (series.device, series.server)
        )

        def usable(errors: float) -> dict[int, Group]:
            found = (_safe_correlation(*pair, cells, soft, errors) for pair in zip(device, server, strict=True))
            return {mode: Group(server.shape[1], value, cells) for mode, value in enumerate(found) if value is not None}

        groups = usable(_STANDARD_ERRORS / math.sqrt(max(1, len(usable(_STANDARD_ERRORS)))))
        self.modes = np.array(list(groups), dtype=int)
        kinds = [Reconciler, ListReconciler] if len(groups) * server.shape[1] <= LONGEST_BLOCK else [Reconciler]
        reconcilers = (kind(list(groups.values()), soft, _SUREST_LOGIT) for kind in kinds)
        self.reconciler = min(reconcilers, key=lambda reconciler: reconciler.syndrome_bits + reconciler.tag_bits)
        self.device, self.server = (values[self.modes].reshape(1, -1) for values in (device, server))

        table = CellTable(cells)
        bits, hints = table.quantize(torch.from_numpy(series.server.surprise).float())
        widths = table.labels.any(1)[hints].numpy() & series.fresh[:, None] & np.isin(range(bits.shape[1]), self.modes)
        scale = np.broadcast_to((series.server.levels - series.expected).std(0) + 1e-300, bits.shape)
        quantized = Quantized(
            bits.numpy(), widths.astype(int), hints.numpy(), series.expected, scale, np.ones(bits.shape, int)
        )
        self.raw = bits.numpy()[widths] == 1
        alone, with_eve = min_entropies(clues, quantized)
        count = self.server.numel()
        self.ledger = Ledger(
            len(series.trace.server),
            count,
            count,
            alone,
            alone - with_eve,
            self.reconciler.syndrome_bits,
            self.reconciler.tag_bits,
        )


def cell_choices(series: Innovations, quantizer: Quantizer | None) -> tuple[Cells, ...]:
    """Two sign quantizers; or the `quantizer`'s cells for the strongest mode, with each label cut to its top bit."""
    if quantizer is None:
        return _CHOICES
    correlation = np.clip(np.mean(series.device.surprise[:, 0] * series.server.surprise[:, 0]), 0, _CORRELATIONS[0])
    cells = quantizer.cells(float(correlation))
    return (replace(cells, labels=tuple(label >> (cells.bits - 1) for label in cells.labels)),)


def agree_on_trace(trace: Trace, seed: int = 0, quantizer: Quantizer | None = None) -> TraceOutcome:
    """One key, of all the bits that the trace supports. The statistics fitted to the trace are treated as public."""
    return agree_on_clues(Clues(Innovations(trace)), seed, quantizer)


def agree_on_clues(clues: Clues, seed: int, quantizer: Quantizer | None) -> TraceOutcome:
    """`agree_on_trace`, for a trace whose clues are at hand. The better of the `cell_choices` is taken."""
    soft = quantizer.soft if quantizer else True
    designs = (_Design(clues, cells, soft) for cells in cell_choices(clues.series, quantizer))
    design = max(designs, key=lambda item: item.ledger.entropy_bits - item.ledger.syndrome_bits)
    ledger = design.ledger
    agreement = None
    if ledger.secret_bits:
        generator = torch_stream(seed, "hash")
        agreement = exchange(design.reconciler, ledger, design.device, design.server, ledger.secret_bits, generator)
    return TraceOutcome(ledger, agreement, clues.series, design.modes, design.raw)
