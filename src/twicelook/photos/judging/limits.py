"""Every limit that decides a photo's verdict in any market. A market's own are in its profile."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PhotoLimits:
    blur: float = 1.4
    """Edge width at which softness shows on a listing page. Catalogue photos mostly measure under 1."""
    serious_blur: float = 1.2 * blur
    """A flaw from its serious limit on makes a photo unusable. Below it, one that no fix cures is a note."""
    soft_design: float = 2.0
    crisp_quarter: float = 0.75
    """Up to the first width, a product is in focus if a quarter of its edges are as narrow as the second."""
    motion_width: float = 2.75
    motion_ratio: float = 2.0
    """Shake makes edges that wide in one direction, and so many times wider than in another."""
    noise: float = 4.0
    """Grey levels. Phones leave under 2 in ordinary indoor light."""
    serious_noise: float = 2 * noise
    gain: float = 1.25
    """How many times more light a photo may lack: a third of a stop, the least that shows."""
    serious_gain: float = 4.0
    glow: float = 0.05
    serious_burn: float = 0.4
    """Shares of a product that are pure white, off a white ground. A lit lamp has less than the first."""
    newly_burnt: float = 0.02
    """The share of a picture that a fix may turn pure white, where the ground stays and is not plain."""
    white_product: float = 0.7
    """A product that is pale but unclipped over this share is white and not burnt, however thin its parts."""
    specks: float = 0.01
    """The share of the backdrop that may be darker than the market's white."""
    specks_before_saving: float = 0.003
    """JPEG spreads them, so a picture that has yet to be saved needs a margin."""
    likely_scene: float = 0.7
    """Above this chance of a room, only a very sound cut-out outweighs it."""
    subject_span: float = 0.5
    """A thing that spans less of the picture is only one of those in its room."""
    bite: float = 0.01
    """How thick a part of the product a hand may hide, as a share of its length. The map errs by less."""
    span: float = 0.6
    """A hand that lies against more of the product's width may hide a whole end of it."""
    see_through: float = 0.4
    """A clear product is not cut out if more of it has the ground's colour, which it would keep on white."""
    unit_share: float = 0.3
    """A separate piece is another unit from this share of the largest one's area."""

    damage: float = 0.5
    """The chance of damage up to which a cut-out stays. docs/figures.md charts what other limits give."""
    edges_kept: float = 0.97
    """The share of a picture's edges that lifting a nearly white backdrop must leave alone."""

    # The mean delta-E by which a fix may move the product's colour.
    colour_by_crop: float = 2.0
    colour_by_tone: float = 3.0
    colour_by_edges: float = 4.0
    colour_by_balance: float = 25.0
    """More would mean light so coloured that the true colour is a guess."""


LIMITS = PhotoLimits()
