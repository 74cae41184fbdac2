"""The tags by which a comparison's numbers lead to the images behind them."""

from collections.abc import Sequence

import numpy as np

from twicelook.scoring.evaluation import Evaluation
from twicelook.scoring.slices import difficulty_slices
from twicelook.scoring.table import ERRORS, Kind
from twicelook.workspace.store.records import Content

_TAGS = {
    "tp": "with a product counted right",
    "fp": "with a false box",
    "fn": "with a product not counted right",
    "error": "with an error",
    "miscounted": "with a wrong basket",
    "review": "flagged for review",
    **{kind.key: f"with the error “{kind.title}”" for kind in ERRORS},
}


def tags_of(scores: Evaluation, contents: Sequence[Content]) -> list[set[str]]:
    """For each image, the numbers that it is behind. Those of one method begin with its position."""
    joined, tables = scores.evidence.joined, scores.evidence.tables
    tags = [{f"sku:{label.sku}" for label in content.labels} for content in contents]
    products = tables[0].kinds_by_image[1][:, : Kind.UNCOUNTED].sum(axis=1)
    for level, chosen in difficulty_slices(joined.images, products).items():
        for at in np.flatnonzero(chosen):
            tags[at].add(f"level:{level}")
    for number, table in enumerate(tables):
        mine, theirs = table.kinds_by_image
        fp, fn = (side[:, Kind.MISSED : Kind.UNCOUNTED].sum(axis=1) > 0 for side in (mine, theirs))
        flags = {
            "tp": mine[:, Kind.RIGHT] > 0,
            "fp": fp,
            "fn": fn,
            "error": fp | fn,
            "miscounted": ~table.exact,
        }
        flags |= {
            kind.key: (theirs if kind in (Kind.MISSED, Kind.MERGED) else mine)[:, kind] > 0 for kind in ERRORS
        }
        for name, chosen in flags.items():
            for at in np.flatnonzero(chosen):
                tags[at].add(f"{number}:{name}")
        said, truth = table.predictions, table.truth
        for row in np.flatnonzero((table.kind != Kind.RIGHT) & (table.kind != Kind.UNCOUNTED)):
            tags[said.image[row]].add(f"{number}:error:{joined.skus[said.sku[row]]}")
            if table.kind[row] == Kind.WRONG_SKU:
                pair = f"{joined.skus[truth.sku[table.partner[row]]]} as {joined.skus[said.sku[row]]}"
                tags[said.image[row]].add(f"{number}:taken:{pair}")
        for row in np.flatnonzero((table.truth_kind != Kind.RIGHT) & (table.truth_kind != Kind.UNCOUNTED)):
            tags[truth.image[row]].add(f"{number}:error:{joined.skus[truth.sku[row]]}")
        for own, content in zip(tags, contents, strict=True):
            answer = content.counts[number]
            own.add(f"{number}:route:{' > '.join(step.tool for step in answer.steps) or 'none'}")
            own.update(
                tag
                for reason in answer.reasons
                for tag in (f"{number}:review", f"{number}:reason:{reason.code}")
            )
    return tags


def tag_in_words(tag: str, methods: Sequence[str]) -> str:
    first, _, rest = tag.partition(":")
    if first not in map(str, range(len(methods))):
        return f"{'holding' if first == 'sku' else 'of difficulty'} {rest}"
    what, _, detail = rest.partition(":")
    about = {
        "error": "with an error about",
        "taken": "taking",
        "route": "by the route",
        "reason": "flagged for",
    }
    return f"{methods[int(first)]} " + (
        f"{about.get(what, what)} {detail}" if detail else _TAGS.get(what, what)
    )
