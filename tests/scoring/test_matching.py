import copy
import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from twicelook import evaluate
from twicelook.core import boxes
from twicelook.scoring import matcher
from twicelook.scoring.average_precision import FIGURES


def awkward_case(seed):
    """Boxes on a coarse grid, so that overlaps tie and areas fall on the size limits; scores tie too."""
    random = np.random.default_rng(seed)
    ids = random.permutation(50)[: random.integers(1, 8)].tolist()

    def box():
        return (random.integers([0, 0, 0, 1], [5, 5, 9, 9]) * 16.0).tolist()

    labels, results = [], []
    for image in ids:
        for _ in range(random.choice([0, 1, 4, 12])):
            label = {"image_id": image, "category_id": int(random.integers(1, 4)), "bbox": box()}
            area = label["bbox"][2] * label["bbox"][3] * random.choice([1, 1, 0.5])
            labels.append(
                label | {"id": len(labels) + 1, "area": area, "iscrowd": int(random.random() < 0.15)}
            )
            for _ in range(random.integers(4)):
                slip = random.choice([0, 0, 4, 16, 7.3], 4)
                results.append(label | {"bbox": (label["bbox"] + slip).tolist()})
    for _ in range(random.integers(1, 12)):
        results.append(
            {"image_id": int(random.choice(ids)), "category_id": int(random.integers(1, 5)), "bbox": box()}
        )
    results = [
        results[at] | {"score": int(random.integers(1, 8)) / 8} for at in random.permutation(len(results))
    ]
    categories = [{"id": number, "name": f"sku {number}"} for number in (3, 1, 4, 2)]
    return {
        "info": {},
        "images": [{"id": i} for i in ids],
        "categories": categories,
        "annotations": labels,
    }, results


def pycocotools(truth, results, max_dets=100):
    labels = COCO()
    labels.dataset = copy.deepcopy(truth)
    labels.createIndex()
    oracle = COCOeval(labels, labels.loadRes(copy.deepcopy(results)), "bbox")
    oracle.params.maxDets = [1, 10, max_dets]
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    return oracle


def twelve(method):
    return [-1 if getattr(method, name) is None else getattr(method, name) for name in FIGURES]


@pytest.mark.parametrize("seed", range(150))
def test_the_twelve_figures_and_the_counts_equal_pycocotools(seed):
    truth, results = awkward_case(seed)
    (method,) = evaluate(truth, {"m": results}, resamples=0).methods
    oracle = pycocotools(truth, results)
    assert twelve(method) == pytest.approx(oracle.stats.tolist(), abs=1e-9)

    cells = [cell for cell in oracle.evalImgs if cell and cell["aRng"] == [0, 1e10]]
    answered = [(np.array(cell["dtScores"]) >= 0.5) & ~cell["dtIgnore"][0].astype(bool) for cell in cells]
    hits = np.concatenate(
        [cell["dtMatches"][0][rows] > 0 for cell, rows in zip(cells, answered, strict=True)]
    )
    assert (method.tp, method.fp) == (hits.sum(), (~hits).sum())
    assert (sum(method.fp_kinds.values()), sum(method.fn_kinds.values())) == (method.fp, method.fn)


@pytest.mark.parametrize("seed", range(10))
def test_the_size_of_a_batch_changes_nothing(seed, monkeypatch, tmp_path):
    truth, results = awkward_case(seed)
    expected = evaluate(truth, {"m": results}, resamples=0).model_dump()
    monkeypatch.setattr(boxes, "_PAIRS_AT_ONCE", 7)
    monkeypatch.setattr(boxes, "_BOXES_AT_ONCE", 11)
    monkeypatch.setattr(matcher, "_ROWS_AT_ONCE", 5)
    monkeypatch.setattr("twicelook.datasets.formats.coco_records._BATCH", 3 + 40 * seed)
    # Neither of these is a place to cut the list of records.
    decoys = {"note": "}, {" * (seed % 3), "parts": [{"a": 1}] * seed}
    truth["annotations"], results = (
        [decoys | each for each in own] for own in (truth["annotations"], results)
    )
    for name, content in (("truth", truth), ("m", results)):
        (tmp_path / f"{name}.json").write_text(json.dumps(content, indent=seed % 2 or None, default=float))
    again = evaluate(tmp_path / "truth.json", tmp_path / "m.json", resamples=0).model_dump()
    assert again | {"warnings": []} == expected | {"warnings": []}


def test_150_perfect_boxes_score_one_unless_a_cap_is_asked_for(scored):
    shelf = [[("tea", 60 * (at % 15), 60 * (at // 15), 50, 50) for at in range(150)]]
    assert scored(shelf, shelf).methods[0].ap == 1
    capped = scored(shelf, shelf, max_dets=100).methods[0]
    assert (capped.ap, capped.tp) == (pytest.approx(67 / 101), 100)


def test_no_predictions_is_a_recall_of_zero(scored):
    (method,) = scored([[("tea", 0, 0, 50, 50)]], [[]]).methods
    assert (method.recall, method.ap, method.precision, method.fn, method.cacc) == (0, 0, None, 1, 0)


def test_predictions_on_an_image_with_no_products_are_false(scored):
    (method,) = scored([[]], [[("tea", 0, 0, 50, 50)]]).methods
    assert (method.fp, method.precision, method.recall, method.ap) == (1, 0, None, None)


@pytest.mark.parametrize(("iou", "tp"), [(0.05, 1), (0.25, 1), (0.26, 0), (1, 0)])
def test_the_chosen_overlap_moves_the_counts_and_not_ap(scored, iou, tp):
    (method,) = scored([[("tea", 0, 0, 100, 100)]], [[("tea", 0, 0, 50, 50)]], iou=iou).methods
    assert (method.tp, method.ap) == (tp, 0)


@pytest.mark.parametrize(
    ("truth", "predictions", "ap", "ap50"),
    [
        (
            "coco-100/instances_val2014_100.json",
            "coco-100/instances_val2014_fakebbox100_results.json",
            0.5045807,
            0.696973,
        ),
        ("two-products/truth.json", "two-products/faster-rcnn.json", 0.908922, 0.983603),
        ("toy/gts_coco_format", "toy/dets_coco_format", 0.597923, 0.890264),
        ("toy/gts_vocpascal_format", "toy/dets_coco_format/coco_dets.json", 0.597923, 0.890264),
    ],
)
def test_published_answers(data, truth, predictions, ap, ap50):
    (method,) = evaluate(data / "scoring" / truth, data / "scoring" / predictions, resamples=0).methods
    assert (method.ap, method.ap50) == pytest.approx((ap, ap50), abs=1e-6)
