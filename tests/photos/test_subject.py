"""Photos that do not show one whole product: hands, close-ups and covers."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from twicelook import PhotoChecker
from twicelook.cutout.location import ProductLocation
from twicelook.demo.photos import table
from twicelook.models.networks import Networks
from twicelook.models.protocols import Subject
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.photos.judging.assessment import assess
from twicelook.photos.markets import load_market
from twicelook.vision.occlusion import holding_hands, measure_occlusion

pytestmark = pytest.mark.usefixtures("models")
SKIN = 214, 160, 130


@dataclass
class Told:
    """Stands in for the subject network, which knows real hands and not drawn ones."""

    hands: np.ndarray
    kind: str = "product"
    chance: float = 1.0
    glass: float = -5.0

    def read(self, pixels, patches, on_plain):
        return Subject(self.kind, {self.kind: self.chance}, self.hands, np.full((4, 4), self.glass))


def codes(checked):
    return [reason.code for reason in checked.record.reasons]


def blank():
    return np.zeros((1200, 1200), np.uint8)


def arm(tip, start=(0, 1150), width=90):
    return cv2.line(blank(), start, tip, 255, width)


def book():
    return cv2.rectangle(blank(), (400, 250), (850, 950), 255, -1)


def held(packshot, hands, kind="product", behind=False):
    pixels, bare = packshot(ground=table(), height=900), table()
    hands = hands * ((pixels == bare).all(axis=2) if behind else True)
    pixels[hands > 0] = SKIN
    return PhotoChecker("amazon", networks=replace(Networks.default(), subjects=Told(hands, kind))).check(
        pixels
    )


def test_a_thumb_on_the_product_stops_the_photo_and_says_so(packshot):
    checked = held(packshot, arm((540, 800)))
    assert (checked.record.verdict, codes(checked)[0]) == ("reshoot", "hand")
    assert "Put the product down" in checked.record.hints[0]


def test_a_hand_behind_the_product_is_taken_away(packshot):
    checked = held(packshot, arm((540, 800)), behind=True)
    assert checked.record.verdict == "fixed"
    assert np.count_nonzero(np.abs(checked.fixed.astype(int) - SKIN).max(axis=2) < 20) < 50


def test_the_hands_of_someone_who_wears_the_product_do_not_stop_it(packshot):
    assert "hand" not in codes(held(packshot, arm((540, 800), start=(300, 900)), kind="worn"))


@pytest.mark.parametrize(("tip", "hides"), [((460, 700), True), ((405, 945), True), ((355, 700), False)])
def test_a_thumb_hides_what_it_lies_on_even_at_a_corner(tip, hides):
    assert (measure_occlusion(arm(tip), book()).bite > 0.03) == hides


def test_a_fist_around_one_end_spans_the_product():
    fist = cv2.rectangle(blank(), (350, 800), (900, 1199), 255, -1)
    assert measure_occlusion(fist, book()).span > 0.9 > 0.3 > measure_occlusion(arm((355, 700)), book()).span


def test_a_fist_around_a_handle_spans_the_handle():
    pan = cv2.line(cv2.circle(blank(), (600, 350), 300, 255, -1), (600, 600), (600, 1000), 255, 80)
    fist = cv2.rectangle(blank(), (480, 950), (720, 1199), 255, -1)
    assert measure_occlusion(fist, pan).span > 0.9


def test_a_printed_hand_and_a_glove_belong_to_the_product():
    printed = arm((700, 500), start=(420, 800))
    assert not holding_hands(printed, book()).any() and not holding_hands(printed, printed).any()
    assert holding_hands(arm((460, 700)), book() | arm((460, 700))).any()


@pytest.mark.parametrize(("height", "units", "stopped"), [(900, 1, False), (500, 1, True), (900, 2, True)])
def test_one_whole_product_that_the_photo_is_of_is_no_room(packshot, height, units, stopped):
    pixels = packshot(ground=table(), height=height)
    if units == 2:
        pixels = np.hstack([pixels[:, 300:900]] * 2)
    networks = replace(Networks.default(), subjects=Told(blank(), "scene", 0.8))
    assert ("scene" in codes(PhotoChecker("amazon", networks=networks).check(pixels))) == stopped


def illustration():
    picture = Image.new("RGB", (1000, 1400), (168, 214, 228))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((680, 150, 880, 350), (250, 214, 80))
    for left in (90, 180, 260):
        draw.ellipse((left, 300 - left % 70, left + 160, 400), "white")
    draw.ellipse((-400, 980, 700, 1700), (96, 160, 90))
    draw.ellipse((300, 1040, 1500, 1800), (70, 136, 80))
    draw.rectangle((300, 760, 700, 1100), (240, 226, 190), "black", 6)
    draw.polygon([(250, 770), (500, 520), (750, 770)], (196, 70, 56), "black", 6)
    draw.rectangle((450, 920, 550, 1100), (110, 70, 40), "black", 6)
    for left in (330, 590):
        draw.rectangle((left, 820, left + 80, 900), (140, 190, 230), "black", 6)
    return np.asarray(picture)


def test_nothing_is_cut_out_of_a_print_that_fills_the_frame():
    checked = PhotoChecker("amazon").check(illustration())
    assert (checked.record.verdict, codes(checked)[0], checked.record.steps) == ("review", "artwork", [])


def test_the_same_print_on_a_table_is_a_product():
    pixels = table()
    pixels[180:1020, 300:900] = cv2.resize(illustration(), (600, 840), interpolation=cv2.INTER_AREA)
    assert not {"artwork", "close_up", "scene"} & set(codes(PhotoChecker("amazon").check(pixels)))


def test_a_label_on_a_garment_is_a_close_up_and_a_good_secondary_image():
    weave = np.random.default_rng(0).normal(1, 0.12, (400, 400, 1)) * (60, 70, 120)
    picture = Image.fromarray(cv2.resize(weave.clip(0, 255).astype(np.uint8), (1200, 1200)))
    draw = ImageDraw.Draw(picture)
    draw.rectangle((300, 280, 900, 920), (236, 234, 228))
    for row, line in enumerate(["SIZE M", "80% wool, 20% nylon", "Hand wash only", "Made in Peru"]):
        draw.text((600, 370 + 90 * row), line, "black", ImageFont.load_default(52 if row else 96), "mm")
    for left in np.cumsum(np.random.default_rng(1).integers(8, 20, 34)) + 360:
        draw.line((left, 730, left, 860), "black", 3 + left % 5)
    checker = PhotoChecker("amazon")
    assert codes(checker.check(picture))[0] == "close_up"
    assert checker.check(picture, role="secondary").record.verdict == "pass"


@pytest.mark.parametrize(
    ("name", "code"), [("006.jpg", "hand"), ("074.jpg", "hand"), ("083.jpg", "close_up")]
)
def test_real_hands_and_close_ups_are_named(data, name, code):
    assert code in codes(PhotoChecker("amazon").check(data / "photos/second-hand" / name))


@pytest.mark.parametrize(
    ("ground", "glass", "market", "stopped"),
    [
        ((150, 80, 40), 3, "amazon", True),
        ((150, 80, 40), -3, "amazon", False),
        ((190, 190, 190), 3, "amazon", False),
        ((150, 80, 40), 3, "etsy", False),
    ],
    ids=["glass on wood", "wood on wood", "glass on grey", "no cut-out needed"],
)
def test_glass_is_not_cut_out_of_a_ground_whose_colour_it_would_keep(ground, glass, market, stopped):
    pixels = np.full((1200, 1200, 3), ground, np.uint8)
    pixels[book() > 0] += 25
    where = ProductLocation(book(), "finder", subject=Told(blank(), glass=glass).read(pixels, None, False))
    found = assess(PhotoAnalysis(pixels, where, Networks.default()), load_market(market))
    assert ("see_through" in found.defects) == stopped
