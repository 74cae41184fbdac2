"""What became of each box in one image, at any threshold, by the same matcher as the scores."""

from collections.abc import Sequence

from pydantic import BaseModel

from twicelook.checkout.records import Count, Product
from twicelook.core.boxes import Boxes
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.scoring.matcher import reaches
from twicelook.scoring.record import Settings
from twicelook.scoring.table import Kind, MatchTable, build_table
from twicelook.workspace.store.records import Label


class Marks(BaseModel):
    """``right``, a kind of error, or ``uncounted``, for each label and each product, in their order."""

    labels: list[str]
    products: list[str]
    why: list[str]
    """For each label, why it was not counted right. Empty if it was."""


def marks(labels: list[Label], count: Count, conf: float) -> Marks:
    skus: dict[str, int] = {}
    true, said = (
        [skus.setdefault(sku_key(each.sku), len(skus)) for each in side] for side in (labels, count.products)
    )
    # The matcher sorts its boxes. Their areas are not used for these kinds, and carry each one's place.
    truth = Boxes.of(
        [each.bbox for each in labels], sku=true, crowd=[each.crowd for each in labels], area=range(len(true))
    )
    found = Boxes.of(
        [each.bbox for each in count.products],
        sku=said,
        score=[each.score for each in count.products],
        area=range(len(said)),
    )
    settings = Settings(conf=conf)
    table = build_table(truth, found, 1, len(skus), settings)
    label_rows, places = table.truth.area.argsort(), table.predictions.area.astype(int)
    products = [count.products[at] for at in places]
    return Marks(
        labels=[Kind(kind).key for kind in table.truth_kind[label_rows]],
        products=[Kind(kind).key for kind in table.kind[places.argsort()]],
        why=[_why(table, row, products, settings) for row in label_rows.tolist()],
    )


def _why(table: MatchTable, row: int, products: Sequence[Product], settings: Settings) -> str:
    """``row`` is among the table's labels, and ``products`` are in the table's order."""
    kind, partner = table.truth_kind[row], table.truth_partner[row]
    if kind in (Kind.RIGHT, Kind.UNCOUNTED):
        return ""
    if kind == Kind.MERGED:
        return "one box holds it and another product"
    if kind == Kind.WRONG_SKU:
        return f"found, but {_naming(products[partner])}"
    pairs = table.matches.pairs[table.matches.pairs.truth == row]
    if not len(pairs.iou):
        return "no box is near it, at any score"
    close = reaches(pairs.iou, settings.iou)
    if faint := [at for at in pairs.prediction[close] if products[at].score < settings.conf]:
        same = [at for at in faint if table.predictions.sku[at] == table.truth.sku[row]]
        best = max((products[at] for at in same or faint), key=lambda product: product.score)
        found = f"found at {_below(best.score, settings.conf)}, below the threshold of {settings.conf:.2f}"
        return found if same else f"{found}, and {_naming(best)}"
    if close.any():
        return "the box on it was counted for another product"
    at = pairs.prediction[pairs.iou.argmax()] if partner < 0 else partner
    if table.kind[at] in (Kind.RIGHT, Kind.WRONG_SKU):
        return "only another product's box is near it"
    overlap = _below(float(pairs.iou[pairs.prediction == at][0]), settings.iou)
    return (
        f"overlap {overlap}, where {settings.iou:.2f} is needed, with a box scored {products[at].score:.2f}"
    )


def _naming(product: Product) -> str:
    likeness = "" if product.likeness is None else f", with likeness {product.likeness:.2f}"
    if sku_key(product.sku) != UNKNOWN:
        return f"taken for {product.sku}{likeness}"
    return f"not named: the nearest SKU is {product.nearest}{likeness}" if product.nearest else "not named"


def _below(value: float, limit: float) -> str:
    """Never rounded up to the limit that it missed."""
    return f"{max(0, min(value, limit - 0.01)):.2f}"
