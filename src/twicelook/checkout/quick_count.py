"""The agent's quick tools alone, for video: the next frame is a cheaper second opinion than SAM 2."""

from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame
from twicelook.checkout.methods.neural import spotted
from twicelook.checkout.regrouping import regrouped
from twicelook.checkout.weighing import concluded


def quick_count(frame: Frame) -> list[Detection]:
    held = spotted(frame)
    return concluded(frame, regrouped(frame, held) if frame.catalog else held)
