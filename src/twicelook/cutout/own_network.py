"""The say of a user's own network. Ours tells what the product is and keeps it solid.

Background removers are good at thin parts and gaps, and are apt to make solid things half transparent.
"""

from twicelook.core.arrays import Mask
from twicelook.cutout.belief import Belief, log_odds
from twicelook.vision.masks import binary_mask, components_touching, fill_holes, grow, opened

_THIN = 8  # px of the view: the radius below which a part is a strap, a leg or a cord
_LONG, _DEEP = 12, 3  # px of the view, beyond our outline and within it; less is a quarrel about the edge
_KEPT, _CLEARED = 240, 10  # of 255: what the other network is sure of
_SOLID = 4.0  # log-odds; where ours is surer of product than this, nothing clears it


def advised(belief: Belief, theirs: Mask) -> Belief:
    """``theirs`` is of the belief's view, from 0 to 255."""
    ours, kept = binary_mask(belief.logits, 0), binary_mask(theirs)
    thin = kept & grow(kept & ~opened(kept, _THIN), 3)  # with the roots, which the opening spares
    added = components_touching(thin & ~ours, binary_mask(theirs, _KEPT) & ~grow(ours, _LONG))
    added = components_touching(added, grow(ours, 1))
    gaps = fill_holes(kept) & ~kept & ours & binary_mask(-belief.logits, -_SOLID)
    cleared = components_touching(gaps, ~binary_mask(theirs, _CLEARED) & grow(ours, -_DEEP))
    return belief.overruled(added | cleared, log_odds(theirs))
