"""A catalog's references, and what training has learnt from them."""

import io
import os
import shutil
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from twicelook.checkout.catalog.codes import CatalogCodes
from twicelook.checkout.catalog.origins import CatalogOrigins
from twicelook.checkout.catalog.packing import packed, unpacked
from twicelook.checkout.catalog.store import FILE, FORMAT, SCHEMA, encoder_of
from twicelook.checkout.descriptors import TURNS, Descriptor, describe_product
from twicelook.checkout.marks import Marks, marks_of
from twicelook.checkout.records import CatalogListing, EnrolledSku, Training
from twicelook.checkout.seen_pictures import Origin
from twicelook.core.arrays import Floats, Pixels
from twicelook.core.errors import InputError, some
from twicelook.core.keys import UNKNOWN, code_key, sku_key
from twicelook.core.privacy import public_name
from twicelook.datasets.barcode_lists import as_printed
from twicelook.models.networks import Networks
from twicelook.models.protocols import PrintEncoder


@dataclass(frozen=True)
class Reference:
    """One view of a SKU, ready to store."""

    id: str
    sku: str
    source: str
    size: float | None
    """The root of its area in pixels, unless the picture was framed to fit it."""
    descriptor: Descriptor
    cutout: bytes
    """An upright PNG with transparency. All else can be worked out again from this."""
    shot: bytes
    """The product as it was taken, very small, to know a picture that another program cropped it from."""
    origin: Origin | None = None
    barcodes: frozenset[str] = frozenset()
    """The ``code_key`` of each that was read on it."""


