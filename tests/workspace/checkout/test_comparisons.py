"""The workspace scores what `eval` scores, and says which run is which."""

import io
import json
import random

import pytest
from PIL import Image

from twicelook import evaluate
from twicelook.api.checkout.sources import find_sources
from twicelook.core.errors import InputError
from twicelook.workspace.checkout.label_reading import read_split
from twicelook.workspace.store.runs import delete_run, get_run, get_summary

WIDTH, HEIGHT, SKUS = 240, 160, ["Mint", "Lime", "Cola"]
# Where Pillow puts the stored pixels when it turns a picture upright.
TURNS = {5: "TRANSPOSE", 6: "ROTATE_270", 7: "TRANSVERSE", 8: "ROTATE_90"}


def jpeg(orientation=1):
    (exif := Image.Exif())[274] = orientation
    Image.new("RGB", (WIDTH, HEIGHT), "tan").save(file := io.BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


class Shot:
    """A picture with labels and guesses, which it gives in the file's own frame or upright."""

    def __init__(self, chance, number):
        self.id, self.stem, self.orientation = 3 * number + 7, f"shot{number}", chance.choice([1, 3, *TURNS])
        self.labels = [
            (chance.randrange(3), [10 + 75 * at, chance.randint(5, 60), chance.randint(20, 60), 80], 1)
            for at in range(3)
        ]
        self.guesses = [
            (
                sku if chance.random() < 0.9 else 0,
                [side + chance.randint(0, 6) for side in box],
                chance.random(),
            )
            for sku, box, _ in self.labels
            if sku < 2
        ]

    def size(self, upright):
        return (HEIGHT, WIDTH) if upright and self.orientation in TURNS else (WIDTH, HEIGHT)

    def boxes(self, which, upright):
        for sku, (x, y, width, height), score in getattr(self, which):
            (mask := Image.new("1", (WIDTH, HEIGHT))).paste(1, (x, y, x + width, y + height))
            if upright and self.orientation in TURNS:
                mask = mask.transpose(Image.Transpose[TURNS[self.orientation]])
            left, top, right, bottom = mask.getbbox()
            yield sku, [left, top, right - left, bottom - top], score


def results(shots, which, upright):
    return [
        {"image_id": shot.id, "file_name": f"{shot.stem}.jpg", "category_id": sku + 1, "bbox": box}
        | ({"score": score} if which == "guesses" else {})
        for shot in shots
        for sku, box, score in shot.boxes(which, upright)
    ]


def result_list(shots, which, upright):
    return {"model.json": [each | {"file_name": None} for each in results(shots, which, upright)]}


def coco(shots, which, upright):
    images = [
        {"id": shot.id, "file_name": f"{shot.stem}.jpg", "width": width, "height": height}
        for shot in shots
        for width, height in [shot.size(upright)]
    ]
    document = {"images": images, "categories": [{"id": id, "name": sku} for id, sku in enumerate(SKUS, 1)]}
    return {f"{which}.json": document | {"annotations": results(shots, which, upright)}}


def table(shots, which, upright):
    rows = [
        f"{each['file_name']},{SKUS[each['category_id'] - 1]},{str(each['bbox'])[1:-1]},{each['score']}"
        for each in results(shots, which, upright)
    ]
    return {"model.csv": "\n".join(["image,sku,x,y,w,h,score", *rows]).encode()}


def yolo(shots, which, upright):
    files = {"classes.txt": "\n".join(SKUS).encode()}
    for shot in shots:
        across, down = shot.size(upright)
        files[f"{shot.stem}.txt"] = "\n".join(
            f"{sku} {(x + w / 2) / across} {(y + h / 2) / down} {w / across} {h / down}"
            + f" {score}" * (which == "guesses")
            for sku, (x, y, w, h), score in shot.boxes(which, upright)
        ).encode()
    return files


def voc(shots, which, upright):
    return {
        f"{shot.stem}.xml": (
            "<annotation><filename>{}.jpg</filename><size><width>{}</width><height>{}</height></size>".format(
                shot.stem, *shot.size(upright)
            )
            + "".join(
                f"<object><name>{SKUS[sku]}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
                f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
                for sku, (x, y, w, h), _ in shot.boxes(which, upright)
            )
            + "</annotation>"
        ).encode()
        for shot in shots
    }


def ultralytics(shots, which, upright):
    """It counts classes from 1. The last class is never guessed, so every number also fits from 0."""
    return {"model.json": results(shots, which, upright)}


def saved(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return folder


def figures(method):
    """Shares of a size do not come back to the last bit."""
    return json.loads(json.dumps(method | {"name": ""}), parse_float=lambda text: round(float(text), 6))


@pytest.mark.parametrize(
    ("labels", "labels_upright", "guesses", "guesses_upright"),
    [
        (coco, False, result_list, False),
        (coco, True, result_list, True),
        (coco, False, coco, True),
        (coco, True, coco, False),
        (coco, False, yolo, False),
        (voc, False, table, False),
        (voc, False, yolo, False),
        (yolo, True, coco, False),
        (yolo, True, ultralytics, True),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_outside_predictions_score_as_in_eval(
    site, tmp_path, seed, labels, labels_upright, guesses, guesses_upright
):
    chance = random.Random(seed)
    shots = [Shot(chance, number) for number in range(6)]
    truth = labels(shots, "labels", labels_upright) | {f"{s.stem}.jpg": jpeg(s.orientation) for s in shots}
    theirs = guesses(shots, "guesses", guesses_upright)
    folder = saved(tmp_path / "truth", truth)
    expected = evaluate(folder, saved(tmp_path / "model", theirs), images=folder)

    dataset = site.dataset(truth)
    (scored,) = site.comparison(dataset, site.predictions(dataset, theirs)).record["methods"]
    assert figures(scored) == figures(expected.methods[0].model_dump(mode="json"))
    unturned = evaluate(*coco(shots, "labels", False).values(), coco(shots, "guesses", False))
    assert scored["ap50"] == pytest.approx(unturned.methods[0].ap50) and scored["ap50"] > 0.1


def test_runs_of_one_name_go_from_the_oldest_so_that_a_gain_reads_as_a_gain(site):
    shots = [Shot(random.Random(0), 0)]
    dataset = site.dataset(coco(shots, "labels", True) | {"shot0.jpg": jpeg(shots[0].orientation)})
    right = results(shots, "labels", True)
    old, other, new = (
        site.predictions(dataset, {"model.json": right[:found]}, name)
        for found, name in ((1, ""), (2, "model (2)"), (3, ""))
    )
    summary = site.comparison(dataset, new, other, old)
    assert [(each["name"], each["tp"]) for each in summary.record["methods"]] == [
        ("model", 1),
        ("model (2)", 2),
        ("model (3)", 3),
    ]
    assert summary.added == [site.read(get_run, id).created for id in (old, other, new)]


def three_splits(layout, pictures, labels):
    files = {"Shop/README.roboflow.txt": b"About"}
    for number, split in enumerate(["train", "valid", "test"]):
        shot = Shot(random.Random(0), number)
        shot.stem, shot.orientation = f"shot{number}_jpg.rf.0a1b", 1
        files["Shop/" + pictures.format(split=split, name=f"{shot.stem}.jpg")] = jpeg()
        for name, data in layout([shot], "labels", True).items():
            files["Shop/" + (name if name == "classes.txt" else labels.format(split=split, name=name))] = data
    return files


@pytest.mark.parametrize(
    ("layout", "pictures", "labels"),
    [
        (coco, "{split}/{name}", "{split}/_annotations.coco.json"),
        (coco, "{split}2017/{name}", "annotations/instances_{split}2017.json"),
        (voc, "{split}/{name}", "{split}/{name}"),
        (yolo, "{split}/images/{name}", "{split}/labels/{name}"),
    ],
)
def test_one_split_of_a_folder_is_read_by_its_name(site, layout, pictures, labels):
    files, shot = three_splits(layout, pictures, labels), Shot(random.Random(0), 0)
    for split, name in (("Test", "shot2"), ("val", "shot1")):
        (image,) = site.items(id := site.dataset(files, split=split))
        assert name in image.name and [each.sku for each in image.content.labels] == [
            SKUS[sku] for sku, _, _ in shot.labels
        ]
        assert any(split.lower() in each for each in site.read(get_summary, id).warnings)
    with pytest.raises(InputError, match=r"'holdout' names no set of labels.*train.*valid"):
        site.dataset(files, split="holdout")


@pytest.mark.parametrize(
    ("layout", "pictures", "labels"),
    [(voc, "{split}/{name}", "{split}/{name}"), (yolo, "{split}/images/{name}", "{split}/labels/{name}")],
)
def test_a_folder_that_was_read_whole_says_so_and_offers_its_splits(site, layout, pictures, labels):
    whole = site.dataset(three_splits(layout, pictures, labels))
    summary = site.read(get_summary, whole)
    assert "1 of the 3 images are in a training folder" in summary.warnings[0]
    test, _, valid = summary.splits
    first = site.done(read_split(site.workspace, "kim", whole, test))
    assert len(site.items(whole)) == 3
    delete_run(site.workspace, whole)
    second = site.done(read_split(site.workspace, "kim", first, valid))
    assert [[each.name[:5] for each in site.items(id)] for id in (first, second)] == [["shot2"], ["shot1"]]
    assert site.read(get_run, second).name == f"Shop, {valid}"


@pytest.mark.parametrize("layout", [voc, yolo])
@pytest.mark.parametrize("part", ["Shop", "Shop/train"])
def test_splits_and_file_names_are_not_taken_for_a_catalogs_skus(tmp_path, layout, part):
    saved(tmp_path, three_splits(layout, "{split}/{name}", "{split}/{name}"))
    sources = find_sources([tmp_path / part], None, None, 8, [])
    assert {each.sku for each in sources} == {SKUS[sku] for sku, _, _ in Shot(random.Random(0), 0).labels}
