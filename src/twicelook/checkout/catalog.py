"""A catalog on disk: a folder with one SQLite file, so that a change is all or nothing."""

import io
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from twicelook.checkout.descriptors import GRID, HUES, TURNS, Descriptor, describe_product
from twicelook.checkout.marks import Marks, marks_of
from twicelook.checkout.records import CatalogListing, EnrolledSku, Training
from twicelook.checkout.seen_pictures import Origin, reference_id
from twicelook.core.arrays import Floats, Pixels
from twicelook.core.errors import InputError, OutputError
from twicelook.core.gtin import is_gtin
from twicelook.core.privacy import public_name
from twicelook.core.s3 import S3Path
from twicelook.datasets.barcode_lists import as_printed
from twicelook.datasets.dataset import some
from twicelook.datasets.joining.join import UNKNOWN
from twicelook.datasets.joining.name_matching import code_key, sku_key
from twicelook.datasets.labelled import Corners
from twicelook.models.networks import Networks
from twicelook.models.protocols import PrintEncoder

FORMAT = 2
FILE = "catalog.sqlite"
JOURNAL = f"{FILE}-journal"
"""SQLite's record of a change under way. The next run undoes the change from it, and removes it."""
_FAILED_WRITES = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_FSYNC
# The bulky columns have a table of their own, so that reading the index does not page through them.
_SCHEMA = """
create table if not exists revisions (revision integer primary key, change text not null);
create table if not exists refs (
    id text primary key, sku text not null, source text not null, size real, gist blob not null);
create index if not exists refs_by_sku on refs (sku);
create table if not exists pictures (
    id text primary key references refs on delete cascade,
    look blob not null, cutout blob not null, shot blob not null);
create table if not exists trained (record text not null, model blob not null, pictures blob not null);
create table if not exists encoder (name text not null);
"""
# A catalog gets this table with its next reference. Those from before have no row in it.
_ORIGINS = """
create table if not exists origins (
    id text primary key references refs on delete cascade,
    file text not null, pixels text not null, by_training integer not null)
"""
# It gets this one with its next change. A code that was read on a reference goes when that reference goes.
_BARCODES = """
create table if not exists barcodes (
    code text not null, sku text not null, read_on text references refs on delete cascade)
"""
_UNRECORDED_ENCODER = "dinov2-small-early-1"  # made the features of a catalog that has no such table
_FEATURE_LEVELS, _COLOUR_LEVELS = 250, 40  # to fit a descriptor into 8 bits


class NoCatalogError(InputError):
    """The folder has no catalog yet."""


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


@dataclass(frozen=True)
class Index:
    """Every reference, in the order of ``skus``; ``starts`` is where each SKU's begin."""

    ids: list[str]
    sources: list[str]
    sizes: Floats
    gists: Floats
    skus: list[str]
    starts: Floats

    def of_sku(self, sku: int) -> slice:
        return slice(*self.starts[sku : sku + 2])


