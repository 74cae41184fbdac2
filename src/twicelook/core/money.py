"""Amounts of money as shops write them. Currencies, their signs and their decimals are CLDR's, from Babel."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Self

from twicelook.core.numbers import number_readings

# Many currencies share these signs, and CLDR's English gives each to one of them.
_SHARED_SIGNS = {
    "$": ("dollar", "peso"),
    "£": ("pound",),
    "¥": ("yen", "yuan"),
    "kr": ("krona", "krone", "króna"),
}
# What price tags have, beside what CLDR prescribes.
_CUSTOMARY = {
    "元": "CNY TWD",
    "rmb": "CNY",
    "원": "KRW",
    "đ": "VND",
    "vnđ": "VND",
    "tl": "TRY",
    "lei": "RON MDL",
    "\u0440\u0443\u0431": "RUB BYN",
    "грн": "UAH",
    "fr": "CHF",
    "sfr": "CHF",
    "rs": "INR PKR LKR NPR MUR",
    "tk": "BDT",
    "kd": "KWD",
    "bd": "BHD",
    "jd": "JOD",
    "dh": "AED MAD",
    "dhs": "AED MAD",
    "gh¢": "GHS",
    "s$": "SGD",
    "au$": "AUD",
    "c$": "CAD NIO",
    "p": "PHP BWP",
    "n": "NGN",
    "sr": "SAR SCR",
    "ریال": "IRR SAR OMR QAR YER",
    "₵": "GHS",
    "đồng": "VND",
}
_LONGEST = 60  # characters
_CENTS, _PENCE = re.compile(r"¢|c|cts?|cents?"), re.compile(r"p|pence")
_AMOUNT = re.compile(r"(?P<before>\D*?)(?P<number>[-+\u2212]?(?:(?<![^\W\d])[.,])?\d(?:.*\d)?)(?P<after>\D*)")
_NO_VALUE = re.compile(
    r"^[.,:/][-\u2013\u2014=]+|\s*/?\s*\b(?:each|ea)\.?$", re.IGNORECASE
)  # 15,- and 2 each


@dataclass(frozen=True)
class Currency:
    """The ISO 4217 codes that a sign may stand for. With none, nothing is stated."""

    codes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, codes: str) -> Self:
        return cls(frozenset(codes.split()))

    def __bool__(self) -> bool:
        return bool(self.codes)

    def __str__(self) -> str:
        return self.name or "cents"

    @property
    def name(self) -> str | None:
        """Its code, or a sign such as $ where that is all that is known."""
        if len(self.codes) < 2:
            return next(iter(self.codes), None)
        shared = next((sign for sign in _SHARED_SIGNS if self.codes <= _english_signs()[sign]), None)
        return shared or (None if self.codes >= _cents().codes else "/".join(sorted(self.codes)))

    @property
    def decimals(self) -> set[int]:
        """The decimal places of each currency that it may be."""
        return set(map(_decimals, self.codes))

    @property
    def marks(self) -> set[str]:
        """The decimal marks of the countries that use it."""
        from babel.numbers import get_decimal_symbol

        homes = (territory for territory, code in _in_use() if code in self.codes)
        return {get_decimal_symbol(locale) for home in homes for locale in _locales(home)[:1]} or {".", ","}

    def with_(self, other: "Currency") -> "Currency | None":
        """The currency that both can mean. None if they differ."""
        if not (self and other):
            return self or other
        return Currency(codes) if (codes := self.codes & other.codes) else None


@dataclass(frozen=True)
class Unit:
    """What a number counts: a currency, or a part or a multiple of it."""

    currency: Currency = Currency()
    worth: Decimal = Decimal(1)


@dataclass(frozen=True)
class Amount:
    readings: Mapping[str, Decimal]
    """Its number under each decimal mark that it could have been written with."""
    unit: Unit | None
    """None for a bare number."""


def parse_amount(text: str) -> Amount | None:
    """None if it is no amount of money."""
    text = unicodedata.normalize("NFKC", text)
    text = "".join(each for each in text if unicodedata.category(each) != "Cf").removeprefix("'")
    if len(text) > _LONGEST or not (parts := _AMOUNT.fullmatch(text)):
        return None
    # Fifteen digits give back what was typed, and drop a spreadsheet's binary error: 1.7999999999999998.
    readings = {mark: Decimal(f"{value:.15g}") for mark, value in number_readings(parts["number"]).items()}
    before, after = parts["before"].strip(), _NO_VALUE.sub("", parts["after"]).strip().removeprefix(".")
    if before.startswith("-"):
        before, readings = before[1:], {mark: -value for mark, value in readings.items()}
    if not readings or not (before or after):
        return Amount(readings, None) if readings else None
    first = currency_named(before) if before else Currency()
    last = unit_named(after) if after else Unit()
    if first is None or last is None or (currency := first.with_(last.currency)) is None:
        return None
    # Those who write $0.99c or 0.99¢ may mean 99 cents.
    if last.worth != 1 and (before or any(value % 1 for value in readings.values())):
        return None
    return Amount(readings, Unit(currency, last.worth))


def unit_named(text: str) -> Unit | None:
    """What follows a number, or stands in a heading. A lone letter there, as in 15K or 2L, is no currency."""
    if _CENTS.fullmatch(key := _key(text)):
        return Unit(_cents(), Decimal("0.01"))
    if _PENCE.fullmatch(key):
        return Unit(Currency(_english_signs()["£"]), Decimal("0.01"))
    currency = None if re.fullmatch("[a-z]", key) else currency_named(text)
    return Unit(currency) if currency else None


def currency_named(text: str) -> Currency | None:
    """By its code, its sign, or its name in English or at home."""
    if not (key := _key(text)):
        return None
    if key in _CUSTOMARY:
        return Currency.of(_CUSTOMARY[key])
    codes = _english_signs().get(key) or _local_signs().get(key)
    return Currency(codes) if codes else None


def _key(sign: str) -> str:
    return re.sub(r"[\s.\u200b-\u200f]", "", unicodedata.normalize("NFKC", sign)).casefold()


def _by_key(pairs: Iterable[tuple[str, str]]) -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for sign, code in pairs:
        found[_key(sign)] = found.get(_key(sign), frozenset()) | {code}
    return found


def _decimals(code: str) -> int:
    from babel.numbers import get_currency_precision

    return get_currency_precision(code)


@cache
def _in_use() -> list[tuple[str, str]]:
    """Each territory with each of its currencies."""
    from babel.core import get_global
    from babel.numbers import get_territory_currencies

    territories = get_global("territory_currencies")
    return [(territory, code) for territory in territories for code in get_territory_currencies(territory)]


@cache
def _cents() -> Currency:
    return Currency(frozenset(code for _, code in _in_use() if _decimals(code) == 2) - _english_signs()["£"])


@cache
def _english_signs() -> dict[str, frozenset[str]]:
    from babel.numbers import get_currency_name, get_currency_symbol, list_currencies

    pairs = [(code, code) for code in list_currencies()]
    for code in {code for _, code in _in_use()}:
        one, many = (get_currency_name(code, count, "en").split()[-1] for count in (1, 2))
        shared = [sign for sign, words in _SHARED_SIGNS.items() if one in words]
        pairs += [(sign, code) for sign in (get_currency_symbol(code, "en"), one, many, *shared)]
    return _by_key(pairs)


@cache
def _local_signs() -> dict[str, frozenset[str]]:
    """Loading every country's languages takes half a second, so it waits for a sign such as zł."""
    from babel.numbers import get_currency_name, get_currency_symbol

    pairs = []
    for territory, code in _in_use():
        for locale in _locales(territory):
            names = (get_currency_name(code, count, locale) for count in (None, 2))
            pairs += [(sign, code) for sign in (get_currency_symbol(code, locale), *names)]
    return _by_key(pairs)


@cache
def _locales(territory: str) -> list[str]:
    """Those of its two main languages."""
    from babel.languages import get_official_languages
    from babel.localedata import exists

    languages = get_official_languages(territory, de_facto=True)[:2]
    found = (next(filter(exists, (f"{language}_{territory}", language)), "") for language in languages)
    return list(filter(None, found))
