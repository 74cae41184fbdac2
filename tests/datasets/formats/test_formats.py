import pytest

from twicelook import TwicelookError, evaluate
from twicelook.datasets.formats.registry import read_dataset

YOLO = "0 0.2 0.25 0.2 0.3\n1 0.65 0.7 0.3 0.4\n"
YAML = "names: [tea, rice]\n"
EDGES = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"


def voc(origin=0, extra=""):
    return (
        "<annotation><filename>old name.jpg</filename><size><width>200</width><height>100</height></size>"
        f"<object><name>tea</name><part><name>lid</name>{EDGES.format(1, 1, 5, 5)}</part>"
        f"{EDGES.format(20 + origin, 10 + origin, 60, 40)}</object>"
        f"<object><name>rice</name>{extra}{EDGES.format(100 + origin, 50 + origin, 160, 90)}</object>"
        "</annotation>"
    )


def cvat(tea, rice='<polygon label="rice" points="100,50;160,70;120,90"/>'):
    return (
        f'<annotations><image id="0" name="a.jpg" width="200" height="100">{tea}{rice}</image></annotations>'
    )


SAME_BOXES = {
    "yolo": {"data.yaml": YAML, "labels/a.txt": YOLO},
    "yolo from Windows": {
        "classes.txt": "\ufefftea\r\nrice\r\n",
        "A.TXT": "\ufeff" + YOLO.replace("\n", "\r\n\r\n"),
    },
    "yolo with scores": {"obj.names": "tea\nrice", "a.txt": YOLO.replace("\n", " 0.8\n"), "._a.txt": b"\xff"},
    "yolo with decimal commas": {"data.yaml": YAML, "a.txt": YOLO.replace(".", ",")},
    "yolo polygons": {"data.yaml": YAML, "a.txt": "0 .1 .1 .3 .2 .2 .4 .9\n1 .5 .5 .8 .5 .8 .9 .5 .9 .7"},
    "roboflow splits": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\nnames: {0: tea, 1: rice}",
        "README.roboflow.txt": "Exported",
        "valid/labels/a.txt": YOLO,
        "train/labels/b.txt": YOLO,
    },
    "ultralytics splits": {
        "shop.yaml": f"path: /moved/away\ntrain: images/train\nval: images/val\n{YAML}",
        "images/val/a.jpg": (200, 100, 1),
        "labels/val/a.txt": YOLO,
        "labels/train/b.txt": YOLO,
    },
    "a split that is a list": {
        "data.yaml": f"val: val.txt\n{YAML}",
        "val.txt": "data/images/a.jpg\n",
        "labels/a.txt": YOLO,
        "labels/b.txt": YOLO,
    },
    "voc": {"Annotations/a.xml": voc(), "ImageSets/Main/cat_train.txt": "a 1"},
    "cvat": {"annotations.xml": cvat('<box label="tea" xtl="20" ytl="10" xbr="60" ybr="40"/>')},
    "cvat rotated": {"a.xml": cvat('<box label="tea" xtl="25" ytl="5" xbr="55" ybr="45" rotation="90"/>')},
    "cvat ellipse and mask": {
        "a.xml": cvat(
            '<ellipse label="tea" cx="40" cy="25" rx="20" ry="15"/>',
            '<mask label="rice" left="100" top="50" width="60" height="40"/><points label="x" points="1,1"/>',
        )
    },
    "csv corners": {
        "a.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        "a.jpg,200,100,tea,20,10,60,40\na.jpg,200,100,rice,100,50,160,90"
    },
    "csv sizes": {
        "a.csv": "Boxes\n\nImage;SKU;X;Y;Width;Height\na;Tea;20;10;40,0;30\n;;\na;Rice;100;50;60;40"
    },
    "csv corners and sizes": {
        "a.csv": "image,label,x1,y1,x2,y2,width,height\na,tea,20,10,60,40,40,30\na,rice,100,50,160,90,60,40"
    },
    "csv from pandas": {
        "a.csv": ',image_id,bbox,class,name\n0,a,"[20, 10, 40, 30]",5,tea\n1,a,"[100, 50, 60, 40]",3,rice'
    },
    "csv centres": {"a.tsv": "file\tlabel\tcx\tcy\tw\th\na\ttea\t.2\t.25\t.2\t.3\na\trice\t.65\t.7\t.3\t.4"},
}


