"""Records of numbers alone take a faster way in, which must read what the other reads."""

import json

import numpy as np
import pytest

from twicelook.datasets.formats import coco

CB = float(np.frombuffer(b"\x40" + b"\xcb" * 7, ">f8")[0])  # its bytes are MessagePack's mark of a number


@pytest.mark.parametrize("last_id", [3, 7.0, "7", -1, 2.5, 2**32 + 1, 2**60 + 1])
@pytest.mark.parametrize("last_has", [{}, {"iscrowd": 1}, {"area": 9}, {"file_name": "a.jpg"}, {"id": 1}])
@pytest.mark.parametrize("fields", [{"score": 0.5}, {"area": 4, "iscrowd": 0}])
def test_a_file_gives_what_its_records_give_in_memory(tmp_path, monkeypatch, fields, last_id, last_has):
    monkeypatch.setattr("twicelook.datasets.formats.coco_records._BATCH", 100)
    records = [
        {"image_id": id, "category_id": 9 - at % 3, "bbox": [CB, at, 2, 2.5], **fields}
        for at, id in enumerate([7, 0, 7, 5, 0, last_id])
    ]
    records[-1] |= last_has
    content = records if "score" in fields else {"annotations": records}
    (path := tmp_path / "a.json").write_text(json.dumps(content))
    read, expected = coco.read_coco(path), coco.coco_in_memory("a", content)
    assert (read.images, read.categories) == (expected.images, expected.categories)
    np.testing.assert_equal(vars(read.boxes), vars(expected.boxes))
