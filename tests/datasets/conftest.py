import io
import json

import PIL.Image
import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a scratch file: text, JSON data, or a picture from (width, height, orientation)."""

    def writer(name, content):
        if isinstance(content, tuple):
            exif, buffer = PIL.Image.Exif(), io.BytesIO()
            exif[0x0112] = content[2]
            PIL.Image.new("RGB", content[:2]).save(buffer, "JPEG", exif=exif)
            content = buffer.getvalue()
        elif not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return writer


@pytest.fixture
def labels():
    """One 200 by 100 image with tea at (20, 10, 40, 30) and rice at (100, 50, 60, 40)."""
    return {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 1, "name": "tea"}, {"id": 2, "name": "rice"}],
        "annotations": [
            {"id": 0, "image_id": 7, "category_id": 1, "bbox": [20, 10, 40, 30]},
            {"id": 0, "image_id": 7, "category_id": 2, "bbox": [100, 50, 60, 40]},
        ],
    }
