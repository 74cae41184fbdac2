from dataclasses import replace

import cv2
import numpy as np
import pytest

from twicelook.checkout.catalog import Catalog
from twicelook.checkout.frames import Frame
from twicelook.checkout.limits import LIMITS
from twicelook.checkout.methods import TOOLS
from twicelook.checkout.policy import run_agent
from twicelook.checkout.spotting import spot

TOUCHING = ("Mint", 340, 240), ("Mango", 470, 440)
BOTH = ["Mango", "Mint"]


@pytest.fixture
def run(counter, shop, monkeypatch):
    def agent(pixels=None, catalog=shop / "catalog", spotting=lambda seen: seen, **tools):
        monkeypatch.setattr("twicelook.checkout.frames.spot", lambda *given: spotting(spot(*given)))
        frame = Frame(counter(*TOUCHING) if pixels is None else pixels, Catalog(catalog))
        answer = run_agent(frame, TOOLS | tools)
        assert bool(answer.reasons) == (answer.chance < LIMITS.trusted)
        skus = sorted(each.sku for each in answer.detections if each.score >= 0.5)
        return skus, [step.tool for step in answer.steps], [reason.code for reason in answer.reasons]

    return agent


def crash(_):
    raise RuntimeError("out of order")


def only(seen, *masks):
    return replace(seen, spots=[replace(seen.spots[0], mask=mask) for mask in masks], alternatives=list)


def test_a_clear_picture_needs_no_outlines_and_always_gets_the_same_answer(run):
    assert run() == run() == (BOTH, ["spotter", "regroup"], [])


def test_a_failed_tool_gives_review_and_another_tool_still_answers(run):
    assert run(spotting=crash)[1:] == (["spotter", "watershed"], ["tool_failed"])
    assert run(spotting=crash, watershed=crash)[::2] == ([], ["tool_failed"] * 2)


def test_the_catalog_finds_a_product_that_the_spotter_only_suspected(run):
    def faint(seen):
        suspected = replace(seen.spots[0], presence=0.4)
        return replace(seen, spots=seen.spots[1:], alternatives=lambda: [[suspected]])

    assert run(spotting=faint)[0] == BOTH


def test_two_halves_of_one_product_are_joined(run):
    def halved(seen):
        whole, other = (each.mask for each in seen.spots)
        upper = np.indices(whole.shape)[0] < np.nonzero(whole)[0].mean()
        return only(seen, whole * upper, whole * ~upper, other)

    assert run(spotting=halved)[0] == BOTH


def test_two_units_flank_to_flank_are_parted(run, counter):
    width = np.ptp(np.nonzero(np.ptp(counter(("Mint", 300, 300)), axis=0).max(axis=1) > 20))
    pair = counter(("Mint", 300, 300), ("Mint", 296 + width, 300), ("Mango", 810, 620, 100))

    def merged(seen):
        units = sorted((each.mask for each in seen.spots), key=np.count_nonzero)[-2:]
        return only(seen, cv2.morphologyEx(units[0] | units[1], cv2.MORPH_CLOSE, np.ones((9, 9))))

    assert run(pair, spotting=merged)[0] == ["Mint", "Mint"]


def test_a_stranger_is_counted_as_unknown_and_flagged(run, catalog):
    Catalog(catalog).remove(["Mango"])
    assert run(catalog=catalog)[::2] == (["Mint", "unknown"], ["unknown_product"])


def test_a_poor_picture_gives_review(run, counter):
    assert run(cv2.GaussianBlur(counter(*TOUCHING), (0, 0), 6))[2][0] == "blur"
    assert run(counter(*TOUCHING) // 9)[2][0] == "too_dark"


def test_a_stranger_that_touches_a_product_is_not_joined_to_it(run, catalog, counter):
    Catalog(catalog).remove(["Mango"])
    width = np.ptp(np.nonzero(np.ptp(counter(("Mint", 300, 300)), axis=0).max(axis=1) > 20))
    pair = counter(("Mint", 300, 300), ("Mango", 300 + width * 0.8, 300, 200))
    assert run(pair, catalog)[0] == ["Mint", "unknown"]
