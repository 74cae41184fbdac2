import json
import shutil
import sqlite3
from datetime import datetime
from decimal import Decimal

import pytest

from twicelook import Count, TwicelookError
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.prices import Prices, read_prices, store_prices


def listed(tmp_path, text, skus=("Mint", "Sea salt")):
    (tmp_path / "prices.csv").write_text(text)
    return read_prices(tmp_path / "prices.csv", skus)


@pytest.mark.parametrize(
    "text",
    [
        "sku,price\nMint,0.1\nSea salt,1200.50\n",
        'Prices\n\nCode;Name;Cost;Price (EUR)\n1;MINT;0,05;0,10 €\n2;sea_salt;3;"1.200,50"\n3;Other;1;ask\n',
        "Item\tUnit price\nMint\t0.10000000000000001\nSea salt\t1,200.5\nMint\t0.1\n",
    ],
)
def test_a_list_is_read_as_shops_save_it_and_sums_are_exact(tmp_path, text):
    bill = listed(tmp_path, text).bill(["Mint"] * 3 + ["Sea salt"])
    assert [str(line.amount) for line in bill.lines] == ["0.30", "1200.50"]
    assert bill.complete and json.loads(bill.model_dump_json())["total"] == "1200.80"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Mint,1\nmint,2", "another price"),
        ("Mint,-1", "cannot be a price"),
        ("Mint,20%", "cannot be a price"),
        ("Mint,free", "not a number"),
        ("Cola,1", "none of the catalog"),
    ],
)
def test_a_list_that_would_give_a_wrong_total_is_refused(tmp_path, rows, cause):
    with pytest.raises(TwicelookError, match=cause):
        listed(tmp_path, f"sku,price\n{rows}\n")


@pytest.mark.parametrize(("sku", "reasons"), [("unknown", []), ("Cola", []), ("Mint", ["It is dark."])])
def test_an_unknown_unpriced_or_doubtful_product_makes_the_total_incomplete(sku, reasons):
    count = Count(
        file_name="a",
        products=[{"sku": sku, "score": 0.9, "bbox": (0, 0, 1, 1)}],
        reasons=[{"code": "too_dark", "message": each} for each in reasons],
    )
    bill = Prices({"Mint": Decimal(1), "unknown": Decimal(1)}).priced(count).bill
    assert not bill.complete and len(bill.incomplete) == 1


def test_a_catalog_keeps_prices_for_detect_and_a_list_overrules_them(twicelook, shop, tmp_path):
    catalog = shutil.copytree(shop / "catalog", tmp_path / "catalog")
    assert not Prices.of(Catalog(catalog))
    held = json.loads(twicelook("catalog", "prices", catalog, shop / "prices.csv", "--json").stdout)["prices"]
    assert held["Mint"] == "0.90"
    cheap = "Mint", "Mango", "Chilli"
    (tmp_path / "sale.csv").write_text("sku,price\n" + "".join(f"{sku},0.5\n" for sku in cheap))
    options = "--catalog", catalog, "--method", "spotter", "--prices", tmp_path / "sale.csv", "--json"
    images = json.loads(twicelook("detect", shop / "baskets", *options, "--jobs", 1).stdout)["images"]
    lines = [line for image in images for line in image["bill"]["lines"] if line["sku"] != "unknown"]
    charged = {line["sku"]: line["price"] for line in lines}
    assert len(charged) > 2 and charged.items() <= (held | dict.fromkeys(cheap, "0.50")).items()


@pytest.mark.parametrize(
    ("price", "total"),
    [
        ("5 EUR", "10.00 EUR"),
        ("120円", "240 JPY"),
        ("KD 1.25", "2.500 KWD"),
        ("$1.5", "3.00 $"),
        ("99¢", "1.98"),
    ],
)
def test_a_bill_has_its_currency_and_that_currencys_decimals(tmp_path, price, total):
    assert listed(tmp_path, f"sku,price\nMint,{price}\n").bill(["Mint"] * 2).in_words() == total


def test_a_catalogs_prices_are_never_joined_by_those_of_another_currency(shop, tmp_path):
    catalog = Catalog(shutil.copytree(shop / "catalog", tmp_path / "catalog"))
    with sqlite3.connect(catalog.file) as db:  # as 0.2.0 stored them, with no currency
        db.execute("create table prices (key text primary key, sku text, price text not null)")
        db.execute("insert into prices values ('mint', 'Mint', '0.9')")
    db.close()
    store_prices(catalog, listed(tmp_path, "sku,price\nMango,$2\n", catalog.index.skus))
    euros = listed(tmp_path, "sku,price\nMint,€1\n", catalog.index.skus)
    for join in (lambda: store_prices(catalog, euros), lambda: Prices.of(catalog, tmp_path / "prices.csv")):
        with pytest.raises(TwicelookError, match=r"in EUR.* in \$.*'Mango'"):
            join()
    assert Prices.of(catalog).bill(["Mint", "Mango"]).in_words() == "2.90 $"
    store_prices(catalog, listed(tmp_path, "sku,price\nMint,€1\nMango,€3\n", catalog.index.skus))
    assert Prices.of(catalog).bill(["Mint", "Mango"]).in_words() == "4.00 EUR"


def test_a_kept_offer_starts_and_ends_by_its_dates(tmp_path, catalog, monkeypatch):
    class Clock(datetime):
        day_now = "2027-05-01"
        now = classmethod(lambda cls: datetime.fromisoformat(f"{cls.day_now} 12:00"))

    for module in ("checkout.prices", "datasets.tills.woocommerce"):
        monkeypatch.setattr(f"twicelook.{module}.datetime", Clock)
    shop = Catalog(shutil.copytree(catalog, tmp_path / "shop"))
    rows = "Mint,2027-05-20,2027-05-31,0.99,2\nMango,,06/07/2027,3,4\n"
    header = "SKU,Date sale price starts,Date sale price ends,Sale price,Regular price\n"
    store_prices(shop, listed(tmp_path, header + rows, ["Mint", "Mango"]))
    prices, seen = Prices.of(shop), []
    for Clock.day_now in ("2027-05-01", "2027-05-31", "2027-06-20", "2027-07-07"):
        seen.append([str(prices.price_of(sku)) for sku in ("Mint", "Mango")])
    assert seen == [["2.00", "3.00"], ["0.99", "3.00"], ["2.00", "None"], ["2.00", "4.00"]]
    Clock.day_now = "2027-05-25"
    store_prices(shop, listed(tmp_path, "sku,price\nMint,5\n"))
    assert [Prices.of(shop).price_of(sku) for sku in ("Mint", "Mango")] == [5, 3]
