"""Training the encrypted text transceiver against an adversary (Algorithm 1), and Eve's surrogate afterwards."""

from collections.abc import Callable

import torch
from torch import nn

from channels import Reception
from channels.seeds import derive_seed
from keygen.raw import RAW_KEY_BITS
from models.identifier import Identifier
from models.precision import autocast
from models.text_codec import TextCodec, TextDecoder, TextEncoder
from models.text_layers import TokenReader
from sim.data.render.rendered import Split
from sim.support.fitting import Loss, Schedule
from sim.training.bottleneck import Bottleneck, Objective
from sim.training.conditions import PAPER_POINT, random_point
from sim.training.corpus import Corpus, Messages
from sim.training.job import Job

_ADVERSARIAL = Schedule(4_000, 1.5e-3)
_READER = Schedule(2_500, 1.5e-3)
_EVE_READER = Schedule(_ADVERSARIAL.steps + _READER.steps, 3e-3)
_EVE_ADAPTING = Schedule(300, 1e-4, decay_share=1.0)
_WRITER = Schedule(800, 2e-3)
_SENTENCES = 16_000
_READER_BATCH = 32
_WRITER_BATCH = 12


def _corpus(job: Job, encoder: TextEncoder, *splits: Split) -> Corpus:
    groups = [group for split in splits for group in job.captions(split)]
    texts = [text for group in groups for text in group]
    return Corpus(encoder.to(job.device), texts, job.sized(_SENTENCES), job.seed)


def adversarial_loss(
    codec: TextCodec,
    adversary: TokenReader,
    bottleneck: Bottleneck,
    corpus: Corpus,
    objective: Objective,
    impair: Callable[[Reception], Reception] = lambda heard: heard,
    count: int = _READER_BATCH,
) -> Loss:
    """Eq. 33. One backward pass also trains the adversary and q_omega."""
    snr_db = PAPER_POINT.snr_db
    reader = codec.decoder.reader

    def loss(seed: int) -> dict[str, torch.Tensor]:
        sent = corpus.send(count, PAPER_POINT, seed)
        intercepted = sent.symbols.clone()
        server = corpus.reading_loss(reader, impair(sent.air.data.send(sent.symbols, snr_db)), sent)
        eve = corpus.reading_loss(adversary, sent.air.data.overhear(intercepted, snr_db), sent)
        # The adversary descends its loss. The encoder ascends it, but only until the adversary learns nothing.
        ascent = 1.0 if eve.item() < corpus.no_signal_loss else 0.0
        intercepted.register_hook(lambda gradient: -ascent * gradient)
        terms = bottleneck(codec, derive_seed(seed, "episode"))
        total = server + eve + objective.bottleneck(terms) + objective.fitting(terms)
        return {"loss": total, "server": server, "adversary": eve, **terms}

    return loss


def _listen(corpus: Corpus, count: int, seed: int) -> tuple[Reception, Messages]:
    point = random_point(seed)
    with torch.no_grad():
        sent = corpus.send(count, point, seed)
        return sent.air.data.send(sent.symbols, point.snr_db), sent


def listening_loss(reader: TokenReader, corpus: Corpus, count: int = _READER_BATCH) -> Loss:
    """A reader's loss against the frozen encoder, over all conditions."""
    return lambda seed: corpus.reading_loss(reader, *_listen(corpus, count, seed))


def _fit_writer(job: Job, decoder: TextDecoder, corpus: Corpus) -> None:
    """Train T5's adapters to write what the frozen reader heard."""

    def loss(seed: int) -> torch.Tensor:
        heard, sent = _listen(corpus, job.batch(_WRITER_BATCH), seed)
        key = sent.key_for(decoder.reader)
        t5 = decoder.t5
        words = sent.ids != decoder.tokenizer.pad_token_id
        with autocast(job.device):
            memory = decoder.memory(heard.symbols, heard.error_variance, key, sent.senders).last_hidden_state
            prefix = t5.prepare_decoder_input_ids_from_labels(sent.ids)
            states = t5.decoder(input_ids=prefix, encoder_hidden_states=memory, use_cache=False).last_hidden_state
        states = states[words] * t5.config.d_model**-0.5
        return corpus.cross_entropy(lambda candidates: states @ t5.lm_head.weight[candidates].T, sent.ids[words])

    job.fit(decoder.t5, loss, _WRITER, "writer")


def train_text_codec(job: Job) -> nn.Module:
    """Algorithm 1 against an adversary; then the reader alone over all conditions, and last T5's adapters."""
    codec = TextCodec(RAW_KEY_BITS).to(job.device)
    corpus = _corpus(job, codec.encoder, "public")
    reader = codec.decoder.reader
    adversary = TokenReader(reader.embeddings, key_bits=0).to(job.device)
    count = job.batch(_READER_BATCH)
    identifier = job.load("identifier", Identifier())
    bottleneck = Bottleneck(codec, identifier, job.captions("public")).to(job.device)
    for party in (reader, adversary):
        party.log_prior.copy_(corpus.prior.log())
    codec.start_with_sign_flips()
    trained = nn.ModuleList([codec.encoder, reader, adversary, bottleneck])
    loss = adversarial_loss(
        codec, adversary, bottleneck, corpus, Objective(job.recipe.mu, job.recipe.gamma), count=count
    )
    job.fit(trained, loss, _ADVERSARIAL, "against Eve")
    job.fit(reader, listening_loss(reader, corpus, count), _READER, "reader")
    _fit_writer(job, codec.decoder, corpus)
    return codec


def train_eve_text_decoder(job: Job) -> nn.Module:
    """A fresh surrogate, not the adversary that the encoder learned to fool. It gets all the server's steps."""
    corpus = _corpus(job, job.store.load("staged_text_codec", TextCodec(RAW_KEY_BITS)).encoder, "public", "eve")
    decoder = TextDecoder(key_bits=0).to(job.device)
    decoder.reader.log_prior.copy_(corpus.prior.log())
    job.fit(decoder.reader, listening_loss(decoder.reader, corpus, job.batch(_READER_BATCH)), _EVE_READER, "reader")
    _fit_writer(job, decoder, corpus)
    return decoder


def adapt_eve_text_decoder(job: Job) -> nn.Module:
    """The joint stage has moved the encoder, so Eve follows it."""
    corpus = _corpus(job, job.store.load("text_codec", TextCodec(RAW_KEY_BITS)).encoder, "public", "eve")
    decoder = job.load("staged_eve_text_decoder", TextDecoder(key_bits=0))
    job.fit(decoder.reader, listening_loss(decoder.reader, corpus, job.batch(_READER_BATCH)), _EVE_ADAPTING)
    return decoder
