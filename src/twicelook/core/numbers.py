"""Numbers as people write them, with either decimal mark and any grouping."""

import re
import unicodedata

# Thousands may be grouped by the other mark, a space or an apostrophe, and in lakhs (1,00,000).
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{2,3}})*[{other} ']\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans({"\u2019": "'", "\u2212": "-", "\u066b": ".", "\u066c": "'"})


def number_readings(text: str) -> dict[str, float]:
    """The value of a number under each decimal mark that it could have been written with."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    return {
        mark: float(re.sub(f"[{other} ']", "", text).replace(",", ".")) / divisor
        for mark, other in (".,", ",.")
        if _NUMBER[mark].fullmatch(text)
    }
