"""How much two devices' reports of one object share, before and after decryption."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations, product

import torch

from channels.seeds import derive_seed
from models.text_codec import TextCodec
from models.text_layers import SENDERS, meaning
from sim.protocol.conditions import Conditions
from sim.schemes.paper.text_link import send_captions
from sim.scoring.information import information_bits

_ROUNDS = 6
_PLACES = ("ciphertext", "decrypted")

Captions = Sequence[Sequence[str]]  # For each object, its views' captions.


def redundancy_bits(
    codec: TextCodec, public: Captions, held_out: Captions, conditions: Conditions
) -> dict[tuple[str, str], torch.Tensor]:
    """By place and metric, the bits [objects] of each held-out object: the mean over pairs of devices.

    The estimators are fitted on the `public` objects. In the `_identical` control, both send the same caption.
    """
    groups = {"fitting": public, "scoring": held_out}
    reader = codec.decoder.reader
    words = codec.encoder.tokenize([text for views in (*public, *held_out) for text in views]).unique()

    @cache
    def features(use: str, sender: int, shift: int) -> dict[str, torch.Tensor]:
        """[rounds, objects, values] at each place. Each round takes the next view of each object."""
        ciphertexts = []
        meanings = []
        for number in range(_ROUNDS):
            texts = [views[(number + shift) % len(views)] for views in groups[use]]
            sent = send_captions(codec, texts, sender, conditions.frame(use, number))
            logits = reader(sent.heard.symbols, sent.heard.error_variance, sent.key, sender, words)
            ciphertexts.append(torch.view_as_real(sent.heard.symbols).flatten(1))
            meanings.append(meaning(logits, reader.embeddings[words]))
        return {"ciphertext": torch.stack(ciphertexts), "decrypted": torch.stack(meanings)}

    results = defaultdict(list)
    for identical, place, (first, second) in product((False, True), _PLACES, combinations(range(SENDERS), 2)):
        shift = 0 if identical else 1
        fitting = features("fitting", first, 0)[place], features("fitting", second, shift)[place]
        scoring = features("scoring", first, 0)[place], features("scoring", second, shift)[place]
        for metric, bits in information_bits(fitting, scoring, derive_seed(conditions.seed, first, second)).items():
            if not identical:
                results[place, metric].append(bits)
            elif not metric.endswith("shuffled"):
                results[place, f"{metric}_identical"].append(bits)
    return {name: torch.stack(values).mean(0) for name, values in results.items()}
