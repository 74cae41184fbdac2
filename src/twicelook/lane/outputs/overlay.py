"""One frame as a lane saw it: zones, boxes and names on the picture, and the bill beside it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from twicelook.checkout.prices import Bill
from twicelook.core.arrays import Pixels, resize
from twicelook.lane.live.events import BasketEvent, FindingEvent, LaneItem
from twicelook.lane.records import TITLES
from twicelook.lane.zones import Zone

Colour = tuple[int, int, int]
_SURE, _UNSURE, _ALERT = (53, 208, 127), (255, 176, 32), (255, 120, 110)
_INK, _MUTED, _PANEL = (240, 240, 240), (160, 166, 176), (24, 26, 31)
_ZONES = {"ignore": _MUTED, "scan": (61, 155, 255), "bag": (200, 130, 255)}
LONG_SIDE, _LEAST_HEIGHT = 1280, 480  # of the picture; a lower one leaves no room for the bill
_PANEL_WIDTH, _MARGIN, _ROW, _SIZE = 340, 16, 24, 16  # pixels
_MOST_FINDINGS = 4


@dataclass(frozen=True)
class Scene:
    size: tuple[int, int]
    """Of the frame that the boxes are in."""
    time: float
    items: Sequence[LaneItem]
    basket: BasketEvent
    findings: Sequence[FindingEvent]
    zones: Sequence[Zone]


class Overlay:
    def __init__(self) -> None:
        self._font, self._letter = cv2.FontFace("sans"), cache(self._nearest_letter)

    def draw(self, pixels: Pixels, scene: Scene) -> Pixels:
        zoom = min(LONG_SIDE / max(scene.size), max(1, _LEAST_HEIGHT / scene.size[1]))
        width, height = (max(2, round(side * zoom / 2) * 2) for side in scene.size)
        picture = resize(pixels, width, height).copy()
        labels = []
        for zone in scene.zones:
            points = np.array(zone.points)
            corners = np.rint(points * (zoom if points.max() > 1 else (width, height))).astype(np.int32)
            cv2.polylines(picture, [corners], True, _ZONES[zone.kind], 2, cv2.LINE_AA)
            left, top = corners[corners.sum(1).argmin()].tolist()
            labels.append((zone.name or zone.kind, left, top, _ZONES[zone.kind]))
        for item in scene.items:
            if item.bbox:
                box, (name, colour) = [round(each * zoom) for each in item.bbox], _shown(item)
                cv2.rectangle(picture, box, colour, 2)
                labels.append((name, box[0], box[1] - _ROW, colour))
        taken: list[tuple[int, int, int]] = []
        for label in labels:
            taken.append(self._label(picture, *label, taken))
        panel = self._panel(scene, max(height, _LEAST_HEIGHT))
        return np.hstack([np.pad(picture, ((0, len(panel) - height), (0, 0), (0, 0))), panel])

    def _label(
        self, picture: Pixels, text: str, x: int, y: int, colour: Colour, taken: list[tuple[int, int, int]]
    ) -> tuple[int, int, int]:
        """It moves clear of the labels before it. Gives its left, top and right."""
        text = self._fitted(text, picture.shape[1] // 2)
        width = self._width(text) + 10
        left, wanted = max(0, min(x, picture.shape[1] - width)), max(0, min(y, len(picture) - _ROW))
        in_the_way = [top for start, top, end in taken if start < left + width and left < end]
        rows = (wanted + step * (_ROW + 1) for step in (0, -1, -2, -3, 1, 2, 3))
        top = next((at for at in rows if at >= 0 and all(abs(at - o) >= _ROW for o in in_the_way)), wanted)
        before = picture.copy() if top != wanted else picture
        cv2.line(picture, (left, top), (left, wanted + _ROW), colour, 1)
        for start, at, end in taken:  # the line back to its corner passes behind them
            picture[at : at + _ROW, start:end] = before[at : at + _ROW, start:end]
        cv2.rectangle(picture, (left, top, width, _ROW), colour, cv2.FILLED)
        self._write(picture, text, left + 5, top, (0, 0, 0))
        return left, top, left + width

    def _panel(self, scene: Scene, height: int) -> Pixels:
        basket, room = scene.basket, (height - 2 * _MARGIN) // _ROW
        findings = [row for each in scene.findings[-_MOST_FINDINGS:] for row in _finding_rows(each, basket)]
        title = f"Transaction {basket.transaction}" if basket.transaction else f"Sale {basket.sale_number}"
        rows = [
            (title + ", ended" * basket.ended, f"{scene.time:.1f} s", _MUTED),
            *_bill_rows(basket.sale, room - len(findings) - 2),
            ("", "", _INK),
            *findings,
        ]
        panel = np.full((height, _PANEL_WIDTH, 3), _PANEL, np.uint8)
        for number, (left, right, colour) in enumerate(rows):
            top, right_at = _MARGIN + number * _ROW, _PANEL_WIDTH - _MARGIN - self._width(right)
            self._write(panel, self._fitted(left, right_at - _MARGIN - 8), _MARGIN, top, colour)
            self._write(panel, right, right_at, top, colour)
        return panel

    def _write(self, picture: Pixels, text: str, left: int, top: int, colour: Colour) -> None:
        if text:
            cv2.putText(picture, text, (left, top + _SIZE + 1), colour, self._font, _SIZE, 500)

    def _width(self, text: str) -> int:
        return cv2.getTextSize((0, 0), text, (0, 0), self._font, _SIZE, 500)[2] if text else 0

    def _nearest_letter(self, letter: str) -> str:
        """OpenCV draws a question mark for what its font lacks. Without its accents, a letter still reads."""
        if not letter.isprintable():
            return " "
        own, mark = np.zeros((2, _ROW, 2 * _ROW, 3), np.uint8)
        self._write(own, letter, 0, 0, _INK)
        self._write(mark, "?", 0, 0, _INK)
        return unicodedata.normalize("NFD", letter)[0] if np.array_equal(own, mark) else letter

    def _fitted(self, text: str, width: int) -> str:
        text = "".join(map(self._letter, unicodedata.normalize("NFC", text[:100])))
        while len(text) > 1 and (own := self._width(text)) > width:
            text = text[: max(0, min(len(text) - 2, len(text) * width // own))] + "…"
        return text


def _shown(item: LaneItem) -> tuple[str, Colour]:
    if not item.counted:
        return "not counted", _MUTED
    return (item.sku, _SURE) if item.sure else (f"{item.sku}?", _UNSURE)


def _bill_rows(bill: Bill, room: int) -> list[tuple[str, str, Colour]]:
    rows = [
        (f"{line.quantity} x {line.sku}", "" if line.amount is None else f"{line.amount:,}", _INK)
        for line in bill.lines
    ]
    if len(rows) > room - 1:
        rows[room - 2 :] = [(f"and {len(rows) - room + 2} more", "", _MUTED)]
    if bill.lines and all(line.amount is None for line in bill.lines):
        return [*rows, ("Items, with no prices", str(sum(line.quantity for line in bill.lines)), _MUTED)]
    total = f"{bill.total:,} {bill.currency or ''}".strip()
    return [*rows, ("Total", total, _SURE) if bill.complete else ("Total, incomplete", total, _UNSURE)]


def _finding_rows(finding: FindingEvent, basket: BasketEvent) -> list[tuple[str, str, Colour]]:
    colour = {"matched": _SURE, "cannot_tell": _MUTED}.get(finding.kind, _ALERT)
    about = " as ".join(dict.fromkeys(filter(None, [finding.seen, finding.scanned])))
    sale = "" if finding.sale_number == basket.sale_number else f"sale {finding.sale_number}"
    return [(TITLES[finding.kind], f"{finding.occurred:.1f} s", colour), (f"   {about}", sale, _INK)]
