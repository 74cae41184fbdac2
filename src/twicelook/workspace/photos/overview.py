"""What heads a batch's pages. It takes every photo to work out, so it is kept until one changes."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection

from twicelook.photos.items.listings import by_market
from twicelook.photos.records import Listing
from twicelook.workspace.photos.downloads import batch_listings, ready_counts
from twicelook.workspace.store.items import UnreadItems
from twicelook.workspace.store.records import Item, Run


class Overview(NamedTuple):
    ready: Counter[str]
    warnings: list[str]
    listings: dict[str, list[Listing]]


def listings_by_market(run: Run, photos: Sequence[Item]) -> dict[str, list[Listing]]:
    """There are none while the batch is checked, since its items are not yet what they will be."""
    return {} if run.active else by_market(batch_listings(run, photos))


def overview_of(db: Connection, run: Run) -> Overview:
    return _overview(run.model_dump_json(), UnreadItems.of(db, run.id))


@lru_cache(maxsize=4)
def _overview(record: str, stored: UnreadItems) -> Overview:
    run, photos = Run.model_validate_json(record), stored.take()
    return Overview(*ready_counts(photos), listings_by_market(run, photos))
