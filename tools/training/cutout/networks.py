"""The two networks that learn from the frozen encoders: the finder, and the decoder of the close look."""

import torch
from fitting import block, doubled
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate, pixel_unshuffle


class Attention(nn.Module):
    """A transformer layer over a map of features. It starts as the identity."""

    def __init__(self, width=96, heads=3):
        super().__init__()
        self.heads = heads
        self.roles = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.heard = nn.Linear(width, width)
        self.mixed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        for last in (self.heard, self.mixed[-1]):
            nn.init.zeros_(last.weight)
            nn.init.zeros_(last.bias)

    def forward(self, features):
        tokens = features.flatten(2).transpose(1, 2)
        roles = self.roles(tokens).reshape(tokens.shape[0], tokens.shape[1], 3 * self.heads, -1)
        with torch.autocast("cpu", enabled=False):  # where 16 bits are several times slower
            roles = roles if roles.is_cuda else roles.float()
            heard = nn.functional.scaled_dot_product_attention(*roles.transpose(1, 2).split(self.heads, 1))
        tokens = tokens + self.heard(heard.transpose(1, 2).flatten(2))
        return (tokens + self.mixed(tokens)).transpose(1, 2).reshape(features.shape)


class Finder(nn.Module):
    """Weighs each patch against all the others, then sharpens the map to 8 px a patch on the pixels."""

    def __init__(self):
        super().__init__()
        self.take = block(1536, 96, 1)
        self.whole = nn.Conv2d(96, 96, 1)
        self.context = nn.ModuleList(block(96, 96, dilation=reach) for reach in (1, 2, 4))
        self.attend = nn.ModuleList([Attention(), nn.Identity(), Attention()])
        self.fine = block(3, 16, 4, 2)
        self.middle = nn.Sequential(block(16, 32, stride=2), block(32, 32))
        self.first = nn.Sequential(block(96, 128, 1), nn.PixelShuffle(2))
        self.second = nn.Sequential(block(64, 32), block(32, 64, 1), nn.PixelShuffle(2))
        self.third = nn.Sequential(block(32, 16), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))
        self.coarse = nn.Conv2d(96, 1, 1)

    def forward(self, patches, pixels):
        features = self.take(patches)
        features = features + self.whole(features.mean((2, 3), keepdim=True))
        for layer, attend in zip(self.context, self.attend, strict=True):
            features = attend(features + layer(features))
        fine = self.fine(pixels)
        detail = self.second(torch.cat([self.first(features), self.middle(fine)], 1))
        coarse = nn.functional.interpolate(self.coarse(features), scale_factor=4, mode="bilinear")
        return self.third(torch.cat([detail, fine], 1)) + doubled(coarse)


def enlarged(features, by=2):
    return interpolate(features, scale_factor=by, mode="bilinear")


class Level(nn.Module):
    """Takes in what this level knows, and gives the next one features at twice the size."""

    def __init__(self, inputs, width, outputs):
        super().__init__()
        self.take = block(inputs, width, 1)
        self.think = nn.Sequential(block(width, width), block(width, width))
        self.give = nn.Sequential(block(width, 4 * outputs, 1), nn.PixelShuffle(2))

    def forward(self, *features):
        taken = self.take(torch.cat(features, 1))
        taken = taken + self.think(taken)
        return taken, self.give(taken)


class Decoder(nn.Module):
    """From a square view of 672 px to the log-odds of product in each pixel, and of its own error.

    It decides what belongs at 28 patches, where every patch sees every other, and then draws the outline at
    42, 84, 168 and 336 cells. SAM 2's masks are only a hint, so it is free to add a leg or to clear a gap.
    """

    def __init__(self, width=192):
        super().__init__()
        self.dino = block(1536, width, 1)
        self.hints = block(256 + 4 * 9 + 4, width, 1)
        self.place = nn.Parameter(torch.zeros(1, width, 28, 28))
        self.near = nn.ModuleList(nn.Conv2d(width, width, 5, padding=2, groups=width) for _ in range(4))
        self.attend = nn.ModuleList(Attention(width, 6) for _ in range(4))
        self.settle = block(width, 128, 1)
        self.look = nn.ModuleList([block(3, 16, 4, 2), block(16, 32, stride=2), block(32, 48, stride=2)])
        self.levels = nn.ModuleList(
            [Level(128 + 256 + 4, 128, 64), Level(64 + 64 + 48 + 4, 96, 48), Level(48 + 32 + 32 + 4, 48, 16)]
        )
        self.last = nn.Sequential(block(16 + 16 + 1, 32), block(32, 16), nn.Conv2d(16, 4, 3, padding=1))
        self.coarse, self.fine = nn.Conv2d(128, 1, 1), nn.Conv2d(48, 1, 3, padding=1)
        self.unsure = nn.Sequential(
            block(128 + 96 + 48 + 2, 48, 1), block(48, 32), nn.Conv2d(32, 1, 3, padding=1)
        )

    def forward(self, pixels, patches, fine, middle, coarse, masks, prior):
        masks = torch.tanh(masks / 4)
        halved = avg_pool2d(masks, 2)
        hints = (
            interpolate(coarse, 28, mode="bilinear"),
            pixel_unshuffle(halved, 3),
            pixel_unshuffle(prior, 2),
        )
        tokens = self.dino(patches) + self.hints(torch.cat(hints, 1)) + self.place
        for near, attend in zip(self.near, self.attend, strict=True):
            tokens = attend(tokens + near(tokens))
        seen = [pixels]
        for layer in self.look:
            seen.append(layer(seen[-1]))
        settled = interpolate(self.settle(tokens), 42, mode="bilinear")
        first, passed = self.levels[0](settled, coarse, avg_pool2d(halved, 2))
        second, passed = self.levels[1](passed, middle, seen[3], halved)
        third, passed = self.levels[2](passed, fine, seen[2], masks)
        rough = self.coarse(first)
        drawn = enlarged(rough, 4) + self.fine(third)
        detail = self.last(torch.cat([passed, seen[1], enlarged(torch.tanh(drawn / 4))], 1))
        logits = enlarged(drawn, 4) + nn.functional.pixel_shuffle(detail, 2)
        # Its doubt must not teach it to be wrong in ways that are easy to foresee.
        answer = torch.tanh(drawn / 4)
        own = avg_pool2d(torch.cat([third, answer, answer * answer], 1), 2)
        doubt = self.unsure(torch.cat([doubled(first), second, own], 1).detach())
        return (logits, doubt, drawn, rough) if self.training else (logits, doubt)
