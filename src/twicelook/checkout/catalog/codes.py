"""What a till or a person may call a catalog's SKUs: their names and their barcodes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from twicelook.checkout.catalog.store import CatalogStore, has_table
from twicelook.core.errors import some
from twicelook.core.gtin import is_gtin
from twicelook.core.keys import code_key, sku_key
from twicelook.datasets.barcode_lists import as_printed


class CatalogCodes(CatalogStore):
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
            return db.execute(query).fetchall() if has_table(db, "barcodes") else []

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


def codes_of(skus: Iterable[str], barcodes: Mapping[str, str]) -> dict[str, str]:
    """The SKU for the ``code_key`` of each name and barcode. A name overrules another SKU's barcode."""
    return {code_key(code): sku for code, sku in [*barcodes.items(), *((sku, sku) for sku in skus)]}
