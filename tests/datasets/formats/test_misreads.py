"""Files that real tools write, which have a second, wrong reading."""

import pytest

from twicelook import TwicelookError, evaluate
from twicelook.datasets.formats.registry import read_dataset

TEA, RICE = "0 0.2 0.25 0.2 0.3", "1 0.65 0.7 0.3 0.4"
NAMES = "names: [tea, rice]\n"


def numbered(ids, stems):
    """A truth whose images each have one box, in a place of their own."""
    return {
        "images": [{"id": id, "file_name": f"{stem:04d}.jpg"} for id, stem in zip(ids, stems, strict=True)],
        "categories": [{"id": 1, "name": "tea"}],
        "annotations": [box | {"image_id": id} for id, box in zip(ids, found(stems), strict=True)],
    }


def found(stems, ids=None):
    return [
        {"image_id": id, "category_id": 1, "bbox": [50 * stem, 10, 40, 30], "score": 0.9}
        for id, stem in zip(ids or stems, stems, strict=True)
    ]


@pytest.mark.parametrize(
    ("attributes", "box"),
    [
        ({"rotation": 90.0}, [25, 5, 30, 40]),
        ({"rotation": 45}, [15.2513, 0.2513, 49.4975, 49.4975]),
        ({"rotation": "upside down"}, [20, 10, 40, 30]),
        ([{"name": "dented"}], [20, 10, 40, 30]),
    ],
)
def test_a_coco_box_that_cvat_rotated_becomes_the_box_around_it(write, labels, attributes, box):
    labels["annotations"][0]["attributes"] = attributes
    assert read_dataset(write("t.json", labels)).boxes.xywh[0] == pytest.approx(box, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        (f"{TEA} 0.9 1", [0.9]),
        (f"{TEA} 0.9 17\n{RICE} 0.8 2", [0.9, 0.8]),
        (f"{TEA} 0.9 3\n{RICE} 0.8", [0.9, 0.8]),
        (f"{TEA} 1\n{RICE} 2", [1, 1]),
        (f"{TEA} 4\n{RICE}", [1, 1]),
        ("0 .1 .1 .3 .2 .2 .4 0.9 5", [0.9]),
        ("0 .1 .1 .3 .2 .2 .4 5", [1]),
        (f"{TEA} 1\n{RICE} 0.8", [1, 0.8]),
    ],
)
def test_track_ids_are_neither_scores_nor_coordinates(write, text, scores):
    boxes = read_dataset(write("p/a.txt", text)).boxes
    assert boxes.score.tolist() == scores
    assert boxes.xywh[0] == pytest.approx([0.1, 0.1, 0.2, 0.3])


def test_a_triangle_that_ends_on_the_bottom_edge_is_no_track(write):
    boxes = read_dataset(write("p/a.txt", "0 .1 .1 .3 .2 .2 1\n0 .1 .1 .3 .2 .2 .4")).boxes
    assert boxes.xywh[:, 3] == pytest.approx([0.9, 0.3])


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("third", ["", ", oil"])
@pytest.mark.parametrize("with_names", [False, True])
def test_a_result_list_may_count_a_yolo_dataset_s_classes_from_one(write, labels, first, third, with_names):
    write("set/images/a.jpg", (200, 100, 1))
    write("set/labels/a.txt", f"{TEA}\n{RICE}")
    config = write("set/data.yaml", f"val: images\nnames: [tea, rice{third}]")
    boxes = [
        each | {"image_id": "a", "category_id": at, "score": 0.9}
        for at, each in enumerate(labels["annotations"], first)
    ]
    result = evaluate(config, {"m": boxes}, names=config if with_names else None)
    assert result.methods[0].ap == 1
    assert any("from 1" in each for each in result.warnings) == bool(first)


@pytest.mark.parametrize(
    ("copies", "ids", "tp", "word"),
    [(20, (1, 2, 1), 40, "from 1"), (1, (1, 2, 1), 1, "shifted by one"), (20, (0, 1, 0), 40, None)],
    ids=["many boxes", "too few to be sure", "from 0"],
)
def test_a_model_that_misnames_a_third_is_never_silently_shifted(write, copies, ids, tp, word):
    """It calls every other rice tea, and never says oil, so its numbers are valid from 0 and from 1."""
    boxes = []
    for image in range(copies):
        write(f"set/images/{image}a.jpg", (200, 100, 1))
        write(f"set/labels/{image}a.txt", "0 .1 .5 .2 .4\n1 .4 .5 .2 .4\n1 .7 .5 .2 .4")
        boxes += [
            {"image_id": f"{image}a", "category_id": id, "bbox": [60 * at, 30, 40, 40], "score": 0.9}
            for at, id in enumerate(ids)
        ]
    result = evaluate(write("set/data.yaml", "val: images\nnames: [tea, rice, oil]"), {"m": boxes})
    assert result.methods[0].tp == tp
    assert [word in each for each in result.warnings] == [True] * bool(word)


