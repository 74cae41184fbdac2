"""A catalog can change while it is being counted with."""

import os

import pytest

from twicelook import Lane, ProductCounter
from twicelook.checkout.catalog import FILE
from twicelook.media import read_image
from twicelook.workspace.footage.lanes.catalogs import catalog_folder, set_prices, teach_catalog
from twicelook.workspace.footage.lanes.registry import Lanes
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.records import Provenance
from twicelook.workspace.store.runs import get_run, get_summary, set_provenance


@pytest.fixture
def enrolled(shop, site):
    workspace, id = site.workspace, site.catalog(shop / "catalog" / FILE)
    set_prices(workspace, id, "prices.csv", b"sku,price\nMint,1\n")
    return workspace, id


@pytest.mark.parametrize(("kind", "moment", "price"), [(ProductCounter, "count", 1), (Blobs, "get", 3)])
def test_a_count_in_flight_outlives_price_uploads(enrolled, shop, monkeypatch, kind, moment, price):
    """It is billed by the prices of the catalog that it has opened."""
    workspace, id = enrolled
    lanes, usual = Lanes(workspace), getattr(kind, moment)

    def interrupted(*arguments):
        monkeypatch.undo()
        for new in (2, 3):
            set_prices(workspace, id, "prices.csv", b"sku,price\nMint,%d\n" % new)
            if kind is ProductCounter:
                catalog_folder(workspace, id, [])
        return usual(*arguments)

    monkeypatch.setattr(kind, moment, interrupted)
    count = lanes.count((shop / "references/Mint/1.jpg").read_bytes(), "a.jpg", id, "foreground")
    assert (count.basket, count.bill.total, count.reasons) == ({"Mint": 1}, price, [])


def test_teaching_says_when_it_withdraws_consent_and_a_new_name_leaves_nothing_of_the_old(site, shop):
    lane, workspace = Lane(method="foreground"), site.workspace
    for second in range(5):
        lane.update(read_image(shop / "references/Mint/1.jpg").pixels, second)
    id, taught = teach_catalog(workspace, "kim", None, lane.tap(1), "Mnit", None)
    assert taught.message == "Mnit is in the catalog."
    set_provenance(workspace, id, Provenance(consent=True))
    teach_catalog(workspace, "kim", id, lane.tap(1), "Mnit", "2")  # with no new picture
    assert site.read(get_run, id).settings.consent
    _, taught = teach_catalog(workspace, "kim", id, lane.tap(1), "Mint", None)
    assert "is withdrawn" in taught.message and not site.read(get_run, id).settings.consent
    assert [each.content.stem for each in site.items(id)] == site.read(get_summary, id).skus == ["Mint"]


def test_a_copy_goes_once_it_has_long_been_unused(enrolled):
    workspace, id = enrolled
    copies = []
    for price in (2, 3, 4):
        copies.append(catalog_folder(workspace, id, []))
        set_prices(workspace, id, "prices.csv", b"sku,price\nMint,%d\n" % price)
    for copy in copies[:2]:
        os.utime(copy, (0, 0))
    catalog_folder(workspace, id, [copies[1]])
    assert [copy.exists() for copy in copies] == [False, True, True]
