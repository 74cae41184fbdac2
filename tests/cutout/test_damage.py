import cv2
import numpy as np
import pytest

from twicelook.cutout.belief import Belief
from twicelook.cutout.damage import chance_of_damage, doubt_map, weigh
from twicelook.cutout.matte import tidied
from twicelook.cutout.own_network import advised
from twicelook.photos.judging.limits import LIMITS
from twicelook.vision.masks import Window

SIDE = 672
BODY, HANDLE, STRAP = np.s_[80:600, 80:480], np.s_[280:380, 480:600], np.s_[300:308, 480:640]


def drawn(*parts):
    alpha = np.zeros((SIDE, SIDE), np.float32)
    for part in parts:
        alpha[part] = 1
    return alpha


def belief_in(believed):
    """All the networks hold it, and the decoder doubts what is halfway between product and ground."""
    logits, doubt = cv2.GaussianBlur(believed, (0, 0), 1) * 16 - 8, 2 * believed * (1 - believed)
    return Belief(
        Window(0, 0, SIDE, SIDE), np.zeros((SIDE, SIDE, 3), np.uint8), logits, doubt, logits, logits
    )


def judged(alpha, believed):
    """The chance and the map."""
    evidence, wrong = weigh(np.uint8(255 * alpha), belief_in(believed))
    return chance_of_damage(evidence), wrong


def test_a_cut_that_the_networks_bear_out_is_sound_everywhere():
    chance, wrong = judged(drawn(BODY, HANDLE), drawn(BODY, HANDLE))
    assert chance < LIMITS.damage / 5 and wrong.max() < 0.05


@pytest.mark.parametrize(
    ("cut", "believed"), [([BODY], [BODY, HANDLE]), ([BODY, HANDLE], [BODY])], ids=["lost", "left on"]
)
def test_a_wrong_part_is_damage_though_the_overlap_is_high_and_the_map_shows_it(cut, believed):
    chance, wrong = judged(drawn(*cut), drawn(*believed))
    assert chance > LIMITS.damage
    assert wrong[165, 270] > 0.95 and wrong[165, 140] < 0.05


def test_a_part_that_the_networks_are_unsure_of_raises_the_chance():
    chance, wrong = judged(drawn(BODY), drawn(BODY) + 0.49 * drawn(HANDLE))
    assert chance > 10 * judged(drawn(BODY), drawn(BODY))[0]
    assert wrong[165, 270] == pytest.approx(0.5, abs=0.02)
    assert doubt_map(wrong)[165, 270] > 250 and doubt_map(wrong)[165, 140] == 0


@pytest.mark.parametrize(("belief", "damaged"), [(0.55, True), (1, False)])
def test_a_loose_sliver_is_damage_unless_the_networks_are_sure_of_it(belief, damaged):
    sliver = np.s_[100:300, 560:574]
    chance, wrong = judged(drawn(BODY, sliver), drawn(BODY) + belief * drawn(sliver))
    assert (chance > LIMITS.damage) == (wrong[100, 283] > 0.4) == damaged


@pytest.mark.parametrize("kept", [np.s_[:0], np.s_[300:308, 560:640]], ids=["lost", "broken"])
def test_a_torn_strap_is_damage(kept):
    assert judged(drawn(BODY, kept), drawn(BODY, STRAP))[0] > LIMITS.damage


def test_an_empty_cut_is_damage():
    assert judged(drawn(), drawn(BODY))[0] > 0.9
    assert judged(drawn(), drawn())[0] > LIMITS.damage


@pytest.mark.parametrize(("sureness", "stays"), [(0.55, False), (1, True)])
def test_a_crumb_and_a_pinhole_stay_only_if_the_decoder_is_sure_of_them(sureness, stays):
    believed = drawn(BODY)
    believed[20:34, 20:34], believed[200:214, 200:214] = sureness, 1 - sureness
    alpha = tidied(belief_in(believed).logits)
    assert (alpha[27, 27] > 0.5) == (alpha[207, 207] < 0.5) == stays


def test_another_network_may_add_a_strap_and_clear_a_doubtful_gap():
    gap = np.s_[150:250, 150:250]
    theirs = np.uint8(255 * (drawn(BODY, STRAP) - drawn(gap)))
    logits = advised(belief_in(drawn(BODY) - 0.4 * drawn(gap)), theirs).logits
    assert logits[304, 600] > 0 > logits[200, 200]


def test_another_network_adds_no_sliver_along_the_outline():
    sliver = np.s_[100:300, 486:490]
    theirs = np.uint8(255 * drawn(BODY, sliver, np.s_[100:104, 480:490]))
    assert (advised(belief_in(drawn(BODY)), theirs).logits[sliver] < 0).all()


def test_another_network_neither_hollows_the_product_nor_adds_a_neighbour():
    theirs = np.uint8(255 * drawn(np.s_[80:300, 80:480], np.s_[100:400, 480:660]))
    logits = advised(belief_in(drawn(BODY)), theirs).logits
    assert ((logits > 0) == (drawn(BODY) > 0)).mean() > 0.999
