"""Products that a cut-out is apt to damage, each drawn with its true mask."""

import cv2
import numpy as np
import pytest

from twicelook import PhotoChecker
from twicelook.cutout.location import ProductLocation
from twicelook.demo.photos import bottle, stand, table
from twicelook.models.networks import Networks
from twicelook.photos.judging.analysis import PhotoAnalysis
from twicelook.vision.masks import iou, resize_like

SHAPE = 1200, 1200


def cut_out(pixels):
    checked = PhotoChecker("amazon").check(pixels)
    assert checked.verdict == "fixed", checked.reasons
    return checked.mask


def test_a_case_keeps_its_rims_and_its_cover_art_is_not_cut_out_of_it(models):
    case = np.full((900, 640, 4), 255, np.uint8)
    case[..., :3], case[80:-18, 16:-16, :3] = (30, 130, 60), (25, 20, 35)
    cv2.circle(case, (320, 400), 190, (240, 200, 60, 255), cv2.FILLED, cv2.LINE_AA)
    cv2.putText(case, "LOW TIDE", (110, 790), cv2.FONT_HERSHEY_SIMPLEX, 2.6, (255, 255, 255, 255), 6)
    pixels = stand(table(), case, height=800, shadow=0.2)
    truth = stand(np.zeros_like(pixels), np.full_like(case, 255), 800)[..., 0]
    assert iou(cut_out(pixels), truth) > 0.985


@pytest.mark.parametrize("ground", [(70, 110, 190), (200, 200, 200)])
def test_the_backdrop_inside_a_ring_is_cleared(models, ground):
    truth = cv2.circle(np.zeros(SHAPE, np.uint8), (600, 600), 370, 255, 150, cv2.LINE_AA)
    share = truth[..., None] / 255
    mask = cut_out(np.uint8(share * (190, 120, 30) + (1 - share) * ground))
    assert mask[600, 600] == 0 and iou(mask, truth) > 0.98


def test_a_small_part_that_lies_apart_is_never_erased_without_a_word(models):
    pixels = stand(np.full((*SHAPE, 3), 200, np.uint8), bottle((92, 60, 150), "PLUM"), height=800, shadow=0.3)
    cv2.circle(pixels, (1000, 900), 55, (40, 30, 60), cv2.FILLED, cv2.LINE_AA)
    cv2.circle(pixels, (985, 880), 14, (190, 185, 205), cv2.FILLED, cv2.LINE_AA)
    checked = PhotoChecker("amazon").check(pixels)
    if checked.verdict == "fixed":
        assert checked.mask[900, 1000] == checked.mask[600, 600] == 255
    else:
        assert checked.verdict == "review" and resize_like(checked.doubt, pixels)[900, 1000] > 200


def test_putting_a_product_on_white_does_not_change_whether_the_frame_cuts_it(models):
    alpha = cv2.circle(np.zeros((600, 600), np.uint8), (300, 245), 250, 255, cv2.FILLED)
    pixels, networks = cv2.merge([255 - alpha] * 3), Networks.default()
    before = PhotoAnalysis(pixels, ProductLocation(alpha, "finder"), networks)
    after = PhotoAnalysis(pixels, ProductLocation(alpha, "cut", white=True), networks)
    assert 0 < before.truncated == after.truncated


def test_a_boxy_product_in_a_picture_that_is_trimmed_to_it_is_on_white():
    pixels = np.full((1270, 1400, 3), 255, np.uint8)
    cv2.fillConvexPoly(pixels, np.array([(3, 20), (1396, 120), (1396, 1050), (3, 1150)]), (40, 30, 120))
    pixels[1050:1267, 550:850] = 90
    assert PhotoAnalysis.of(pixels, Networks.default()).location.white


def test_a_hard_shadow_is_neither_a_badge_nor_a_part_of_the_product(models):
    rgba = bottle((220, 90, 20), "SOAP")
    truth = stand(
        np.zeros((*SHAPE, 3), np.uint8), np.dstack([np.full_like(rgba[..., :3], 255), rgba[..., 3]]), 800
    )
    shadow = cv2.warpAffine(truth, np.array([[1, -0.45, 450], [0, 0.4, 600]]), SHAPE)
    ground = np.uint8(205 - 0.45 * cv2.GaussianBlur(shadow, (0, 0), 1))
    assert iou(cut_out(stand(ground, rgba, height=800)), truth[..., 0]) > 0.97
