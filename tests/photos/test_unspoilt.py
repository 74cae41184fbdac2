"""A photo that the market takes is delivered, and is no worse than it came."""

import cv2
import numpy as np
import pytest

from twicelook import PhotoChecker, TwicelookError
from twicelook.demo.photos import bottle, stand, table
from twicelook.media import encode_jpeg
from twicelook.photos.look.shadow import floor_shadow
from twicelook.vision.colour import scale_light
from twicelook.vision.lean import measure_lean, turned

pytestmark = pytest.mark.usefixtures("models")


def codes(reasons):
    return [each.code for each in reasons]


def test_a_product_that_touches_the_frame_is_only_advised_against_where_the_market_allows_it(packshot):
    cut = packshot(ground=table())[:800]
    checked = PhotoChecker("ebay").check(cut)
    assert checked.verdict == "pass" and "cut_off" in codes(checked.notes)
    assert codes(PhotoChecker("amazon").check(cut).reasons) == ["cut_off"]


@pytest.mark.parametrize("market", ["ebay", "amazon"])
def test_a_black_product_in_a_bright_room_is_not_brightened(market):
    room = np.full((1200, 1200, 3), 243, np.uint8)
    room[760:] = cv2.cvtColor(table()[760:, :, 0], cv2.COLOR_GRAY2RGB)
    black = bottle((30, 30, 30), "")
    black[..., :3] = 24 + black[..., :3].max(axis=2, keepdims=True) // 12
    checked = PhotoChecker(market).check(stand(room, black))
    assert checked.record.measured["gain_needed"] == 1 and "too_dark" not in codes(checked.reasons)


def test_a_fix_keeps_the_size_of_a_photo_that_keeps_its_ground(packshot):
    large = cv2.resize(packshot(ground=240), (3000, 3000), interpolation=cv2.INTER_NEAREST)
    checked = PhotoChecker("ebay").check(scale_light(large, np.array([1, 0.86, 0.62])))
    assert checked.record.fixes == ["white_balance"] and checked.fixed.shape == large.shape


def test_the_original_is_delivered_if_the_fix_of_a_mild_flaw_fails(packshot, monkeypatch):
    monkeypatch.setattr("twicelook.photos.fixes.tone.scale_light", lambda pixels, _: 255 - pixels)
    data = encode_jpeg(scale_light(packshot(ground=240), np.array([1, 0.86, 0.62])))
    checked = PhotoChecker("ebay").check(data)
    assert (checked.verdict, checked.fixed, checked.steps[0].outcome) == ("pass", None, "rolled_back")
    assert "colour_cast" in codes(checked.notes) and checked.data[-5000:] == data[-5000:]


def test_a_floor_shadow_meets_the_feet_and_leaves_the_top_alone():
    stool = np.zeros((1000, 1000), np.uint8)
    stool[100:300, 200:800] = stool[300:900, 200:260] = stool[300:900, 740:800] = 255
    shadow = floor_shadow(stool)
    assert shadow[902, 230] > 60 > shadow[890, 500] > 15 and not shadow[:750].any() and not shadow[-5:].any()


def test_a_shadow_is_not_painted_over_a_white_product_on_white():
    white = bottle((250, 250, 250), "MILK")
    photo = stand(np.full((1200, 1200, 3), 255, np.uint8), white)
    plain, shaded = (
        PhotoChecker(style={"size": 1200, "shadow": each}).check(photo) for each in ("none", "soft")
    )
    darker = plain.fixed.min(axis=2).astype(int) - shaded.fixed.min(axis=2) > 4
    assert shaded.verdict == "fixed" and not darker[:1000].any()


def test_a_leaning_picture_is_set_upright_unless_she_says_not_to():
    frame = np.full((600, 900, 4), (40, 40, 44, 255), np.uint8)
    frame[30:-30, 30:-30, :3] = cv2.resize(
        np.random.default_rng(0).integers(60, 200, (6, 9, 3), np.uint8), (840, 540), interpolation=0
    )
    photo = stand(np.full((1200, 1400, 3), (200, 214, 190), np.uint8), turned(frame, 4), 700)
    for straighten, angle in (None, 0), (False, 4):
        checked = PhotoChecker(style={"background": "transparent", "straighten": straighten}).check(photo)
        assert abs(measure_lean(checked.fixed[..., 3]).angle) == pytest.approx(angle, abs=0.4)
        assert ("straighten" in checked.record.fixes) == (not angle)


def test_a_blurred_ground_is_square_and_leaves_the_product_as_it_was(packshot):
    ground = table()
    ground[::24] = ground[:, ::24] = 60
    photo = packshot(ground=ground, height=700)[:, 100:1100]
    checked = PhotoChecker("ebay", style={"background": "blur"}).check(photo)
    fixed, box = checked.fixed, checked.placed
    assert checked.verdict == "fixed" and fixed.shape[0] == fixed.shape[1]
    assert (
        cv2.Laplacian(fixed[:, :150], cv2.CV_32F).std()
        < 0.1 * cv2.Laplacian(photo[:, :150], cv2.CV_32F).std()
    )
    label = photo[520:820, 440:560]
    assert cv2.matchTemplate(fixed[box.slices], label, cv2.TM_SQDIFF_NORMED).min() < 1e-4
    with pytest.raises(TwicelookError, match="blurred background"):
        PhotoChecker("amazon", style={"background": "blur"})
