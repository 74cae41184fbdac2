"""A tapped product becomes references, and only those by which a catalog then knows it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from twicelook.checkout.catalog import FILE, Catalog, Reference
from twicelook.checkout.frames import Frame
from twicelook.checkout.identify import detections_of, name_detections
from twicelook.checkout.prices import Prices, as_price, set_price
from twicelook.checkout.references import make_reference
from twicelook.checkout.seen_pictures import Origin, reference_id
from twicelook.core.errors import InputError
from twicelook.core.keys import UNKNOWN, sku_key
from twicelook.cutout.boxes import outline_box
from twicelook.lane.tracking.albums import Album, Lesson, View
from twicelook.media import decode_image
from twicelook.models.networks import Networks

_MOST_TAUGHT = 4  # each costs a pass of the segmenter, while a person waits


@dataclass(frozen=True)
class Taught:
    sku: str
    """As the catalog spells it."""
    message: str


@dataclass(frozen=True)
class Tap:
    """The thing that a person has pointed at. Its album goes on filling while they type its name."""

    album: Album
    shown: View

    def teach(self, folder: Path, sku: str, price: Decimal | str | None = None) -> Taught:
        """The catalog is made if need be. If the product would not be recognised, nothing is changed."""
        if sku_key(sku) in ("", UNKNOWN):
            raise InputError("A SKU needs a name, and it cannot be `unknown`.")
        exact = None if price is None else as_price(price)
        with TemporaryDirectory(prefix="twicelook-") as scratch:
            if (folder / FILE).is_file():
                shutil.copyfile(folder / FILE, Path(scratch, FILE))
            trial = Catalog(Path(scratch), create=True)
            trial.update_descriptors()
            sku = trial.sku_called(sku) or sku.strip()
            taken_for = _name(trial, self.shown) if trial.index.ids else UNKNOWN
            wrong = self._lessons_behind(taken_for, trial) if taken_for != sku else []
            _take_back(trial, wrong)
            references = self._verified(trial, sku)
        catalog = Catalog(folder, create=True)
        if new := [each for each in references if each.id not in catalog.index.ids]:
            catalog.add(new)
        _take_back(catalog, wrong)
        before = Prices.of(catalog).price_of(sku)
        if exact is None and before is None:  # only the name was wrong, so the price goes with the product
            exact = next((each.price for each in reversed(wrong) if each.price is not None), None)
        if exact is not None:
            set_price(catalog, sku, exact)
        self.album.lessons.append(
            Lesson(sku, self.shown, [each.source for each in references], exact, before)
        )
        message = f"{sku} is in the catalog."
        if wrong:
            message += f" What it had taught as {taken_for} is taken back."
        elif taken_for not in (sku, UNKNOWN):
            message += f" It was taken for {taken_for}. Remove that only if it is this product, misnamed."
        return Taught(sku, message)

    def _lessons_behind(self, sku: str, catalog: Catalog) -> list[Lesson]:
        """Those by which this very thing has that name in this catalog."""
        own = (each for each in self.album.lessons if each.sku == sku and each.shown.resembles(self.shown))
        return [each for each in own if not set(each.sources).isdisjoint(catalog.index.sources)]

    def _verified(self, trial: Catalog, sku: str) -> list[Reference]:
        """Each must do by itself, or a good one would hide a bad. Poorer views are a last resort."""
        if sku in trial.index.skus:
            trial.remove([sku])
        views = [each for each in self.album.views if each.resembles(self.shown)]
        for _, equals in groupby(views or [self.shown], lambda each: each.flaws):
            made = (_tried(trial, view, sku) for view in equals)
            if references := list(islice(filter(None, made), _MOST_TAUGHT)):
                return references
        raise InputError(
            f"{sku} was not added, since the lane would not recognise it from the pictures that it has. "
            "Lay it by itself in full view, take your hand away, and tap it again."
        )


def _tried(trial: Catalog, view: View, sku: str) -> Reference | None:
    id = reference_id(sku, view.box, view.jpeg)
    picture, source = decode_image(view.jpeg), f"lane-{id[:12]}.jpg"
    made, _ = make_reference(picture, id, sku, source, view.box, Networks.default())
    if made is None:
        return None
    trial.add([made])
    name = _name(trial, view)
    trial.remove([sku])
    return replace(made, origin=Origin.of(view.jpeg, picture.pixels)) if name == sku else None


def _name(catalog: Catalog, view: View) -> str:
    """By the method's own outline, as a later look would be named, and not by the reference's cut-out."""
    frame, mask = Frame(decode_image(view.jpeg).pixels, catalog), view.mask
    if mask is None:
        mask = outline_box(frame.networks.segmenter.encode(frame.pixels), view.box, frame.small)
    return next((each.sku for each in name_detections(frame, detections_of(frame, [(mask, 1.0)]))), UNKNOWN)


def _take_back(catalog: Catalog, lessons: Sequence[Lesson]) -> None:
    for lesson in reversed(lessons):
        if lesson.price is not None and Prices.of(catalog).price_of(lesson.sku) == lesson.price:
            set_price(catalog, lesson.sku, lesson.price_before)
        if held := [each for each in lesson.sources if each in catalog.index.sources]:
            catalog.remove(held)
