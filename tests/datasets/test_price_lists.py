from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.numbers import format_currency

from twicelook import TwicelookError
from twicelook.datasets.price_lists import read_price_list

SKUS = "Mint", "Cola", "Tea"


@pytest.fixture
def read(tmp_path):
    def reader(text, skus=SKUS):
        (tmp_path / "prices.csv").write_text(text, encoding="utf-8")
        listed = read_price_list(tmp_path / "prices.csv", skus)
        return {sku: float(price) for sku, price in listed.by_sku.items()}

    return reader


def column(cells, heading="price"):
    return f"sku,{heading}\n" + "".join(f'{sku},"{cell}"\n' for sku, cell in zip(SKUS, cells, strict=False))


@pytest.mark.parametrize(
    ("cells", "prices"),
    [
        (["Rp 15.000"], [15000]),
        (["Rp15.000,-", "Rp. 1.250.000", "IDR 500"], [15000, 1250000, 500]),
        (["$990", "$1.250", "$12.990"], [990, 1250, 12990]),
        (["$3.499", "$2.50"], [3.499, 2.5]),
        (["$1,200", "$.50", "US$ 2 each"], [1200, 0.5, 2]),
        (["99¢", "$1.20", "5c"], [0.99, 1.2, 0.05]),
        (["99p", "£1.20"], [0.99, 1.2]),
        (["120円", "¥1,200", "1,500円"], [120, 1200, 1500]),
        (["฿45", "45 บาท", "45.50 baht"], [45, 45, 45.5]),
        (["RM4.50", "MYR 4.50", "rm 4"], [4.5, 4.5, 4]),
        (["15.000đ", "15.000 ₫", "15,000 VND"], [15000] * 3),
        (["KD 1.250", "2 KWD"], [1.25, 2]),
        (["TND 1,250"], [1.25]),
        *(([cell], [1250]) for cell in ("¥1,250", "₱1,250", "R$ 1.250", "₦1,250", "1.250 DKK", "GBP 1,250")),
        (["Rs. 1,00,000", "Rs.50/-", "₹12.50"], [100000, 50, 12.5]),
        (["Fr. 4.50", "CHF 1'200.-"], [4.5, 1200]),
        (["12:-", "12,50 kr.", "1 200 SEK"], [12, 12.5, 1200]),
        (["'1.20", "$1.20 USD", "1.7999999999999998"], [1.2, 1.2, 1.8]),
    ],
)
def test_an_amount_is_read_in_its_currency(read, cells, prices):
    assert list(read(column(cells)).values()) == prices


@pytest.mark.parametrize(
    "place",
    [
        *("de_DE:EUR", "fr_FR:EUR", "en_IN:INR", "id_ID:IDR", "ko_KR:KRW", "pl_PL:PLN", "pt_BR:BRL"),
        *("es_CL:CLP", "de_CH:CHF", "hu_HU:HUF", "ar_EG:EGP", "he_IL:ILS", "ru_RU:RUB"),
        *("en_ZA:ZAR", "es_PE:PEN", "fr_CA:CAD", "fr_SN:XOF", "en_KE:KES", "da_DK:DKK"),
    ],
)
def test_prices_come_back_as_each_country_writes_them(read, place):
    locale, currency = place.split(":")
    prices = [990, 1250, 1234567]
    cells = [format_currency(Decimal(price), currency, locale=locale) for price in prices]
    assert list(read(column(cells)).values()) == prices


