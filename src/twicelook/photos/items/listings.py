"""Whether each item's listing is ready for a market, with its files in order, or else what it needs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from twicelook.photos.records import Listing, PhotoResult

_CLEARLY_BETTER = 2.0  # log-odds of being the better main photo
_ACCEPT = "Look at its best cut-out, and accept it if it is right."


def listings_of(photos: Iterable[PhotoResult], limits: Mapping[str, int | None]) -> list[Listing]:
    """``limits`` has the most photos that each market takes for a listing."""
    items = defaultdict[tuple[str, str], list[PhotoResult]](list)
    for photo in photos:
        if photo.sku:
            items[photo.sku, photo.market].append(photo)
    return [_listing(*key, own, limits.get(key[1])) for key, own in items.items()]


def _listing(sku: str, market: str, photos: Sequence[PhotoResult], limit: int | None) -> Listing:
    photos = sorted(photos, key=lambda photo: photo.position)
    main = next((photo for photo in photos if photo.role == "main"), None)
    files = [photo.output or photo.file for photo in photos if photo.usable]
    most = None if limit is None else limit - (not (main and main.usable))
    return Listing(
        sku=sku,
        market=market,
        ready=bool(main and main.usable),
        main=main and main.file,
        files=files[:most],
        beyond_limit=files[len(files[:most]) :],
        stopped=[photo.file for photo in photos if not photo.usable],
        needs=_needs(main, len(photos)),
        better_main=_better_than(main, photos) if main and not main.role_chosen else None,
    )


def _needs(main: PhotoResult | None, count: int) -> str | None:
    if main is None:
        return "It has no main photo. Make one of its photos the main one, or add one."
    if main.usable:
        return None
    told = [reason.message for reason in main.reasons]
    if main.has_proposal:
        told.append(_ACCEPT)
    needs = " ".join([*told, *dict.fromkeys(main.hints)])
    if main.role_chosen and count > 1:
        return f"None of its {count} photos will do as the main one. The nearest is {main.name}: {needs}"
    return f"{main.name}: {needs}"


def _better_than(main: PhotoResult, photos: Sequence[PhotoResult]) -> str | None:
    rivals = [photo for photo in photos if photo is not main and photo.usable and photo.merit is not None]
    best = max(rivals, key=lambda photo: photo.merit or 0, default=None)
    if best is None or best.merit is None or main.merit is None:
        return None
    # Against a main photo that was stopped, one that is nearly as good is worth a try.
    return (
        best.file
        if best.merit - main.merit > (_CLEARLY_BETTER if main.usable else -_CLEARLY_BETTER)
        else None
    )


def by_market(listings: Sequence[Listing]) -> dict[str, list[Listing]]:
    """Those that are not ready come first."""
    markets = {each.market: list[Listing]() for each in listings}
    for listing in sorted(listings, key=lambda each: each.ready):
        markets[listing.market].append(listing)
    return markets


def headline(listings: Sequence[Listing]) -> str:
    """For one market's."""
    ready, total = sum(each.ready for each in listings), len(listings)
    return f"{ready:,} of {total:,} {'listing is' if total == 1 else 'listings are'} ready"


def remarks(listing: Listing) -> list[str]:
    """All that a seller should know of it, most pressing first."""
    told = [] if listing.ready else [listing.needs or ""]
    if listing.better_main:
        told.append(f"{_names([listing.better_main])} looks like a better main photo.")
    if others := [file for file in listing.stopped if file != listing.main]:
        told.append(f"It lacks {_names(others)}, which {'was' if len(others) == 1 else 'were'} stopped.")
    if over := len(listing.beyond_limit):
        told.append(
            f"The market takes {len(listing.files)} of its photos, so the zip leaves out the last {over}."
        )
    return told


def _names(files: Iterable[str]) -> str:
    return ", ".join(file.replace("\\", "/").rpartition("/")[2] for file in files)
