"""Training the encrypted text transceiver against an adversary (Algorithm 1), and Eve's surrogate afterwards."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import nn

from channels import Reception
from channels.seeds import torch_stream
from keygen.raw import RAW_KEY_BITS, raw_key
from models.precision import autocast
from models.text_codec import TOKENS, TextCodec, TextDecoder, TextEncoder, TokenReader
from sim.air import Air
from sim.fitting import Schedule
from sim.progress import track
from sim.scenes.rendered import Split
from sim.training.conditions import PAPER_CONDITIONS, random_conditions
from sim.training.job import Job

_ADVERSARIAL = Schedule(4_000, 1.5e-3)
_READER = Schedule(2_500, 1.5e-3)
_EVE_READER = Schedule(_ADVERSARIAL.steps + _READER.steps, 3e-3)
_WRITER = Schedule(800, 2e-3)
_SENTENCES = 16_000
_READER_BATCH, _WRITER_BATCH = 32, 12
_DECOYS = 512


class _Corpus:
    """Captions in which some tokens are swapped for random ones, so that the codec learns all of T5's vocabulary."""

    def __init__(self, job: Job, encoder: TextEncoder, splits: Sequence[Split]) -> None:
        self.encoder = encoder.to(job.device)
        rng = torch_stream(job.seed, "corpus", *splits)
        captions = encoder.tokenize([text for split in splits for texts in job.captions(split) for text in texts]).cpu()
        ids = captions[torch.randint(len(captions), (job.sized(_SENTENCES),), generator=rng)]
        vocabulary = encoder.t5.config.vocab_size
        # Rare tokens (the nouns and colours) are swapped most. Low ids, which T5 gives to common words, replace them.
        # In every fourth sentence all are swapped.
        rarity = (1 - 4 * captions.flatten().bincount(minlength=vocabulary) / len(captions)).clamp(min=0.15)
        share = 0.8 * torch.rand(len(ids), 1, generator=rng) ** 2 + 9.0 * (torch.arange(len(ids))[:, None] % 4 == 0)
        swapped = (torch.rand(ids.shape, generator=rng) < share * rarity[ids]) & (ids > encoder.tokenizer.eos_token_id)
        commonness = (torch.arange(vocabulary) + 3000.0).reciprocal()
        commonness[encoder.tokenizer.all_special_ids] = commonness[len(encoder.tokenizer) :] = 0
        ids[swapped] = commonness.multinomial(ids.numel(), replacement=True, generator=rng).view_as(ids)[swapped]

        self.ids = ids.to(job.device)
        self.features = torch.cat([encoder.features(part).half() for part in track(self.ids.split(64), "Reading")])
        counts = ids[~swapped].bincount(minlength=vocabulary) + swapped.sum() * commonness / commonness.sum() + 0.01
        self.prior = (counts / counts.sum()).to(job.device)
        by_position = torch.stack([column.bincount(minlength=vocabulary) for column in ids.T]) / len(ids)
        self.no_signal_loss = float(torch.special.entr(by_position).sum() / TOKENS)

    def send(
        self, count: int, conditions: tuple[str, float], seed: int
    ) -> tuple[torch.Tensor, torch.Tensor, Air, torch.Tensor]:
        """Random sentences: their ids, their symbols under the device's keys, the radio, and the server's keys."""
        chosen, air = torch.randint(len(self.ids), (count,)), Air.draw(conditions[0], count, seed)
        probes = air.keys.probe(conditions[1])
        device_key, server_key = (raw_key(estimate).to(self.ids.device) for estimate in (probes.device, probes.server))
        return self.ids[chosen], self.encoder.modulate(self.features[chosen].float(), device_key), air, server_key

    def cross_entropy(self, logits_of: Callable[[torch.Tensor], torch.Tensor], ids: torch.Tensor) -> torch.Tensor:
        """Eq. 17 over the batch's own tokens and some decoys, corrected for how likely each was to be among them."""
        decoys = torch.randint(len(self.prior), (_DECOYS,), device=ids.device)
        candidates, position = torch.cat([ids.flatten(), decoys]).unique(return_inverse=True)
        included = -torch.expm1(-(ids.numel() * self.prior[candidates] + _DECOYS / len(self.prior)))
        with autocast(ids.device):
            logits = logits_of(candidates).float() - included.log()
        return F.cross_entropy(logits.flatten(0, -2), position[: ids.numel()])

    def reading_loss(
        self, reader: TokenReader, heard: Reception, key: torch.Tensor | None, ids: torch.Tensor
    ) -> torch.Tensor:
        return self.cross_entropy(lambda candidates: reader(heard.symbols, heard.error_variance, key, candidates), ids)


