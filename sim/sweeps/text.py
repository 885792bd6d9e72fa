"""The paper's Fig. 9: key disagreement, what Eve reads with and without encryption, and what the bottleneck removes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import torch

from channels.names import key_channel
from models.text_codec import TextCodec, TextDecoder
from models.text_layers import SENDERS, SYMBOLS_PER_TOKEN, TOKENS
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database
from sim.data.render.rendered import rendered_subjects
from sim.data.views import Subject
from sim.protocol.conditions import Conditions
from sim.schemes.paper.building import paper_server
from sim.schemes.paper.server import Server
from sim.schemes.paper.text_link import send_captions
from sim.scoring.redundancy import redundancy_bits
from sim.scoring.tally import Measure, Tally
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Row, clustered_mean
from sim.sweeps.kdr import kdr_sweep
from sim.training.bottleneck import Objective
from sim.training.conditions import PAPER_POINT
from sim.training.job import captions_of
from sim.training.variants import Variants, punctured

_AXES = dict.fromkeys(("snr_db", "party", "cipher", "gamma", "measured_at"))
_KEPT = (4, 8, 12, SYMBOLS_PER_TOKEN)


def row_axes(**given: object) -> dict[str, object]:
    """Fig. 9's axes, empty where they do not apply."""
    return _AXES | given


@dataclass
class TextSweep:
    """`queries` holds each enrolled identity's captions, one for each device. The referee names Eve's readings."""

    variants: Variants
    database: Database
    queries: Sequence[Sequence[str]]
    objectives: Sequence[Objective]
    conditions: Conditions
    frames: int

    @classmethod
    def of(
        cls,
        toolkit: Toolkit,
        subjects: Sequence[Subject],
        database: Database,
        conditions: Conditions,
        objectives: Sequence[Objective],
        *,
        training_identities: int,
        steps_scale: float,
        frames: int,
    ) -> "TextSweep":
        """Tunes every variant here, or recalls it, so that no worker has to. `subjects` are those of the `database`."""
        if len(subjects) < 2:
            raise ValueError("measuring information needs at least two enrolled identities")
        public = captions_of(rendered_subjects("public", training_identities), "public", toolkit.captioner)
        texts = iter(toolkit.captioner.caption([view.image for one in subjects for view in one.queries[:SENDERS]]))
        queries = [[next(texts) for _ in one.queries[:SENDERS]] for one in subjects]
        variants = Variants(toolkit, public, conditions.seed, steps_scale)
        sweep = cls(variants, database, queries, objectives, conditions, frames)
        for objective in objectives:
            sweep.variants.bottlenecked(objective)
        _ = sweep._parties
        return sweep

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_parties"}

    def run(
        self, snrs_db: Sequence[float], trials: int, runner: Runner = IN_PROCESS, interval_width: float | None = None
    ) -> list[Row]:
        """`trials` and `interval_width` are those of the key disagreement."""
        link = self.conditions
        options = {
            "trials": trials,
            "interval_width": interval_width,
            "radio": link.radio,
            "eve_snr_db": link.eve_snr_db,
            "seed": link.seed,
            "runner": runner,
        }
        keys = [
            row_axes(
                **{name: value for name, value in row.items() if name not in ("channel", "eve_distance_wavelengths")}
            )
            for row in kdr_sweep([key_channel(link.channel)], snrs_db, [link.radio.eve_distance_wavelengths], **options)  # type: ignore[arg-type]
            if row["metric"] == "kdr"
        ]
        tasks: list[tuple[str, float] | Objective] = [
            *((cipher, snr_db) for cipher in ("none", "learned") for snr_db in snrs_db),
            *self.objectives,
        ]
        return keys + [row for rows in runner.map(self, tasks, "Measuring") for row in rows]

    def __call__(self, task: tuple[str, float] | Objective) -> list[Row]:
        if isinstance(task, Objective):
            codec = self.variants.bottlenecked(task)
            with torch.no_grad():
                return self._bottleneck(codec, task.gamma)
        with torch.no_grad():
            return self._eavesdropping(*task)

    @cached_property
    def _parties(self) -> tuple[TextCodec, Server, dict[str, TextDecoder]]:
        variants = self.variants
        codec = variants.toolkit.networks.text_codec()
        server = paper_server(variants.toolkit, self.database, codec, variants.seed)
        return (
            codec,
            server,
            {"none": variants.open_eve_decoder(), "learned": variants.toolkit.networks.eve_text_decoder()},
        )

    def _by_sender(self) -> list[list[str]]:
        return [[texts[n % len(texts)] for texts in self.queries] for n in range(SENDERS)]

    def _name(self, tally: Tally, captions: Sequence[Sequence[str]], measure: Measure) -> None:
        truth = torch.arange(len(self.queries))
        tally.add(truth, {measure: self._parties[1].match(captions)[1].cpu() == truth})

    def _eavesdropping(self, cipher: str, snr_db: float) -> list[Row]:
        (codec, _, surrogates) = self._parties
        tally = Tally()
        for frame in range(self.frames):
            conditions = replace(self.conditions, snr_db=snr_db).frame("fig9", frame)
            read: dict[str, list[list[str]]] = {"server": [], "eve": []}
            for n, texts in enumerate(self._by_sender()):
                sent = send_captions(codec, texts, n, conditions, encrypted=cipher != "none")
                read["server"].append(codec.decoder(sent.heard.symbols, sent.heard.error_variance, sent.key, n))
                read["eve"].append(surrogates[cipher](sent.overheard.symbols, sent.overheard.error_variance, None, n))
            for party, captions in read.items():
                self._name(tally, captions, Measure("id_accuracy", party))
        return tally.rows(**row_axes(snr_db=snr_db, cipher=cipher))

    def _bottleneck(self, codec: TextCodec, gamma: float) -> list[Row]:
        """Redundancy, and identification against the symbols that all devices send together."""
        conditions = replace(self.conditions, snr_db=PAPER_POINT.snr_db)
        axes = row_axes(snr_db=conditions.snr_db, party="server", cipher="learned", gamma=gamma)
        rows = [
            clustered_mean(bits, range(len(bits))).row(metric, **axes | {"measured_at": place})
            for (place, metric), bits in redundancy_bits(
                codec, self.variants.captions, self.queries, conditions
            ).items()
        ]
        codec.decoder.expect([caption for entry in self.database for caption in entry.captions])
        written = self._by_sender()
        tally = Tally()
        for frame in range(self.frames):
            economy = conditions.frame("economy", frame)
            sent = [send_captions(codec, texts, n, economy) for n, texts in enumerate(written)]
            for kept in _KEPT:
                heard = [(punctured(one.heard, kept), one.key) for one in sent]
                read = [codec.decoder(one.symbols, one.error_variance, key, n) for n, (one, key) in enumerate(heard)]
                self._name(tally, read, Measure("id_accuracy", "server", variant=f"@symbols={SENDERS * TOKENS * kept}"))
            whole = torch.tensor([ours == theirs for ours, theirs in zip(chain(*read), chain(*written), strict=True)])
            tally.add(torch.arange(len(whole)) % len(self.queries), {Measure("caption_accuracy", "server"): whole})
        return rows + tally.rows(**axes)
