"""Retail vision that checks its own work. The names in ``__all__`` are the public Python surface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twicelook.api.checkout.barcodes import add_barcodes
    from twicelook.api.checkout.detect import detect
    from twicelook.api.checkout.enrol import enrol
    from twicelook.api.checkout.train import train
    from twicelook.api.lane import Lane
    from twicelook.api.photos.check import check
    from twicelook.api.video import video
    from twicelook.api.watch import watch
    from twicelook.checkout.counter import ProductCounter
    from twicelook.checkout.records import CatalogListing, Count, Detections, Enrolment, Training
    from twicelook.core.errors import TwicelookError
    from twicelook.lane.records import Footage
    from twicelook.media.clips import read_frame
    from twicelook.models.networks import Networks
    from twicelook.photos.checked import CheckedPhoto
    from twicelook.photos.checker import PhotoChecker
    from twicelook.photos.records import CheckResult
    from twicelook.reports.evaluation.check import verify_report
    from twicelook.reports.evaluation.report import write_report
    from twicelook.scoring.evaluation import Evaluation, evaluate
    from twicelook.scoring.tracks import TrackScores, evaluate_tracks

__version__ = "0.3.0"

# Resolved on first use, so that importing the package loads no heavy library.
_HOMES = {
    "enrol": "twicelook.api.checkout.enrol",
    "add_barcodes": "twicelook.api.checkout.barcodes",
    "CatalogListing": "twicelook.checkout.records",
    "train": "twicelook.api.checkout.train",
    "detect": "twicelook.api.checkout.detect",
    "video": "twicelook.api.video",
    "watch": "twicelook.api.watch",
    "Lane": "twicelook.api.lane",
    "Footage": "twicelook.lane.records",
    "read_frame": "twicelook.media.clips",
    "evaluate_tracks": "twicelook.scoring.tracks",
    "TrackScores": "twicelook.scoring.tracks",
    "ProductCounter": "twicelook.checkout.counter",
    "Count": "twicelook.checkout.records",
    "Detections": "twicelook.checkout.records",
    "Enrolment": "twicelook.checkout.records",
    "Training": "twicelook.checkout.records",
    "Networks": "twicelook.models.networks",
    "PhotoChecker": "twicelook.photos.checker",
    "CheckedPhoto": "twicelook.photos.checked",
    "CheckResult": "twicelook.photos.records",
    "Evaluation": "twicelook.scoring.evaluation",
    "TwicelookError": "twicelook.core.errors",
    "check": "twicelook.api.photos.check",
    "evaluate": "twicelook.scoring.evaluation",
    "verify_report": "twicelook.reports.evaluation.check",
    "write_report": "twicelook.reports.evaluation.report",
}
__all__ = [
    "CatalogListing",
    "CheckResult",
    "CheckedPhoto",
    "Count",
    "Detections",
    "Enrolment",
    "Evaluation",
    "Footage",
    "Lane",
    "Networks",
    "PhotoChecker",
    "ProductCounter",
    "TrackScores",
    "Training",
    "TwicelookError",
    "add_barcodes",
    "check",
    "detect",
    "enrol",
    "evaluate",
    "evaluate_tracks",
    "read_frame",
    "train",
    "verify_report",
    "video",
    "watch",
    "write_report",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'twicelook' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
