import copy
import shutil

import diffusers
import pytest
import torch

from models.crops import dilate
from models.latent_diffusion import LatentDiffusion, LatentRecoverer
from models.masking import cut_out
from models.store import load_trainable_state, trainable_state
from sim.support.fitting import Schedule, fit

PREDICTIONS = ["epsilon", "v_prediction", "sample"]


@pytest.fixture(scope="module")
def public(tiny_stable_diffusion):
    return LatentDiffusion(str(tiny_stable_diffusion))


@pytest.fixture
def full_precision(monkeypatch):
    monkeypatch.setattr("models.precision.fast_dtype", lambda device: torch.float32)


def predicting(model, prediction):
    model = copy.copy(model)
    model.scheduler = diffusers.DDIMScheduler.from_config(model.scheduler.config, prediction_type=prediction)
    return model


def scene(count, height=32, width=32):
    masks = torch.zeros(count, height, width, dtype=torch.bool)
    masks[:, 10:22, 6:18] = True
    return torch.rand(count, 3, height, width, generator=torch.Generator().manual_seed(1)), masks


def recover(model, images, masks, identities=None, seed=0, steps=2):
    generator = torch.Generator().manual_seed(seed)
    return LatentRecoverer(model, steps).recover(images, masks, ["a mug"] * len(images), identities, generator)


@pytest.mark.parametrize("prediction", PREDICTIONS[:2])
def test_recovery_equals_the_inpainting_of_diffusers(public, tiny_stable_diffusion, prediction, full_precision):
    images, masks = scene(2)
    pipeline = diffusers.StableDiffusionInpaintPipeline.from_pretrained(tiny_stable_diffusion)
    pipeline.scheduler = diffusers.DDIMScheduler.from_config(
        pipeline.scheduler.config, clip_sample=False, timestep_spacing="trailing", prediction_type=prediction
    )
    # The pipeline would sample the latent, where we take its mean.
    pipeline._encode_vae_image = lambda image, generator: 0.18215 * pipeline.vae.encode(image).latent_dist.mean
    holes = dilate(masks, 2)[:, None]
    expected = pipeline(
        [f"{public.identifiers[index]} a mug" for index in (7, 999)],
        image=images.masked_fill(holes, 0.5),
        mask_image=holes.float(),
        num_inference_steps=3,
        generator=torch.Generator().manual_seed(0),
        output_type="pt",
    ).images
    ours = recover(predicting(public, prediction), images, masks, torch.tensor([7, 999]), steps=3)
    torch.testing.assert_close(ours, torch.where(holes, expected, images), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("count", "height", "width"), [(5, 37, 51), (1, 400, 19)])
def test_only_the_hole_changes_at_any_size(public, count, height, width):
    images, masks = scene(count, height, width)
    masks[1:2] = False
    painted = recover(public, images, masks)
    assert torch.equal((painted != images).any(1), dilate(masks, 2))
    assert 0 <= painted.min() <= painted.max() <= 1


def test_noise_comes_from_the_generator_alone_and_eve_has_no_identifier(public):
    before, eve = torch.get_rng_state(), recover(public, *scene(1))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(recover(public, *scene(1)), eve)
    assert not torch.equal(recover(public, *scene(1), seed=1), eve)
    assert not torch.equal(recover(public, *scene(1), torch.tensor([0])), eve)


def test_a_thousand_identities_have_one_token_each_which_a_long_caption_cannot_cut_off(public):
    tokens = public.tokenizer(public.identifiers, add_special_tokens=False).input_ids
    assert len({token for (token,) in tokens}) == 1000
    assert not torch.equal(*public.read(["a long caption " * 50] * 2, torch.tensor([0, 999])))
    with pytest.raises(ValueError, match="at most 1,000 identities"):
        public.read(["a mug"], torch.tensor([1000]))


@pytest.mark.parametrize("prediction", PREDICTIONS)
def test_a_perfect_denoiser_has_no_loss(public, prediction):
    model, images, seen = predicting(public, prediction), scene(8)[0], []
    clean = model.encode(images)

    def oracle(noisy, timesteps, text):
        seen.extend(timesteps.tolist())
        signal = model.scheduler.alphas_cumprod[timesteps].view(-1, 1, 1, 1)
        noise = (noisy - signal.sqrt() * clean) / (1 - signal).sqrt()
        velocity = signal.sqrt() * noise - (1 - signal).sqrt() * clean
        return {"epsilon": noise, "v_prediction": velocity, "sample": clean}[prediction]

    model.forward = oracle
    torch.manual_seed(0)
    assert model.loss(images, ["a mug"] * 8, torch.arange(8)) < 1e-8
    assert max(seen) - min(seen) > 500


def test_fine_tuning_lowers_the_loss_and_changes_exactly_the_unet(public):
    model, batch = copy.deepcopy(public), (scene(4)[0], ["a mug"] * 4, torch.arange(4))
    fit(model, lambda seed: model.loss(*batch), Schedule(10, 5e-3), label="Enrolling", seed=0, key="latent")
    changed = {name for name, tensor in public.state_dict().items() if not tensor.equal(model.state_dict()[name])}
    assert changed == set(trainable_state(model)) == set(model.unet.state_dict(prefix="unet."))
    losses = []
    for candidate in (public, load_trainable_state(copy.deepcopy(public), trainable_state(model))):
        torch.manual_seed(0)
        losses.append(candidate.loss(*batch))
    assert losses[1] < 0.9 * losses[0]


def test_other_checkpoints_are_refused_with_a_remedy(public, tiny_stable_diffusion, tmp_path):
    with pytest.raises(OSError, match="give a folder"):
        LatentDiffusion(str(tmp_path))
    shutil.copytree(tiny_stable_diffusion, tmp_path / "inpainting")
    config = {**public.unet.config, "in_channels": 9, "_use_default_values": []}
    diffusers.UNet2DConditionModel.from_config(config).save_pretrained(tmp_path / "inpainting" / "unet")
    with pytest.raises(ValueError, match="not inpainting"):
        LatentDiffusion(str(tmp_path / "inpainting"))


def test_the_fill_of_the_hole_plays_no_part(public):
    images, masks = scene(1)
    assert torch.equal(recover(public, images, masks), recover(public, cut_out(images, masks), masks))
