"""The job of a seller's batch: checking one photo for all its markets, as a person has decided."""

import base64
from collections.abc import Mapping
from functools import partial

import cv2
import numpy as np

from twicelook.batch import Failure
from twicelook.core.arrays import Mask, shrink
from twicelook.core.errors import ImageError, InputError
from twicelook.media import decode_image, encode_png
from twicelook.media.encode import suffixes_of
from twicelook.photos.checked import CheckedPhoto
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.duplicates import duplicate_notes
from twicelook.photos.items.views import View
from twicelook.photos.markets import market_names
from twicelook.photos.previews import lined_up, opaque, with_doubt_marked
from twicelook.photos.records import VERDICTS, Code, Reason
from twicelook.photos.rules import Background
from twicelook.vision.fingerprints import fingerprint
from twicelook.vision.masks import bounding_box, resize_like
from twicelook.workspace.jobs.job import THUMB, VIEW, Job, keep_jpeg
from twicelook.workspace.photos.listings import settle_listings
from twicelook.workspace.photos.outputs import stem_for
from twicelook.workspace.photos.rechecks import as_given
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import all_items, get_item, photos_of_sku, set_state
from twicelook.workspace.store.records import Content, Item, Output, Run, Settings, State


def checkers_of(settings: Settings) -> list[PhotoChecker]:
    """Refuses a look that one of the markets forbids."""
    for market in settings.all_markets:
        if market not in market_names():
            raise InputError(f"There is no market {market} here. Choose from {', '.join(market_names())}.")
    return [
        PhotoChecker(each, style=settings.style, cut_out=settings.cut_out, keep_colours=settings.keep_colours)
        for each in settings.all_markets
    ]


def judged(content: Content, dismissed: bool = False) -> State:
    verdict = "reshoot" if content.rejected else content.result.verdict
    waits = verdict == "review" and not (dismissed or content.overrule)
    return State(
        verdict=verdict, open=waits, reasons=[each.code for each in content.result.reasons], content=content
    )


def check_item(workspace: Workspace, run: Run, item: Item) -> State:
    blobs, was = workspace.blobs(run.id), item.content
    checkers, results = checkers_of(run.settings), {}
    try:
        photo = checkers[0].analyse(blobs.get(was.pictures["original"]), item.name)
        outline = stored_mask(blobs, was.pictures["outline"]) if "outline" in was.pictures else None
    except ImageError as error:
        return _failed(item, error.code, error.message)
    like, listed = _palette_of_main(workspace, item), was.result
    cutting = [each for each in checkers if each.restyles or each.market.deciding(Background)]
    for checker in checkers:
        # An outline that was drawn or accepted for one market leaves the original to one that takes that.
        own = outline if checker in cutting or not cutting else None
        check = partial(
            checker.check, photo, role=listed.role, like=like, outline=own, keep_colours=was.keeps_colours
        )
        checked = check()
        if was.overrule and not checked.record.usable:
            checked = check(overrule=was.overrule, outline=outline)
        record = checked.record
        record.sku, record.role_chosen, record.merit = listed.sku, listed.role_chosen, listed.merit
        results[checker.market.name] = checked
    content = as_given(was)
    keep_results(blobs, results, {each.market.name: stem_for(each.market, was) for each in checkers}, content)
    content.look, content.view = run.settings.look, View.of(photo, in_full=bool(run.settings.items))
    if listed.role == "main":
        content.as_main = content.result.verdict
    elif was.look != content.look:
        content.as_main = None
    if checkers[0].matches_views and was.result.sku and was.result.role == "main":
        content.palette = base64.b64encode(max(each.palette for each in results.values())).decode()
    return judged(content, dismissed=item.verdict == "review" and not item.open)


def stored_mask(blobs: Blobs, sha: str) -> Mask:
    return np.asarray(cv2.imdecode(np.frombuffer(blobs.get(sha), np.uint8), cv2.IMREAD_GRAYSCALE))


def _is_secondary(item: Item) -> bool:
    return item.content.result.role == "secondary"


