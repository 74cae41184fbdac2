"""The checkout engine: one picture to one count, by any method."""

import time
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from twicelook.agent import Step
from twicelook.agent.bedrock import planner_named
from twicelook.checkout.catalog import Catalog
from twicelook.checkout.detections import Detection
from twicelook.checkout.frames import Frame, Tool
from twicelook.checkout.methods import AGENT, TOOLS, WITH_NETWORKS, MethodSpec, choose, load
from twicelook.checkout.methods.own_model import LOWEST_SCORE, Detector, run_detector
from twicelook.checkout.policy import Answer, failures, run_agent
from twicelook.checkout.records import COUNTED, Count, Product
from twicelook.checkout.region import Box, parse_region, region_window
from twicelook.checkout.seen_pictures import Origin, contains_reference, matching_signatures
from twicelook.core.arrays import Pixels, shrink
from twicelook.core.errors import ImageError, InputError, TwicelookError
from twicelook.core.files import PathLike, as_path, to_path
from twicelook.core.hardware import on_own_hardware
from twicelook.core.privacy import public_name, quoted
from twicelook.media.images import ImageLike, load_picture, name_of
from twicelook.models.networks import Networks
from twicelook.models.runtime import usable_hardware
from twicelook.models.weights import fetch_models
from twicelook.vision.masks import Window

_SAME_PROPORTIONS = 0.02


class ProductCounter:
    """Counts the products in pictures, in memory. The catalog and the networks are loaded once.

    Args:
        catalog: The folder that ``catalog add`` made. Without one, products are found and not named.
        method: What ``--method`` takes, or a function from RGB pixels to a list of dicts with ``bbox``,
            ``score`` and ``label``.
        names: A file of class names, for a YOLO model that has none.
        region: Left, top, width and height of the part to look at, in pixels or in shares.
        empty: A picture of the same view with no product. What it shows in the same place is not counted.
        planner: ``rules``, ``bedrock`` or ``bedrock:MODEL_ID``. Only ``agent`` has a use for it.
        device: What runs the networks, as for ``--device``.
        threads: How many cores the networks may use for one picture. The default is all, up to eight.
        networks: Other networks than the default ones.

    Example:
        >>> counter = ProductCounter(catalog="shop")
        >>> count = counter.count("basket.jpg")
        >>> count.basket, count.review
        ({'Cola': 2, 'Crisps': 1}, False)
    """

    def __init__(
        self,
        catalog: PathLike | None = None,
        *,
        method: str | Detector = AGENT,
        names: PathLike | None = None,
        region: str | Box | None = None,
        empty: ImageLike | None = None,
        planner: str = "rules",
        device: str | None = None,
        threads: int | None = None,
        networks: Networks | None = None,
    ) -> None:
        self.hardware = usable_hardware(device, threads)
        self.region, self.empty = parse_region(region), None if empty is None else read_empty(empty)
        self.networks, self.planner = networks or Networks.default(), planner_named(planner)
        self.catalog = None if catalog is None else Catalog(to_path(catalog), encoder=self.networks.prints)
        self.method = choose(method, self.catalog, as_path(names)) if isinstance(method, str) else method
        if self.catalog:
            self.catalog.refuse_if_empty()
        if self.catalog or (isinstance(self.method, MethodSpec) and self.method.name in WITH_NETWORKS):
            fetch_models()
        if self.catalog:
            with self.hardware.in_use():
                self.catalog.update_descriptors()

    @property
    def name(self) -> str:
        """The method's."""
        if isinstance(self.method, MethodSpec):
            return self.method.name
        return str(getattr(self.method, "__name__", type(self.method).__name__))

    @property
    @on_own_hardware
    def tool(self) -> Tool | None:
        """The method as a function, or None for the agent, which calls several."""
        if not isinstance(self.method, MethodSpec):
            return partial(run_detector, self.method)
        return None if self.method.name == AGENT else load(self.method)

    @on_own_hardware
    def count(self, image: ImageLike, name: str | None = None) -> Count:
        """Count one picture.

        Args:
            image: A path, a file's bytes, a PIL image or an RGB array.
            name: What the result calls the picture. The default is its path.

        Raises:
            TwicelookError: The image is of another type or shape, or cannot be read.
        """
        tool, started = self.tool, time.process_time()
        picture, data = load_picture(image)
        pixels = picture.pixels
        window = region_window((pixels.shape[1], len(pixels)), self.region)
        frame = Frame(pixels[window.slices], self.catalog, self.networks, self._empty_part(pixels, window))
        answer = _run_alone(self.name, tool, frame) if tool else run_agent(frame, TOOLS, self.planner)
        detections = sorted(
            (each for each in answer.detections if each.score >= LOWEST_SCORE), key=lambda s: -s.score
        )
        return Count(
            file_name=name_of(image) if name is None else name,
            width=pixels.shape[1],
            height=len(pixels),
            products=[_product(frame, each, window) for each in detections],
            reasons=[
                each.model_copy(update={"bbox": each.bbox and _moved(each.bbox, window)})
                for each in answer.reasons
            ],
            chance=answer.chance,
            measured=answer.measured,
            steps=answer.steps,
            overlaps=_overlaps(replace(frame, pixels=pixels) if self.region else frame, detections, data),
            cpu_seconds=round(time.process_time() - started, 3),
        )

    def _empty_part(self, pixels: Pixels, window: Window) -> Pixels | None:
        if self.empty is None:
            return None
        height, width = pixels.shape[:2]
        if abs(np.log(self.empty.shape[1] / len(self.empty) * height / width)) > _SAME_PROPORTIONS:
            raise ImageError("other_view", "It has other proportions than the picture of the empty counter.")
        zoom = len(self.empty) / height
        return self.empty[Window(*(round(edge * zoom) for edge in window)).slices]


