"""Where to look: the most confused SKUs and the worst images."""

from collections.abc import Sequence

import numpy as np

from twicelook.datasets.joining.join import Joined
from twicelook.scoring.record import BadImage, Confusion
from twicelook.scoring.table import ERRORS, Kind, MatchTable, faults

_CONFUSIONS = 20
_WORST_IMAGES = 12


def confusions(table: MatchTable, skus: Sequence[str]) -> list[Confusion]:
    wrong = table.kind == Kind.WRONG_SKU
    cells = table.truth.sku[table.partner[wrong]] * table.skus + table.predictions.sku[wrong]
    cells, counts = np.unique(cells, return_counts=True)
    return [
        Confusion(
            truth=skus[cells[at] // table.skus], predicted=skus[cells[at] % table.skus], count=counts[at]
        )
        for at in np.argsort(-counts, kind="stable")[:_CONFUSIONS]
    ]


def worst_images(table: MatchTable, joined: Joined) -> list[BadImage]:
    errors, baskets = faults(*table.kinds_by_image), table.baskets
    surplus = baskets.surplus
    miscount = np.bincount(baskets.image, np.abs(surplus), table.images)
    worst = []
    for image in np.lexsort((-miscount, -errors.sum(axis=1)))[:_WORST_IMAGES].tolist():
        if errors[image].any():
            rows = range(*np.searchsorted(baskets.image, (image, image + 1)))
            worst.append(
                BadImage(
                    image=joined.images[image].label,
                    index=image,
                    products=sum(baskets.true[row] for row in rows),
                    errors={
                        kind.key: count for kind, count in zip(ERRORS, errors[image], strict=True) if count
                    },
                    basket={joined.skus[baskets.sku[row]]: surplus[row] for row in rows if surplus[row]},
                )
            )
    return worst
