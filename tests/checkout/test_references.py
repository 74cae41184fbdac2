"""A labelled box is enrolled whole, or not at all."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from twicelook.checkout.references import make_reference
from twicelook.media import decode_image, encode_png
from twicelook.models.networks import Networks

WHOLE, STRIP, ENDS = [(10, 90)], [(66, 90)], [(10, 40), (60, 90)]


def enrolled(*readings):
    """The segmenter is a mock, whose readings are bands of rows. It is surest of the first."""
    logits = np.full((len(readings), 100, 100), -9, np.float32)
    for own, bands in zip(logits, readings, strict=True):
        for top, bottom in bands:
            own[top:bottom, 10:90] = 9
    encoded = SimpleNamespace(outline=lambda _: (logits, 0.95 - 0.05 * np.arange(len(readings))))
    networks = replace(Networks.default(), segmenter=SimpleNamespace(encode=lambda _: encoded))
    picture = decode_image(encode_png(np.random.default_rng(0).integers(0, 255, (400, 400, 3), np.uint8)))
    return make_reference(picture, "id", "Salt", "a.png#1", (0.25, 0.25, 0.75, 0.75), networks)


@pytest.mark.parametrize("readings", [[ENDS, WHOLE], [ENDS]], ids=["a whole reading", "only pieces"])
def test_a_pack_that_its_print_splits_is_enrolled_whole(models, readings):
    assert enrolled(*readings)[0].size == pytest.approx(200, abs=5)


def test_a_strip_of_the_box_is_refused(models):
    reference, (reason,) = enrolled(STRIP)
    assert reference is None and reason.code == "unclear_outline"
