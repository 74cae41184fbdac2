"""The result of checking photos: the one contract between this engine and whatever shows it."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum, auto
from pathlib import PurePath
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from twicelook.agent import Gate, Measured, Step
from twicelook.photos.style import Style

Verdict = Literal["pass", "fixed", "reshoot", "review", "error"]
Role = Literal["main", "secondary"]
Overrule = Literal["cut_out", "as_is"]
VERDICTS: tuple[Verdict, ...] = ("pass", "fixed", "reshoot", "review", "error")


class Code(StrEnum):
    """What a reason or a note is about. An ``error`` row has the code of its ``ImageError`` instead."""

    NO_PRODUCT = auto()
    CUT_OFF = auto()
    HAND = auto()
    LOW_RESOLUTION = auto()
    IMAGE_TOO_SMALL = auto()
    BLUR = auto()
    MOTION_BLUR = auto()
    OVEREXPOSED = auto()
    TOO_DARK = auto()
    COLOUR_CAST = auto()
    NOISE = auto()
    BACKGROUND = auto()
    FRAMING = auto()
    SHAPE = auto()
    IMAGE_TOO_LARGE = auto()
    FILE_FORMAT = auto()
    FILE_SIZE = auto()
    SCENE = auto()
    CLOSE_UP = auto()
    ARTWORK = auto()
    SEE_THROUGH = auto()
    OVERLAY = auto()
    OUTPUT_FAILED = auto()
    TOOL_FAILED = auto()
    OUT_OF_STEPS = auto()
    MODELS_UNAVAILABLE = auto()
    STYLE = auto()
    VIEWS_DIFFER = auto()
    LEANING = auto()
    ENLARGED = auto()
    LEFT_AS_IT_IS = auto()
    OVERRULED = auto()
    DUPLICATE = auto()
    SEVERAL_UNITS = auto()
    NOT_IN_MANIFEST = auto()


RESHOOT_HINTS: dict[str, str] = {
    Code.NO_PRODUCT: "Put one product in the middle of the frame, with plain ground all around it.",
    Code.CUT_OFF: "Step back until there is a gap between the product and every edge.",
    Code.HAND: "Put the product down, or lean it against something, and keep your hands out of the picture.",
    Code.LOW_RESOLUTION: "Move closer, and use the camera's own file: messengers shrink photos.",
    Code.IMAGE_TOO_SMALL: "Use the camera's own file: messengers shrink photos.",
    Code.BLUR: "Wipe the lens, tap the product to focus, and do not come closer than a hand's length.",
    Code.MOTION_BLUR: "Rest the phone on something, use the timer, and add light.",
    Code.OVEREXPOSED: "Avoid flash and direct sun, and lower the exposure until pale parts show detail.",
    Code.TOO_DARK: "Shoot near a window in daylight, or add lamps.",
    Code.COLOUR_CAST: "Use daylight or white lamps, and only one kind of light at a time.",
    Code.NOISE: "Add light, so that the camera need not amplify the picture.",
}
"""What only a new photo cures, once it is left after the fixes. Anything else that is left is for review."""
REVIEW_HINTS: dict[str, str] = {
    Code.SCENE: "Use it as a secondary image, and shoot the product alone for the main one.",
    Code.CLOSE_UP: "Use it as a secondary image, and step back to show the whole product for the main one.",
    Code.ARTWORK: "If this is the cover itself, upload it as it is. If not, shoot it with ground all round.",
    Code.SEE_THROUGH: "Shoot glass in front of a white wall, or on white paper.",
    Code.BACKGROUND: "Shoot against a plain ground that differs from the product in colour.",
    Code.OUTPUT_FAILED: "Use another photo of it, or shoot it again from a little further away.",
    Code.OVERLAY: "If it was added, use the photo from before it was.",
    Code.MODELS_UNAVAILABLE: "Run again with a connection, or point TWICELOOK_MODELS at the weights.",
}


class Reason(BaseModel):
    code: str
    message: str
    hint: str | None = None

    @classmethod
    def of(cls, code: str, message: str) -> Self:
        return cls(code=code, message=message, hint=RESHOOT_HINTS.get(code) or REVIEW_HINTS.get(code))


class PhotoResult(BaseModel):
    file: str
    verdict: Verdict
    reasons: list[Reason] = []
    """For ``fixed``, what was wrong and is put right. Otherwise, what stands in the way."""
    notes: list[Reason] = []
    """Advised rules that are not met, duplicates and the like. They never decide the verdict."""
    output: str | None = None
    output_sha256: str | None = None
    mask: str | None = None
    market: str = ""
    sku: str | None = None
    role: Role = "main"
    position: int = 0
    """Its place among its SKU's secondary images, from 1."""
    role_chosen: bool = False
    """Whether Twicelook chose the role, and no person."""
    merit: float | None = None
    """As its SKU's main photo: the log-odds against the best of them, which has 0."""
    has_proposal: bool = False
    """Whether it was stopped over a cut-out that a person can look at and accept."""
    sha256: str | None = None
    measured: Measured = {}
    """The original, before any step."""
    steps: list[Step] = []
    final_check: Gate | None = None
    """The encoded output, decoded and checked like a new photo."""
    seconds: float = 0

    @property
    def name(self) -> str:
        return PurePath(self.file).name

    @property
    def hints(self) -> list[str]:
        return [reason.hint for reason in self.reasons if reason.hint]

    @property
    def fixes(self) -> list[str]:
        """The tools whose work is in the output."""
        return [step.tool for step in self.steps if step.outcome == "kept" and self.verdict == "fixed"]

    @property
    def usable(self) -> bool:
        return self.verdict in ("pass", "fixed")

    @property
    def lacked_models(self) -> bool:
        return any(note.code == Code.MODELS_UNAVAILABLE for note in self.notes)


