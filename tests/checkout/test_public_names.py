import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from twicelook import detect, enrol
from twicelook.media import encode_jpeg

USER = "Jane O'Doe"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / USER / "my shop").mkdir(parents=True)
    monkeypatch.setattr(Path, "home", lambda: folder.parent)  # HOME would move the cache of weights too
    (folder / "frame.jpg").write_bytes(encode_jpeg(np.full((64, 64, 3), 128, np.uint8)))
    return folder.parent


@pytest.mark.parametrize("code", ["def find(pixels):\n    open(__file__ + '.pt')", "find = lambda _: []"])
def test_a_saved_result_holds_no_folder_of_the_user(home, tmp_path, code):
    (home / "my shop/own.py").write_text(code)
    pictures = [home / "my shop/frame.jpg", shutil.copy(home / "my shop/frame.jpg", tmp_path)]
    out, page = tmp_path / "out.json", tmp_path / "out.html"
    result = detect(pictures, method=f"{home}/my shop/own.py:find", out=out, overlays=page, jobs=1)
    assert (result.method, result.images[0].file_name) == ("own.py:find", "~/my shop/frame.jpg")
    assert ("own.py.pt" in out.read_text()) == ("open" in code)
    assert "Jane" not in out.read_text() + page.read_text()


def test_references_from_labels_with_absolute_paths_go_by_their_files_names(home, shop, counter):
    (picture := home / "my shop/shelf.jpg").write_bytes(encode_jpeg(counter(("Mango", 450, 320))))
    labels = {
        "images": [{"id": 1, "file_name": str(picture), "width": 900, "height": 640}],
        "categories": [{"id": 1, "name": "Mango"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [320, 190, 260, 260]}],
    }
    (home / "labels.json").write_text(json.dumps(labels))
    enrol(home / "catalog", home / "labels.json", images=picture.parent, jobs=1)
    result = detect(picture, method="foreground", catalog=home / "catalog", jobs=1)
    assert result.images[0].products[0].reference == "shelf.jpg#1"
    assert "Jane" not in json.dumps(result.coco())