@pytest.mark.parametrize("layout", SAME_BOXES)
def test_every_layout_gives_the_same_boxes_as_truth_and_as_predictions(write, labels, tmp_path, layout):
    for name, content in SAME_BOXES[layout].items():
        write(f"set/{name}", content)
    for truth, predictions in ((labels, tmp_path / "set"), (tmp_path / "set", labels)):
        (method,) = evaluate(truth, {"m": predictions}, iou=0.9999).methods
        assert (method.tp, method.fp, method.fn) == (2, 0, 0)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("txt-xywh", "tea 0.9 20 10 40 30"),
        ("txt-xyxy", "tea 0.9 20 10 60 40"),
        ("txt-cxcywh", "tea 0.99 0.2 0.25 0.2 0.3"),
    ],
)
def test_a_score_in_the_second_column_must_be_declared(write, labels, format, text):
    folder = write("found/a.txt", text).parent
    with pytest.raises(TwicelookError, match=f"--format {format}"):
        evaluate(labels, folder)
    assert evaluate(labels, folder, format=format, iou=0.9999).methods[0].tp == 1


def test_voc_is_read_as_written_unless_it_counts_from_one(write, labels):
    truth = write("a.xml", voc(origin=1))
    assert evaluate(truth, {"m": labels}, format="voc-1based", iou=1).methods[0].tp == 2
    assert "--format voc-1based" in evaluate(truth, {"m": labels}).warnings[-1]


def test_difficult_products_count_unless_they_are_to_be_ignored(write, labels):
    truth = write("a.xml", voc(extra="<difficult>1</difficult>"))
    assert evaluate(truth, {"m": labels}).methods[0].tp == 2
    (method,) = evaluate(truth, {"m": labels}, ignore_difficult=True).methods
    assert (method.tp, method.fp, method.cacc) == (1, 0, 1)


def test_cvat_tracks_become_frames(write):
    box = '<box frame="{}" outside="{}" xtl="1" ytl="2" xbr="11" ybr="22"/>'
    meta = "<start_frame>0</start_frame><stop_frame>2</stop_frame>"
    meta += "<original_size><width>64</width><height>48</height></original_size>"
    track = f'<track id="0" label="tea">{box.format(1, 0)}{box.format(2, 1)}</track>'
    dataset = read_dataset(
        write("v.xml", f"<annotations><meta><task>{meta}</task></meta>{track}</annotations>")
    )
    assert [image.name for image in dataset.images] == ["frame_000000", "frame_000001", "frame_000002"]
    assert (dataset.boxes.image.tolist(), dataset.boxes.xywh.tolist()) == ([1], [[1, 2, 10, 20]])


def test_only_notes_and_lists_are_passed_over_among_label_files(write):
    for name in ("README.dataset.txt", "train.txt", "license_plate_1.txt"):
        folder = write(f"set/{name}", YOLO).parent
    assert [image.name for image in read_dataset(folder).images] == ["license_plate_1"]


def test_names_that_yaml_would_take_for_values_stay_names(write):
    write("set/a.txt", YOLO)
    dataset = read_dataset(write("set/data.yaml", "names: [no, 007, 1.10]"))
    assert [category.name for category in dataset.categories] == ["no", "007", "1.10"]


