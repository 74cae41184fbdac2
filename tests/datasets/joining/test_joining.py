import copy

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from twicelook import TwicelookError, evaluate

YOLO = "0 0.2 0.25 0.2 0.3\n1 0.65 0.7 0.3 0.4\n"


def with_image(labels, **fields):
    return copy.deepcopy(labels) | {"images": [labels["images"][0] | fields]}


def test_ids_may_be_zero_repeated_or_text_and_optional_fields_absent(write, labels):
    labels["images"][0]["id"] = "till-7"
    for annotation in labels["annotations"]:
        annotation["image_id"] = "till-7"
    results = [
        each | {"category_id": str(each["category_id"]), "score": "0.9"} for each in labels["annotations"]
    ]
    assert evaluate(write("truth.json", labels), write("p.json", results)).methods[0].ap == 1


def test_files_that_name_things_are_joined_by_name_and_not_by_id(labels):
    other = with_image(labels, id=1, file_name="C:\\shots\\A.PNG")
    other["categories"] = [{"id": 1, "name": "Rice"}, {"id": 2, "name": " TEA"}]
    for annotation in other["annotations"]:
        annotation.update(image_id=1, category_id=3 - annotation["category_id"])
    assert evaluate(labels, {"m": other}).methods[0].ap == 1
    with pytest.raises(TwicelookError, match=r"'b\.jpg' is not in the truth"):
        evaluate(labels, {"m": with_image(labels, file_name="b.jpg")})


def test_one_name_in_two_folders_needs_its_folder(labels):
    truth = with_image(labels, file_name="left/a.jpg")
    truth["images"].append({"id": 8, "file_name": "right/a.jpg"})
    assert evaluate(truth, {"m": with_image(labels, file_name="shop/left/a.jpg")}).methods[0].ap == 1
    with pytest.raises(TwicelookError, match="could be any of"):
        evaluate(truth, {"m": labels})


def test_two_images_with_one_id_are_refused(labels):
    labels["images"].append({"id": 7, "file_name": "b.jpg"})
    with pytest.raises(TwicelookError, match="share the id 7"):
        evaluate(labels, {"m": []})


def test_a_result_list_is_not_a_truth(labels):
    with pytest.raises(TwicelookError, match="cannot be the truth"):
        evaluate(labels["annotations"], {"m": labels})


def test_names_go_to_the_input_that_needs_them(write, labels):
    methods = {"yolo": write("yolo/a.txt", YOLO).parent, "list": labels["annotations"]}
    assert [each.ap for each in evaluate(labels, methods, names=write("n.txt", "tea\nrice")).methods] == [
        1,
        1,
    ]


def test_yolo_classes_counted_from_one_are_named_as_the_cause(write, labels):
    found = write("yolo/a.txt", "1 0.2 0.25 0.2 0.3\n2 0.65 0.7 0.3 0.4\n")
    with pytest.raises(TwicelookError, match=r"line 2: class 2 .* shifted by one"):
        evaluate(labels, found, names=write("n.txt", "tea\nrice"))


def test_yolo_on_both_sides_needs_no_sizes_but_has_no_size_figures(write):
    (method,) = evaluate(write("truth/a.txt", YOLO).parent, write("p/a.txt", YOLO).parent).methods
    assert (method.ap, method.ap_small) == (1, None)


def test_yolo_against_pixels_takes_sizes_from_the_pictures(write, labels, tmp_path):
    write("set/labels/a.txt", YOLO)
    results = [{"image_id": "a", "category_id": 0, "bbox": [20, 10, 40, 30], "score": 0.9}]
    with pytest.raises(TwicelookError, match="Add --images"):
        evaluate(tmp_path / "set", {"m": results})
    write("set/images/a.jpg", (100, 200, 6))
    write("set/images/empty counter.jpg", (200, 100, 1))
    result = evaluate(tmp_path / "set/labels", {"m": results})
    assert (result.images, result.methods[0].tp) == (2, 1)


def test_an_empty_folder_is_a_method_that_found_nothing(labels, tmp_path):
    result = evaluate(labels, tmp_path)
    assert (result.methods[0].recall, "no predictions" in result.warnings[0]) == (0, True)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_drawn_before_the_exif_rotation_are_turned_upright(write, labels, orientation):
    upright = with_image(labels, width=100, height=200)
    for annotation in upright["annotations"]:
        x, y, width, height = annotation["bbox"]
        mask = PIL.Image.new("L", (200, 100))
        mask.paste(255, (x, y, x + width, y + height))
        mask.getexif()[0x0112] = orientation
        left, top, right, bottom = PIL.ImageOps.exif_transpose(mask).getbbox()
        annotation["bbox"] = [left, top, right - left, bottom - top]
    with pytest.raises(TwicelookError, match="EXIF rotation"):
        evaluate(labels, {"m": upright})
    folder = write("pictures/a.jpg", (200, 100, orientation)).parent
    result = evaluate(labels, {"upright": upright, "list": labels["annotations"]}, images=folder)
    assert [method.ap for method in result.methods] == [1, 1]
    assert any("EXIF" in warning for warning in result.warnings)
    assert evaluate(upright, {"m": labels}, images=folder).methods[0].ap == 1


def test_predictions_on_resized_images_are_refused(labels):
    with pytest.raises(TwicelookError, match="640x640 here but 200x100"):
        evaluate(labels, {"m": with_image(labels, width=640, height=640)})


def test_arrays_in_memory_are_accepted(labels):
    results = [
        {
            "image_id": np.int64(7),
            "category_id": 1,
            "bbox": np.array([20, 10, 40, 30]),
            "score": np.float32(0.9),
        }
    ]
    assert evaluate(labels, {"m": results}).methods[0].tp == 1


def test_methods_with_one_file_name_are_told_apart(write, labels):
    paths = [write(name, []) for name in ("old/out.json", "new/out.json", "v1.5.json", "v1.5.json")]
    assert [each.name for each in evaluate(labels, paths).methods] == [
        "old/out",
        "new/out",
        "v1.5",
        "v1.5 (4)",
    ]