def _fit_adversarially(job: Job, codec: TextCodec, corpus: _Corpus) -> None:
    adversary = TokenReader(codec.decoder.reader.embeddings, key_bits=0).to(job.device)
    adversary.log_prior.copy_(corpus.prior.log())
    snr_db = PAPER_CONDITIONS[1]

    def loss(seed: int) -> torch.Tensor:
        ids, symbols, air, server_key = corpus.send(_READER_BATCH, PAPER_CONDITIONS, seed)
        intercepted = symbols.clone()
        server_loss = corpus.reading_loss(codec.decoder.reader, air.data.send(symbols, snr_db), server_key, ids)
        adversary_loss = corpus.reading_loss(adversary, air.data.overhear(intercepted, snr_db), None, ids)
        # The adversary descends its loss. The encoder ascends it, but only until the adversary learns nothing.
        ascent = float(adversary_loss.item() < corpus.no_signal_loss)
        intercepted.register_hook(lambda gradient: -ascent * gradient)
        return server_loss + adversary_loss

    job.fit(nn.ModuleList([codec.encoder, codec.decoder.reader, adversary]), loss, _ADVERSARIAL, "against Eve")


def _fit_receiver(job: Job, decoder: TextDecoder, corpus: _Corpus, reader_schedule: Schedule) -> None:
    """Train a receiver against the frozen encoder, over all conditions: first its reader, then T5's adapters."""

    @torch.no_grad()
    def listen(count: int, seed: int) -> tuple[Reception, torch.Tensor | None, torch.Tensor]:
        conditions = random_conditions(seed)
        ids, symbols, air, server_key = corpus.send(count, conditions, seed)
        return air.data.send(symbols, conditions[1]), None if decoder.reader.decryptor is None else server_key, ids

    def writing_loss(seed: int) -> torch.Tensor:
        heard, key, ids = listen(_WRITER_BATCH, seed)
        t5, words = decoder.t5, ids != decoder.tokenizer.pad_token_id
        with autocast(job.device):
            memory = decoder.memory(heard.symbols, heard.error_variance, key).last_hidden_state
            prefix = t5.prepare_decoder_input_ids_from_labels(ids)
            states = t5.decoder(input_ids=prefix, encoder_hidden_states=memory, use_cache=False).last_hidden_state
        states = states[words] * t5.config.d_model**-0.5
        return corpus.cross_entropy(lambda candidates: states @ t5.lm_head.weight[candidates].T, ids[words])

    job.fit(
        decoder.reader,
        lambda seed: corpus.reading_loss(decoder.reader, *listen(_READER_BATCH, seed)),
        reader_schedule,
        "reader",
    )
    job.fit(decoder.t5, writing_loss, _WRITER, "writer")


def train_text_codec(job: Job) -> nn.Module:
    codec = TextCodec(RAW_KEY_BITS).to(job.device)
    corpus = _Corpus(job, codec.encoder, ["public"])
    codec.decoder.reader.log_prior.copy_(corpus.prior.log())
    codec.start_with_sign_flips()
    _fit_adversarially(job, codec, corpus)
    _fit_receiver(job, codec.decoder, corpus, _READER)
    return codec


def train_eve_text_decoder(job: Job) -> nn.Module:
    """A fresh surrogate, not the adversary that the encoder learned to fool. It gets all the server's steps."""
    corpus = _Corpus(job, job.store.load("text_codec", TextCodec(RAW_KEY_BITS)).encoder, ["public", "eve"])
    decoder = TextDecoder(key_bits=0).to(job.device)
    decoder.reader.log_prior.copy_(corpus.prior.log())
    _fit_receiver(job, decoder, corpus, _EVE_READER)
    return decoder
