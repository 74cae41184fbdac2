"""The result record: the only contract between scoring and what shows it.

Shares run from 0 to 1, and one that is undefined is None.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, WrapValidator

from twicelook.core.errors import Message

Text = Annotated[str, WrapValidator(lambda text, check: text if isinstance(text, Message) else check(text))]
"""A ``Message`` keeps its fields, which validating it as a string would take off."""
Share = float | None
Metric = Literal["ap", "precision", "recall", "cacc"]
METRIC_TITLES: dict[Metric, str] = {"ap": "AP", "precision": "precision", "recall": "recall", "cacc": "cAcc"}
TrackMetric = Literal["hota", "mota", "idf1"]
TRACK_TITLES: dict[TrackMetric, str] = {"hota": "HOTA", "mota": "MOTA", "idf1": "IDF1"}
TITLES: dict[str, str] = dict([*METRIC_TITLES.items(), *TRACK_TITLES.items()])
SuspectKind = Literal["wrong_label", "missing_label", "nothing_there", "duplicate_label", "misplaced_label"]
MAX_RESAMPLES = 20_000


class Settings(BaseModel):
    """Every choice that a score depends on."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    iou: Annotated[float, Field(gt=0, le=1)] = 0.5
    conf: float = 0.5
    max_dets: Annotated[int, Field(ge=1)] | None = None
    ignore_difficult: bool = False
    resamples: Annotated[int, Field(ge=0, le=MAX_RESAMPLES)] = 1000
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    group_by: str | None = None
    by: tuple[str, ...] = ()
    decide_by: Metric = "ap"
    fail_under: dict[str, float] = {}
    fail_on_regression: bool = False


class TrackSettings(BaseModel):
    """The jackknife draws nothing at random, so ``resamples`` only says whether there are intervals."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    iou: Annotated[float, Field(gt=0, le=1)] = 0.5
    resamples: Annotated[int, Field(ge=0)] | None = None
    decide_by: TrackMetric = "hota"
    fail_under: dict[str, float] = {}
    fail_on_regression: bool = False


class Detection(BaseModel):
    tp: int
    fp: int
    fn: int
    precision: Share
    recall: Share
    f1: Share


class Money(BaseModel):
    """Item by item (a swap counts on both sides), and bill by bill (where a swap may cancel out)."""

    value: float
    overcharged: float
    undercharged: float
    net: float
    bills_over: float
    bills_under: float
    exact_bills: Share


class Figures(Detection):
    """The scores of some of the images or one of the SKUs. All but ``found`` need the SKU right."""

    images: int
    products: int
    ap: Share
    ap50: Share
    ap75: Share
    ap_small: Share
    ap_medium: Share
    ap_large: Share
    ar1: Share
    ar10: Share
    ar: Share
    ar_small: Share
    ar_medium: Share
    ar_large: Share
    found: Detection
    sku_accuracy: Share
    cacc: Share
    acd: float | None
    mccd: float | None
    mciou: Share
    money: Money | None
    errors: dict[str, int]


class Slice(Figures):
    name: str


class Interval(BaseModel):
    low: float
    high: float


class Confusion(BaseModel):
    truth: str
    predicted: str
    count: int


class BadImage(BaseModel):
    """``basket`` gives the SKUs that were miscounted: predicted minus true."""

    image: str
    index: int
    products: int
    errors: dict[str, int]
    basket: dict[str, int]


class SweepPoint(BaseModel):
    conf: float
    precision: Share
    recall: Share
    f1: Share
    cacc: Share


class CalibrationBin(BaseModel):
    low: float
    high: float
    count: int
    score: float
    precision: float


class Calibration(BaseModel):
    ece: float
    bins: list[CalibrationBin]


class ReviewPoint(BaseModel):
    reviewed: float
    wrong_baskets_left: int
    errors_left: int
    cacc_rest: Share


class OwnReview(BaseModel):
    flagged: int
    share: float
    cacc_rest: Share
    wrong_baskets_caught: int
    wrong_baskets_left: int


class Conduct(BaseModel):
    """Counts are of images, but for ``tool_failures``, which are of calls. ``cpu_seconds`` is the mean."""

    images: int
    routes: dict[str, int]
    calls_per_image: float
    most_calls: int
    tool_failures: dict[str, int]
    review_reasons: dict[str, int]
    cpu_seconds: float | None
    seen_images: int


class MethodScores(Figures):
    name: str
    predictions: int
    intervals: dict[Metric, Interval]
    fp_kinds: dict[str, int]
    fn_kinds: dict[str, int]
    confusions: list[Confusion]
    worst_images: list[BadImage]
    by_difficulty: list[Slice]
    by_sku: list[Slice]
    by_attribute: dict[str, list[Slice]]
    precision_at_recall: list[float]
    sweep: list[SweepPoint]
    calibration: Calibration | None
    review_curve: list[ReviewPoint]
    review: OwnReview | None
    conduct: Conduct | None = None


class Comparison(BaseModel):
    """``difference`` is b minus a. With no interval there is no winner, and ``note`` says why."""

    a: str
    b: str
    metric: Metric | TrackMetric
    difference: float | None
    low: float | None = None
    high: float | None = None
    winner: str | None = None
    note: str | None = None


class McNemar(BaseModel):
    """Baskets that only one method got exact; or, where they are grouped, groups in which it got more."""

    only_a: int
    only_b: int
    p: float


class Verdict(BaseModel):
    a: str
    b: str
    winner: str | None
    summary: str
    reasons: list[str]
    mcnemar: McNemar | None = None
    """For baskets; tracks have none."""


class Resampling(BaseModel):
    unit: Literal["images", "groups", "runs", "objects"]
    count: int
    resamples: int
    note: str


class LabelSuspect(BaseModel):
    """``bbox`` is the label's box or, where the label is missing, the predicted one."""

    kind: SuspectKind
    image: str
    index: int
    bbox: tuple[float, float, float, float]
    labelled: str | None
    predicted: str | None
    score: float | None
    predicted_bbox: tuple[float, float, float, float] | None = None


