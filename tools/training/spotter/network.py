"""The spotter in PyTorch: its layers, its loss, and its way to ONNX."""

import io
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from fitting import block, fit
from torch import Tensor, nn
from torch.nn import functional

from spotter.examples import Example
from twicelook.models.spotter import SHAPE_CHANNELS, VOTE_STEP

_WIDTH, _BATCH, _DROPPED = 128, 8, 0.15
_NUMBERS = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
"""Half precision doubles the speed of a processor that has it, and is far slower on any other."""


class Spotter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.take = block(1536, _WIDTH, 1)
        self.look = nn.Sequential(block(3, 16, 4, 2), block(16, 32, 4, 2))
        self.join = block(32, _WIDTH, 2, 2)
        self.context = nn.ModuleList(block(_WIDTH, _WIDTH, dilation=reach) for reach in (1, 2, 3, 5, 2, 1))
        self.finer = nn.Sequential(block(_WIDTH, 4 * 48, 1), nn.PixelShuffle(2))
        self.merge = block(48 + 32, 48)
        self.shape = nn.Conv2d(48, SHAPE_CHANNELS, 1)

    def forward(self, patches: Tensor, pixels: Tensor) -> Tensor:
        with torch.autocast(patches.device.type, torch.bfloat16, enabled=patches.dtype == torch.bfloat16):
            detail = self.look(pixels)
            features = self.take(patches) + self.join(detail)
            for layer in self.context:
                features = features + layer(features)
            features = self.merge(torch.cat([self.finer(features), detail], 1))
        maps: Tensor = self.shape(features.float())
        return maps


def _loss(maps: Tensor, answers: Tensor) -> Tensor:
    product, counts, weight, x, y, *_, xx, xy, yy = answers.unbind(1)
    weight = weight / weight.sum().clamp(min=1e-3)
    miss_x, miss_y = VOTE_STEP * maps[:, 2] - x, VOTE_STEP * maps[:, 3] - y
    miss = ((xx * miss_x + xy * miss_y) ** 2 + (xy * miss_x + yy * miss_y) ** 2 + 1e-3).sqrt()
    spread = (maps[:, 4:7] - answers[:, 5:8]).abs().sum(1)
    quality = torch.exp(-2 * miss.detach() ** 2 - spread.detach() ** 2)
    votes = miss + spread + functional.binary_cross_entropy_with_logits(maps[:, 1], quality, reduction="none")
    found = functional.binary_cross_entropy_with_logits(maps[:, 0], product.clamp(0, 1), counts)
    return 3 * found + (weight * votes).sum()


def teach(
    network: Spotter, examples: Sequence[Example], steps: int, rate: float, seed: int, checkpoint: Path
) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    by_shape = defaultdict(list)
    for example in examples:
        by_shape[example.patches.shape].append(example)
    rng = np.random.default_rng(seed)

    def batch():
        alike = by_shape[examples[int(rng.integers(len(examples)))].patches.shape]
        chosen = [vars(alike[at]).values() for at in rng.integers(len(alike), size=_BATCH)]
        return stacked(chosen)

    def stacked(chosen):
        """Only if it is learnt from."""
        patches, steps, pixels, answers = (
            torch.from_numpy(np.stack(part)).to(device) for part in zip(*chosen, strict=True)
        )
        steps = functional.dropout(steps, _DROPPED).to(_NUMBERS)
        yield patches.permute(0, 3, 1, 2).to(_NUMBERS).mul_(steps)
        yield pixels.to(_NUMBERS, memory_format=torch.channels_last)
        yield answers

    fit(network.to(device), batch, _loss, steps, rate, checkpoint, decay=0.05, rising=0.1)


def to_onnx(network: Spotter) -> bytes:
    """Nothing is folded, so the file holds every parameter under its name and can be trained further."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the exporter's own age; the newer one takes a minute
        torch.onnx.export(
            network.cpu().eval().to(memory_format=torch.contiguous_format),
            (torch.zeros(1, 1536, 4, 4), torch.zeros(1, 3, 32, 32)),
            buffer,
            input_names=["patches", "pixels"],
            dynamic_axes={name: {2: f"{name}_height", 3: f"{name}_width"} for name in ("patches", "pixels")},
            do_constant_folding=False,
            opset_version=20,
            dynamo=False,
        )
    return buffer.getvalue()
