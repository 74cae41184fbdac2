"""A YOLO detector that was exported to ONNX."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from twicelook.checkout.methods.outside import LOWEST_SCORE
from twicelook.datasets.names import read_names
from twicelook.errors import InputError
from twicelook.media import Floats, Pixels, resize
from twicelook.tables import read_bytes
from twicelook.vision.networks import Network

_SAME_PRODUCT = 0.6


class Yolo:
    """Reads the outputs of YOLOv5 (a row a box), v8 and later (a column a box), and of those without NMS."""

    def __init__(self, path: Path, names: Path | None) -> None:
        self._path, graph = path, read_bytes(path)
        try:
            self._network = Network(graph, {})
            session = self._network.session
            stated = yaml.load(
                session.get_modelmeta().custom_metadata_map.get("names", "{}"), yaml.BaseLoader
            )
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"{path} is not an ONNX model that can be run: {error!s:.150}") from error
        self._names = read_names(names) if names else stated if isinstance(stated, dict) else {}
        self._input = session.get_inputs()[0]
        if len(self._input.shape) != 4 or len(session.get_inputs()) > 1:
            raise InputError(f"{path} does not take one batch of pictures, as a YOLO model does.")

    def __call__(self, pixels: Pixels) -> list[dict[str, Any]]:
        rows, columns = (side if isinstance(side, int) else 640 for side in self._input.shape[2:])
        zoom = min(rows / len(pixels), columns / pixels.shape[1])
        fitted = resize(pixels, max(1, round(pixels.shape[1] * zoom)), max(1, round(len(pixels) * zoom)))
        top, left = (rows - len(fitted)) // 2, (columns - fitted.shape[1]) // 2
        canvas = np.full((rows, columns, 3), 114, np.uint8)
        canvas[top : top + len(fitted), left : left + fitted.shape[1]] = fitted
        batch = (canvas.transpose(2, 0, 1)[None] / 255).astype("f2" if "16" in self._input.type else "f4")
        corners, scores, classes = self._decoded(self._network(**{self._input.name: batch}))
        corners = ((corners - [left, top] * 2) / zoom).clip(0, pixels.shape[1::-1] * 2)
        boxes = np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]].tolist()
        kept = cv2.dnn.NMSBoxesBatched(boxes, scores.tolist(), classes.tolist(), LOWEST_SCORE, _SAME_PRODUCT)
        return [
            {"bbox": boxes[at], "score": scores[at], "label": self._names.get(str(classes[at]), classes[at])}
            for at in kept
        ]

    def _decoded(self, outputs: list[Floats]) -> tuple[Floats, Floats, Floats]:
        if outputs[0].ndim != 3 or min(outputs[0].shape[1:]) == 0:
            raise InputError(
                f"{self._path} gives an array of shape {outputs[0].shape}, unlike a YOLO detector."
            )
        table = outputs[0][0].astype(float)
        # A model that segments adds the weights of its masks' prototypes to each box.
        extra = outputs[1].shape[1] if len(outputs) > 1 and outputs[1].ndim == 4 else 0
        count = len(self._names)
        by_column = len(table) == 4 + count + extra if count else len(table) < table.shape[1]
        table = table.T if by_column else table
        table = table[:, : table.shape[1] - extra]
        final = table.shape[1] == 6 and (table[:, 5] % 1 == 0).all() and (table[:, 2:4] >= table[:, :2]).all()
        if final and not by_column and (count != 1 or not table[:, 5].any()):
            return table[:, :4], table[:, 4], table[:, 5].astype(int)
        chances = table[:, 4:] if by_column else table[:, 5:] * table[:, 4:5]
        if chances.shape[1] != (count or max(1, chances.shape[1])):
            raise InputError(f"{self._path} gives an array of shape {outputs[0].shape}: not {count} classes.")
        likely = chances.max(axis=1) >= LOWEST_SCORE
        centres, sizes, chances = table[likely, :2], table[likely, 2:4], chances[likely]
        return np.c_[centres - sizes / 2, centres + sizes / 2], chances.max(axis=1), chances.argmax(axis=1)