def unreadable(name: str, code: str, message: str) -> PhotoResult:
    return PhotoResult(file=name, verdict="error", reasons=[Reason.of(code, message)])


class Listing(BaseModel):
    """One item in one market."""

    sku: str
    market: str
    ready: bool
    """Whether it has a main photo that the market takes."""
    main: str | None = None
    files: list[str] = []
    """Those to upload, in order: the outputs or, where nothing is saved, the photos."""
    beyond_limit: list[str] = []
    """Those that are ready too, and more than the market takes."""
    stopped: list[str] = []
    needs: str | None = None
    better_main: str | None = None
    """Only where a person chose the main photo."""

    def with_names(self, names: Mapping[str, str]) -> Self:
        """With its ready files under other names."""
        files, beyond = ([names.get(name, name) for name in each] for each in (self.files, self.beyond_limit))
        return self.model_copy(update={"files": files, "beyond_limit": beyond})


class CheckResult(BaseModel):
    format: Literal[1] = 1
    market: str
    """The first of ``markets``."""
    markets: list[str] = []
    style: Style = Style()
    cut_out: bool = False
    verified: bool
    photos: list[PhotoResult]
    """One for each photo and market."""
    listings: list[Listing] = []
    """One for each SKU and market."""
    skus_without_main: list[str] = []
    warnings: list[str] = []
    resumed: int = 0
    """How many photos an earlier run into the same folder had finished."""
    ready: int = 0
    """How many photos the output folder holds for uploading, those of earlier runs included."""
    uploads: dict[str, int] = Field({}, exclude=True)
    """The zips or folders of this run's markets, each with its number of ready photos."""

    @model_validator(mode="after")
    def _names_its_markets(self) -> Self:
        """A report of release 0.1 has only ``market``."""
        self.markets = self.markets or [self.market]
        for photo in self.photos:
            photo.market = photo.market or self.market
        return self

    def counts(self) -> dict[Verdict, int]:
        counted = Counter(photo.verdict for photo in self.photos)
        return {verdict: counted[verdict] for verdict in VERDICTS}
