"""The stages of training, and running those whose weights are missing or out of date."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save
from torch import nn

from channels.seeds import derive_seed, seed_torch
from models.captioner import Captioner
from models.hub import revision
from models.identifier import SENTENCE_MODEL
from models.store import FORMAT_VERSION, MANIFEST, WeightStore, trainable_state
from models.text_codec import TEXT_MODEL
from sim.data.render.rendered import Split
from sim.data.views import Subject
from sim.support.files import atomic
from sim.support.hashes import fingerprint
from sim.support.text import say
from sim.training import diffusion, identification, image, joint, text
from sim.training.job import Job
from sim.training.recipe import Recipe
from sim.training.team import team


@dataclass(frozen=True)
class Stage:
    """How weights are made, and from which files. A stage that `makes` several returns them in a `ModuleDict`."""

    train: Callable[[Job], nn.Module]
    needs: tuple[str, ...] = ()
    makes: tuple[str, ...] = ()


STAGES = {
    "identifier": Stage(identification.train_identifier),
    "staged_text_codec": Stage(text.train_text_codec, ("identifier",)),
    "staged_eve_text_decoder": Stage(text.train_eve_text_decoder, ("staged_text_codec",)),
    "pretrained_codec": Stage(image.pretrain_codec),
    "staged_image_codec": Stage(image.train_codec, ("pretrained_codec",)),
    "baseline_codec": Stage(image.train_baseline, ("pretrained_codec",)),
    "staged_eve_decoder": Stage(image.train_eve_decoder, ("pretrained_codec", "staged_image_codec")),
    "hole_detector": Stage(image.train_detector, ("staged_image_codec",)),
    "eve_hole_detector": Stage(image.train_eve_detector, ("staged_image_codec", "staged_eve_decoder")),
    "denoiser": Stage(diffusion.train_denoiser),
    "joint": Stage(joint.train_jointly, joint.NEEDS, ("text_codec", "image_codec")),
    "threshold": Stage(identification.calibrate_threshold, ("identifier", "text_codec")),
    "eve_text_decoder": Stage(text.adapt_eve_text_decoder, ("text_codec", "staged_eve_text_decoder")),
    "eve_image_decoder": Stage(image.adapt_eve_decoder, ("image_codec", "staged_eve_decoder")),
}
FILES = {file: name for name, stage in STAGES.items() for file in stage.makes or (name,)}


def with_needs(wanted: Sequence[str]) -> list[str]:
    """These stages (all, if none is named) and those that they need, in order."""
    for name in wanted:
        if name not in STAGES:
            raise ValueError(f"unknown stage {name!r}: choose from {', '.join(STAGES)}")
    chosen = set(wanted or STAGES)
    for name in reversed(STAGES):
        if name in chosen:
            chosen.update(FILES[need] for need in STAGES[name].needs)
    return [name for name in STAGES if name in chosen]


def _is_current(store: WeightStore, file: str, needs: dict[str, str], command: str | None) -> bool:
    try:
        store.tensors(file)
    except ValueError:
        return False
    entry = store.entries()[file]
    return entry["needs"] == needs and command in (None, entry["command"])


def _write_manifest(store: WeightStore, entries: Mapping[str, object], private: bool) -> None:
    with atomic(store.folder / MANIFEST, private) as manifest:
        manifest.write_text(json.dumps({"format_version": FORMAT_VERSION, "files": entries}, indent=1) + "\n")


def _write(store: WeightStore, modules: Mapping[str, nn.Module], origin: dict[str, object], private: bool) -> None:
    """A kill between a file and the manifest leaves a hash that does not match, so that stage runs again."""
    if not (store.folder / MANIFEST).exists():  # It marks the folder's weights as ours.
        _write_manifest(store, {}, private)
    entries = store.entries()
    for file, module in modules.items():
        content = save(
            {key: tensor.detach().cpu().half().contiguous() for key, tensor in trainable_state(module).items()}
        )
        entries[file] = {"sha256": hashlib.sha256(content).hexdigest(), **origin}
        with atomic(store.path(file), private) as weights:
            weights.write_bytes(content)
    _write_manifest(store, entries, private)


def _refuse_to_replace(store: WeightStore, commands: Mapping[str, str]) -> None:
    """Refuse a folder with a stranger's weights, or with weights of these stages that another command made."""
    if not (store.folder / MANIFEST).exists():
        for path in map(store.path, FILES):
            if path.exists():
                raise ValueError(f"{path} is not from an earlier run, so it is not replaced: choose another --out")
        return
    for file, entry in store.entries().items():
        if FILES.get(file) in commands and entry["command"] != commands[FILES[file]]:
            raise ValueError(
                f"{store.path(file)} was made with other settings: choose another --out, or add --overwrite"
            )


def train(
    out: Path,
    stages: Sequence[str],
    recipe: Recipe,
    captioner: Captioner,
    device: torch.device,
    overwrite: bool = False,
    photos: Mapping[Split, list[Subject]] | None = None,
    further_flags: str = "",
) -> None:
    """Make the weights of `stages` (all, if empty) in `out`. Finished ones are kept, as are any that they only need."""
    store = WeightStore(out)
    names = with_needs(stages)
    processes = team()
    launcher = f"accelerate launch --num_processes {processes.num_processes}" if processes.use_distributed else "python"
    commands = {
        name: f"{launcher} -m sim train --stage {name} {recipe.flags()} {further_flags}".strip() for name in names
    }
    asked = list(stages or STAGES)
    _refuse_to_replace(store, {} if overwrite else {name: commands[name] for name in asked})
    for name in names:
        stage = STAGES[name]
        command = commands[name]
        needs = {need: store.sha256(need) for need in stage.needs}
        files = stage.makes or (name,)
        if all(_is_current(store, file, needs, command if name in asked else None) for file in files):
            processes.print(f"{name}: up to date")
            continue
        seed_torch(derive_seed(recipe.seed, "initial weights", name))
        module = stage.train(Job(name, fingerprint(command, needs), store, captioner, device, recipe, photos))
        processes.wait_for_everyone()
        if processes.is_main_process:
            modules = {file: module.get_submodule(file) for file in stage.makes} if stage.makes else {name: module}
            pretrained = {model: revision(model) for model in (TEXT_MODEL, SENTENCE_MODEL)}
            origin = {"command": command, "seed": recipe.seed, "needs": needs, "revisions": pretrained}
            _write(store, modules, origin, private=photos is not None)
            say(f"{name}: wrote {', '.join(str(store.path(file)) for file in files)}")
        processes.wait_for_everyone()
