"""Named polygons on a lane's picture: what to ignore, where items are scanned, and where they are bagged."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from os import PathLike
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from twicelook.core.arrays import Mask
from twicelook.core.errors import InputError
from twicelook.core.files import read_text, to_path
from twicelook.lane.tracking.tracks import Step, Tracklet
from twicelook.vision.flow import distance, middle_of, part_of, size_of
from twicelook.vision.masks import Window

_Coordinate = Annotated[float, Field(ge=0, le=10**5)]
_UNSEEN = 0.75  # seconds in which a hand can take a product to the scanner and back


class Zone(BaseModel):
    name: Annotated[str, Field(max_length=200)] = ""
    kind: Annotated[Literal["ignore", "scan", "bag"], BeforeValidator(lambda kind: str(kind).strip().lower())]
    points: Annotated[list[tuple[_Coordinate, _Coordinate]], Field(min_length=3, max_length=200)]
    """In shares of the frame, or in pixels if any is above 1."""


_ZONES = TypeAdapter[list[Zone]](Annotated[list[Zone], Field(max_length=100)])


def read_zones(zones: str | PathLike[str] | Iterable[Any] | None) -> list[Zone]:
    """From a JSON file, or from a list of zones."""
    where = "The zones"
    listed: Any = zones or []
    try:
        if zones and isinstance(zones, str | PathLike):
            where = str(path := to_path(zones))
            listed = from_json(read_text(path))
        listed = listed.get("zones") if isinstance(listed, dict) else listed
        return _ZONES.validate_python(listed)
    except ValidationError as error:
        place, cause = error.errors()[0]["loc"], error.errors()[0]["msg"]
        which = f"zone {int(place[0]) + 1}, {place[1] if place[1:] else 'itself'}" if place else "zones"
        raise InputError(f"{where}: {which}: {cause}.") from None
    except ValueError as error:
        raise InputError(f"{where} is not JSON: {error}.") from None


class ZoneMap:
    """The zones of each kind as a mask of the tracker's picture, which shows a window of the frame."""

    def __init__(self, zones: Sequence[Zone], size: tuple[int, int], window: Window, like: Mask) -> None:
        self.ignore, self.scan, self.bag = np.zeros((3, *like.shape[:2]), np.uint8)
        for zone in zones:
            points = np.multiply(zone.points, size if np.max(zone.points) <= 1 else 1) - window[:2]
            corners = np.rint(points * like.shape[1] / window.width).astype(np.int32)
            cv2.fillPoly(getattr(self, zone.kind), [corners], 255)

    def has_bypassed(self, unit: Sequence[Tracklet], track: Tracklet) -> bool:
        """Notes when one of a unit's tracks reaches a bag zone. True then, if it went round the scanner."""
        if any(each.bagged for each in unit) or not self._in_bag(track.trail[-1]):
            return False
        trail = [step for each in unit for step in each.trail]
        track.bagged, track.bypassed = True, self._keeps_clear(trail, unit[0].entry is not None)
        return track.bypassed

    def _in_bag(self, step: Step) -> bool:
        return bool(part_of(self.bag, np.tile(middle_of(step.box), 2)).any())

    def _keeps_clear(self, trail: Sequence[Step], entered: bool) -> bool:
        """Only a trail that was seen all the way can."""
        if not self.scan.any() or self._in_bag(trail[0]):
            return False
        swept = np.zeros_like(self.scan)
        for a, b in pairwise(trail):
            if b.time > a.time + _UNSEEN and distance(a.box, b.box) > 1:
                return False
            ends = (middle_of(each.box).astype(int).tolist() for each in (a, b))
            cv2.line(swept, *ends, 255, max(1, round(size_of(b.box))))  # type: ignore[call-overload]
        # One that was first seen between the scanner and the bag may have come from the scanner.
        to_bag = cv2.distanceTransform(~self.bag, cv2.DIST_L2, 3)
        before_scanner = part_of(to_bag, trail[0].box).mean() > to_bag[self.scan > 0].mean()
        return bool(entered or before_scanner) and not (swept & self.scan).any()
