"""Every limit that decides whether a picture, a product or a reference needs a person.

The fitted scores belong to the encoder that they were fitted with, and are its ``MatchCalibration``.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckoutLimits:
    dark: int = 45
    """A picture or a frame is too dark if its highlights stay under this level, of 255."""
    blur: float = 2.6
    """The width of its edges, in pixels of 640."""
    glare: float = 0.3
    """The share of what there is to see that is burnt out."""

    shape_varies: float = 0.15
    shape_counts: float = 7.0
    """How far the logarithm of a product's proportions may stray, and what more of it costs in log-odds."""
    clear_match: float = 3.0
    """The log-odds of a match from which no other reading of its place is tried."""
    join_lead: float = -0.5
    split_lead: float = -1.0
    """What joining two spots, or halving one, starts with against the spotter's own reading, in log-odds."""
    misfit: float = 0.24
    """The logarithm of a product's size over the size that its SKU should have here."""

    trusted: float = 0.85
    """A basket with less chance of being right is flagged."""

    # A reference is warned of, and enrolled all the same.
    reference_dark: int = 60
    reference_blur: float = 3.5
    reference_pixels: int = 100
    reference_frame_contact: float = 0.45


LIMITS = CheckoutLimits()
