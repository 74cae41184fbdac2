import json
import re
import shutil
from pathlib import Path

import PIL.Image
import pytest

from twicelook import TwicelookError, evaluate, verify_report, write_report
from twicelook.reports.evaluation_record import seal

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def folder(tmp_path):
    """Twelve labelled images, one with a picture; a COCO method that misses half, and a YOLO one."""
    work = tmp_path / "work"
    (work / "new").mkdir(parents=True)
    images = [
        {"id": at, "file_name": f"{at}.png", "width": 100, "height": 100, "till": at % 2} for at in range(12)
    ]
    boxes = [
        {"image_id": at, "category_id": 0, "bbox": [at * 29 % 80, at * 47 % 80, 20, 20]} for at in range(12)
    ]
    truth = {"images": images, "categories": [{"id": 0, "name": HOSTILE}], "annotations": boxes}
    (work / "truth.json").write_text(json.dumps(truth))
    (work / "old.json").write_text(json.dumps([box | {"score": 0.75} for box in boxes[6:]]))
    (work / "new/0.txt").write_text("0 0.1 0.1 0.2 0.2 0.9\n")
    (work / "prices.csv").write_text(f"sku,price\n{HOSTILE},2.5\n")
    PIL.Image.new("RGB", (100, 100), "teal").save(work / "0.png")
    evaluation = evaluate(work / "truth.json", [work / "old.json", work / "new"], prices=work / "prices.csv")
    write_report(evaluation, work / "report.json")
    return work


def failures(path):
    return [check.message for check in verify_report(path).checks if check.outcome == "FAILED"]


@pytest.mark.parametrize("name", ["report.json", "report.html"])
def test_a_report_verifies_where_it_is_moved_and_without_its_inputs(folder, tmp_path, name):
    moved = shutil.move(folder, tmp_path / "moved")
    assert {check.outcome for check in verify_report(moved / name).checks} == {"ok"}
    alone = verify_report(shutil.copy(moved / name, tmp_path))
    assert (alone.passed, alone.checks[-1].outcome) == (True, "skipped")


@pytest.mark.parametrize(
    ("old", "new"),
    [('"tp":6', '"tp":7'), ("0.75", "0.76"), ('"iou":0.5', '"iou":0.4'), ('"python":"', '"python":"x')],
)
@pytest.mark.parametrize("name", ["report.json", "report.html"])
def test_any_edit_fails(folder, name, old, new):
    (folder / name).write_text((folder / name).read_text().replace(old, new, 1))
    assert "The record was edited." in failures(folder / name)


def test_an_edit_to_what_the_page_shows_fails(folder):
    page = folder / "report.html"
    page.write_text(page.read_text().replace("<h1>", "<h1>Approved: "))
    assert failures(page) == failures(folder / "report.json") == ["report.html was edited."]


def test_a_score_that_was_edited_and_sealed_again_is_caught_by_scoring_again(folder):
    record = json.loads((folder / "report.json").read_text())
    record["scores"]["methods"][0]["ap"] = 0.99
    (folder / "report.json").write_text(json.dumps(record | {"seal": seal(record)}))
    (failure,) = failures(folder / "report.json")
    assert failure.startswith("scores.methods[0].ap is 0.99")


@pytest.mark.parametrize("name", ["truth.json", "prices.csv", "new/0.txt", "new/1.txt"])
def test_a_changed_or_added_input_fails(folder, name):
    with (folder / name).open("a") as file:
        file.write("\n")
    (failure,) = failures(folder / "report.json")
    assert name.split("/")[-1] in failure


def test_a_report_in_the_first_format_still_verifies():
    assert failures(Path(__file__).with_name("format-1.json")) == []


def test_other_files_and_later_formats_are_told_from_edits(folder):
    with pytest.raises(TwicelookError, match="not a report"):
        verify_report(folder / "truth.json")
    (folder / "later.json").write_text(json.dumps({"format": 2, "seal": seal({"format": 2})}))
    with pytest.raises(TwicelookError, match="newer Twicelook"):
        verify_report(folder / "later.json")


def test_the_page_stands_alone_and_names_stay_text(folder):
    page = (folder / "report.html").read_text()
    assert ("<img" in page, page.count("</script>")) == (False, 1)
    assert "missed: &lt;/script&gt;" in page
    assert {link[:5] for link in re.findall(r'(?:href|src)="([^#][^"]*)"', page)} == {"data:"}
    assert page.count("data:image/jpeg") == 1


def test_a_report_never_replaces_an_input(folder):
    with pytest.raises(TwicelookError, match="one of the inputs"):
        write_report(evaluate(folder / "truth.json", folder / "old.json"), folder / "old.json")


def test_a_report_of_nothing_at_all_can_be_written_and_verified(tmp_path):
    evaluation = evaluate({"images": [{"id": 1}], "annotations": []}, {"a": [], "b": []})
    assert verify_report(*write_report(evaluation, tmp_path / "empty.html")).passed
