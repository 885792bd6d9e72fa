"""The paper's Fig. 9: key disagreement, what Eve reads with and without encryption, and what the bottleneck removes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import torch

from channels import Reception
from channels.seeds import derive_seed
from models.text_codec import TextCodec, TextDecoder
from models.text_layers import SENDERS, SYMBOLS_PER_TOKEN, TOKENS, meaning
from sim.air import Conditions, key_channel
from sim.database import Database
from sim.handshake import raw_handshake
from sim.information import information_bits
from sim.parties.paper.server import Server
from sim.protocol import TIMES_S, carry
from sim.scenes.rendered import rendered_subjects
from sim.schemes.building import paper_server
from sim.statistics import Row, clustered_mean, clustered_rate
from sim.study import Study
from sim.sweeps.kdr import kdr_sweep
from sim.sweeps.runner import IN_PROCESS, Runner
from sim.training.bottleneck import Objective
from sim.training.conditions import PAPER_CONDITIONS
from sim.training.job import captions_of
from sim.training.variants import Variants, punctured

_AXES = dict.fromkeys(("snr_db", "party", "cipher", "gamma", "measured_at"))
_ROUNDS = 6
_KEPT = (4, 8, 12, SYMBOLS_PER_TOKEN)


def row_axes(**given: object) -> dict[str, object]:
    """Fig. 9's axes, empty where they do not apply."""
    return _AXES | given


