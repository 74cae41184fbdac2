"""The barcodes in a list of products: a table of its own, a price list or a till's export."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from twicelook.core.gtin import ROUNDING_ADVICE, is_gtin, is_rounded
from twicelook.core.keys import code_key, sku_key
from twicelook.core.tables import SPREADSHEET_ERROR, heading_key
from twicelook.datasets.tills.exports import Listed

_HEADING = re.compile(
    r"(variant|product|item|article)?(barcode|ean|upca?|gtin|jan)(code|number|no|s)?\d*|gtinupceanorisbn"
)
_SEVERAL = re.compile(r"'?\d{8,14}(\s*[,;|/\s]\s*\d{8,14})+")
_NONE = re.compile(r"n/?a|none|null|nan|[\W_0]*")  # what people and exports put where there is no code


@dataclass(frozen=True)
class BarcodeList:
    skus: dict[str, str] = field(default_factory=dict)
    """By the ``code_key`` of each barcode."""
    faults: list[str] = field(default_factory=list)
    """Why some were left out, in sentences."""


def is_barcode_heading(heading: str) -> bool:
    return bool(_HEADING.fullmatch(heading_key(heading)))


def barcodes_in(path: Path, rows: Iterable[tuple[str, Listed]], headings: Collection[str]) -> BarcodeList:
    """Each row comes with its SKU. A cell may hold several codes."""
    found, disputed = BarcodeList(), set()
    for sku, row in rows:
        place = f"{path}, line {row.record.line}"
        for cell in (row.record[heading] for heading in headings):
            for code in re.findall(r"\d+", cell) if _SEVERAL.fullmatch(cell) else [cell]:
                if is_rounded(code):
                    found.faults.append(rounded(place, code))
                elif _NONE.fullmatch(key := code_key(code)) or SPREADSHEET_ERROR.fullmatch(code):
                    continue
                elif sku_key(other := found.skus.setdefault(key, sku)) != sku_key(sku):
                    found.faults.append(f"{place}: {code} is both {other} and {sku}.")
                    disputed.add(key)
    return BarcodeList({key: sku for key, sku in found.skus.items() if key not in disputed}, found.faults)


def rounded(place: str, code: str) -> str:
    return f"{place}: a spreadsheet has rounded the barcode to {code}. {ROUNDING_ADVICE}"


def as_printed(key: str) -> str:
    """A ``code_key`` with the leading zeros of an EAN-8 or a UPC. A shop's short codes have none."""
    return key.zfill(8 if len(key) <= 8 else 12) if len(key) > 6 and is_gtin(key) else key
