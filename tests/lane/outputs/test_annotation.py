from contextlib import ExitStack

import numpy as np
import pytest

from twicelook import Lane, TwicelookError, read_frame
from twicelook.api.footage.lane import annotated
from twicelook.checkout.prices import Bill
from twicelook.lane.live.events import BasketEvent, LaneItem
from twicelook.lane.outputs.overlay import Overlay, Scene
from twicelook.media.clip_writer import write_clip
from twicelook.media.clips import Clip


def annotate(toy, path, live=False):
    """Red is laid down and taken away, and the till has no scan of it."""
    lane = Lane(**toy.options)
    lane.start("7")
    with ExitStack() as stack:
        annotated(lane, path, stack, live)
        for time in np.arange(0, 5, 0.1):
            lane.update(toy.draw([("Red", 0, 1, 4)], time), 100 + time)
        lane.close()


def share_of(pixels, colour):
    return (np.abs(pixels.astype(int) - colour).max(2) < 40).mean()


def test_the_clip_shows_the_box_the_bill_and_the_last_findings(toy, tmp_path):
    annotate(toy, path := tmp_path / "new" / "seen.mp4")
    with Clip(path) as clip:
        assert clip.times() == pytest.approx(np.arange(0, 5, 0.1), abs=0.001)
    empty, lying, last = (read_frame(path, index=index) for index in (2, 30, 49))
    green, alert = (53, 208, 127), (255, 120, 110)
    # The picture is enlarged four times, and Red lies from 20, 40 to 70, 84.
    rows, columns = np.nonzero(np.abs(lying[:, :960].astype(int) - green).max(2) < 40)
    assert (columns.min(), columns.max(), rows.max()) == pytest.approx((80, 280, 336), abs=10)
    assert share_of(empty[:, :960], green) == 0
    assert share_of(empty[:, 960:], (240,) * 3) == 0 < share_of(lying[:, 960:], (240,) * 3)
    assert share_of(lying[:, 960:], alert) == 0 < share_of(last[:, 960:], alert)


@pytest.mark.parametrize("live", [False, True])
def test_it_replaces_only_a_clip_of_its_own(toy, tmp_path, live):
    for _ in range(2):
        annotate(toy, tmp_path / "seen.mp4", live)
    assert read_frame(tmp_path / "seen.mp4", index=0).shape == (480, 1300, 3)
    write_clip(original := tmp_path / "sale.mp4", [(0, toy.draw([], 0))])
    before = original.read_bytes()
    with pytest.raises(TwicelookError, match="not an annotated clip"):
        annotate(toy, original, live)
    assert original.read_bytes() == before


def test_a_letter_that_the_font_lacks_loses_only_its_accents():
    def drawn(sku):
        item = LaneItem(track=1, sku=sku, sure=True, bbox=(20, 40, 50, 44))
        basket = BasketEvent(time=0, sale=Bill(), transaction=None, ended=False, frames=0, dropped=0)
        return Overlay().draw(np.zeros((120, 240, 3), np.uint8), Scene((240, 120), 0, [item], basket, [], []))

    assert not np.array_equal(drawn("Sữa"), drawn("S?a")) and not np.array_equal(drawn("Süd"), drawn("Sud"))
