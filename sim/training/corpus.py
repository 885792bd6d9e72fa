"""The sentences on which text transceivers are trained, and their journey through the radio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from channels import Reception
from channels.seeds import torch_stream
from models.precision import autocast
from models.text_codec import TextEncoder
from models.text_layers import SENDERS, TOKENS, TokenReader
from sim.protocol.conditions import Air
from sim.schemes.paper.text_link import encrypted_text
from sim.support.progress import track
from sim.training.conditions import OperatingPoint

_DECOYS = 512


@dataclass(frozen=True)
class Messages:
    """Sentences on their way, with their radio.

    `ids` is [count, TOKENS], `symbols` complex [count, n], `senders` [count] and `server_key` boolean [count, bits].
    """

    ids: torch.Tensor
    symbols: torch.Tensor
    senders: torch.Tensor
    air: Air
    server_key: torch.Tensor

    def key_for(self, reader: TokenReader) -> torch.Tensor | None:
        """The server's boolean keys [count, bits]. A reader with no decryptor is given none."""
        return None if reader.decryptor is None else self.server_key


def modulated(
    encoder: TextEncoder,
    ids: torch.Tensor,
    features: torch.Tensor,
    senders: torch.Tensor,
    point: OperatingPoint,
    seed: int,
    encrypted: bool = True,
) -> Messages:
    """Probe, then encode each sentence under a fresh key. If not `encrypted`, all keys are the public all-ones one."""
    air = Air.draw(point.channel, len(ids), seed, place=ids.device)
    symbols, server_key = encrypted_text(
        lambda key: encoder.modulate(features.float(), key, senders), air, point.snr_db, ids.device, encrypted
    )
    return Messages(ids, symbols, senders, air, server_key)


class Corpus:
    """Captions in which some tokens are swapped for random ones, so that the codec learns all of T5's vocabulary."""

    def __init__(
        self, encoder: TextEncoder, texts: Sequence[str], sentences: int, seed: int, encrypted: bool = True
    ) -> None:
        self.encoder = encoder
        self._encrypted = encrypted
        rng = torch_stream(seed, "corpus", len(texts))
        captions = encoder.tokenize(texts).cpu()
        device = encoder.t5.device
        ids = captions[torch.randint(len(captions), (sentences,), generator=rng)]
        vocabulary = encoder.t5.config.vocab_size
        # Rare tokens (the nouns and colours) are swapped most. Low ids, which T5 gives to common words, replace them.
        # In every fourth sentence all are swapped.
        rarity = (1 - 4 * captions.flatten().bincount(minlength=vocabulary) / len(captions)).clamp(min=0.15)
        share = 0.8 * torch.rand(len(ids), 1, generator=rng) ** 2
        share[::4] = torch.inf
        swapped = (torch.rand(ids.shape, generator=rng) < share * rarity[ids]) & (ids > encoder.tokenizer.eos_token_id)
        commonness = (torch.arange(vocabulary) + 3000.0).reciprocal()
        commonness[encoder.tokenizer.all_special_ids] = 0
        commonness[len(encoder.tokenizer) :] = 0
        ids[swapped] = commonness.multinomial(ids.numel(), replacement=True, generator=rng).view_as(ids)[swapped]

        self.ids = ids.to(device)
        self.features = torch.cat([encoder.features(part).half() for part in track(self.ids.split(64), "Reading")])
        counts = ids[~swapped].bincount(minlength=vocabulary) + swapped.sum() * commonness / commonness.sum() + 0.01
        self.prior = (counts / counts.sum()).to(device)
        by_position = torch.stack([column.bincount(minlength=vocabulary) for column in ids.T]) / len(ids)
        self.no_signal_loss = float(torch.special.entr(by_position).sum() / TOKENS)

    def send(self, count: int, point: OperatingPoint, seed: int) -> Messages:
        """Random sentences from random devices."""
        chosen = torch.randint(len(self.ids), (count,))
        senders = torch.randint(SENDERS, (count,)).to(self.ids.device)
        return modulated(self.encoder, self.ids[chosen], self.features[chosen], senders, point, seed, self._encrypted)

    def cross_entropy(self, logits_of: Callable[[torch.Tensor], torch.Tensor], ids: torch.Tensor) -> torch.Tensor:
        """Eq. 17 over the batch's own tokens and some decoys, corrected for how likely each was to be among them."""
        decoys = torch.randint(len(self.prior), (_DECOYS,), device=ids.device)
        candidates, position = torch.cat([ids.flatten(), decoys]).unique(return_inverse=True)
        included = -torch.expm1(-(ids.numel() * self.prior[candidates] + _DECOYS / len(self.prior)))
        with autocast(ids.device):
            logits = logits_of(candidates).float() - included.log()
        return F.cross_entropy(logits.flatten(0, -2), position[: ids.numel()])

    def reading_loss(self, reader: TokenReader, heard: Reception, sent: Messages) -> torch.Tensor:
        """The `cross_entropy` of what `reader` makes of `heard`, in nats for each token."""
        key = sent.key_for(reader)
        return self.cross_entropy(
            lambda candidates: reader(heard.symbols, heard.error_variance, key, sent.senders, candidates), sent.ids
        )