def _send(
    codec: TextCodec, texts: Sequence[str], sender: int, conditions: Conditions, encrypted: bool = True
) -> tuple[Reception, torch.Tensor, Reception]:
    """One device's reports at the server, the server's keys, and the reports at Eve."""
    air, device = (
        conditions.air(torch.empty(len(texts), device=codec.encoder.t5.device), sender),
        codec.encoder.t5.device,
    )
    keys = raw_handshake(air, conditions.snr_db)
    symbols = codec.encoder(texts, keys.device.to(device) | (not encrypted), sender)
    stolen = air.data.overhear(symbols, conditions.snr_db, "report", TIMES_S["report"], conditions.eve_snr_db)
    return carry(air.data, "report", symbols, conditions.snr_db), keys.server.to(device) | (not encrypted), stolen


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
        cls, study: Study, objectives: Sequence[Objective], training_identities: int, steps_scale: float, frames: int
    ) -> "TextSweep":
        """Tunes every variant here, or recalls it, so that no worker has to."""
        toolkit, subjects, seed = study.toolkit, study.population.private, study.conditions.seed
        if len(subjects) < 2:
            raise ValueError("measuring information needs at least two enrolled identities")
        public = captions_of(rendered_subjects("public", training_identities), "public", toolkit.captioner)
        texts = iter(toolkit.captioner.caption([view.image for one in subjects for view in one.queries[:SENDERS]]))
        queries = [[next(texts) for _ in one.queries[:SENDERS]] for one in subjects]
        sweep = cls(
            Variants(toolkit, public, seed, steps_scale), study.database, queries, objectives, study.conditions, frames
        )
        for objective in objectives:
            sweep.variants.bottlenecked(objective)
        _ = sweep._parties
        return sweep

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_parties"}

    def run(self, snrs_db: Sequence[float], trials: int, runner: Runner = IN_PROCESS) -> list[Row]:
        link = self.conditions
        options = {
            "trials": trials,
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
                return [*self._redundancy(codec, task.gamma), *self._economy(codec, task.gamma)]
        with torch.no_grad():
            return self._eavesdropping(*task)

    @cached_property
    def _parties(self) -> tuple[TextCodec, Server, dict[str, TextDecoder]]:
        codec, variants = self.variants.codec(), self.variants
        server = paper_server(variants.toolkit, self.database, codec, variants.seed)
        return codec, server, {"none": variants.open_eve_decoder(), "learned": variants.eve_decoder()}

    def _by_device(self, repeats: int) -> list[list[str]]:
        return [[texts[n % len(texts)] for texts in self.queries] * repeats for n in range(SENDERS)]

    def _accuracy(self, captions: Sequence[Sequence[str]], metric: str, **axes: object) -> Row:
        named = self._parties[1].match(captions)[1].cpu()
        truth = torch.arange(len(named)) % len(self.queries)
        return clustered_rate(named == truth, truth).row(metric, **row_axes(**axes))

    def _eavesdropping(self, cipher: str, snr_db: float) -> list[Row]:
        (codec, _, surrogates), conditions = self._parties, replace(self.conditions, snr_db=snr_db).frame("fig9")
        read: dict[str, list[list[str]]] = {"server": [], "eve": []}
        for n, texts in enumerate(self._by_device(self.frames)):
            heard, key, stolen = _send(codec, texts, n, conditions, encrypted=cipher != "none")
            read["server"].append(codec.decoder(heard.symbols, heard.error_variance, key, n))
            read["eve"].append(surrogates[cipher](stolen.symbols, stolen.error_variance, None, n))
        return [
            self._accuracy(texts, "id_accuracy", snr_db=snr_db, party=party, cipher=cipher)
            for party, texts in read.items()
        ]

    def _features(
        self, codec: TextCodec, rounds: Sequence[Sequence[str]], sender: int, label: str
    ) -> dict[str, torch.Tensor]:
        """What one device's messages are at the server, [rounds, objects, values], before and after decryption."""
        found: dict[str, list[torch.Tensor]] = {"ciphertext": [], "decrypted": []}
        words = codec.encoder.tokenize(
            [text for group in (*self.variants.captions, *self.queries) for text in group]
        ).unique()
        for number, texts in enumerate(rounds):
            conditions = replace(self.conditions, snr_db=PAPER_CONDITIONS[1]).frame(label, number)
            (heard, key, _), reader = _send(codec, texts, sender, conditions), codec.decoder.reader
            found["ciphertext"].append(torch.view_as_real(heard.symbols).flatten(1))
            logits = reader(heard.symbols, heard.error_variance, key, sender, words)
            found["decrypted"].append(meaning(logits, reader.embeddings[words]))
        return {place: torch.stack(parts) for place, parts in found.items()}

    def _redundancy(self, codec: TextCodec, gamma: float) -> list[Row]:
        """Estimators are fitted on public identities, and scored on the database's. In the control all say the same."""
        rows, identities = [], torch.arange(len(self.queries))
        for control, shift in (("", 1), ("_identical", 0)):
            results: dict[tuple[str, str], list[torch.Tensor]] = {}
            for pair in combinations(range(SENDERS), 2):
                fitting, scoring = (
                    [
                        self._features(
                            codec,
                            [[texts[(r + side * shift) % len(texts)] for texts in groups] for r in range(_ROUNDS)],
                            n,
                            label,
                        )
                        for side, n in enumerate(pair)
                    ]
                    for label, groups in (("fitting", self.variants.captions), ("scoring", self.queries))
                )
                for place in fitting[0]:
                    known, held_out = ((first[place], second[place]) for first, second in (fitting, scoring))
                    for metric, bits in information_bits(
                        known, held_out, derive_seed(self.variants.seed, *pair)
                    ).items():
                        results.setdefault((place, metric + control), []).append(bits)
            for (place, metric), values in results.items():
                axes = row_axes(
                    snr_db=PAPER_CONDITIONS[1], party="server", cipher="learned", gamma=gamma, measured_at=place
                )
                if metric != "mi_bits_shuffled_identical":
                    rows.append(clustered_mean(torch.stack(values).mean(0), identities).row(metric, **axes))
        return rows

    def _economy(self, codec: TextCodec, gamma: float) -> list[Row]:
        """Identification against the symbols that all devices send together."""
        conditions, rows = replace(self.conditions, snr_db=PAPER_CONDITIONS[1]).frame("economy"), []
        codec.decoder.expect([caption for entry in self.database for caption in entry.captions])
        sent = [_send(codec, texts, n, conditions) for n, texts in enumerate(self._by_device(self.frames))]
        for kept in _KEPT:
            heard = [(punctured(one, kept), key) for one, key, _ in sent]
            read = [codec.decoder(one.symbols, one.error_variance, key, n) for n, (one, key) in enumerate(heard)]
            axes = {"snr_db": PAPER_CONDITIONS[1], "party": "server", "cipher": "learned", "gamma": gamma}
            rows.append(self._accuracy(read, f"id_accuracy@symbols={SENDERS * TOKENS * kept}", **axes))
        whole = [
            a == b
            for ours, theirs in zip(read, self._by_device(self.frames), strict=True)
            for a, b in zip(ours, theirs, strict=True)
        ]
        units = torch.arange(len(whole)) % len(self.queries)
        return [*rows, clustered_rate(whole, units).row("caption_accuracy", **row_axes(**axes))]
