"""Cameras that are plugged into this machine: by number, or on Linux by their device."""

import os
import re
import sys
import threading
import time
from functools import partial

import cv2

from twicelook.media.streams import Frames, RawFrame, Reader, UnreachableError

_DEVICE = re.compile(r"/dev/(video\d+|v4l/by-(id|path)/[^/]+)")
_SIZE = 1280, 720
_ANSWER_TRIES, _ANSWER_GAP = 20, 1.0  # a person has so many seconds to allow the camera


def is_device(source: str) -> bool:
    """Also a link to a device, such as udev makes."""
    return _is_number(source) or any(map(_DEVICE.fullmatch, (source, os.path.realpath(source))))


def _is_number(source: str) -> bool:
    return source.isdecimal() and len(source) < 5


def device_reader(source: str) -> Reader:
    ask_permission(source, _ANSWER_TRIES)
    return partial(_frames, source)


def ask_permission(source: str, tries: int = 1) -> None:
    """macOS asks whether a program may use the camera only if its main thread opens one.

    OpenCV does not wait for the answer, and the camera opens once that is yes.
    """
    if (
        _is_number(source)
        and sys.platform == "darwin"
        and threading.current_thread() is threading.main_thread()
    ):
        for left in reversed(range(tries)):
            allowed = (camera := _open(source)).isOpened()
            camera.release()
            if allowed or not left:
                return
            time.sleep(_ANSWER_GAP)


def _open(source: str) -> cv2.VideoCapture:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # or it warns at every try
    return cv2.VideoCapture(int(source)) if _is_number(source) else cv2.VideoCapture(source, cv2.CAP_V4L2)


def _frames(source: str) -> Frames:
    camera = _open(source)
    try:
        # Over USB, most cameras reach their full rate at this size only as JPEG.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, _SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, _SIZE[1])
        while (read := camera.read())[0]:
            yield RawFrame.of(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
    finally:
        camera.release()
    raise UnreachableError(
        f"Camera {source.rpartition('/')[2]} gives no picture. "
        "Is it connected and free of other programs, and may this one use it?"
    )
