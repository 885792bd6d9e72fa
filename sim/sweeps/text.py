"""The paper's Fig. 9: key disagreement, what Eve reads with and without encryption, and what the bottleneck removes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import torch

from channels.names import key_channel
from models.text_codec import TextCodec, TextDecoder
from models.text_layers import SENDERS, SYMBOLS_PER_TOKEN, TOKENS
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database, captions_in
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


class _Parties(NamedTuple):
    codec: TextCodec
    server: Server
    surrogates: dict[str, TextDecoder]  # Eve's, by cipher.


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
        _ = sweep._parties  # Building them tunes the open Eve.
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
        distances = [link.radio.eve_distance_wavelengths]
        keys = []
        for row in kdr_sweep([key_channel(link.channel)], snrs_db, distances, **options):  # type: ignore[arg-type]
            if row["metric"] == "kdr":
                del row["channel"], row["eve_distance_wavelengths"]
                keys.append(row_axes(**row))
        tasks: list[tuple[str, float] | Objective] = [
            *((cipher, snr_db) for cipher in ("none", "learned") for snr_db in snrs_db),
            *self.objectives,
        ]
        return keys + [row for rows in runner.map(self, tasks, "Measuring") for row in rows]

    def __call__(self, task: tuple[str, float] | Objective) -> list[Row]:
        """The rows of one task: eavesdropping at a cipher and an SNR in dB, or the bottleneck at an `Objective`."""
        if isinstance(task, Objective):
            codec = self.variants.bottlenecked(task)
            with torch.no_grad():
                return self._bottleneck(codec, task.gamma)
        with torch.no_grad():
            return self._eavesdropping(*task)

    @cached_property
    def _parties(self) -> _Parties:
        variants = self.variants
        codec = variants.toolkit.networks.text_codec()
        server = paper_server(variants.toolkit, self.database, codec, variants.seed)
        surrogates = {"none": variants.open_eve_decoder(), "learned": variants.toolkit.networks.eve_text_decoder()}
        return _Parties(codec, server, surrogates)

    def _by_sender(self) -> list[list[str]]:
        return [[texts[sender % len(texts)] for texts in self.queries] for sender in range(SENDERS)]

    def _name(self, tally: Tally, captions: Sequence[Sequence[str]], measure: Measure) -> None:
        truth = torch.arange(len(self.queries))
        _, named = self._parties.server.match(captions)
        tally.add(truth, {measure: named.cpu() == truth})

    def _eavesdropping(self, cipher: str, snr_db: float) -> list[Row]:
        codec, _, surrogates = self._parties
        tally = Tally()
        for frame in range(self.frames):
            conditions = replace(self.conditions, snr_db=snr_db).frame("fig9", frame)
            read: dict[str, list[list[str]]] = {"server": [], "eve": []}
            for sender, texts in enumerate(self._by_sender()):
                sent = send_captions(codec, texts, sender, conditions, encrypted=cipher != "none")
                read["server"].append(codec.decoder(sent.heard.symbols, sent.heard.error_variance, sent.key, sender))
                overheard = sent.overheard
                read["eve"].append(surrogates[cipher](overheard.symbols, overheard.error_variance, None, sender))
            for party, captions in read.items():
                self._name(tally, captions, Measure("id_accuracy", party))
        return tally.rows(**row_axes(snr_db=snr_db, cipher=cipher))

    def _bottleneck(self, codec: TextCodec, gamma: float) -> list[Row]:
        """Redundancy, and identification against the symbols that all devices send together."""
        conditions = replace(self.conditions, snr_db=PAPER_POINT.snr_db)
        axes = row_axes(snr_db=conditions.snr_db, party="server", cipher="learned", gamma=gamma)
        redundancy = redundancy_bits(codec, self.variants.captions, self.queries, conditions)
        rows = [
            clustered_mean(bits, range(len(bits))).row(metric, **axes | {"measured_at": place})
            for (place, metric), bits in redundancy.items()
        ]
        codec.decoder.expect(captions_in(self.database))
        written = self._by_sender()
        tally = Tally()
        for frame in range(self.frames):
            economy = conditions.frame("economy", frame)
            sent = [send_captions(codec, texts, sender, economy) for sender, texts in enumerate(written)]
            for kept in _KEPT:
                read = []
                for sender, one in enumerate(sent):
                    heard = punctured(one.heard, kept)
                    read.append(codec.decoder(heard.symbols, heard.error_variance, one.key, sender))
                self._name(tally, read, Measure("id_accuracy", "server", variant=f"@symbols={SENDERS * TOKENS * kept}"))
            whole = torch.tensor([got == text for got, text in zip(chain(*read), chain(*written), strict=True)])
            tally.add(torch.arange(len(whole)) % len(self.queries), {Measure("caption_accuracy", "server"): whole})
        return rows + tally.rows(**axes)
