import json

import cv2
import numpy as np
import pytest

import twicelook
from twicelook.api.footage.clip import ClipJob
from twicelook.core.files import claimed
from twicelook.media.clip_writer import write_clip
from twicelook.synthesis.packs import drawn_pack


def packs():
    rng = np.random.default_rng(5)
    return [cv2.resize(drawn_pack(rng, [], [])[20:-20, 20:-20, :3], (80, 110)) for _ in range(2)]


def film(path, seconds, draw):
    def frames():
        for time in np.arange(0, seconds, 0.04):
            picture = np.full((360, 1040, 3), 165, np.uint8)
            if (picture := draw(picture, time)) is not None:
                yield time, np.ascontiguousarray(picture[:, 200:-200])

    write_clip(path, frames())
    return path


def put(picture, pack, x, y=120):
    picture[y : y + 110, 200 + round(x) : 280 + round(x)] = pack
    return picture


@pytest.mark.parametrize("fault", ["too_dark", "glare", "blur", "blocked", "frozen", "dropped", None])
def test_a_fault_is_reported_where_it_is_and_nowhere_else(tmp_path, fault):
    pack = packs()[0]

    def draw(picture, time):
        during = 1 <= time < 2.2
        picture = put(picture, pack, 20 + 150 * (1 if during and fault == "frozen" else time))
        spoilt = {
            "too_dark": picture // 8,
            "glare": cv2.circle(picture.copy(), (520, 180), 190, (255, 255, 255), -1),
            "blur": cv2.blur(picture, (17, 17)),
            "blocked": np.full_like(picture, 80),
            "dropped": None,
        }
        return spoilt.get(fault, picture) if during else picture

    clip = ClipJob(keep_frames=True)((film(tmp_path / "a.mp4", 3.2, draw), "a"))
    expected = [(fault, pytest.approx(1, abs=0.15), pytest.approx(2.2, abs=0.1))] if fault else []
    assert [(each.code, each.start, each.end) for each in clip.untrusted] == expected
    assert sum(frame.dropped for frame in clip.frames) == 30 * (fault == "dropped")


def test_a_changing_rate_is_no_fault(numbered, tmp_path):
    numbered(tmp_path / "a.mp4")
    assert ClipJob()((tmp_path / "a.mp4", "a")).untrusted == []


def test_items_keep_their_tracks_when_they_are_moved_or_covered(tmp_path):
    first, second = packs()

    def draw(picture, time):
        put(picture, first, np.interp(time, [0.4, 1.2, 5, 5.6, 6.4, 7], [-90, 150, 150, 300, 300, 300]))
        put(picture, second, np.interp(time, [1.8, 2.4, 6.2, 6.8], [650, 450, 450, 650]))
        picture[round(np.interp(time, [3, 3.4, 4.2, 4.6], [360, 90, 90, 360])) :, 330:450] = 200, 150, 120
        return picture

    path = film(tmp_path / "a.mp4", 7.6, draw)
    (clip,) = twicelook.video(path, method="foreground", out=tmp_path / "out").clips
    assert [(each.start, each.end) for each in clip.tracks] == [
        pytest.approx((0.65, 7.56), abs=0.2),
        pytest.approx((2, 6.65), abs=0.2),
    ]
    assert len(clip.looks) <= 4 * 7.6 + 1
    rows = [
        f"{index + 1},{id},{x},120,80,110,1,-1,-1,-1\n"
        for index, time in enumerate(np.arange(0, 7.6, 0.04))
        for id, x in enumerate(
            [
                np.interp(time, [0.4, 1.2, 5, 5.6], [-90, 150, 150, 300]),
                np.interp(time, [1.8, 2.4, 6.2, 6.8], [650, 450, 450, 650]),
            ]
        )
        if -40 < x < 600
    ]
    (tmp_path / "gt.txt").write_text("".join(rows))
    (scores,) = twicelook.evaluate_tracks(tmp_path / "gt.txt", tmp_path / "out" / clip.mot).methods
    assert scores.idf1 > 0.93 and scores.switches == 0
    (clip,) = twicelook.video(path, method="foreground", region="0.62,0,0.38,1").clips
    assert [each.best.bbox for each in clip.tracks] == [pytest.approx((450, 120, 80, 110), abs=6)]


