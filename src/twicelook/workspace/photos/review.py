"""What a person can do to one photo: use it anyway, outline it, replace it, or give it a SKU and a role."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import PurePosixPath

import numpy as np

from twicelook.api.photos.naming.entries import stem_of
from twicelook.api.photos.naming.identifiers import as_identifier
from twicelook.batch import Failure, run_batch
from twicelook.core.arrays import Mask, shrink
from twicelook.core.errors import ConflictError, ImageError, InputError
from twicelook.cutout.clicks import Click, after_clicks
from twicelook.media import decode_image, encode_png
from twicelook.models.protocols import EncodedPicture
from twicelook.models.sam2 import Sam2
from twicelook.models.weights import fetch_models
from twicelook.photos.records import Overrule, Role
from twicelook.vision.masks import area
from twicelook.workspace.intake.uploads import LARGEST_FILE, Upload
from twicelook.workspace.photos.batches import check_again
from twicelook.workspace.photos.job import check_item, checkers_of, judged, stored_mask
from twicelook.workspace.photos.listings import refuse_name_clashes
from twicelook.workspace.photos.outputs import number_of, ready_outputs
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import as_seen, record, unchanged
from twicelook.workspace.store.items import all_items, photos_of_sku
from twicelook.workspace.store.records import Content, Item, Run, State
from twicelook.workspace.store.runs import get_run
from twicelook.workspace.wording import market_title

_SMALLEST_OUTLINE = 1e-4  # of the photo
_TIMEOUT = 120


def used(workspace: Workspace, photos: Sequence[Item], how: Overrule | None) -> list[State]:
    """Without ``how``, a photo gets the cut-out that it shows, and otherwise stays as it is."""
    states, work = {}, []
    for item in photos:
        run, content = _editable(workspace, item)
        content.rejected = False
        if content.outputs and all(each.picture for each in content.outputs.values()):
            states[item.id] = State(
                **vars(judged(content)) | {"verdict": _usable_verdict(content), "open": False}
            )
            continue
        _require_original(item)
        content.overrule = how or ("cut_out" if "proposal" in content.pictures else "as_is")
        if content.overrule == "as_is":
            content.pictures.pop("outline", None)
        elif "proposal" in content.pictures:
            content.pictures.setdefault("outline", content.pictures["mask"])
        work.append((run, item.model_copy(update={"content": content})))
    for (_, item), state in zip(work, _checked(workspace, work), strict=True):
        gained = ready_outputs(item.model_copy(update=vars(state))).keys() - {
            market for market, each in item.content.outputs.items() if each.picture
        }
        if not gained:
            why = " ".join(each.message for each in state.content.result.reasons)
            market = market_title(state.content.result.market)
            raise ConflictError(f"{item.name} cannot be used for {market}. {why}")
        states[item.id] = state
    return [states[item.id] for item in photos]


def _usable_verdict(content: Content) -> str:
    return "fixed" if any(each.verdict == "fixed" for each in content.outputs.values()) else "pass"


@lru_cache(maxsize=2)
def _segmenter(blobs: Blobs, view: str) -> EncodedPicture:
    fetch_models()
    return Sam2().encode(shrink(decode_image(blobs.get(view)).pixels, 1000))


def outline_after(workspace: Workspace, item: Item, clicks: Sequence[Click]) -> Mask:
    """The clicks start from the best cut-out that there is."""
    blobs, pictures = workspace.blobs(item.run), item.content.pictures
    if item.kind != "photos" or not {"view", "original"} <= pictures.keys():
        raise ConflictError(f"{item.name} is not a photo with an outline.")
    if "mask" in pictures:
        mask = stored_mask(blobs, pictures["mask"])
    else:
        mask = np.zeros_like(stored_mask(blobs, pictures["view"]))
    return after_clicks(partial(_segmenter, blobs, pictures["view"]), mask, clicks)


def recheck(
    workspace: Workspace, who: str, id: int, clicks: Sequence[Click], version: int | None = None
) -> list[int]:
    """Fix the photo again from the person's outline. Every gate but those on the outline still judges."""
    item = _seen(workspace, id, version)
    if area(outline := outline_after(workspace, item, clicks)) < _SMALLEST_OUTLINE * outline.size:
        raise InputError("The outline holds next to nothing. Click on the product to add it.")
    run, content = _editable(workspace, item)
    content.pictures["outline"] = workspace.blobs(run.id).put(encode_png(outline))
    # Her word that it is to be used stands, so an outline does not bring back what she has overruled.
    content.rejected, content.overrule = False, "cut_out" if content.overrule else None
    return _change(workspace, who, run, item, "outline", content)


