import io
from types import SimpleNamespace

from PIL import Image

from twicelook.workspace.photos.downloads import ready_file
from twicelook.workspace.photos.outputs import ready_outputs
from twicelook.workspace.store.records import Content, Output


def test_a_stored_ready_photo_leaves_without_its_private_metadata():
    plain, stored = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (16, 16), "red").save(plain, "JPEG")
    Image.new("RGB", (16, 16), "red").save(stored, "JPEG", comment="My address")
    workspace = SimpleNamespace(blobs={"run": {"sha": stored.getvalue() + b"video"}}.get)
    item = SimpleNamespace(run="run", content=SimpleNamespace(pictures={"ready": "sha"}))
    assert ready_file(workspace, item) == plain.getvalue()


def test_a_tiff_that_an_older_release_stored_leaves_as_a_png_under_that_name():
    Image.new("RGB", (16, 16), "red").save(stored := io.BytesIO(), "TIFF", artist="My name")
    output = Output(verdict="pass", stem="mug", suffix=".TIF", picture="ready")
    content = Content(pictures={"ready": "sha"}, outputs={"amazon": output})
    item = SimpleNamespace(run="run", content=content, pending=False, verdict="pass")
    data = ready_file(SimpleNamespace(blobs={"run": {"sha": stored.getvalue()}}.get), item)
    assert Image.open(io.BytesIO(data)).format == "PNG" and b"My name" not in data
    assert ready_outputs(item)["amazon"].name == "mug.png"