@pytest.mark.parametrize(
    ("heading", "cell", "price"),
    [
        ("Price (IDR)", "15.000", 15000),
        ("price_cents", "120", 1.2),
        ("Price (p)", "120", 1.2),
        ("Price in EUR", "1,20", 1.2),
        ("Price (Rp '000)", "15", 15000),
        ("Unit price incl. VAT", "1.20", 1.2),
        ("Price (per pack)", "1.20", 1.2),
        ("Price [BHD]", "1.200", 1.2),
    ],
)
def test_a_heading_may_give_the_currency_or_the_unit(read, heading, cell, price):
    assert read(column([cell], heading)) == {"Mint": price}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column(["15.000", "3.500"]), "line 2: 15.000 could be 15 or 15000"),
        (column(["$1.250", "$12.990"]), "could be 1.25 or 1250"),
        ("Handle,SKU,Name,Default price\nm,1,Mint,15.000\nt,2,Tea,500\n", "could be 15 or 15000"),
        ("sku,Regular price,Sale price,Sale ends\nMint,2,1,2020-01-01\n", "its offer has dates"),
        ("All prices in cents\n" + column(["120"]), r"as in 'Price \(cents\)'"),
        (column(["€1.799", "€12"]), "could be 1.799 or 1799"),
        ("sku,weight,price\nMint,0.5,1.250\n", "could be 1.25 or 1250"),
        (column(["Rp 15.000", "Rp 3.5"]), "could be 15 or 15000"),
        (column(["$1", "€1"]), r"line 3: .* in \$ and in EUR"),
        (column(["US$1", "CA$1"]), "in USD and in CAD"),
        (column(["99p", "$1"]), "in £ and in"),
        (column(["$1"], "Price (EUR)"), "in EUR and in"),
        ("sku,price,currency\nMint,1,USD\nCola,1,EUR\n", "in USD and in EUR"),
        *(
            (column([cell]), "not a number")
            for cell in ("15K", "0.99¢", "2 for $5", "1-2", "£2/kg", "(1.20)")
        ),
        *((column(["120"], heading), "no price column") for heading in ("Price C", "Price (minor units)")),
        (column(["-$1"]), "cannot be a price"),
        ("sku,price,\nMint,1,20\n", "a comma splits the price 1,20"),
        ("sku,price,note\nMint,1,20,\n", "a comma splits the price 1,20"),
        ("sku,price,price\nMint,1,2\n", "two columns"),
        ("sku,Price (EUR),Price (USD)\nMint,1,1\n", "in EUR and in USD"),
        ("sku,Unit price,Retail price\nMint,1,2\n", r"1 \(Unit price\) or 2 \(Retail price\)"),
        ("sku,Price,Sale price\nMint,2,1\n", r"2 \(Price\) or 1 \(Sale price\)"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(read, text, cause):
    with pytest.raises(TwicelookError, match=cause):
        read(text)


def day(days, spelt="%Y-%m-%d 0:00:00"):
    return f"{date.today() + timedelta(days):{spelt}}"


WOO = "Type,SKU,Name,Date sale price starts,Date sale price ends,Sale price,Regular price\n"
SQUARE = "Item Name,Variation Name,SKU,Price,Online Sale Price,Archived,Enabled A,Price A,Enabled B,Price B\n"
LOYVERSE = "Handle,SKU,Name,Sold by weight,Option 1 value,Default price,Cost,Price [A],Price [B]\n"


@pytest.mark.parametrize(
    "text",
    [
        "# May, 2027, draft\nsku,price\n# sweets, drinks, tea\nMint,1.2\n--- drinks ---\nCola,1.5\nTea,3.4\n",
        "Price in euros\nsku;name;price;unit price\nMint;a;1,2;24\n;Cola;1,5;4\nT-1;Tea;3,4;34\nx;Mint;9;9\n",
        "sku,name,price\n#N/A,Mint,1.2\nCola,,1.5\nTea,,3.4\n",
        "Name,Regular price,Sale price\nMint,1.2,\nCola,2,1.5\nTea,3.4,0\n",
        f"{WOO}simple,Mint,,{day(3)},,1,1.2\nsimple,,Cola,{day(-3)},{day(0)},1.5,2\n"
        f"simple,Tea,,,{day(-800, '%d/%m/%Y %H:%M')},2,3.400\nvariable,H,Hat,,,,\n",
        "Handle,Title,Option1 Value,Variant SKU,Variant Price,Variant Compare At Price,Status\n"
        "m,Mint,Default Title,,1.20,9,active\nm,,,,,,\nd,Drink,Can,Cola,1.50,,active\nd,,Bag,Tea,3.40,,\n"
        "o,Mint,Default Title,,7,,archived\n",
        "Title,URL handle,SKU,Price,Price / Chile,Compare-at price\n"
        "Mint,m,M1,1.2,9,9\nCola,c,,1.5,9,\nx,t,Tea,3.4,,\n",
        f"{SQUARE}Mint,Regular,,1.20,1,N,Y,,Y,\nCola,Regular,9,2,,N,Y,1.5,N,\nTea,Box,,3.40,,N,Y,,Y,\n"
        "Tea,Loose,,variable,,N,Y,,Y,\nMint,Regular,,5,,Y,Y,,Y,\n",
        f"{LOYVERSE}m,10001,Mint,N,,1.20,0.4,,\nc,10002,Cola,N,,2,1,1.50,1.50\nt,Tea,Leaves,N,,3.40,1,3.4,\n",
        "Handle,SKU,Name,Sold by weight,Price [Cents]\nm,1,Mint,N,1.2\nc,2,Cola,N,1.5\nt,3,Tea,N,3.4\n",
    ],
)
def test_lists_and_the_exports_of_tills_give_what_is_charged(read, text):
    assert read(text) == {"Mint": 1.2, "Cola": 1.5, "Tea": 3.4}


def test_a_variant_has_its_own_price(read):
    text = f"{LOYVERSE}c,1,Cola,N,Small,1,0,,\nc,2,,N,Large,2,0,,\n"
    assert read(text, ["Cola small", "Cola - Large"]) == {"Cola small": 1, "Cola - Large": 2}
    with pytest.raises(TwicelookError, match="'Cola' already has another price"):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{LOYVERSE}c,1,Cola,N,,1,0,,2\n", r"1 \(the price in A\) or 2 \(the price in B\)"),
        (f"{SQUARE}Cola,Regular,9,2,,N,Y,1.5,Y,\n", "the price could be 1.5"),
        (f"{WOO}simple,Mint,,,soon,1,2\n", "the dates of its sale price"),
    ],
)
def test_an_export_with_no_single_price_is_refused(read, text, cause):
    with pytest.raises(TwicelookError, match=cause):
        read(text)


def test_a_code_is_found_after_a_spreadsheet_has_dropped_its_zeros(read):
    assert read("sku,price\n12345,1\n007,2\n7,3\n", ["0012345", "007", "7"]) == {
        "0012345": 1,
        "007": 2,
        "7": 3,
    }


def test_without_a_catalog_every_row_is_a_product(read):
    assert read("sku,name,price\nM-1,Mint,1\n,Cola,2\n,,3\n", []) == {"M-1": 1, "Cola": 2}


def test_a_category_that_is_called_like_a_sku_gives_it_no_price(read):
    assert read("Category,Item,Price\nTea,Green leaves,2\n") == {}
    assert read("id,category,price\n1,Tea,2\n") == {"Tea": 2}


def test_squares_handles_are_no_comments_and_shopifys_apostrophe_is_no_part_of_a_sku(read):
    square = (
        "Reference Handle,Item Name,Variation Name,Price\n#mint--regular,Mint,Regular,1.20\n# old,Tea,,9\n"
    )
    assert read(square) == read("Handle,Variant SKU,Variant Price\nm,'Mint,1.20\n") == {"Mint": 1.2}
