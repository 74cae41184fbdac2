"""Bringing in the result of ``twicelook check``, with the files that it names."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from twicelook.api.photos.folder.contents import Contents
from twicelook.api.photos.folder.ledger import Ledger, Record, sha256_of
from twicelook.api.photos.naming.entries import listed_name
from twicelook.core.arrays import Pixels
from twicelook.core.errors import ImageError, InputError
from twicelook.media import decode_image, read_bytes, read_image
from twicelook.photos.checked import CheckedPhoto
from twicelook.photos.markets import load_market, market_names
from twicelook.photos.records import CheckResult, Code, PhotoResult
from twicelook.workspace.photos.job import judged, keep_results
from twicelook.workspace.store.items import NewItem
from twicelook.workspace.store.records import Content, Settings
from twicelook.workspace.store.runs import Draft


def fill_draft(draft: Draft, result: CheckResult, out: Path) -> None:
    markets = result.markets
    look = {"market": result.market, "markets": markets, "style": result.style, "cut_out": result.cut_out}
    draft.settings = Settings.model_validate(dict(draft.settings) | look)
    _name_duplicates_by_file(result)
    kept = {_key(record.result, record.market): record for record in Contents(out).records()}
    by_photo = defaultdict(list)
    for at, photo in enumerate(result.photos):
        by_photo[(photo.file, photo.sku, photo.sha256) if len(markets) > 1 else at].append(photo)
    draft.items, places = [], Counter[str | None]()
    for rows in by_photo.values():
        places[rows[0].sku] += rows[0].role == "secondary"
        number = places[rows[0].sku] if rows[0].role == "secondary" else 0
        draft.items.append(
            _photo(rows, [kept.get(_key(row, row.market)) for row in rows], out, draft, number)
        )
    readable = (each.state for each in draft.items if each.state.verdict != "error")
    if lost := sum("original" not in state.content.pictures for state in readable):
        draft.summary.warnings.append(
            f"{lost:,} originals were not found, or have changed since they were checked."
        )


def _key(photo: PhotoResult, market: str) -> tuple[str | None, ...]:
    return photo.sha256, photo.name, photo.sku, market


def located(written: str | None, out: Path, sha256: str | None = None) -> Path | None:
    """A run's paths start where its command was run, which is often a folder above its output."""
    for start in (Path.cwd(), out, *out.parents) if written else ():
        with suppress(OSError, ValueError):
            if (found := sha256_of(path := start / str(written))) and sha256 in (None, found):
                return path
    return None


def _name_duplicates_by_file(result: CheckResult) -> None:
    """A workspace shows no folders, so a note that gives another photo's path gives its name instead."""
    longest_first = sorted(result.photos, key=lambda photo: -len(photo.file))
    for note in (note for photo in result.photos for note in photo.notes if note.code == Code.DUPLICATE):
        if first := next((photo for photo in longest_first if photo.file in note.message), None):
            note.message = note.message.replace(first.file, first.name)


def _photo(
    rows: Sequence[PhotoResult], records: Sequence[Record | None], out: Path, draft: Draft, number: int
) -> NewItem:
    """A row for each market. ``records`` are the folder's own, which know the original and every name.

    ``number`` is its place among its SKU's secondary images, by the report's order.
    """
    first, content, results, stems = rows[0], Content(look=draft.settings.look), {}, {}
    sources = [*(str(Ledger(out).path_of(each.source)) for each in records if each), first.file]
    original = next(
        filter(None, (located(each, out, first.sha256) for each in sources if first.sha256)), None
    )
    before = None
    with suppress(ImageError):
        before = read_image(original, may_halve=True).pixels if original else None
    for photo, record in zip(rows, records, strict=True):
        name = _within(photo.output, "ready")
        if name and (".." in PurePosixPath(name).parts or name.startswith("/")):
            raise InputError(f"The output {photo.output} of {photo.file} lies outside the ready folder.")
        if name:
            name = name.removeprefix(f"{photo.market}/") if len(draft.settings.markets) > 1 else name
            stems[photo.market] = str(PurePosixPath(name).with_suffix(""))
        else:
            stems[photo.market] = record.stem if record else _stem_of(photo, number)
        results[photo.market] = _with_files(photo, before, out)
    keep_results(draft.blobs, results, stems, content)
    chosen = first.role_chosen
    if len({photo.position for photo in rows}) > 1:
        for photo in rows:
            content.outputs[photo.market].position = photo.position
    # It has one role here: main, if it leads in any market, or it could be saved uncut under that name.
    content.result.role, content.result.role_chosen = min(photo.role for photo in rows), False
    content.result.has_proposal = False  # only the report has its picture
    content.order = (first.position + 1) * chosen
    if any(each.accepted for each in records if each):
        content.overrule = (
            "cut_out" if any("replace_background" in photo.fixes for photo in rows) else "as_is"
        )
    content.keeps_colours = any(each.keeps_colours for each in records if each)
    if original:
        content.pictures["original"] = draft.blobs.put(read_bytes(original))
    content.identifier = next((each.identifier for each in records if each), None)
    return NewItem(first.name, judged(content), pending=False)


def _stem_of(photo: PhotoResult, number: int) -> str:
    if photo.sku and photo.market in market_names():
        return listed_name(load_market(photo.market), photo.sku, number, None)
    return PurePosixPath(photo.name).stem


def _within(written: str | None, folder: str) -> str | None:
    return written and f"/{written}".replace("\\", "/").rpartition(f"/{folder}/")[2]


def _with_files(photo: PhotoResult, before: Pixels | None, out: Path) -> CheckedPhoto:
    record = photo.model_copy(update={"file": photo.name, "output": None, "mask": None})
    ready, mask = (
        name and (out / folder / name if (out / folder / name).is_file() else located(written, out))
        for written, folder in ((photo.output, "ready"), (photo.mask, "masks"))
        for name in [_within(written, folder)]
    )
    try:
        data = read_bytes(ready) if ready else None
        after = decode_image(data) if data else None
        return CheckedPhoto(
            record,
            data,
            after.format if after else "",
            after.pixels if before is None and after else before,
            after.pixels if after and photo.verdict == "fixed" else None,
            read_image(mask).pixels[..., 0] if mask else None,
        )
    except ImageError:
        return CheckedPhoto(record, original=before)
