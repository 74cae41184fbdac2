"""What the workspace says of bad uploads, and the types that it serves its scripts with."""

import io
import json
import mimetypes

import numpy as np
import pytest
from fastapi.testclient import TestClient

from twicelook.core.errors import TwicelookError
from twicelook.media import encode_jpeg
from twicelook.web.app import create_app
from twicelook.workspace.checkout.label_reading import add_labelled
from twicelook.workspace.footage.clips import add_footage
from twicelook.workspace.intake.uploads import Submission
from twicelook.workspace.jobs.kinds import JOBS
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.records import Settings
from twicelook.workspace.store.runs import get_run
from twicelook.workspace.wording import for_pages

PICTURE = encode_jpeg(np.full((48, 64, 3), 128, np.uint8))
VOC = "<annotation><size><width>wide</width></size></annotation>"


@pytest.fixture
def home(tmp_path):
    return Workspace.open(tmp_path / "home")


def sent(files):
    return [
        (name, io.BytesIO(data if isinstance(data, bytes) else data.encode())) for name, data in files.items()
    ]


def refusal(call, *arguments):
    with pytest.raises(TwicelookError) as raised:
        call(*arguments)
    return for_pages(raised.value.message)


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"shop/truth.json": "{"}, "shop/truth.json is not valid JSON"),
        (
            {"shop/labels/a.txt": "0 1", "shop/images/a.jpg": PICTURE},
            "shop/labels/a.txt, line 1: expected a class",
        ),
        (
            {"labels/a.txt": "0 .9 20 20 9 9", "images/a.jpg": PICTURE},
            "labels/a.txt, line 1: these look like pixels",
        ),
        ({"shop/data.yaml": "names: [", "shop/labels/a.txt": ""}, "shop/data.yaml is not valid YAML"),
        ({"a.xml": VOC}, "a.xml: width is 'wide'"),
        ({"a.csv": "colour\nred"}, "a.csv has no"),
        ({"a.json": json.dumps([{"image_id": 1}])}, "a.json, record 1"),
    ],
)
def test_a_job_calls_an_uploaded_file_by_its_senders_name(home, files, start):
    id = add_labelled(home, "dataset", Submission("kim", sent(files)))
    with home.reading() as db:
        message = refusal(JOBS["dataset"].prepare, home, get_run(db, id))
    assert message.startswith(start) and "--" not in message and "home" not in message, message


@pytest.mark.parametrize(
    "log", ["time,thing\n1,Mint\n", "time,sku\n01/02/2027 10:00,Mint\n", "", b"\xff\xfe\xfa"]
)
def test_a_refused_log_is_called_by_its_name_and_no_flag_is_named(home, log):
    clip, settings = sent({"a.mp4": "never read"}), Settings(method="foreground")
    message = refusal(
        add_footage, home, Submission("kim", clip, "", settings, {"scans": sent({"till.csv": log})})
    )
    assert message.startswith("till.csv") and "--" not in message and "home" not in message, message


@pytest.mark.parametrize(
    "files",
    [
        {"refs/notes.txt": "words"},
        {"catalog.sqlite": "words"},
        {"refs/truth.json": "{"},
        {"Mint/1.jpg": "words"},
    ],
)
def test_a_catalog_that_cannot_be_made_is_not_named_by_its_path(home, models, files):
    id = add_labelled(home, "catalog", Submission("kim", sent(files)))
    with home.reading() as db:
        run = get_run(db, id)
    message = refusal(JOBS["catalog"].prepare, home, run)
    assert "--" not in message and home.home.parent.name not in message, message


def test_a_store_that_cannot_be_written_is_not_named_by_its_path(home):
    (home.home / "blobs").write_text("in the way")
    assert str(home.home) not in refusal(
        add_labelled, home, "dataset", Submission("kim", sent({"a.jpg": PICTURE}))
    )


def test_scripts_are_served_as_javascript_where_the_system_calls_them_text(home, monkeypatch):
    mimetypes.guess_type("a.js")  # which reads the system's tables
    for suffix in (".js", ".css", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("a.js")[0] == "text/plain"
    client = TestClient(create_app(home, "kim", ["testserver"]))
    kinds = [
        client.get(f"/static/{name}").headers["content-type"] for name in ("app.js", "app.css", "icon.svg")
    ]
    assert [kind.partition(";")[0] for kind in kinds] == ["text/javascript", "text/css", "image/svg+xml"]
