"""What checking one photo gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from twicelook.agent import Step
from twicelook.core.arrays import Mask, Pixels
from twicelook.photos.records import PhotoResult, Reason, Verdict
from twicelook.photos.render import Layer
from twicelook.vision.masks import Window, resize_like


@dataclass(frozen=True)
class CheckedPhoto:
    """The verdict on one photo, with its pictures.

    Example:
        >>> result = PhotoChecker(market="amazon").check("mug.jpg")
        >>> if result.data:
        ...     Path("mug-ready.jpg").write_bytes(result.data)
    """

    record: PhotoResult
    """All but the pictures, as ``check --json`` gives it."""
    data: bytes | None = None
    """The file to upload, for ``pass`` and ``fixed``."""
    format: str = ""
    """Of ``data``, such as ``JPEG``."""
    original: Pixels | None = None
    fixed: Pixels | None = None
    raw_mask: Mask | None = None
    """``mask``, at whatever resolution it was made."""
    previews: Sequence[Pixels | None] = ()
    """What each step gave."""
    placed: Window | None = None
    """Where the product is in ``fixed``."""
    proposal: Layer | None = None
    """For a photo that is stopped over its cut-out: the best one that was tried. ``mask`` is its alpha."""
    doubt: Mask | None = None
    """Where that cut-out may be wrong. It covers the original, at any resolution."""
    palette: bytes = b""
    """A sample of the ready product's colours, for other views to match."""

    @property
    def verdict(self) -> Verdict:
        return self.record.verdict

    @property
    def reasons(self) -> list[Reason]:
        return self.record.reasons

    @property
    def notes(self) -> list[Reason]:
        return self.record.notes

    @property
    def steps(self) -> list[Step]:
        return self.record.steps

    @property
    def image(self) -> Pixels | None:
        """The ready picture as an RGB array, or RGBA if transparent. None if it is not ready."""
        if not self.record.usable:
            return None
        return self.original if self.fixed is None else self.fixed

    @cached_property
    def mask(self) -> Mask | None:
        """The product's alpha, from 0 to 255, at the size of the upright original."""
        return (
            None
            if self.raw_mask is None or self.original is None
            else resize_like(self.raw_mask, self.original)
        )
