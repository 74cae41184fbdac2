import json
from pathlib import Path

from twicelook import verify_report
from twicelook.reports.evaluation.inputs import SavedInput
from twicelook.reports.evaluation.record import SavedEvaluation
from twicelook.reports.evaluation.rescoring import report_again


def test_a_first_report_is_scored_again_without_its_paths_and_private_fields(tmp_path):
    old = SavedEvaluation.model_validate_json(Path(__file__).with_name("format-1.json").read_bytes())
    for at, image in enumerate(old.images):
        image.name = f"/home/kim/shop/{image.name}"
        image.attributes |= {"receipt": f"TX-9081{at % 2}", "path": image.name}
    paths = dict.fromkeys(("path", "path_from_report"), "/home/kim/truth.json")
    old.inputs = [SavedInput(role="truth", format="coco", sha256="0" * 64, files={}, **paths)]
    scores, files = report_again(old, [None] * len(old.images), "receipt".__eq__)
    assert [each.ap for each in scores.methods] == [each["ap"] for each in old.scores["methods"]]
    assert json.loads(files["report.json"])["inputs"][0]["path"] == "truth.json"
    for name, data in files.items():
        assert b"kim/" not in data and b"TX-9081" not in data
        (tmp_path / name).write_bytes(data)
        assert verify_report(tmp_path / name).passed
