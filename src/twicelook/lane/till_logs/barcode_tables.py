"""A table of barcode and SKU, or a till's list of products, in any form that a log may have."""

from collections.abc import Sequence
from pathlib import Path

from twicelook.core.errors import InputError
from twicelook.core.keys import code_key, sku_key
from twicelook.core.tables import heading_key
from twicelook.datasets.barcode_lists import barcodes_in, is_barcode_heading
from twicelook.datasets.price_lists import rows_of
from twicelook.datasets.tills import price_export
from twicelook.datasets.tills.exports import Listed
from twicelook.lane.till_logs.columns import LOG_FIELDS, heading_keys
from twicelook.lane.till_logs.sources import log_text, read_source

_KEYS = heading_keys({"barcode": LOG_FIELDS["barcode"], "sku": (*LOG_FIELDS["sku"], "title")})


def read_barcodes(path: Path, skus: Sequence[str], others_too: bool = False) -> dict[str, str]:
    """The SKU for the ``code_key`` of each barcode, spelt as in ``skus``.

    The rows of other products are passed over, or with ``others_too`` go by the list's own names.
    """
    source = read_source(path, log_text(path), _KEYS, (), set(map(code_key, skus)))
    present = {heading_key(heading): heading for heading in source.headings}
    products, codes = (
        [present[key] for key in _KEYS[field] if key in present] for field in ("sku", "barcode")
    )
    # A `code` or a `PLU` stands in only where no column is said to hold barcodes.
    codes = sorted(filter(is_barcode_heading, source.headings)) or codes[:1]
    if source.records and not (codes and products):
        lacking = "sku" if codes else "barcode"
        raise InputError(f"{path} has no {lacking} column. Head it {lacking!r}.")
    if export := price_export(source.headings):
        listed = list(export.read(source.records))
    else:
        listed = [Listed(row, [row[heading] for heading in products], {}) for row in source.records]
    rows = rows_of(listed, {sku_key(sku): sku for sku in skus})
    if others_too:
        taken = {row.record.line for _, row in rows}
        rows += rows_of([row for row in listed if row.record.line not in taken], {})
    found = barcodes_in(path, rows, codes)
    if found.faults:
        raise InputError(found.faults[0])
    return found.skus