class Catalog(CatalogCodes, CatalogOrigins):
    def __init__(self, folder: Path, *, create: bool = False, encoder: PrintEncoder | None = None) -> None:
        self.encoder = encoder or Networks.default().prints
        self.twins: dict[int, set[int]] = {}
        """Worked out for a SKU when it is first a candidate."""
        self.descriptor = lru_cache(maxsize=512)(self._descriptor)
        self.marks = lru_cache(maxsize=512)(self._marks)
        super().__init__(folder, create, self.encoder.name)

    def __reduce__(self) -> tuple[object, ...]:
        """A worker opens it once, however many pictures it is sent with."""
        return opened_catalog, (self.folder.resolve(), self.revision, self.encoder)

    def refuse_if_empty(self) -> None:
        if not self.index.ids:
            raise InputError(f"The catalog in {self.folder} is empty. Fill it with `twicelook catalog add`.")

    def update_descriptors(self) -> None:
        """If another encoder made them, make them again from the cut-outs.

        A catalog that cannot be written is left as it is, and a temporary copy takes its place.
        """
        with self._opened() as db:
            if encoder_of(db) == self.encoder.name:
                return
        if not (os.access(self.file, os.W_OK) and os.access(self.file.parent, os.W_OK)):
            self._scratch = TemporaryDirectory(prefix="twicelook-")
            self.file = Path(shutil.copyfile(self.file, Path(self._scratch.name, FILE)))
        with self._opened() as db:
            db.executescript(f"begin immediate; {SCHEMA}")
            if encoder_of(db) == self.encoder.name:  # another process was quicker
                return
            for (id,) in db.execute("select id from refs").fetchall():
                (cutout,) = db.execute("select cutout from pictures where id = ?", [id]).fetchone()
                gist, look = packed(describe_product(_decoded(cutout), self.encoder, TURNS))
                db.execute("update refs set gist = ? where id = ?", (gist, id))
                db.execute("update pictures set look = ? where id = ?", (look, id))
            db.execute(f"pragma user_version = {FORMAT}")
            db.execute("delete from encoder")
            db.execute("insert into encoder values (?)", [self.encoder.name])
        self._forget()
        self.descriptor.cache_clear()

    def _forget(self) -> None:
        super()._forget()
        self.twins.clear()

    def add(self, references: Sequence[Reference]) -> None:
        """Their descriptors are by this catalog's ``encoder``."""
        self.update_descriptors()
        with self._changing(f"add {some(list(dict.fromkeys(each.sku for each in references)))}") as db:
            _insert(db, references, by_training=False)

    def remove(self, names: Sequence[str]) -> None:
        """Each name is a SKU, a barcode, or the source of one reference as the listing shows it."""
        index, spelt = self.index, self._spelt
        codes = [name for name in names if sku_key(name) not in spelt and name not in index.sources]
        if strangers := [name for name in codes if as_printed(code_key(name)) not in self.barcodes]:
            raise InputError(
                f"{self.folder} has no SKU, reference or barcode {some(strangers)}. Nothing was removed."
            )
        with self._changing(f"remove {some(names)}") as db:
            for name in names:
                db.execute("delete from refs where sku = ? or source = ?", (spelt.get(sku_key(name)), name))
            db.executemany("delete from barcodes where code = ?", ([code_key(code)] for code in codes))
            db.execute("delete from barcodes where sku not in (select sku from refs)")

    def keep_trained(
        self, training: Training, model: bytes, pictures: bytes, references: Sequence[Reference]
    ) -> None:
        with self._changing("train") as db:
            _insert(db, references, by_training=True)
            db.execute("delete from trained")
            db.execute("insert into trained values (?, ?, ?)", (training.model_dump_json(), model, pictures))

    def forget_training(self) -> None:
        """Of the views that training added before origins were recorded, only the last ones are known."""
        views = self.training.references if self.training else []
        with self._changing("forget the training") as db:
            db.executemany("delete from refs where source = ?", ([source] for source in views))
            db.execute("delete from refs where id in (select id from origins where by_training)")
            db.execute("delete from trained")

    @cached_property
    def bystanders(self) -> list[Descriptor]:
        """The things in the shop's own pictures that training has found to be no product."""
        with self._opened() as db:
            ids = db.execute("select id from refs where sku = ?", [UNKNOWN]).fetchall()
        return [self._descriptor(id) for (id,) in ids]

    @cached_property
    def public_sources(self) -> list[str]:
        """Earlier releases stored the full paths that a dataset gave its images."""
        return list(map(public_name, self.index.sources))

    def _descriptor(self, id: str) -> Descriptor:
        stored = self._picture("look", id)
        with self._opened() as db:
            if encoder_of(db) != self.encoder.name:
                raise InputError(
                    f"{self.folder} was changed to another encoder while it was in use. Run again."
                )
        return unpacked(stored)

    def _marks(self, id: str) -> Marks:
        return marks_of(self.cutout(id))

    def cutout(self, id: str) -> Pixels:
        return _decoded(self._picture("cutout", id))

    def shot(self, id: str) -> bytes:
        return self._picture("shot", id)

    def _picture(self, column: str, id: str) -> bytes:
        with self._opened() as db:
            row = db.execute(f"select {column} from pictures where id = ?", [id]).fetchone()
        if row is None:
            raise InputError(f"A reference was removed from {self.folder} while it was in use. Run again.")
        return bytes(row[0])

    def _trained(self, column: str) -> bytes:
        with self._opened() as db:
            row = db.execute(f"select cast({column} as blob) from trained").fetchone()
        return bytes(row[0]) if row else b""

    @cached_property
    def training(self) -> Training | None:
        return Training.model_validate_json(record) if (record := self._trained("record")) else None

    @cached_property
    def trained_weights(self) -> bytes:
        return self._trained("model")

    @cached_property
    def shop_head(self) -> Floats | None:
        """What ``train`` has learnt. A catalog that holds a whole network has none."""
        if self.training is None or self.training.model != "head" or not self.training.kept:
            return None
        return np.frombuffer(self.trained_weights, "<f4")

    @cached_property
    def training_pictures(self) -> bytes:
        return self._trained("pictures")

    def listing(self) -> CatalogListing:
        index, codes = self.index, dict[str, list[str]]()
        for code, sku in self.barcodes.items():
            codes.setdefault(sku, []).append(code)
        skus = [
            EnrolledSku(name=name, references=index.sources[index.of_sku(at)], barcodes=codes.get(name, []))
            for at, name in enumerate(index.skus)
        ]
        return CatalogListing(revision=self.revision, skus=skus, training=self.training)


@lru_cache(maxsize=2)
def opened_catalog(folder: Path, revision: int, encoder: PrintEncoder | None = None) -> Catalog:
    """One for each process, for as long as the catalog stays at that revision."""
    catalog = Catalog(folder, encoder=encoder)
    catalog.update_descriptors()
    return catalog


def _insert(db: sqlite3.Connection, references: Sequence[Reference], by_training: bool) -> None:
    for each in references:
        gist, look = packed(each.descriptor)
        row = each.id, each.sku, each.source, each.size, gist
        db.execute("insert or ignore into refs values (?, ?, ?, ?, ?)", row)
        db.execute(
            "insert or ignore into pictures values (?, ?, ?, ?)", (each.id, look, each.cutout, each.shot)
        )
        read = [(code, each.sku, each.id) for code in each.barcodes]
        db.executemany("insert into barcodes values (?, ?, ?)", read)
        if each.origin:
            origin = each.id, each.origin.file, each.origin.pixels, by_training
            db.execute("insert or ignore into origins values (?, ?, ?, ?)", origin)


def _decoded(cutout: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(cutout)))