class ScoreGate(BaseModel):
    method: str
    metric: str
    passed: bool
    summary: str


class Scores(BaseModel):
    """What ``twicelook eval --json`` prints."""

    format: Literal[1] = 1
    settings: Settings
    images: int
    products: int
    skus: int
    methods: list[MethodScores]
    comparisons: list[Comparison]
    verdicts: list[Verdict]
    resampling: Resampling
    label_suspects: list[LabelSuspect]
    gates: list[ScoreGate]
    warnings: list[Text]

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)


class BadTrack(BaseModel):
    """A labelled object, the share of its frames with a box on it, and the tracker's ids for it in turn."""

    id: int
    first_frame: int
    last_frame: int
    followed: float
    track_ids: list[int]


class TrackerScores(BaseModel):
    name: str
    mota: float
    idf1: float
    hota: float
    motp: float
    """The mean overlap of the matched boxes."""
    switches: int
    tp: int
    fp: int
    fn: int
    intervals: dict[TrackMetric, Interval] = {}
    worst_tracks: list[BadTrack] = []


class TrackRecord(BaseModel):
    """What ``twicelook eval --json`` prints for tracks."""

    format: Literal[1] = 1
    settings: TrackSettings
    frames: int
    objects: int
    methods: list[TrackerScores]
    comparisons: list[Comparison]
    verdicts: list[Verdict]
    resampling: Resampling
    gates: list[ScoreGate]
    warnings: list[str] = []

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)


def share(part: float, whole: float) -> Share:
    return part / whole if whole else None


def detection(tp: int, fp: int, fn: int) -> Detection:
    precision, recall, f1 = share(tp, tp + fp), share(tp, tp + fn), share(2 * tp, 2 * tp + fp + fn)
    return Detection(tp=tp, fp=fp, fn=fn, precision=precision, recall=recall, f1=f1)
