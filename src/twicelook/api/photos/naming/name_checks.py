"""Whether a market can match the files to their products by their names."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import TypeVar

from twicelook.api.photos.naming.entries import Entry, listed_name
from twicelook.api.photos.naming.identifiers import IDENTIFIER
from twicelook.core.files import folded
from twicelook.photos.markets import Market

Key = TypeVar("Key")


def name_clashes(entries: Iterable[tuple[Key, Entry]], market: Market) -> Iterator[tuple[Key, str]]:
    """Each entry whose file could not be told from an earlier SKU's, with the cause.

    A numbered file would not help: a market matches it to no product, or to the wrong one.
    """
    owners: dict[str, str] = {}
    for key, entry in entries:
        if not entry.sku:
            continue
        for number in {0, entry.number}:
            name = listed_name(market, entry.sku, number, entry.identifier)
            if (other := owners.setdefault(folded(name), entry.sku)) != entry.sku:
                cause = " differ only in letter case, and" * (folded(other) == folded(entry.sku))
                advice = "Spell them alike if they are one product, or else rename one."
                if name != listed_name(market, entry.sku, number, None):
                    cause = f" share the identifier {entry.identifier}, and"
                    advice = "Correct it, or give it only to the SKU whose photos the product should show."
                yield (
                    key,
                    f"the SKUs {other} and {entry.sku}{cause} would both have a file called {name}. {advice}",
                )


def bulk_upload_warnings(stems: Iterable[PurePosixPath], market: Market) -> list[str]:
    """A warning, if the market will not match some of these files to their products."""
    if market.named_by != "identifier":
        return []
    variants = market.main_name, market.secondary_name
    patterns = (re.escape(each.format(sku="SKU", n="NN", nn="NN")).replace("NN", r"\d+") for each in variants)
    taken = re.compile("|".join(each.replace("SKU", f"(?:{IDENTIFIER.pattern})") for each in patterns))
    refused = [each.name for each in stems if not taken.fullmatch(each.name)]
    if not refused:
        return []
    return [
        f"{market.title or market.name}'s bulk upload will not take {len(refused):,} of these files, such as "
        f"{refused[0]}: it needs names like {market.main_name.format(sku='B000123456')}. "
        "Give each product an asin, ean or upc in a manifest, or upload them one product at a time."
    ]
