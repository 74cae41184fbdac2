"""Keys under which two spellings of a SKU, a barcode or a value are one, and names sort as people expect."""

import re
import unicodedata

from twicelook.core.gtin import is_gtin

UNKNOWN = "unknown"
"""The name of a product that is no SKU."""
_NUMBER = re.compile(r"(?=[0-9])0*([0-9]*)")


def sku_key(name: str) -> str:
    """Letter case, spacing and underscores change as a name passes through tools; the SKU does not."""
    return " ".join(caseless(name).replace("_", " ").split())


def code_key(name: str) -> str:
    """Spreadsheets drop a number's leading zeros, group its digits, or add decimals or quotes.

    A product's UPC, EAN-13 and GTIN-14 differ only in leading zeros, so they have one key too.
    """
    if "-" in (key := sku_key(name)) and len(digits := key.replace("-", "")) >= 12 and is_gtin(digits):
        key = digits
    code = re.fullmatch(r"""=?["']?(\d[\d ]*|\d{1,3}(?:[.,]\d{3})+)(?:[.,]00?)?"?""", key)
    return re.sub(r"\D", "", code[1]).lstrip("0") or "0" if code else key


def value_key(value: str) -> str:
    """What "Hard", "hard " and "hard." in a typed column have in common."""
    return " ".join(caseless(value).split()).removesuffix(".")


def natural_key(name: str) -> str:
    """Orders frame2 before frame10: each number gets its length in front."""
    return _NUMBER.sub(lambda number: f"\0{len(number[1]):04}{number[1]}", name)


def caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