def replace_photo(
    workspace: Workspace, who: str, id: int, upload: Upload, version: int | None = None
) -> list[int]:
    """It keeps its name, SKU and role. What was decided about the old picture does not carry over."""
    item, files = _seen(workspace, id, version), list(upload)
    if len(files) != 1:
        raise InputError("Send one photo.")
    (name, stream), (run, content) = files[0], _editable(workspace, item)
    try:
        decode_image(data := stream.read(LARGEST_FILE), may_halve=True)
    except ImageError as error:
        raise InputError(f"{name} cannot be read, so nothing was replaced. {error.message}") from error
    content.pictures = {"original": workspace.blobs(run.id).put(data)}
    content.rejected, content.overrule, content.as_main = False, None, None
    return _change(workspace, who, run, item, "replace", content)


def set_listing(
    workspace: Workspace, who: str, id: int, sku: str, role: Role, version: int | None = None
) -> list[int]:
    """The role decides which rules hold, and with the SKU what the files are called."""
    item, sku = _seen(workspace, id, version), sku.strip()
    run, content = _editable(workspace, item)
    if (sku or None, role) == (content.result.sku, content.result.role):
        return []
    _require_original(item)
    with workspace.reading() as db:
        rest = [each for each in all_items(db, run.id) if each.id != id]
    others = [each for each in rest if each.content.result.sku == sku]
    taken = {number_of(each.content): each for each in others}
    if role == "main" and 0 in taken:
        raise ConflictError(f"{taken[0].name} is the main image of {sku}. Make that one secondary first.")
    content.result.sku, content.result.role, content.result.role_chosen = sku or None, role, False
    content.order = max((each.content.order for each in others), default=0)
    content.number = 0 if role == "main" else min(set(range(1, len(taken) + 2)) - taken.keys())
    content.identifier = next((each.content.identifier for each in others), as_identifier(sku))
    content.stem, content.outputs = str(stem_of(PurePosixPath(item.name))), {}
    markets = [each.market for each in checkers_of(run.settings)]
    refuse_name_clashes([each.content for each in rest], [content], markets)
    return _change(workspace, who, run, item, "list", content)


def match_other_views(workspace: Workspace, item: Item, now: State) -> None:
    """Once a main image has other colours, its SKU's secondary images are done again."""
    photo = now.content.result
    if not (photo.sku and now.content.palette) or now.content.palette == item.content.palette:
        return
    if others := {each.id for each in workspace.read(photos_of_sku, item.run, photo.sku)} - {item.id}:
        check_again(workspace, item.run, others)


def _seen(workspace: Workspace, id: int, version: int | None) -> Item:
    item = workspace.read(as_seen, id, version)
    if item.kind != "photos" or item.pending:
        raise ConflictError(f"{item.name} is not a photo that has been checked.")
    return item


def _editable(workspace: Workspace, item: Item) -> tuple[Run, Content]:
    return workspace.read(get_run, item.run), item.content.model_copy(deep=True)


def _require_original(item: Item) -> None:
    if not {"view", "original"} <= item.content.pictures.keys():
        raise ConflictError(f"{item.name} cannot be read, so it cannot be used. Replace it.")


def _change(workspace: Workspace, who: str, run: Run, item: Item, action: str, content: Content) -> list[int]:
    (state,) = _checked(workspace, [(run, item.model_copy(update={"content": content, "open": True}))])
    with workspace.writing() as db:
        event = record(db, who, unchanged(db, item), action, state)
    match_other_views(workspace, item, state)
    return [event]


def _check_one(workspace: Workspace, task: tuple[Run, Item]) -> State:
    return check_item(workspace, *task)


def _checked(workspace: Workspace, tasks: Sequence[tuple[Run, Item]]) -> list[State]:
    """In worker processes, so that no photo can bring the server down."""
    for run, _ in tasks:
        checkers_of(run.settings)
    states = {}
    for (_, item), state in run_batch(partial(_check_one, workspace), tasks, None, _TIMEOUT) if tasks else ():
        if isinstance(state, Failure):
            raise ConflictError(f"{item.name} could not be checked again. {state.message}")
        states[item.id] = state
    return [states[item.id] for _, item in tasks]
