import json

import pytest


@pytest.fixture
def files(tmp_path):
    boxes = [
        {"image_id": at, "category_id": 1, "bbox": [at * 97 % 400, 0, 50, 50], "score": 0.9}
        for at in range(20)
    ]
    images = [{"id": at, "file_name": f"{at}.jpg", "width": 500, "height": 500} for at in range(20)]
    truth = {"images": images, "categories": [{"id": 1, "name": "[bold]tea"}], "annotations": boxes}
    for name, content in (("truth", truth), ("old", boxes[:8]), ("new", boxes)):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return tmp_path


def test_json_has_the_promised_fields_and_a_failed_gate_exits_one(twicelook, files):
    done = twicelook(
        "eval", "truth.json", "old.json", "new.json", "--json", "--fail-under", "cacc=0.5", cwd=files
    )
    document = json.loads(done.stdout)
    promised = "name ap ap50 ap75 precision recall tp fp fn cacc acd mccd mciou"
    assert (done.returncode, document["format"]) == (1, 1)
    assert set(promised.split()) <= set(document["methods"][0])
    recall = next(each for each in document["comparisons"] if each["metric"] == "recall")
    assert (recall["a"], recall["b"], recall["difference"], recall["winner"]) == ("old", "new", 0.6, "new")
    assert "FAIL old: cacc is 0.4000" in done.stderr


def test_a_comparison_is_printed_reported_and_verified(twicelook, files):
    done = twicelook(
        "eval", "truth.json", "old.json", "new.json", "--details", "--report", "r.html", cwd=files
    )
    assert (done.returncode, "new beats old" in done.stdout, "[bold]tea" in done.stdout) == (0, True, True)
    assert twicelook("verify", "r.html", cwd=files).returncode == 0
    (files / "old.json").write_text("[]")
    done = twicelook("verify", "r.html", cwd=files)
    assert (done.returncode, "old.json (predictions) has changed" in done.stdout) == (1, True)


def test_converted_labels_score_the_same(twicelook, files):
    assert twicelook("convert", "truth.json", "--out", "yolo", cwd=files).returncode == 0
    done = twicelook("eval", "truth.json", "yolo", "--json", cwd=files)
    assert json.loads(done.stdout)["methods"][0]["ap"] == 1


def test_bad_input_is_one_line_and_exit_two(twicelook, files):
    done = twicelook("eval", "truth.json", "absent.json", "--json", cwd=files)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", "twicelook: absent.json does not exist.\n")
