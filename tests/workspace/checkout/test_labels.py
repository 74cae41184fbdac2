"""Labels come back as they went in."""

import copy
import io
import json
import random

import numpy as np
import pytest
from PIL import Image

from twicelook import evaluate, verify_report
from twicelook.checkout.records import Count, Product
from twicelook.core.errors import InputError
from twicelook.workspace.checkout.box_outcomes import marks
from twicelook.workspace.checkout.coco_export import CocoExport, predictions_coco
from twicelook.workspace.checkout.labels import skus_of
from twicelook.workspace.store.records import Label
from twicelook.workspace.store.runs import get_summary, list_runs

WIDTH, HEIGHT = 200, 120


def jpeg(orientation=1):
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("RGB", (WIDTH, HEIGHT), "tan").save(file := io.BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


def some_box(chance):
    return [round(chance.uniform(*limits), 3) for limits in ((0, 100), (0, 50), (5, 99), (5, 69))]


def outline(box):
    x, y, width, height = box
    return [[x, y, x + width, y, x + width / 2, y + height]]


def some_coco(chance):
    def ids(count):
        return list(map(chance.choice([int, int, str]), chance.sample(range(90), count)))

    images = [
        {"id": id, "file_name": f"{at}.jpg", "width": WIDTH, "height": HEIGHT, "license": 4}
        for at, id in enumerate(ids(4))
    ]
    categories = [{"id": id, "name": f"SKU {id}", "supercategory": "snack"} for id in ids(3)]
    annotations = [
        {"id": id, "image_id": chance.choice(images)["id"], "category_id": chance.choice(categories)["id"]}
        | {"bbox": (box := some_box(chance)), "segmentation": outline(box), "area": box[2] * box[3] / 2}
        | {"iscrowd": 0, "attributes": {"occluded": chance.random() < 0.5}}
        for id in ids(12)
    ]
    licences = [{"id": 4, "name": "CC BY 4.0", "url": "https://example.org/licences/by/4.0/"}]
    return {"info": {"year": 2020}, "licenses": licences, "images": images} | {
        "categories": categories,
        "annotations": annotations,
    }


def files_of(coco):
    return {"set/instances.json": coco} | {f"set/{each['file_name']}": jpeg() for each in coco["images"]}


def edit(chance, coco, image_id, labels):
    """Makes one random edit both in the labels and, as a person would by hand, in the COCO document."""

    def next_id(kind):
        return type(coco[kind][0]["id"])(max(int(each["id"]) for each in coco["ever"][kind]) + 1)

    def category(name):
        if not (found := [each for each in coco["categories"] if each["name"] == name]):
            found = [{"id": next_id("categories"), "name": name}]
            coco["categories"] += found
            coco["ever"]["categories"] += found
        return found[0]["id"]

    records = [each for each in coco["annotations"] if each["image_id"] == image_id]
    action = chance.choice(["add", "move", "rename", "delete"]) if labels else "add"
    at, box = chance.randrange(len(labels) or 1), some_box(chance)
    name = chance.choice([coco["categories"][0]["name"], "Fudge", "Toffee"])
    if action == "add":
        labels.append(Label(sku=name, bbox=box))
        record = {"id": next_id("annotations"), "image_id": image_id, "category_id": category(name)}
        record |= {"bbox": box, "area": box[2] * box[3], "iscrowd": 0, "segmentation": []}
        coco["annotations"].append(record)
        coco["ever"]["annotations"].append(record)
    elif action == "move":
        labels[at].bbox, drawn = tuple(box), bool(records[at]["segmentation"])
        records[at] |= {
            "bbox": box,
            "area": box[2] * box[3] / (1 + drawn),
            "segmentation": outline(box) * drawn,
        }
    elif action == "rename":
        labels[at].sku, records[at]["category_id"] = name, category(name)
    else:
        del labels[at]
        coco["annotations"].remove(records[at])


def comparable(coco):
    """By id, without an added class that no box has, and with what is computed from a box rounded."""
    used = {each["category_id"] for each in coco["annotations"]}
    return {key: coco[key] for key in ("info", "licenses", "images")} | {
        "categories": [each for each in coco["categories"] if "supercategory" in each or each["id"] in used],
        "annotations": {
            each["id"]: each
            | {"area": pytest.approx(each["area"])}
            | {"segmentation": [pytest.approx(polygon, abs=1e-3) for polygon in each["segmentation"]]}
            for each in coco["annotations"]
        },
    }


@pytest.mark.parametrize("seed", range(12))
def test_coco_with_random_ids_and_edits_comes_back_changed_only_by_the_edits(site, seed):
    chance = random.Random(seed)
    original = some_coco(chance)
    id, expected = site.dataset(files_of(original)), copy.deepcopy(original)
    expected["ever"] = copy.deepcopy(original)
    assert site.export(id) == original
    ids = {each["file_name"]: each["id"] for each in original["images"]}
    for _ in range(8):
        image = chance.choice(site.items(id)[:3])
        edit(chance, expected, ids[image.name], image.content.labels)
        site.correct(image, image.content.labels)
        whole = site.export(id)
        assert whole | {"annotations": {each["id"]: each for each in whole["annotations"]}} == comparable(
            expected
        )
    assert site.export(id, version=1) == original

    def boxes(coco, image):
        return [each for each in coco["annotations"] if each["image_id"] == image["id"]]

    changed = [each for each in whole["images"] if boxes(whole, each) != boxes(original, each)]
    kept = [each for each in whole["annotations"] if each["image_id"] in [image["id"] for image in changed]]
    assert site.export(id, part=CocoExport.corrections) == whole | {"images": changed, "annotations": kept}


def test_what_cannot_be_shown_comes_back_too(site, workspace):
    site.workspace, coco = workspace, some_coco(random.Random(0))
    coco["annotations"][0]["bbox"][2] = 0
    coco["annotations"][1] |= {"iscrowd": 1, "segmentation": {"size": [120, 200], "counts": "0;C:\\a\\b0"}}
    files = files_of(coco)
    del files["set/3.jpg"]
    id = site.dataset(files)
    image = site.items(id)[0]
    site.correct(image, [*image.content.labels, Label(sku="Fudge", bbox=(1, 1, 9, 9))])
    assert site.export(id)["annotations"][:-1] == coco["annotations"]
    assert site.read(skus_of, id)[-1] == "Fudge"


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_an_edit_goes_back_into_the_frame_of_labels_that_ignore_the_rotation(site, orientation):
    coco = some_coco(random.Random(1))
    id = site.dataset(files_of(coco) | {f"set/{at}.jpg": jpeg(orientation) for at in range(4)})
    image = max(site.items(id), key=lambda each: len(each.content.labels))
    first = image.content.labels[0]
    site.correct(image, [*image.content.labels, Label(sku="Fudge", bbox=first.bbox)])
    assert image.content.width == HEIGHT
    assert site.export(id)["annotations"][-1]["bbox"] == pytest.approx(
        coco["annotations"][first.number - 1]["bbox"]
    )


def test_the_site_scores_as_eval_does_and_its_report_names_the_users_files(site, tmp_path):
    coco = some_coco(random.Random(2))
    results = [
        {key: each[key] for key in ("image_id", "category_id")}
        | {"bbox": np.add(each["bbox"], at / 3).tolist()}
        for at, each in enumerate(coco["annotations"])
    ]
    id = site.dataset(files_of(coco))
    summary = site.compared(id, results)
    for truth in (coco, site.export(id)):
        expected = evaluate(truth, {"model": results}).methods[0]
        for metric in ("ap", "ap_small", "ap_medium", "ar_small"):
            assert summary.record["methods"][0][metric] == getattr(expected, metric)
    assert any(each.startswith("model.json has no scores") for each in summary.warnings)
    comparison, sent = site.read(lambda db: [run.id for run in list_runs(db, dataset=id)])
    ours = site.read(lambda db: predictions_coco(site.workspace, db, sent))
    assert {(each["image_id"], each["category_id"]) for each in ours["annotations"]} == {
        (each["image_id"], each["category_id"]) for each in results
    }
    (tmp_path / "report.html").write_bytes(site.workspace.blobs(comparison).get(summary.files["report.html"]))
    for name, other in (("instances.json", coco), ("model.json", results[1:])):
        (tmp_path / name).write_text(json.dumps(other))
    verification = verify_report(tmp_path / "report.html")
    truth, predictions = verification.checks[-2:]
    assert verification.passed and truth.message == "instances.json (truth) is unchanged."
    assert predictions.outcome == "skipped" and predictions.message.startswith("model.json (predictions)")


def test_only_the_pictures_that_were_labelled_are_scored_and_exported(site):
    id = site.dataset({f"{at}.jpg": jpeg() for at in range(4)})
    _, full, empty, _ = site.items(id)
    site.correct(full, [Label(sku="Mint", bbox=(5, 5, 50, 50))])
    site.correct(empty, [])
    assert [each["id"] for each in site.export(id)["images"]] == [2, 3]
    assert [each["id"] for each in site.export(id, version=2)["images"]] == [2]
    results = [
        {"image_id": at, "category_id": 1, "bbox": [5, 5, 50, 50], "score": 0.9} for at in (1, 2, 3, 4)
    ]
    summary = site.compared(id, results)
    assert (summary.record["images"], summary.record["methods"][0]["cacc"]) == (2, 0.5)
    assert "2 of the 4 images are not labelled, and were not scored." in summary.warnings


def test_an_unreadable_picture_of_a_yolo_dataset_is_named_and_not_exported(site):
    files = {"images/good.jpg": jpeg(), "images/bad.jpg": b"not a picture", "classes.txt": b"Mint"}
    id = site.dataset(files | {f"labels/{name}.txt": b"0 0.5 0.5 0.5 0.5" for name in ("good", "bad")})
    coco = site.export(id)
    assert [(each["file_name"], each["width"]) for each in coco["images"]] == [("good.jpg", WIDTH)]
    assert [(each["category_id"], each["bbox"]) for each in coco["annotations"]] == [(0, [50, 30, 100, 60])]
    assert any("'bad.jpg'" in each and "not scored" in each for each in site.read(get_summary, id).warnings)


def test_a_saved_box_lies_in_its_picture_and_a_new_sku_has_one_spelling(site):
    id = site.dataset({f"{at}.jpg": jpeg() for at in range(2)})
    first, second = site.items(id)
    site.correct(first, [Label(sku=sku, bbox=(-5, 100, 50, 50)) for sku in ("Sea Salt", "sea salt")])
    site.correct(second, [Label(sku="SEA_SALT", bbox=(1, 1, 9, 9))])
    assert [each["name"] for each in site.export(id)["categories"]] == site.read(skus_of, id) == ["Sea Salt"]
    assert site.items(id)[0].content.labels[0].bbox == (0, 100, 45, 20)
    with pytest.raises(InputError, match="outside the picture"):
        site.correct(second, [Label(sku="Mint", bbox=(WIDTH, 0, 9, 9))])


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({}, ""),
        ({"score": 0.31}, "found at 0.31, below the threshold of 0.50"),
        ({"score": 0.499, "sku": "Lime"}, "found at 0.49, below the threshold of 0.50, and taken for Lime"),
        ({"bbox": (0, 0, 100, 42)}, "overlap 0.42, where 0.50 is needed, with a box scored 0.90"),
        ({"sku": "Lime", "likeness": 0.8}, "found, but taken for Lime, with likeness 0.80"),
        ({"sku": "unknown"}, "found, but not named"),
        (
            {"sku": "unknown", "nearest": "Mint", "likeness": 0.71},
            "found, but not named: the nearest SKU is Mint, with likeness 0.71",
        ),
        ({"bbox": (500, 0, 9, 9)}, "no box is near it, at any score"),
    ],
)
def test_a_miss_says_why(changes, why):
    far, near = Label(sku="Lime", bbox=(300, 0, 50, 50)), Label(sku="Mint", bbox=(0, 0, 100, 100))
    products = [
        Product(**far.model_dump(), score=0.6),
        Product(**near.model_dump() | {"score": 0.9} | changes),
    ]
    assert marks([near, far], Count(file_name="a", products=products), 0.5).why == [why, ""]