RECORD = '[{"image_id": 7, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 0.5}, {"image_id": %s}]'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "p.json",
            RECORD % '7, "category_id": 1, "bbox": [NaN, 1, 5, 5], "score": 1',
            "p.json, record 2: .*NaN",
        ),
        ("p.json", RECORD % '7, "category_id": 1, "bbox": [1, 1, -5, 5], "score": 1', "record 2: .*negative"),
        ("p.json", RECORD % '7, "category_id": 1, "bbox": [1, 1, 5, 5]', "record 2: the score is missing"),
        ("p.json", RECORD % '7, "category_id": 1, "bbox": [1, 1, 5]', r"record 2 \(bbox\): expected four"),
        ("p.json", RECORD % '7, "bbox": [1, 1, 5, 5]', "record 2: .*category_id"),
        (
            "p.json",
            RECORD % '8, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 1',
            "record 2: image '8' is not",
        ),
        (
            "p.json",
            RECORD % '7, "category_id": 0, "bbox": [1, 1, 5, 5], "score": 1',
            "record 2: .*shifted by one",
        ),
        ("p.json", [{"image_id": 7, "category_id": 1, "bbox": [0.1, 0.1, 0.2, 0.3]}], "look normalised"),
        ("p.json", "", "it is empty"),
        ("p.json", '[{"image_id": 7,\n}]', "line 2"),
        ("p.json", "[" * 100_000, "nested too deeply"),
        ("p.json", {"boxes": []}, "not a COCO file"),
        ("p/a.txt", "0 40 25 40 30", "a.txt, line 1: these look like pixels"),
        ("p/a.txt", "\n0 0.5 0.5 nan 0.1", "a.txt, line 2: .*NaN"),
        ("p/a.txt", "0 0.5 0.5", "expected a class, then four numbers"),
        ("p/a.txt", YOLO, "Add --names"),
        ("p.csv", "image,class,x1,y1,x2,y2\na,tea,9,1,5,5", "line 2: .*negative"),
        ("p.csv", "image,class,area\na,tea,9", "needs columns"),
        ("p.xml", "<annotation><object>", "not valid XML"),
        ("p.xml", "<svg/>", "neither Pascal VOC nor CVAT"),
        ("p.xml", voc().replace("<xmax>60</xmax>", ""), "object 1: xmax is missing"),
        ("p.yaml", "nc: 3\n" + YAML, "nc: 3, but lists 2"),
        ("p.yaml", "names: [tea", "not valid YAML"),
        ("p.dat", "[]", "set --format"),
        ("p.zip", "PK", "Unpack"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(write, labels, name, content, cause):
    with pytest.raises(TwicelookError, match=cause):
        evaluate(labels, write(name, content))


def test_a_folder_with_two_kinds_of_file_needs_a_format(write, labels, tmp_path):
    write("p/a.xml", voc())
    write("p/results.json", [])
    with pytest.raises(TwicelookError, match="holds XML and JSON"):
        evaluate(labels, tmp_path / "p")
    assert evaluate(labels, tmp_path / "p", format="VOC").methods[0].tp == 2


@pytest.mark.parametrize(
    "export",
    [
        "coco_format_v2",
        "cvat_format",
        "imagenet_format",
        "openimages_format",
        "pascalvoc_format",
        "yolo_format",
    ],
)
def test_real_exports_of_one_label_set_agree(data, export):
    exports = data / "formats/annotations/gts"
    (method,) = evaluate(exports / "coco_format_v1", exports / export, iou=0.999, resamples=0).methods
    assert (method.tp, method.fp, method.fn) == (273, 0, 0)


def test_the_real_score_second_export_is_caught_twice(data):
    truth, found = data / "formats/annotations/gts/yolo_format", data / "formats/annotations/dets/rel_xywh"
    with pytest.raises(TwicelookError, match="second column"):
        evaluate(truth, found)
    assert "another list" in evaluate(truth, found, format="txt-cxcywh", resamples=0).warnings[-1]
    named = evaluate(truth, found, format="txt-cxcywh", names=data / "scoring/toy/voc.names", resamples=0)
    expected = evaluate(truth, found.with_name("coco_format"), resamples=0)
    assert named.methods[0].ap50 == pytest.approx(expected.methods[0].ap50)