def test_an_item_that_never_lies_still_is_tracked(tmp_path):
    pack = packs()[0]
    path = film(
        tmp_path / "a.mp4",
        3,
        lambda picture, time: put(picture, pack, np.interp(time, [0.6, 2.2], [-90, 650])),
    )
    (track,) = twicelook.video(path, method="foreground").clips[0].tracks
    assert (track.start, track.end) == pytest.approx((0.7, 2.1), abs=0.15)


def test_the_command_finds_the_skip_and_a_bad_clip_stops_nothing(twicelook, shop, sale, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a clip")
    (tmp_path / "outcomes.csv").write_text("Receipt;Outcome\n1042;Fault\n")
    options = (
        "--catalog",
        shop / "catalog",
        "--scans",
        sale / "till.csv",
        "--outcomes",
        tmp_path / "outcomes.csv",
    )
    done = twicelook(
        "video", tmp_path / "bad.mp4", sale / "sale.mp4", *options, "--out", tmp_path / "out", "--json"
    )
    result = json.loads(done.stdout)
    bad, clip = result["clips"]
    assert done.returncode == 1 and bad["error"]["code"] == "not_a_clip" and clip["frames"] == []
    assert [(each["kind"], each["seen"]) for each in clip["findings"]] == [
        ("matched", "Sea salt"),
        ("seen_not_scanned", "Mint"),
        ("matched", "Chilli"),
    ]
    assert clip["offset"]["clock"].startswith(("2026-03-04 14:03:20", "2026-03-04 14:03:19"))
    assert (result["alerts"]["precision"], result["alerts"]["recall"]) == (1, 1)
    assert (tmp_path / "out" / clip["findings"][1]["frames"][0]["file"]).is_file()
    assert (
        twicelook("import", tmp_path / "out", env={"TWICELOOK_HOME": str(tmp_path / "home")}).returncode == 0
    )


def test_two_runs_cannot_write_to_one_folder(numbered, tmp_path):
    numbered(tmp_path / "a.mp4")
    with claimed(tmp_path / "out"), pytest.raises(twicelook.TwicelookError, match="Another run"):
        twicelook.video(tmp_path / "a.mp4", out=tmp_path / "out")


@pytest.mark.parametrize(("line", "digits"), [(24, 0), (345, 2)])
@pytest.mark.parametrize("freezes", [True, False])
def test_a_recorders_clock_neither_hides_a_freeze_nor_makes_one(tmp_path, line, digits, freezes):
    pack = packs()[0]

    def draw(picture, time):
        shown = (0.6 if 0.6 <= time < 2.8 else time) if freezes else min(time, 0.6)
        clock = f"2026-03-04 14:03:{20 + time:.{digits}f}"
        return cv2.putText(put(picture, pack, 20 + 150 * shown), clock, (210, line), 0, 0.7, (255,) * 3, 2)

    clip = ClipJob()((film(tmp_path / "a.mp4", 3.2, draw), "a"))
    expected = [("frozen", pytest.approx(0.6, abs=0.1), pytest.approx(2.8, abs=0.1))] * freezes
    assert [(each.code, each.start, each.end) for each in clip.untrusted] == expected


@pytest.mark.parametrize(("stamped", "resumes"), [(1, 1.1), (1, 3.1), (3, 3.1)])
def test_bunched_timestamps_are_marked_and_are_no_dropped_frames(tmp_path, stamped, resumes):
    times = [*np.arange(10) / 10, *(stamped + np.arange(21) / 30_000), *(resumes + np.arange(25) / 10)]
    write_clip(tmp_path / "a.mp4", ((time, np.full((64, 64, 3), 128, np.uint8)) for time in times))
    clip = ClipJob(keep_frames=True)((tmp_path / "a.mp4", "a"))
    assert [(each.code, each.start, each.end) for each in clip.untrusted] == [
        ("bad_timestamps", pytest.approx(1, abs=0.11), pytest.approx(3.05, abs=0.06))
    ]
    assert [frame.dropped for frame in clip.frames] == [0] * len(times)
