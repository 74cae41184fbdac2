"""DINOv2 with its answers kept on disk, since the same pictures meet many catalogs."""

from dataclasses import dataclass
from pathlib import Path

from caches import cached

from twicelook.models.dinov2 import Dinov2


def encoded(pixels, side):
    return Dinov2().encode(pixels, side)


@dataclass(frozen=True)
class Remembering(Dinov2):
    cache: Path = Path()

    def encode(self, pixels, side):
        return cached(self.cache, encoded, pixels, side, networks=["dino"])
