"""OpenCV 5.0 answers an empty array with None, where 5.1 gives an empty array."""

import cv2
import numpy as np

from twicelook.checkout.spotting import gather_votes


def test_an_empty_counter_has_no_votes_on_either_opencv(monkeypatch):
    exp = cv2.exp
    monkeypatch.setattr(cv2, "exp", lambda values: exp(values) if values.size else None)
    assert gather_votes(np.full((7, 12, 12), -9, np.float32)) == []
