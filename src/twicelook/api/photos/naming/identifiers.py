"""A product's ASIN, ISBN or barcode number, as a market spells it."""

import re

from twicelook.core.gtin import is_gtin

IDENTIFIER = re.compile(r"B[A-Z\d]{9}|\d{9}[\dX]|\d{8}|\d{12,14}", re.ASCII)  # an ASIN, an ISBN-10 or a GTIN
_UPC_DIGITS, _ISBN_DIGITS = 12, 10


def as_identifier(text: str) -> str | None:
    """An ASIN or a barcode as a market spells it, if that is what the text is."""
    return plain if IDENTIFIER.fullmatch(plain := re.sub(r"[ -]", "", text).upper()) else None


def with_leading_zeros(number: str, may_be_isbn: bool) -> str:
    """A UPC or an ISBN-10 whose first zeros a spreadsheet has dropped. Its check digit must fit."""
    if not re.fullmatch(r"[0-9]{9,11}", number):
        return number
    if may_be_isbn and len(number) <= _ISBN_DIGITS and _isbn_sum(number) % 11 == 0:
        return number.zfill(_ISBN_DIGITS)
    return number.zfill(_UPC_DIGITS) if is_gtin(number) else number


def _isbn_sum(digits: str) -> int:
    return sum(int(digit) * weight for weight, digit in enumerate(reversed(digits), 1))
