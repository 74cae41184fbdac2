import numpy as np
import pytest

from twicelook import TwicelookError, evaluate


def row(*skus):
    return [(sku, 120 * at, 0, 100, 100) for at, sku in enumerate(skus)]


TRUTH = [row("tea", "tea", "rice"), row("rice"), [], row("tea")]
GUESS = [row("tea", "oil", "rice"), row("rice", "rice"), [], row("tea")]


def test_counting_metrics_follow_the_rpc_definitions(scored):
    (method,) = scored(TRUTH, GUESS).methods
    assert (method.cacc, method.acd) == (2 / 4, 3 / 4)
    assert method.mccd == pytest.approx((1 / 3 + 1 / 2) / 2)
    assert method.mciou == pytest.approx((2 / 3 + 2 / 3 + 0) / 3)


def test_finding_is_scored_apart_from_naming(scored):
    (method,) = scored(TRUTH, GUESS).methods
    assert (method.precision, method.recall) == (4 / 6, 4 / 5)
    assert (method.found.precision, method.found.recall, method.sku_accuracy) == (5 / 6, 1, 4 / 5)
    assert [(each.truth, each.predicted, each.count) for each in method.confusions] == [("tea", "oil", 1)]
    assert [(each.image, each.basket) for each in method.worst_images] == [
        ("0000.jpg", {"tea": -1, "oil": 1}),
        ("0001.jpg", {"rice": 1}),
    ]


def test_money_is_summed_by_item_and_by_bill(scored, tmp_path):
    (tmp_path / "prices.csv").write_text("Code;Name;Cost;Price (EUR)\n1;Tea;1;2,50\n2;RICE;0;1\n3;oil;1;2\n")
    (method,) = scored(TRUTH, GUESS, prices=tmp_path / "prices.csv").methods
    assert method.money.model_dump() == {
        "value": 9.5,
        "overcharged": 3,
        "undercharged": 2.5,
        "net": 0.5,
        "bills_over": 1,
        "bills_under": 0.5,
        "exact_bills": 0.5,
    }
    assert {sku.name: sku.money.net for sku in method.by_sku} == {"tea": -2.5, "rice": 1, "oil": 2}


def test_a_product_with_no_price_is_refused(scored, tmp_path):
    (tmp_path / "prices.csv").write_text("sku,price\ntea,2\n")
    with pytest.raises(TwicelookError, match="no price for 'rice'"):
        scored(TRUTH, GUESS, prices=tmp_path / "prices.csv")


def test_a_slice_scores_as_its_images_would_alone(scored):
    fields = {"level": ["hard", "easy", "easy", "hard"], "till": [1, 1, 2, 2]}
    (method,) = scored(TRUTH, GUESS, fields=fields).methods
    assert [each.name for each in method.by_difficulty] == ["easy", "hard"]
    for piece, images in ((method.by_difficulty[1], (0, 3)), (method.by_attribute["till"][0], (0, 1))):
        (alone,) = scored([TRUTH[at] for at in images], [GUESS[at] for at in images]).methods
        expected = piece.model_dump(exclude={"name"})
        assert alone.model_dump(include=set(expected)) == expected


def test_without_levels_difficulty_is_the_product_count(scored):
    slices = scored(TRUTH, GUESS).methods[0].by_difficulty
    assert [(each.name, each.images) for each in slices] == [
        ("0 products", 1),
        ("1 product", 2),
        ("3 products", 1),
    ]


def test_attributes_come_from_a_table_or_the_file_name(scored, tmp_path):
    (tmp_path / "light.csv").write_text("File,Light\n0000.png,dim\n0001,DIM.\n0003.jpg,bright\n")
    (method,) = scored(TRUTH, GUESS, attributes=tmp_path / "light.csv", by=["Light", r"(\d)\."]).methods
    assert {each.name: each.cacc for each in method.by_attribute["Light"]} == {
        "(none)": 1,
        "bright": 1,
        "dim": 0,
    }
    assert [each.name for each in method.by_attribute[r"(\d)\."]] == ["0", "1", "2", "3"]


def test_a_measured_attribute_is_cut_into_quarters(scored):
    (method,) = scored([row("tea")] * 20, [[]] * 20, fields={"lux": list(range(20))}, by="lux").methods
    assert [each.name for each in method.by_attribute["lux"]] == ["0 to 4", "5 to 9", "10 to 14", "15 to 19"]


def test_the_sweep_equals_scoring_at_each_threshold(scored):
    random = np.random.default_rng(0)
    guess = [[(*box, int(random.integers(21)) / 20) for box in boxes] for boxes in GUESS * 3]
    for point in scored(TRUTH * 3, guess, resamples=0).methods[0].sweep:
        (method,) = scored(TRUTH * 3, guess, conf=point.conf, resamples=0).methods
        assert (point.precision, point.recall, point.cacc) == (method.precision, method.recall, method.cacc)


def test_calibration_compares_scores_with_how_often_they_are_right(scored):
    calibration = scored(TRUTH, GUESS).methods[0].calibration
    assert [(band.count, band.precision) for band in calibration.bins] == [(6, 4 / 6)]
    assert calibration.ece == pytest.approx(0.9 - 4 / 6)


def test_review_takes_the_doubtful_images_first(scored):
    guess = [row("tea"), row("tea"), [(*row("oil")[0], 0.55)], row("tea")]
    curve = scored([row("tea")] * 4, guess).methods[0].review_curve
    assert [(point.reviewed, point.wrong_baskets_left) for point in curve[:2]] == [(0, 1), (0.25, 0)]


def test_a_methods_own_flags_are_scored():
    images = [{"id": at, "file_name": f"{at}.jpg"} for at in range(4)]
    boxes = [{"image_id": at, "category_id": 1, "bbox": [0, 0, 50, 50]} for at in range(4)]
    truth = {"images": images, "categories": [{"id": 1, "name": "tea"}], "annotations": boxes}
    flagged = [image | {"review": image["id"] == 0} for image in reversed(images)]
    review = evaluate(truth, {"m": truth | {"images": flagged, "annotations": boxes[2:]}}).methods[0].review
    assert (review.flagged, review.cacc_rest, review.wrong_baskets_caught) == (1, 2 / 3, 1)


def test_unknown_is_no_sku_in_any_counting_metric():
    def file(*boxes):
        return {
            "images": [{"id": at, "file_name": f"{at}.jpg"} for at in (1, 2)],
            "categories": [{"id": name, "name": name} for name in ("tea", "unknown")],
            "annotations": [
                {"image_id": at, "category_id": name, "bbox": [x, 0, 20, 20], "score": 0.9}
                for at, name, x in boxes
            ],
        }

    truth = file((1, "tea", 0), (1, "tea", 50), (2, "tea", 0))
    found = file((1, "tea", 0), (1, "unknown", 50), (2, "tea", 0), (2, "unknown", 50))
    (method,) = evaluate(truth, {"m": found}).methods
    assert (method.cacc, method.acd, method.mccd, method.mciou) == pytest.approx((1 / 2, 1 / 2, 1 / 3, 2 / 3))
    assert (method.sweep[0].cacc, method.fp, method.worst_images[0].basket) == (0.5, 2, {"tea": -1})
    assert [(each.name, each.mciou is None) for each in method.by_sku] == [("tea", False), ("unknown", True)]
