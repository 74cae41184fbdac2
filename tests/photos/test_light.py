import cv2
import numpy as np
import pytest

from twicelook import PhotoChecker
from twicelook.core.arrays import resize, shrink
from twicelook.demo.photos import table
from twicelook.photos.judging.light import read_light
from twicelook.vision.backdrop import fit_backdrop
from twicelook.vision.colour import scale_light


def light_on(ground, colour):
    pixels, mask = ground.copy(), cv2.circle(np.zeros(ground.shape[:2], np.uint8), (600, 600), 350, 255, -1)
    pixels[mask > 0] = colour
    return read_light(fit_backdrop(pixels, mask), pixels[mask > 0], shrink(pixels, 256))


def paper(colour):
    return np.full((1200, 1200, 3), colour, np.uint8)


@pytest.mark.parametrize("product", [(52, 52, 54), (180, 40, 40)])
def test_pale_wood_is_no_colour_cast(product):
    grain = resize(np.random.default_rng(0).normal(1, 0.025, (30, 200)), 1200, 1200)
    light = light_on(np.uint8((grain[..., None] * (226, 212, 196)).clip(0, 255)), product)
    assert (light.cast, light.gain) == (0, 1)


@pytest.mark.parametrize("product", [52, 250])
def test_a_neutral_product_shows_that_a_beige_ground_is_beige(product):
    assert light_on(paper((216, 208, 194)), product).cast == 0


def test_a_product_that_shares_the_grounds_tint_is_balanced():
    balanced = light_on(paper((216, 208, 194)), (130, 125, 116)).balance
    assert np.ptp(scale_light(paper((130, 125, 116))[:1, :1], balanced)) <= 2


def test_a_white_cover_on_a_beige_ground_is_fixed_in_its_own_colours(models):
    pixels = paper((214, 208, 196))
    pixels[150:1050, 300:900] = 250
    pixels[220:720, 360:840] = 40, 90, 150
    cv2.putText(pixels, "TIDES", (420, 900), cv2.FONT_HERSHEY_SIMPLEX, 3, (20, 20, 20), 8)
    checked = PhotoChecker("amazon").check(pixels)
    assert checked.record.verdict == "fixed" and "white_balance" not in checked.record.fixes
    middle = len(checked.fixed) // 2
    assert tuple(checked.fixed[middle, middle]) == pytest.approx((40, 90, 150), abs=2)


def test_a_dim_product_on_a_cluttered_ground_is_brightened(packshot, models):
    lit = packshot(ground=table())
    dim = scale_light(lit, np.full(3, 0.3))
    dim[:150, :150] = 255  # a window
    checked = PhotoChecker("ebay").check(dim)
    assert (
        checked.record.fixes == ["exposure"]
        and np.abs(checked.fixed[700:] - lit[700:].astype(int)).mean() < 10
    )
    assert PhotoChecker("ebay").check(lit).record.verdict == "pass"
