"""An image codec of your own, trained through an OFDM link with estimated CSI.

Once its constructor loads the weights that you saved, it runs anywhere as --codec own_codec:PatchCodec.
"""

import torch
import torch.nn.functional as F
from torch import nn

from channels import make_channel
from models.symbols import unit_power_symbols
from sim.metrics import psnr_db


class PatchCodec(nn.Module):
    """Four complex symbols for each 8x8 patch, which is a ratio of 1/48."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Conv2d(3, 8, 8, stride=8)
        self.decoder = nn.ConvTranspose2d(8, 3, 8, stride=8)

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        padded = F.pad(images - 0.5, (0, -images.shape[3] % 8, 0, -images.shape[2] % 8))
        return unit_power_symbols(self.encoder(padded).flatten(1))

    def decode(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        grid = torch.view_as_real(symbols).reshape(len(symbols), 8, -(-size[0] // 8), -1)
        return (0.2 * self.decoder(grid) + 0.5)[..., : size[0], : size[1]].clamp(0, 1)


if __name__ == "__main__":
    torch.manual_seed(0)
    codec = PatchCodec()
    channel = make_channel("tdl-a")
    scores = []
    optimizer = torch.optim.Adam(codec.parameters(), 0.01)
    for step in range(150):
        images = F.interpolate(torch.rand(16, 3, 4, 4), 32, mode="bilinear")
        heard = channel.realize(len(images), seed=step).send(codec.encode(images), snr_db=10)
        decoded = codec.decode(heard.symbols, heard.error_variance, (32, 32))
        optimizer.zero_grad()
        F.mse_loss(decoded, images).backward()
        optimizer.step()
        scores.append(psnr_db(decoded.detach(), images).mean())
    print(f"PSNR went from {scores[0]:.1f} to {scores[-1]:.1f} dB; gained over 3 dB: {scores[-1] > scores[0] + 3}")
