"""Where the photos of earlier runs are now, after they or the output folder have been moved."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from twicelook.api.photos.folder.ledger import Ledger, Record, sha256_of, spelt_path
from twicelook.core.s3 import S3Path


def follow_moves(
    ledger: Ledger, records: Sequence[Record], roots: Sequence[Path], named: Collection[str]
) -> list[Record]:
    """The records in their order, each with its photo's present place as far as that can be told.

    A photo that was deleted or retaken in a moved folder gets the place that it would have there. ``named``
    are the sources of the run's photos.
    """
    if {(each.source, each.home) for each in records} <= {(source, ledger.home) for source in named}:
        return list(records)
    files = set(map(ledger.path_of, named))
    places: dict[str, Path] = {}
    for record in records:
        # The photos either went along with the output folder, or stayed where they were.
        either = dict.fromkeys([ledger.path_of(record.source), ledger.path_of(record.source, record.home)])
        spoken_for = [path for path in either if path in files] or [p for p in either if is_under(p, roots)]
        if place := next(iter(spoken_for), None) or next(filter(_is_there, either), None):
            places[record.source] = place
    gone = [
        each
        for each in records
        if (place := places.get(each.source)) is None or not (place in files or _is_there(place))
    ]
    if gone:
        places |= _found_again(ledger, records, gone, places, files)
    home = ledger.home
    return [
        record.model_copy(update={"source": ledger.source_of(places[record.source]), "home": home})
        if record.source in places
        else record
        for record in records
    ]


def is_under(file: Path, roots: Sequence[Path]) -> bool:
    """Whether a search of the named folders would have found the file, had it been there."""
    below = (file.relative_to(root).parts[:-1] for root in roots if file.is_relative_to(root))
    return any(not any(part.startswith(".") for part in parts) for parts in below)


def _is_there(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a folder that may not be read, or a bucket out of reach
        return False


def _found_again(
    ledger: Ledger,
    records: Sequence[Record],
    gone: Sequence[Record],
    places: dict[str, Path],
    files: set[Path],
) -> dict[str, Path]:
    """A photo is known by its name and content, and shows where the others of its folder went."""
    were = {record.source: ledger.path_of(record.source) for record in records}
    by_name = defaultdict(list)
    for record in gone:
        by_name[were[record.source].name].append(record)
    new = files - set(places.values())
    same, likely, home = dict[str, Path](), dict[str, Path](), ledger.home
    for path in sorted(_with_neighbours(new) - set(places.values()), key=lambda p: (p not in new, str(p))):
        content = sha256_of(path) if path.name in by_name else None
        for record in by_name.get(path.name, ()):
            if content and record.result.sha256 == content:
                same.setdefault(record.source, path)
            elif record.home != home and _ends_alike(path, spelt_path(record.source)):
                likely.setdefault(record.source, path)
    # From a moved output folder, a stored path leads anywhere, so only its photos show that a folder stayed.
    trusted = all(record.home == home for record in gone)
    lost = {record.source for record in gone}
    held = {folder for source, path in were.items() if source not in lost for folder in path.parents}
    moves = Counter(
        pair
        for source, path in (likely | same).items()
        for pair in _folders_moved(were[source], path)
        if pair[0] not in held and not (trusted and pair[0].is_dir())
    )
    missing = {source: were[source] for source in lost}
    found: dict[str, Path] = {}
    for (old, now), _ in moves.most_common():
        within = {s: now / path.relative_to(old) for s, path in missing.items() if path.is_relative_to(old)}
        # One photo that was copied off a memory card does not speak for the whole card.
        if old.name == now.name or 2 * sum(map(_is_there, within.values())) >= len(within):
            found = within | found
    return found | same


def _with_neighbours(files: Collection[Path]) -> set[Path]:
    folders = {file.parent for file in files if not isinstance(file, S3Path)}
    return {*files, *(each for folder in folders for each in folder.glob("*"))}


def _ends_alike(path: Path, stored: Path) -> bool:
    """Whether it has the name, and every folder, that a path relative to the output folder spells out."""
    parts = tuple(part for part in stored.parts if part != "..")
    return len(parts) > 1 and path.parts[-len(parts) :] == parts


def _folders_moved(old: Path, new: Path) -> list[tuple[Path, Path]]:
    """A moved file's folder, and those above it, up to the first one that got another name."""
    pairs = []
    for pair in zip(old.parents, new.parents, strict=False):
        if isinstance(old, S3Path) or pair[0] == pair[1]:
            break
        pairs.append(pair)
        if pair[0].name != pair[1].name:
            break
    return pairs
