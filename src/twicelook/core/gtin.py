"""The number in a product's barcode, and what spreadsheets do to it."""

import re

# Codes that begin with 2 are a shop's own, and tills list them with zeros in place of the weight.
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+|(?!2)[0-9]{6,8}0{6}")
ROUNDING_ADVICE = "Format that column as text, enter the numbers again, and save."


def is_gtin(digits: str) -> bool:
    """Whether the last digit is the check digit of the others. Leading zeros make no difference."""
    if not re.fullmatch(r"[0-9]{1,14}", digits):
        return False
    return sum(int(digit) * (3 if at % 2 else 1) for at, digit in enumerate(reversed(digits))) % 10 == 0


def is_rounded(cell: str) -> bool:
    """Whether a spreadsheet has kept only its first digits, as in 4.00638E+12 or 4006380000000."""
    return bool(_ROUNDED.fullmatch(cell)) and not is_gtin(cell)
