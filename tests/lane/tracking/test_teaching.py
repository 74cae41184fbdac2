"""A tap teaches a product, and what it has taught is checked."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from twicelook import Lane
from twicelook.checkout.catalog import FILE, Catalog
from twicelook.checkout.prices import Prices
from twicelook.core.errors import InputError
from twicelook.demo.checkout import drawn_products
from twicelook.lane.tracking.albums import Album
from twicelook.lane.tracking.teaching import Tap
from twicelook.synthesis.transactions import at_length


def counter_with(product, left=200, turns=0):
    frame, pack = np.full((360, 640, 3), 168, np.uint8), at_length(drawn_products()[0][product].rgba, 200)
    pack = np.rot90(pack, turns)
    np.copyto(frame[80:, left:][: len(pack), : pack.shape[1]], pack[..., :3], where=pack[..., 3:] > 127)
    return frame


def shown(frame, catalog=None):
    lane = Lane(catalog, threads=1)
    for second in range(4):
        lane.update(frame, second)
    return lane


@pytest.fixture(scope="module")
def views(models):
    """Of Sea salt, whose dark band splits its ground colour, and of Mint."""
    return [shown(counter_with(product)).tap(1).shown for product in (0, 1)]


def test_a_tapped_product_is_named_where_it_lies_next(models, tmp_path):
    (lane := shown(counter_with(0))).enrol(1, "Sea salt", "1.80", tmp_path / "shop")
    replay = shown(counter_with(0, left=60, turns=1), tmp_path / "shop")
    assert [item.sku for item in replay.items] == ["Sea salt"]
    assert lane.basket.total == replay.basket.total == Decimal("1.80")


def test_a_picture_by_which_it_is_not_recognised_gives_way_to_another_or_nothing_is_changed(views, tmp_path):
    salt, mint = views
    Tap(Album([mint]), mint).teach(tmp_path, "Mint")
    before, corner = (tmp_path / FILE).read_bytes(), replace(salt, box=(0.02, 0.02, 0.2, 0.15))
    with pytest.raises(InputError, match="Sea salt was not added"):
        Tap(Album([corner]), corner).teach(tmp_path, "Sea salt", "2")
    assert (tmp_path / FILE).read_bytes() == before
    Tap(Album([corner, replace(salt, flaws=1)]), corner).teach(tmp_path, "Sea salt")
    catalog = Catalog(tmp_path)
    assert catalog.index.skus == ["Mint", "Sea salt"] and len(catalog.cutout(catalog.index.ids[-1])) > 180
    assert len(catalog.index.ids) == 2


def test_a_new_name_takes_back_the_pictures_and_the_price_of_the_wrong_one(views, tmp_path):
    salt, mint = views
    Tap(Album([mint]), mint).teach(tmp_path, "Mint", "0.90")
    own, tap = Catalog(tmp_path).index.ids, Tap(Album([salt]), salt)
    tap.teach(tmp_path, "mint", "1.80")
    assert "as Mint is taken back" in tap.teach(tmp_path, "Sea slat").message
    tap.teach(tmp_path, "Sea salt")
    catalog = Catalog(tmp_path)
    assert catalog.index.skus == ["Mint", "Sea salt"] and catalog.index.ids[:-1] == own
    assert Prices.of(catalog).by_sku == {"Mint": Decimal("0.90"), "Sea salt": Decimal("1.80")}


def test_a_track_that_has_passed_to_another_product_neither_teaches_nor_unteaches_the_first(views, tmp_path):
    album = Album(views)
    for view, sku in zip(views, ("Sea salt", "Mint"), strict=True):
        Tap(album, view).teach(tmp_path, sku)
    assert [len(each.references) for each in Catalog(tmp_path).listing().skus] == [1, 1]


def test_an_album_holds_different_pictures_and_the_best_first(toy):
    lane = Lane(**toy.options)
    for step in range(60):
        frame = toy.draw([("Red", 0, 1, 99)], step / 10)
        if step > 30:  # it is turned round
            frame[40:84, 20:70] = frame[40:84, 20:70][::-1]
            frame[72:80, 25:65] = 250
        lane.update(frame, step / 10)
    flaws = [view.flaws for view in lane.tap(1).album.views]
    assert flaws == sorted(flaws) and flaws.count(0) == 2


def test_a_stranger_that_is_too_close_to_be_counted_can_be_tapped(toy):
    lane = Lane(method=lambda _: [{"bbox": [0, 0, 150, 120], "score": 0.95}])
    for step in range(10):
        lane.update(toy.draw([], step / 10), step / 10)
    assert [(item.track, item.counted) for item in lane.items] == [(1, False)] and lane.tap(1).album.views
