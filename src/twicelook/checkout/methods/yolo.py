"""A YOLO or RT-DETR detector that was exported to ONNX."""

import re
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from twicelook.checkout.methods.own_model import LOWEST_SCORE
from twicelook.checkout.methods.suppression import suppress_rotated, suppress_upright
from twicelook.checkout.methods.yolo_metadata import BOX_TASKS, Export
from twicelook.core.arrays import Floats, Pixels
from twicelook.core.boxes import Boxes
from twicelook.core.errors import Advice, InputError
from twicelook.datasets.formats.names import read_names
from twicelook.models.runtime import OnnxModel

_PADDING = 114  # the grey that YOLO models are trained with
_ROUNDING = 1e-3  # by which a runtime's sigmoid may leave the range from 0 to 1
Layout = Literal["final", "class scores", "objectness"]
"""What follows a box: a score and a class; a score for each class; or YOLOv5's objectness, and then those."""


class Yolo:
    """Prepares a picture as Ultralytics does, and gives the upright boxes of the model's answer."""

    def __init__(self, path: Path, names: Path | None) -> None:
        self._path, self._network = path, _opened(path)
        try:
            self._export = Export.of(self._network.session.get_modelmeta().custom_metadata_map)
        except (ValueError, TypeError) as error:
            raise InputError(f"The metadata of {path} cannot be read: {error}.") from error
        if self._export.task not in BOX_TASKS:
            raise InputError(
                f"{path} is a model for the task {self._export.task}, which gives no boxes. "
                f"Export one for {', '.join(BOX_TASKS[:-1])} or {BOX_TASKS[-1]}."
            )
        listed = read_names(names) if names else self._export.names
        if listed is None:
            raise InputError(f"The class names in {path} cannot be read.", Advice("Add {names} FILE."))
        self._names = listed
        inputs = self._network.session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or _fixed(inputs[0].shape[1], 3) not in (1, 3):
            raise InputError(f"{path} does not take one batch of RGB or grey pictures, as a YOLO model does.")
        self._input = inputs[0]
        rows, columns = map(_fixed, self._input.shape[2:], self._export.size)
        self._size = rows, columns
        self._is_detr = self._export.head == "RTDETRDecoder" if self._export.head else self._gives_shares()

    def __call__(self, pixels: Pixels) -> list[dict[str, Any]]:
        canvas, origin, extent = self._fitted(pixels)
        layout, table, extras = self._run(canvas)
        scores, classes = _scored(table, layout)
        boxes = table[:, :4] * (canvas.shape[1::-1] * 2 if self._is_detr else 1)
        rotated = self._export.task == "obb"
        if rotated:  # a negative side describes the same rectangle
            boxes = np.c_[boxes[:, :2], np.abs(boxes[:, 2:])]
        elif layout == "final" and not self._is_detr:  # these come as corners
            boxes = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]
        # Nothing in YOLO26 keeps a box's corners in order, and one that is inside out encloses nothing.
        usable = (scores >= LOWEST_SCORE) & (boxes[:, 2:] > 0).all(axis=1)
        boxes, scores, classes = boxes[usable], scores[usable], classes[usable]
        angles = extras[usable, 0] if rotated else np.zeros(len(boxes))
        if layout == "final" or self._is_detr:
            kept = list(range(len(boxes)))
        elif rotated:
            kept = suppress_rotated(boxes, angles, scores, classes)
        else:
            kept = suppress_upright(boxes, scores, classes)
        size = pixels.shape[1::-1] * 2
        corners = ((_enclosing(boxes, angles) - origin * 2) / (extent * 2) * size).clip(0, size)
        upright = Boxes.of_corners(corners).xywh
        return [
            {
                "bbox": upright[at].tolist(),
                "score": scores[at],
                "label": self._names.get(str(classes[at]), classes[at]),
            }
            for at in kept
            if upright[at, 2:].all()  # a box that lies in the padding is not in the picture
        ]

    def _fitted(self, pixels: Pixels) -> tuple[Pixels, tuple[int, int], tuple[int, int]]:
        """The network's input, with the corner and the size of the picture in it. RT-DETR's is stretched."""
        (rows, columns), (height, width) = self._size, pixels.shape[:2]
        if self._is_detr:
            return cv2.resize(pixels, (columns, rows)), (0, 0), (columns, rows)
        zoom = min(rows / height, columns / width)
        height, width = max(1, round(height * zoom)), max(1, round(width * zoom))
        # A side that the export leaves open is padded only as far as the stride needs.
        rows, columns = (
            _fixed(side, used + -used % self._export.stride)
            for side, used in zip(self._input.shape[2:], (height, width), strict=True)
        )
        top, left = (rows - height) // 2, (columns - width) // 2
        canvas = np.full((rows, columns, 3), _PADDING, np.uint8)
        # Bilinear even when it shrinks: that is what the model saw when its owner validated it.
        canvas[top : top + height, left : left + width] = cv2.resize(pixels, (width, height))
        return canvas, (left, top), (width, height)

    def _outputs(self, canvas: Pixels) -> list[Floats]:
        count, channels = self._input.shape[:2]
        planes = (
            cv2.cvtColor(canvas, cv2.COLOR_RGB2GRAY)[None] if channels == 1 else canvas.transpose(2, 0, 1)
        )
        batch = (planes[None] / 255).astype("f2" if "16" in self._input.type else "f4")
        outputs = self._network(**{self._input.name: batch.repeat(_fixed(count, 1), axis=0)})
        # Other exporters of DETR models give the boxes an output of their own, and scores as logits.
        if outputs[0].ndim != 3 or any(each.shape[2:] == (4,) for each in outputs[1:]):
            raise self._unlike_yolo(outputs[0].shape)
        return outputs

    def _gives_shares(self) -> bool:
        """RT-DETR's boxes are shares of the picture. That tells it from YOLO where no head is stated."""
        first = self._outputs(np.full((*self._size, 3), _PADDING, np.uint8))[0][0]
        return bool(first[:, :4].any() and np.abs(first[:, :4]).max() <= 1 and not self._by_column(first, 0))

    def _by_column(self, table: Floats, extra: int) -> bool:
        """YOLOv8 and later give a column for each box, unless their output is final."""
        if self._export.end_to_end:
            return False
        if not self._names:
            return 4 + extra < len(table) < table.shape[1] and table.shape[1] != 6 + extra
        width = 4 + len(self._names) + extra
        return len(table) == width and table.shape[1] != 6 + extra

    def _run(self, canvas: Pixels) -> tuple[Layout, Floats, Floats]:
        """A row for each box: its place and scores, and apart from them its angle, keypoints or mask."""
        outputs = self._outputs(canvas)
        prototypes = outputs[1].shape[1] if len(outputs) > 1 and outputs[1].ndim == 4 else 0
        extra = 1 if self._export.task == "obb" else self._export.keypoint_values or prototypes
        table = outputs[0][0].astype(float)
        by_column = not self._is_detr and self._by_column(table, extra)
        table = table.T if by_column else table
        if (width := table.shape[1] - extra) < 5:
            raise self._unlike_yolo(outputs[0].shape)
        layout: Layout = "class scores" if by_column or self._is_detr else "objectness"
        if not by_column and width == 6 and self._is_final(table, canvas):
            layout = "final"
        elif self._export.end_to_end and not self._is_detr:
            raise self._unlike_yolo(outputs[0].shape)
        elif self._names and width - (5 if layout == "objectness" else 4) != len(self._names):
            raise InputError(
                f"{self._path} gives an array of shape {outputs[0].shape}: not {len(self._names)} classes."
            )
        chances = table[:, 4:5] if layout == "final" else table[:, 4:width]
        if (np.abs(chances - 0.5) > 0.5 + _ROUNDING).any() or (layout == "objectness" and width < 6):
            raise self._unlike_yolo(outputs[0].shape)
        return layout, table[:, :width], table[:, width:]

    def _is_final(self, table: Floats, canvas: Pixels) -> bool:
        """Older exports do not say. Their sixth column is then a class number, or else a class's score."""
        if self._export.end_to_end:
            return True
        classes = table[:, 5]
        yolov5_rows = sum(3 * (len(canvas) // stride) * (canvas.shape[1] // stride) for stride in (8, 16, 32))
        certain_of_its_one_class = len(self._names) == 1 and classes.any()
        return bool((classes % 1 == 0).all() and len(table) != yolov5_rows and not certain_of_its_one_class)

    def _unlike_yolo(self, shape: tuple[int, ...]) -> InputError:
        return InputError(f"{self._path} gives an array of shape {shape}, unlike a YOLO detector.")


def _opened(path: Path) -> OnnxModel:
    if not path.is_file():
        raise InputError(f"The model {path} does not exist.")
    try:
        # By its path, so that ONNX Runtime finds weights that are kept in a file beside it.
        return OnnxModel(str(path), {})
    except Exception as error:  # ONNX Runtime's errors share no base class
        if re.search(r"external|\.data\b|file.size", str(error).replace(str(path), ""), re.IGNORECASE):
            raise InputError(
                f"{path} keeps its weights in another file, such as {path.name}.data, which is missing or "
                "cut short. Copy that file beside it, under the name that it was exported with."
            ) from error
        cause = str(error).replace(str(path), path.name)
        raise InputError(f"{path} is not an ONNX model that can be run: {cause:.150}") from error


def _fixed(side: object, otherwise: int) -> int:
    """ONNX gives a dynamic side as a name."""
    return side if isinstance(side, int) else otherwise


def _scored(table: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """Each row's score and class."""
    if layout == "final":
        return table[:, 4].clip(0, 1), table[:, 5].astype(int)
    chances = table[:, 4:] if layout == "class scores" else table[:, 5:] * table[:, 4:5]
    return chances.max(axis=1).clip(0, 1), chances.argmax(axis=1)


def _enclosing(boxes: Floats, angles: Floats) -> Floats:
    """The corners of the upright box around each centre, size and angle."""
    sizes = boxes[:, 2:]
    reach = (sizes * np.abs(np.cos(angles))[:, None] + sizes[:, ::-1] * np.abs(np.sin(angles))[:, None]) / 2
    return np.hstack([boxes[:, :2] - reach, boxes[:, :2] + reach])
