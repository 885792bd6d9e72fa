"""The stages of training, and running those whose weights are missing or out of date."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import torch
from safetensors.torch import save
from torch import nn

from channels.seeds import derive_seed
from models.captioner import Captioner
from models.store import FORMAT_VERSION, MANIFEST, WeightStore, own_state
from sim.cache import atomic, fingerprint
from sim.training import diffusion, identification, image, text
from sim.training.job import Job


@dataclass(frozen=True)
class Stage:
    """How one weights file is made, and the files that it is made from."""

    train: Callable[[Job], nn.Module]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run."""

    seed: int = 0
    steps_scale: float = 1.0
    data_scale: float = 1.0

    def command(self, stage: str) -> str:
        scales = f"--steps-scale {self.steps_scale:g} --data-scale {self.data_scale:g}"
        return f"python -m sim train --stage {stage} --seed {self.seed} {scales}"


STAGES = {
    "identifier": Stage(identification.train_identifier),
    "text_codec": Stage(text.train_text_codec),
    "threshold": Stage(identification.calibrate_threshold, ("identifier", "text_codec")),
    "eve_text_decoder": Stage(text.train_eve_text_decoder, ("text_codec",)),
    "pretrained_codec": Stage(image.pretrain_codec),
    "image_codec": Stage(image.train_codec, ("pretrained_codec",)),
    "baseline_codec": Stage(image.train_baseline, ("pretrained_codec",)),
    "eve_image_decoder": Stage(image.train_eve_decoder, ("pretrained_codec", "image_codec")),
    "hole_detector": Stage(image.train_detector, ("image_codec",)),
    "eve_hole_detector": Stage(image.train_eve_detector, ("image_codec", "eve_image_decoder")),
    "denoiser": Stage(diffusion.train_denoiser),
}


def _with_needs(wanted: Sequence[str]) -> list[str]:
    for name in wanted:
        if name not in STAGES:
            raise ValueError(f"unknown stage {name!r}: choose from {', '.join(STAGES)}")
    chosen = set(wanted or STAGES)
    for name in reversed(STAGES):
        chosen.update(STAGES[name].needs if name in chosen else ())
    return [name for name in STAGES if name in chosen]


def _is_current(store: WeightStore, name: str, key: str) -> bool:
    try:
        store.tensors(name)
    except ValueError:
        return False
    return store.entries()[name]["settings_key"] == key


def _write(store: WeightStore, name: str, module: nn.Module, origin: dict[str, object]) -> None:
    content = save({key: tensor.detach().cpu().half().contiguous() for key, tensor in own_state(module).items()})
    entries = store.entries() if (store.folder / MANIFEST).exists() else {}
    entries[name] = {"sha256": hashlib.sha256(content).hexdigest(), **origin}
    with atomic(store.folder / MANIFEST) as manifest, atomic(store.path(name)) as weights:
        weights.write_bytes(content)
        manifest.write_text(json.dumps({"format_version": FORMAT_VERSION, "files": entries}, indent=1) + "\n")


def train(
    out: Path,
    stages: Sequence[str],
    recipe: Recipe,
    captioner: Captioner,
    device: torch.device,
    overwrite: bool = False,
) -> None:
    """Make the weights of `stages` (all, if empty) and of the stages they need, in `out`. Finished ones are kept."""
    store, names = WeightStore(out), _with_needs(stages)
    made = store.entries() if (out / MANIFEST).exists() else {}
    for name in names:
        if name in made and made[name]["command"] != recipe.command(name) and not overwrite:
            raise ValueError(
                f"{store.path(name)} was made with other settings: choose another --out, or add --overwrite"
            )
    for name in names:
        stage = STAGES[name]
        needs = {need: store.sha256(need) for need in stage.needs}
        key = fingerprint(name, *astuple(recipe), list(needs.values()))
        if _is_current(store, name, key):
            print(f"{name}: up to date")
            continue
        torch.manual_seed(derive_seed(recipe.seed, "initial weights", name))
        module = stage.train(Job(name, key, store, captioner, device, **vars(recipe)))
        _write(
            store,
            name,
            module,
            {"command": recipe.command(name), "seed": recipe.seed, "needs": needs, "settings_key": key},
        )
        print(f"{name}: wrote {store.path(name)}")
