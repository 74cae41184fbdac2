import json

import pytest

from twicelook import TwicelookError, evaluate_tracks, verify_report
from twicelook.datasets.formats.mot import is_mot, read_mot

ROWS = [(frame, id, 10 * frame, 100 * id, 50, 60.5, 1, -1, -1, -1) for frame in range(1, 11) for id in (1, 2)]


def save(path, rows, separator=","):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("name", "mota", "idf1"), [("TUD-Campus", 0.526462, 0.557659), ("TUD-Stadtmitte", 0.564014, 0.644619)]
)
def test_the_published_answers_are_met(twicelook, data, name, mota, idf1):
    folder = data / "scoring/mot" / name
    (scores,) = json.loads(twicelook("eval", folder / "gt.txt", folder / "test.txt", "--json").stdout)[
        "methods"
    ]
    assert (scores["mota"], scores["idf1"], scores["switches"]) == pytest.approx((mota, idf1, 7), abs=1e-6)


def test_one_swap_of_ids_halfway_costs_what_the_definitions_say(tmp_path):
    swapped = [(frame, id if frame < 6 else 3 - id, *rest) for frame, id, *rest in ROWS]
    files = save(tmp_path / "swapped.txt", swapped), save(tmp_path / "none.txt", [])
    swap, none = evaluate_tracks(save(tmp_path / "gt.txt", ROWS), files).methods
    assert (swap.mota, swap.idf1, swap.hota) == pytest.approx((0.9, 0.5, (1 / 3) ** 0.5))
    assert (none.mota, none.hota, none.fn) == (0, 0, 20)