def test_numbers_that_are_both_ids_and_stems_are_called_ambiguous():
    truth = numbered([2, 1, 3], [1, 2, 3])
    with pytest.raises(TwicelookError, match=r"ambiguous.*33% .* by id, and 100% by stem.*--image-ids"):
        evaluate(truth, {"m": found([1, 2, 3])})
    assert evaluate(truth, {"m": found([1, 2, 3])}, image_ids="stem").methods[0].ap == 1
    assert evaluate(truth, {"m": found([1, 2, 3])}, image_ids="id").methods[0].tp == 1
    by_id = evaluate(truth, {"m": found([1, 2, 3], [2, 1, 3])})
    assert (by_id.methods[0].ap, "ambiguous" in by_id.warnings[0]) == (1, True)


def test_numbers_that_only_fit_as_stems_are_all_read_as_stems():
    assert evaluate(numbered([0, 1, 2], [1, 2, 3]), {"m": found([1, 2, 3])}).methods[0].ap == 1


def test_labels_outside_their_picture_are_blamed_on_the_labels(labels):
    doubled = [each | {"bbox": [2 * side for side in each["bbox"]]} for each in labels["annotations"]]
    with pytest.raises(TwicelookError, match=r"1 of 2 labels lie outside their picture.*200x100"):
        evaluate(labels | {"annotations": doubled}, {"m": labels})
    few = labels | {"annotations": labels["annotations"] * 2 + doubled[1:]}
    assert "1 of 5 labels lie outside" in " ".join(evaluate(few, {"m": labels}).warnings)


@pytest.mark.parametrize("as_list", [False, True])
def test_predictions_may_cover_more_images_than_the_truth(as_list):
    more = found(range(1, 9)) if as_list else numbered(range(11, 19), range(1, 9))
    result = evaluate(numbered([2, 3, 5], [2, 3, 5]), {"m": more})
    assert (result.images, result.methods[0].tp, result.methods[0].fp) == (3, 3, 0)
    assert "5 boxes in 5 others were left out" in result.warnings[0]


@pytest.mark.parametrize(
    "predictions",
    [
        found([11, 12, 13], [0, 1, 2]),
        found(range(5, 15), range(1, 11)),
        numbered([1, 2, 3, 4], [11, 12, 23, 24]),
        found([7], [70]),
    ],
    ids=["shifted", "renumbered", "renamed", "unrelated"],
)
def test_mismatched_ids_do_not_pass_for_extra_images(predictions):
    with pytest.raises(TwicelookError, match="is not in the truth"):
        evaluate(numbered([1, 2, 3], [11, 12, 13]), {"m": predictions})


def test_the_user_can_say_that_the_other_images_are_unlabelled():
    result = evaluate(numbered([1, 2], [1, 2]), {"m": found([1, 7])}, skip_unlabelled=True)
    assert (result.methods[0].tp, result.methods[0].fp, result.methods[0].fn) == (1, 0, 1)


@pytest.fixture
def split(write):
    """Reads a dataset with these settings. The training image has tea, and its held-out namesake rice."""
    write("set/labels/train/a.txt", TEA)
    write("set/labels/held/a.txt", RICE)
    write("set/val.txt", "./images/held/a.jpg\n")
    write("set/obj.names", "tea\nrice")
    return lambda text, name="data.yaml": read_dataset(write(f"set/{name}", text + NAMES))


@pytest.mark.parametrize(
    "entry", ["validation: images/held", "Eval: images/held", "val: val.txt", "val: []\ntest: images/held"]
)
def test_the_held_out_split_is_read_under_any_of_its_names(split, entry):
    dataset = split(f"train: images/train\n{entry}\n")
    assert [dataset.categories[sku].name for sku in dataset.boxes.sku] == ["rice"]


def test_darknet_s_validation_list_is_followed(split):
    assert len(split("train = train.txt\nvalid = data/val.txt\n", "obj.data").boxes) == 1


@pytest.mark.parametrize(
    "entry", ["val: images/gone", "val: gone/images", "holdout: images/held", "val: [images/held, gone]"]
)
def test_training_data_never_stands_in_for_a_split_that_is_not_found(split, entry):
    with pytest.raises(TwicelookError, match="name the folder"):
        split(f"train: images/train\n{entry}\n")


def test_a_dataset_with_nothing_but_a_training_split_says_so(write):
    write("set/labels/train/a.txt", TEA)
    assert "training split" in read_dataset(write("set/data.yaml", f"train: images/train\n{NAMES}")).notes[0]