def _palette_of_main(workspace: Workspace, item: Item) -> bytes:
    if not (_is_secondary(item) and item.content.result.sku):
        return b""
    views = workspace.read(photos_of_sku, item.run, item.content.result.sku)
    return base64.b64decode(next((each.content.palette for each in views if not _is_secondary(each)), ""))


def keep_results(
    blobs: Blobs, results: Mapping[str, CheckedPhoto], stems: Mapping[str, str], content: Content
) -> None:
    """By market. The photo is shown as the market that it fares worst in saw it."""
    earlier, content.outputs = content.outputs, {}
    for market, checked in results.items():
        role, suffix = None, ""
        if checked.data:
            role = f"ready-{market}" if content.outputs else "ready"
            content.pictures[role], suffix = blobs.put(checked.data), suffixes_of(checked.format)[0]
        content.outputs[market] = Output.of(checked.record, stems[market], suffix, role)
        content.outputs[market].position = earlier[market].position if market in earlier else None
    first = next(iter(content.outputs.values()))
    content.stem, content.suffix = first.stem, first.suffix
    shown = max(results.values(), key=lambda each: VERDICTS.index(each.verdict))
    content.photo = shown.record
    _keep_pictures(blobs, shown, content)


def _keep_pictures(blobs: Blobs, checked: CheckedPhoto, content: Content) -> None:
    pictures, original = content.pictures, checked.original
    if original is None:
        return
    content.height, content.width = original.shape[:2]
    view = shrink(original, VIEW)
    pictures["view"], pictures["small"] = keep_jpeg(blobs, view, VIEW), keep_jpeg(blobs, view, THUMB)
    pictures["thumb"] = pictures["small"]
    if checked.raw_mask is not None:
        pictures["mask"] = blobs.put(encode_png(resize_like(checked.raw_mask, view)))
    if checked.proposal is not None and checked.verdict == "review" and checked.raw_mask is not None:
        marked = with_doubt_marked(view, checked.raw_mask, checked.doubt)
        pictures["proposal"], pictures["thumb"] = (
            keep_jpeg(blobs, marked, VIEW),
            keep_jpeg(blobs, marked, THUMB),
        )
    if checked.fixed is not None:
        after = opaque(shrink(checked.fixed, VIEW))
        pictures["after"], pictures["thumb"] = keep_jpeg(blobs, after, VIEW), keep_jpeg(blobs, after, THUMB)
        if checked.raw_mask is not None and checked.placed:
            found = bounding_box(checked.raw_mask, original.shape)
            pictures["before"] = keep_jpeg(
                blobs, lined_up(original, found, checked.fixed, checked.placed, after), VIEW
            )
    for number, tried in enumerate(checked.previews, 1):
        if tried is not None:
            pictures[f"step-{number}"] = keep_jpeg(blobs, tried, 600)


def _failed(item: Item, code: str, message: str) -> State:
    content = item.content.model_copy(deep=True)
    content.result.verdict, content.result.reasons = "error", [Reason.of(code, message)]
    content.as_main = "error"
    content.outputs = {
        market: Output.of(content.result, each.stem) for market, each in content.outputs.items()
    }
    return judged(content)


def failed(item: Item, failure: Failure) -> State:
    return _failed(item, failure.kind, failure.message)


def _finish(workspace: Workspace, run: Run) -> None:
    settle_listings(workspace, run)
    _note_duplicates(workspace, run)


def _note_duplicates(workspace: Workspace, run: Run) -> None:
    with workspace.reading() as db:
        everything = list(all_items(db, run.id))
    if any(item.pending for item in everything):  # this comes again after them
        return
    photos = [item for item in everything if "small" in item.content.pictures]
    blobs = workspace.blobs(run.id)
    prints = (fingerprint(decode_image(blobs.get(item.content.pictures["small"])).pixels) for item in photos)
    for later, duplicate in duplicate_notes([item.name for item in photos], prints):
        with workspace.writing() as db:
            item = get_item(db, photos[later].id)
            if (photo := item.content.photo) and all(note.code != Code.DUPLICATE for note in photo.notes):
                photo.notes.append(duplicate)
                set_state(db, item.id, item.state)


PHOTOS = Job(work=check_item, failed=failed, finish=_finish, finishes_from=2, waits=_is_secondary)