def test_a_file_saved_by_a_spreadsheet_scores_the_same(twicelook, tmp_path):
    rows = [
        ("frame", "id", "x", "y", "w", "h"),
        (),
        *([str(cell).replace(".", ",") for cell in row] for row in ROWS[::-1]),
    ]
    done = twicelook(
        "eval", save(tmp_path / "gt.csv", rows, ";"), save(tmp_path / "a.txt", ROWS), "--fail-under", "hota=1"
    )
    assert done.returncode == 0 and "1.0000" in done.stdout


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((1, 1, 0, 0, 5, 5), "twice"),
        ((1, -1, 0, 0, 5, 5), "detections"),
        ((1, 3, 0, 0, "nan", 5), "line 21"),
        ((1, 3, 0, 0, 1e308, 5), "line 21"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(TwicelookError, match=cause):
        evaluate_tracks(save(tmp_path / "gt.txt", ROWS), save(tmp_path / "a.txt", [*ROWS, row]))


@pytest.mark.parametrize("first", [1, 3])
def test_a_tracker_that_counts_frames_from_zero_is_refused(tmp_path, first):
    rows = [(frame, 1, 40 * frame, 0, 50, 60) for frame in range(1, 9)]
    early = [(frame - 1, *rest) for frame, *rest in rows if frame >= first]
    with pytest.raises(TwicelookError, match="counts frames from 0"):
        evaluate_tracks(save(tmp_path / "gt.txt", rows), save(tmp_path / "a.txt", early))


@pytest.mark.parametrize(
    ("wanted", "category", "counts"), [(0, 7, (1, 0)), (1, 8, (1, 0)), (0, 3, (1, 1)), (1, 3, (1, 1))]
)
def test_only_pedestrians_are_scored_and_boxes_on_distractors_are_dropped(tmp_path, wanted, category, counts):
    rows = [(1, 1, 0, 0, 50, 90, 1, 1, 1), (1, 2, 200, 0, 50, 90, wanted, category, 1)]
    truth, tracker = save(tmp_path / "gt.txt", rows), save(tmp_path / "a.txt", [row[:6] for row in rows])
    result = evaluate_tracks(truth, tracker)
    assert (result.methods[0].tp, result.methods[0].fp, len(result.warnings)) == (*counts, wanted)


def test_classes_of_one_s_own_are_all_scored(tmp_path):
    truth = save(tmp_path / "gt.txt", [(1, 1, 0, 0, 50, 90, 1, 1, 1), (1, 2, 200, 0, 50, 90, 1, 2, 1)])
    (tmp_path / "labels.txt").write_text("tea\nrice\n")
    assert evaluate_tracks(truth, truth).methods[0].tp == 2


@pytest.mark.parametrize("frame", ["#REF!", ""])
def test_a_first_row_with_a_damaged_frame_is_no_heading(tmp_path, frame):
    with pytest.raises(TwicelookError, match=r"a\.txt, line [12]"):
        evaluate_tracks(
            save(tmp_path / "gt.txt", ROWS), save(tmp_path / "a.txt", [(frame, *ROWS[0][1:]), *ROWS[1:]])
        )


def walkers(objects, frames=40, lost=()):
    return [
        (frame, id, 2 * frame, 100 * id, 50, 60)
        for frame in range(1, frames + 1)
        for id in range(objects)
        if id not in lost
    ]


def test_more_frames_of_the_same_objects_do_not_narrow_the_interval(tmp_path):
    def width(objects, frames):
        found = walkers(objects, frames, lost=range(0, objects, 4))
        scores = evaluate_tracks(
            save(tmp_path / "gt.txt", walkers(objects, frames)), save(tmp_path / "a.txt", found)
        )
        (method,) = scores.methods
        assert all(each.low < getattr(method, name) < each.high for name, each in method.intervals.items())
        assert (method.worst_tracks[0].id, method.worst_tracks[0].followed) == (0, 0)
        return method.intervals["mota"].high - method.intervals["mota"].low

    assert width(8, 160) == pytest.approx(width(8, 16)) and width(24, 16) < 0.6 * width(8, 16)


@pytest.mark.parametrize(
    ("kept", "winner"),
    [
        (lambda frame, id: id > 0, None),
        (lambda frame, id: frame > 5, None),
        (lambda frame, id: (frame + id) % 4, "old"),
    ],
    ids=["one object", "one moment", "throughout"],
)
def test_a_winner_needs_more_than_one_object_or_one_moment(tmp_path, kept, winner):
    rows = walkers(10)
    files = (
        save(tmp_path / "old.txt", rows),
        save(tmp_path / "new.txt", [row for row in rows if kept(*row[:2])]),
    )
    scores = evaluate_tracks(save(tmp_path / "gt.txt", rows), files, fail_on_regression=True)
    assert (scores.verdicts[0].winner, scores.passed) == (winner, winner is None)


def test_few_objects_get_no_interval_and_no_verdict(tmp_path):
    files = save(tmp_path / "a.txt", ROWS), save(tmp_path / "b.txt", ROWS[:4])
    scores = evaluate_tracks(save(tmp_path / "gt.txt", ROWS), files)
    assert not scores.methods[0].intervals and "takes 8 objects" in scores.verdicts[0].summary


def test_a_tracker_with_more_false_boxes_than_labels_has_an_interval_below_zero(tmp_path):
    rows = walkers(8, 8)
    ghosts = [
        (frame, 50 + 3 * id + copy, 900 + 60 * copy, *rest)
        for frame, id, _, *rest in rows
        for copy in range(3)
    ]
    (method,) = evaluate_tracks(
        save(tmp_path / "gt.txt", rows), save(tmp_path / "a.txt", rows + ghosts)
    ).methods
    assert method.intervals["mota"].low < method.mota == -2 < method.intervals["mota"].high < 1


def test_the_report_names_no_folder_and_verifies_until_an_input_changes(twicelook, tmp_path):
    (home := tmp_path / "kim").mkdir()
    truth, report = save(home / "gt.txt", walkers(8)), tmp_path / "r.html"
    files = save(home / "a<b>.txt", walkers(8, lost=[3])), save(home / "none.txt", [])
    assert twicelook("eval", truth, *files, "--report", report).returncode == 0
    page = report.read_text()
    assert "a&lt;b&gt; beats none" in page and str(tmp_path) not in page and verify_report(report).passed
    save(files[0], walkers(8))
    assert [each.message for each in verify_report(report).checks if each.outcome == "FAILED"] == [
        "a<b>.txt (predictions) has changed."
    ]


def test_flags_that_apply_only_to_boxes_are_refused_even_at_their_defaults(twicelook, tmp_path):
    truth = save(tmp_path / "gt.txt", ROWS)
    refused = twicelook("eval", truth, truth, "--conf", 0.5, "--by", "shop", "--iou", 0.6, "--format", "mot")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "applies only to boxes: --conf, --by." in " ".join(refused.stderr.split())


@pytest.mark.parametrize(
    "row",
    [
        '1,1,10.5,20,"1,100",200',
        "1;1;10,5;20;1.100;200",
        "1;1;10,5;20;1\xa0100;200",
        "1\t1\t10.5\t20\t1,100\t200",
        '"1,1,10.5,20,1100.000,200"',
    ],
)
def test_a_spreadsheets_thousands_separators_do_not_change_a_box(tmp_path, row):
    (tmp_path / "gt.csv").write_text(row, "utf-8")
    assert is_mot(tmp_path / "gt.csv")
    assert read_mot(tmp_path / "gt.csv").xywh.tolist() == [[10.5, 20, 1100, 200]]


def test_a_number_that_could_be_read_in_two_ways_is_refused(tmp_path):
    with pytest.raises(TwicelookError, match=r"line 1: width is '1\.100', which could be"):
        read_mot(save(tmp_path / "gt.csv", [(1, 1, 10, 20, "1.100", 200)], ";"))
