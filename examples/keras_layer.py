"""A Keras layer in the link: an amplifier that saturates. It needs the `tf` extra."""

import torch

from channels import TensorFlowLayer, make_channel

link = make_channel("tdl-a").realize(64, seed=0)  # Channels come first: they load PyTorch's parts before TensorFlow.

import keras  # noqa: E402

amplifier = TensorFlowLayer(keras.layers.Activation("tanh"))
wanted = 0.3 * torch.randn(64, 256, 2, generator=torch.Generator().manual_seed(0))
gain = torch.tensor(0.3, requires_grad=True)
optimizer = torch.optim.Adam([gain], 0.1)
errors = []
for _ in range(30):  # The gradient passes back through the channel and through Keras.
    heard = link.send(torch.view_as_complex(amplifier(gain * wanted)), snr_db=20)
    error = (torch.view_as_real(heard.symbols) - wanted).square().mean()
    optimizer.zero_grad()
    error.backward()
    optimizer.step()
    errors.append(error.item())
print(f"The input gain settled at {gain.item():.2f}; the error halved: {errors[-1] < errors[0] / 2}")