def read_empty(image: ImageLike) -> Pixels:
    try:
        return shrink(load_picture(image)[0].pixels, 1280)
    except ImageError as error:
        raise InputError(f"The picture of the empty counter cannot be used. {error.message}") from error


def _moved(box: Box, window: Window) -> Box:
    return round(box[0] + window.left, 2), round(box[1] + window.top, 2), round(box[2], 2), round(box[3], 2)


def _run_alone(name: str, tool: Tool, frame: Frame) -> Answer:
    step, detections = Step(tool=name, why="It was asked for.", outcome="kept", seconds=0), []
    started = time.perf_counter()
    try:
        detections = tool(frame)
        step.measured = {"products": sum(each.score >= COUNTED for each in detections)}
    except TwicelookError:
        raise
    except Exception as error:  # a user's model may raise anything, and the other pictures must go on
        step.outcome, step.error = "failed", f"{type(error).__name__}: {quoted(error)}"
    step.seconds = round(time.perf_counter() - started, 3)
    return Answer(detections, [step], failures([step]))


def _product(frame: Frame, detection: Detection, window: Window) -> Product:
    product = Product(sku=detection.sku, score=round(detection.score, 4), bbox=_moved(detection.box, window))
    if detection.mask is not None:
        zoom = np.divide(frame.pixels.shape[1::-1], detection.mask.shape[::-1])
        outlines = cv2.findContours(detection.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        polygons = (cv2.approxPolyDP(outline, 1.5, True) for outline in outlines)
        product.outline = [
            ((each + 0.5) * zoom + window[:2]).astype(int).ravel().tolist()
            for each in polygons
            if len(each) > 2
        ]
    if frame.catalog and detection.candidates:
        product.reference = public_name(frame.catalog.index.sources[detection.candidates[0].reference])
        product.likeness = round(detection.likeness, 3)
        product.nearest = frame.catalog.index.skus[detection.candidates[0].sku]
    return product


def as_overlap(source: str) -> str:
    return f"reference {public_name(source)}"


def _overlaps(frame: Frame, detections: list[Detection], data: bytes | None) -> list[str]:
    """A reference that was cropped or resized by another program has no record, and is searched for."""
    if (catalog := frame.catalog) is None:
        return []
    index, width = catalog.index, frame.pixels.shape[1]
    sources = catalog.taken_from(Origin.of(data, frame.pixels)) + [
        index.sources[row]
        for row in dict.fromkeys(
            each.candidates[0].reference
            for each in detections
            if each.likeness > frame.calibration.same_print
        )
        if contains_reference(frame.small, width, catalog.shot(index.ids[row]))
    ]
    found = [as_overlap(source) for source in dict.fromkeys(sources)]
    if catalog.training:
        names = catalog.training.labelled_pictures
        found += [
            f"training picture {public_name(names[at])}"
            for at in matching_signatures(frame.small, catalog.training_pictures)[:1]
        ]
    return found
