"""The drawn samples in the workspace. All results on them come from the real jobs."""

import io
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from twicelook.core.arrays import shrink
from twicelook.core.errors import ModelsUnavailableError, NotFoundError
from twicelook.demo.checkout import write_shop
from twicelook.demo.footage import write_sale
from twicelook.demo.photos import SAMPLES, bottle
from twicelook.media import decode_image, encode_jpeg
from twicelook.models.weights import fetch_models
from twicelook.photos.checker import PhotoChecker
from twicelook.photos.look.blurred_ground import in_place
from twicelook.photos.look.layout import lay_out, place
from twicelook.photos.previews import opaque
from twicelook.photos.render import Layer
from twicelook.photos.target import Target
from twicelook.vision.masks import bounding_box
from twicelook.workspace.checkout.comparisons import compare
from twicelook.workspace.checkout.label_reading import add_labelled
from twicelook.workspace.checkout.predictions import run_methods
from twicelook.workspace.footage.clips import add_footage
from twicelook.workspace.intake.importer import Importer
from twicelook.workspace.intake.uploads import Submission, Upload, from_disk
from twicelook.workspace.photos.batches import add_photos
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Provenance, Settings
from twicelook.workspace.store.runs import list_runs

_PREVIEW = 360
_PHOTOS, _BASKETS = "Drawn samples", "Drawn baskets"
_DRAWN = Provenance(credit="Drawn by Twicelook; simulated", licence="MIT", consent=True)


@cache
def sample(name: str) -> bytes:
    if name not in SAMPLES:
        raise NotFoundError(f"The samples are {', '.join(SAMPLES)}.")
    return encode_jpeg(SAMPLES[name]())


@cache
def sample_preview(name: str) -> bytes:
    return encode_jpeg(shrink(decode_image(sample(name)).pixels, 300), 85)


def queue_demo(workspace: Workspace, who: str) -> list[str]:
    """The runs that were queued: none for a part of the demo that is there already."""

    def drawn(files: Upload, name: str, **settings: Any) -> Submission:
        return Submission(who, files, name, Settings(**dict(_DRAWN), **settings), uploaded=False)

    there = {run.name for run in workspace.read(list_runs) if run.kind in ("photos", "dataset")}
    try:
        named = bool(fetch_models())
    except ModelsUnavailableError:
        named = False
    queued = []
    if _PHOTOS not in there:
        upload = [(f"{name}.jpg", io.BytesIO(sample(name))) for name in SAMPLES]
        queued.append(add_photos(workspace, drawn(upload, _PHOTOS, market="amazon")))
    if _BASKETS not in there:
        with tempfile.TemporaryDirectory() as folder:
            write_shop(shop := Path(folder))
            dataset = Importer(workspace, who, _DRAWN, _BASKETS).bring(shop / "baskets")
            files = {file.relative_to(shop).as_posix(): file for file in sorted(shop.glob("references/*/*"))}
            references = from_disk((files | {"references/prices.csv": shop / "prices.csv"}).items())
            catalog = (
                add_labelled(workspace, "catalog", drawn(references, "Drawn products")) if named else None
            )
            write_sale(shop)
            clip, log = (from_disk([(name, shop / name)]) for name in ("sale.mp4", "till.csv"))
            sale = drawn(clip, "Drawn sale", method="agent" if named else "watershed", catalog=catalog)
            queued.append(add_footage(workspace, replace(sale, beside={"scans": log})))
        methods = ("watershed", "sift", "spotter", "agent") if named else ("foreground", "watershed")
        predictions = run_methods(workspace, who, dataset, methods, catalog)
        queued += [dataset, *predictions, compare(workspace, who, dataset, predictions)]
    return queued


def look_preview(checker: PhotoChecker) -> bytes:
    """A drawn product, laid out as a batch's photos would be, on a small canvas of the same shape."""
    width, height = checker.style.size or (_PREVIEW, _PREVIEW)
    size = [max(1, round(side * _PREVIEW / max(width, height))) for side in (width, height)]
    style = checker.style.model_copy(update={"size": tuple(size)})
    # Lying down, it is lower than the canvas, so that the alignment shows.
    drawn = np.rot90(shrink(bottle((32, 104, 160), "SEA SALT"), 2 * _PREVIEW), -1)
    pixels, alpha = np.ascontiguousarray(drawn[..., :3]), np.ascontiguousarray(drawn[..., 3])
    target = Target.of(checker.market, style, cut_out=True)
    if style.keeps_ground:
        drawn = np.pad(drawn, [(_PREVIEW, _PREVIEW), (_PREVIEW // 2, _PREVIEW // 2), (0, 0)])
        tiles = (np.indices(drawn.shape[:2]) // 40).sum(axis=0)[..., None] % 2
        floor = np.where(tiles, [196, 170, 136], [150, 122, 92]).astype(np.uint8)
        pixels = np.where(drawn[..., 3:] > 127, drawn[..., :3], floor)
        return encode_jpeg(in_place(pixels, np.ascontiguousarray(drawn[..., 3]), target).pixels, 88)
    placement = place(bounding_box(alpha), target)
    return encode_jpeg(opaque(lay_out(Layer(pixels, alpha), alpha, placement, style).pixels), 88)
