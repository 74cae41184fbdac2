"""The lane on the server's own camera, which is a server on loopback or a mock of OpenCV's capture."""

import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from twicelook import TwicelookError
from twicelook.media.cameras import devices
from twicelook.workspace.footage.lanes.registry import Lanes
from twicelook.workspace.store.folder import Workspace


@pytest.fixture
def lanes(tmp_path, monkeypatch):
    def start(source):
        monkeypatch.setenv("TWICELOOK_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("TWICELOOK_SOURCE", source)
        started = Lanes(Workspace.open())
        running.enter_context(started.running())
        return lambda: started.open_camera(None, "foreground", None)

    with ExitStack() as running:
        yield start


def test_the_workspaces_camera_trusts_the_certificate_and_says_why_it_stopped(
    lanes, changing_password, monkeypatch
):
    open_lane = lanes(changing_password.address)
    with pytest.raises(TwicelookError, match="not trusted"):
        open_lane()
    monkeypatch.setenv("TWICELOOK_CAMERA_CERTIFICATE", str(changing_password.file))
    lane = open_lane()
    assert lane.closed.wait(20)
    view = lane.view()
    assert view.size == (96, 64) and "401 Unauthorized" in view.failure and len(changing_password.asked) == 7


def test_the_workspace_names_a_missing_source_without_its_folder(lanes, tmp_path):
    with pytest.raises(TwicelookError, match=r"^a\.mp4 is not a file"):
        lanes(str(tmp_path / "a.mp4"))()


def test_on_macos_the_camera_is_asked_for_before_a_request_opens_it(capture, lanes, monkeypatch):
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(devices, "_ANSWER_GAP", 0)
    capture.asks, opened = 1, []
    open_lane = lanes("0")
    (request := threading.Thread(target=lambda: opened.append(open_lane()))).start()
    request.join()
    assert opened[0].state().camera and opened[0].failure is None