class Catalog:
    """Keeps what it has read. Open it again to see another process's changes."""

    def __init__(self, folder: Path, *, create: bool = False, encoder: PrintEncoder | None = None) -> None:
        self.encoder = encoder or Networks.default().prints
        self.folder, self.file = folder, folder / FILE
        self.twins: dict[int, set[int]] = {}
        """Worked out for a SKU when it is first a candidate."""
        self.descriptor = lru_cache(maxsize=512)(self._descriptor)
        self.marks = lru_cache(maxsize=512)(self._marks)
        if isinstance(self.file, S3Path):
            try:
                self.file = self.file.local_copy()
            except OSError as error:
                raise InputError(f"Cannot fetch the catalog {self.file}: {error.strerror}.") from error
        if not self._is_made():
            if not create:
                raise NoCatalogError(f"{folder} is not a catalog. Make one with `twicelook catalog add`.")
            self._create()

    def __reduce__(self) -> tuple[object, ...]:
        """A worker opens it once, however many pictures it is sent with."""
        return opened_catalog, (self.folder.resolve(), self.revision, self.encoder)

    def _is_made(self) -> bool:
        """SQLite makes its file before the tables, so a first run that was stopped can leave it blank."""
        if not self.file.is_file():
            return False
        with self._opened() as db:
            tables = {name for (name,) in db.execute("select name from sqlite_master")}
            (format,) = db.execute("pragma user_version").fetchone()
        if format > FORMAT:
            raise InputError(f"{self.folder} is in catalog format {format}. It needs a newer Twicelook.")
        if tables and "refs" not in tables:
            raise InputError(f"{self.file} is a database of another kind, and not a catalog.")
        return bool(tables)

    def _create(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"Cannot make the catalog {self.folder}: {error.strerror}.") from error
        with self._opened("rwc") as db:
            db.executescript(f"begin immediate; {_SCHEMA} pragma user_version = {FORMAT};")
            db.execute("insert into encoder values (?)", [self.encoder.name])

    @contextmanager
    def _opened(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        """One transaction. A file that cannot be written is opened for reading alone."""
        address = f"{self.file.resolve().as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as db, db:
                db.executescript("pragma foreign_keys = on; pragma secure_delete = on;")
                yield db
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) in _FAILED_WRITES:
                raise OutputError(
                    f"Cannot write to the catalog in {self.folder}: {error}. It keeps what it held. "
                    "Make room on the disk, and run the command again."
                ) from error
            raise InputError(f"The catalog in {self.folder} cannot be used: {error}.") from error

    @contextmanager
    def _changing(self, change: str) -> Iterator[sqlite3.Connection]:
        with self._opened() as db:
            db.execute("insert into revisions (change) values (?)", [change])
            db.execute(_BARCODES)
            yield db
        for name, member in vars(Catalog).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)
        self.twins.clear()

    def refuse_if_empty(self) -> None:
        if not self.index.ids:
            raise InputError(f"The catalog in {self.folder} is empty. Fill it with `twicelook catalog add`.")

    def update_descriptors(self) -> None:
        """If another encoder made them, make them again from the cut-outs.

        A catalog that cannot be written is left as it is, and a temporary copy takes its place.
        """
        with self._opened() as db:
            if _encoder_of(db) == self.encoder.name:
                return
        if not (os.access(self.file, os.W_OK) and os.access(self.file.parent, os.W_OK)):
            self._scratch = TemporaryDirectory(prefix="twicelook-")
            self.file = Path(shutil.copyfile(self.file, Path(self._scratch.name, FILE)))
        with self._opened() as db:
            db.executescript(f"begin immediate; {_SCHEMA}")
            if _encoder_of(db) == self.encoder.name:  # another process was quicker
                return
            for (id,) in db.execute("select id from refs").fetchall():
                (cutout,) = db.execute("select cutout from pictures where id = ?", [id]).fetchone()
                gist, look = _packed(describe_product(_decoded(cutout), self.encoder, TURNS))
                db.execute("update refs set gist = ? where id = ?", (gist, id))
                db.execute("update pictures set look = ? where id = ?", (look, id))
            db.execute(f"pragma user_version = {FORMAT}")
            db.execute("delete from encoder")
            db.execute("insert into encoder values (?)", [self.encoder.name])
        vars(self).pop("index", None)
        self.descriptor.cache_clear()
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

    def remove_barcodes(self, codes: Sequence[str]) -> None:
        """Unlike ``remove``, it spares a SKU that is called by its barcode."""
        with self._changing(f"remove the barcodes {some(codes)}") as db:
            db.executemany("delete from barcodes where code = ?", ([code_key(code)] for code in codes))

    def add_barcodes(self, skus: Mapping[str, str]) -> None:
        """``skus`` are spelt as here, by the ``code_key`` of a barcode. No other SKU keeps that barcode."""
        given = {(code, sku) for code, sku, was_read in self._barcode_rows if not was_read}
        if new := [each for each in skus.items() if each not in given]:
            with self._changing(f"barcodes of {some(list(dict.fromkeys(sku for _, sku in new)))}") as db:
                db.execute("create index if not exists barcodes_by_code on barcodes (code)")
                db.executemany("delete from barcodes where code = ? and sku != ?", new)
                db.executemany("insert into barcodes values (?, ?, null)", new)

    @cached_property
    def _barcode_rows(self) -> list[tuple[str, str, bool]]:
        with self._opened() as db:
            # An earlier release removes a SKU without its barcodes.
            query = "select code, sku, read_on notnull from barcodes where sku in (select sku from refs)"
            return db.execute(query).fetchall() if _has_table(db, "barcodes") else []

    @cached_property
    def barcodes(self) -> dict[str, str]:
        """The SKU of each barcode, as it is printed.

        What a person gave overrules what was read. A code that was only read, and on two SKUs, is neither's.
        """
        given, read = dict[str, set[str]](), dict[str, set[str]]()
        for code, sku, was_read in self._barcode_rows:
            (read if was_read else given).setdefault(code, set()).add(sku)
        return {
            as_printed(code): min(skus) for code, skus in sorted((read | given).items()) if len(skus) == 1
        }

    @cached_property
    def codes(self) -> dict[str, str]:
        """The SKU for the ``code_key`` of each name and barcode."""
        return codes_of(self.index.skus, self.barcodes)

    @cached_property
    def has_gtins(self) -> bool:
        """Whether a printed barcode could name any SKU. A SKU may itself be called by its barcode."""
        return any(len(code) > 6 and is_gtin(code) for code in self.codes)

    def sku_called(self, name: str) -> str | None:
        """The SKU with this name, or else with this barcode."""
        return self._spelt.get(sku_key(name)) or self.barcodes.get(as_printed(code_key(name)))

    @cached_property
    def _spelt(self) -> dict[str, str]:
        return {sku_key(sku): sku for sku in self.index.skus}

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
            db.execute(_ORIGINS)
            db.executemany("delete from refs where source = ?", ([source] for source in views))
            db.execute("delete from refs where id in (select id from origins where by_training)")
            db.execute("delete from trained")

    def taken_from(self, origin: Origin) -> list[str]:
        """The sources of the references that are recorded as coming from this picture."""
        found = (
            source for digest in (origin.file, origin.pixels) for source in self._by_origin.get(digest, ())
        )
        return list(dict.fromkeys(found))

    def enrolled_from(self, data: bytes, labels: Iterable[tuple[str, Corners]]) -> list[str]:
        """The sources of a picture file's labels that were enrolled before origins were recorded.

        A reference's id is a hash of its SKU, its box and its file, so it proves where it came from.
        """
        ids = (reference_id(sku, box, data) for sku, box in labels) if self.unrecorded else ()
        return [self.unrecorded[id] for id in ids if id in self.unrecorded]

    @cached_property
    def _by_origin(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for _, source, *digests in self._origins:
            for digest in filter(None, digests):
                found.setdefault(digest, []).append(source)
        return found

    @cached_property
    def unrecorded(self) -> dict[str, str]:
        """By id, the source of each labelled box that has no recorded origin."""
        recorded = {id for id, *_ in self._origins}
        listed = zip(self.index.ids, self.index.sources, strict=True)
        return {id: source for id, source in listed if "#" in source and id not in recorded}

    @cached_property
    def _origins(self) -> list[tuple[str, str, str, str]]:
        with self._opened() as db:
            query = "select id, source, file, pixels from refs join origins using (id) where sku != ?"
            query += " order by source"
            return db.execute(query, [UNKNOWN]).fetchall() if _has_table(db, "origins") else []

    @cached_property
    def revision(self) -> int:
        with self._opened() as db:
            return int(db.execute("select count(*) from revisions").fetchone()[0])

    @cached_property
    def index(self) -> Index:
        with self._opened() as db:
            rows = db.execute(
                "select id, sku, source, size, gist from refs where sku != ? order by sku, source, id",
                [UNKNOWN],
            ).fetchall()
        ids, skus, sources, sizes, gists = map(list, zip(*rows, strict=True)) if rows else ([],) * 5
        starts = [at for at, sku in enumerate(skus) if at == 0 or sku != skus[at - 1]]
        return Index(
            ids,
            sources,
            np.array(sizes, np.float32),
            np.frombuffer(b"".join(gists), "<f2").reshape(len(ids), -1 if ids else 0).astype(np.float32),
            [skus[at] for at in starts],
            np.array([*starts, len(ids)]),
        )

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
            if _encoder_of(db) != self.encoder.name:
                raise InputError(
                    f"{self.folder} was changed to another encoder while it was in use. Run again."
                )
        patches = np.frombuffer(stored, np.int8, offset=4 * (HUES + 1)).reshape(TURNS, GRID * GRID, -1)
        head = np.frombuffer(stored, "<f4", HUES + 1)
        return Descriptor(patches / _levels(patches), head[:HUES], float(head[HUES]))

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


def codes_of(skus: Iterable[str], barcodes: Mapping[str, str]) -> dict[str, str]:
    """The SKU for the ``code_key`` of each name and barcode. A name overrules another SKU's barcode."""
    return {code_key(code): sku for code, sku in [*barcodes.items(), *((sku, sku) for sku in skus)]}


def _insert(db: sqlite3.Connection, references: Sequence[Reference], by_training: bool) -> None:
    db.execute(_ORIGINS)
    for each in references:
        gist, look = _packed(each.descriptor)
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


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("select 1 from sqlite_master where name = ?", [name]).fetchone())


def _encoder_of(db: sqlite3.Connection) -> str:
    row = _has_table(db, "encoder") and db.execute("select name from encoder").fetchone()
    return str(row[0]) if row else _UNRECORDED_ENCODER


def _decoded(cutout: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(cutout)))


def _levels(patches: Floats) -> Floats:
    return np.repeat(np.array([_FEATURE_LEVELS, _COLOUR_LEVELS], np.float32), [patches.shape[-1] - 3, 3])


def _packed(descriptor: Descriptor) -> tuple[bytes, bytes]:
    """Its gist, and the rest."""
    patches = np.rint(descriptor.patches * _levels(descriptor.patches)).clip(-127, 127).astype(np.int8)
    head = np.r_[descriptor.hues, descriptor.slimness].astype("<f4")
    return descriptor.gist.astype("<f2").tobytes(), head.tobytes() + patches.tobytes()
