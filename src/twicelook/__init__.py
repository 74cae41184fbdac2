"""Retail vision that checks its own work. The names in ``__all__`` are the public Python surface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twicelook.api.checkout.barcodes import add_barcodes as add_barcodes
    from twicelook.api.checkout.detect import detect as detect
    from twicelook.api.checkout.enrol import enrol as enrol
    from twicelook.api.checkout.train import train as train
    from twicelook.api.footage.lane import Lane as Lane
    from twicelook.api.footage.video import video as video
    from twicelook.api.footage.watch import watch as watch
    from twicelook.api.photos.check import check as check
    from twicelook.checkout.counter import ProductCounter as ProductCounter
    from twicelook.checkout.records import CatalogListing as CatalogListing
    from twicelook.checkout.records import Count as Count
    from twicelook.checkout.records import Detections as Detections
    from twicelook.checkout.records import Enrolment as Enrolment
    from twicelook.checkout.records import Training as Training
    from twicelook.core.errors import TwicelookError as TwicelookError
    from twicelook.lane.records import Footage as Footage
    from twicelook.media.clips import read_frame as read_frame
    from twicelook.models.networks import Networks as Networks
    from twicelook.photos.checked import CheckedPhoto as CheckedPhoto
    from twicelook.photos.checker import PhotoChecker as PhotoChecker
    from twicelook.photos.records import CheckResult as CheckResult
    from twicelook.reports.evaluation.check import verify_report as verify_report
    from twicelook.reports.evaluation.report import write_report as write_report
    from twicelook.scoring.evaluation import Evaluation as Evaluation
    from twicelook.scoring.evaluation import evaluate as evaluate
    from twicelook.scoring.tracks import TrackScores as TrackScores
    from twicelook.scoring.tracks import evaluate_tracks as evaluate_tracks

__version__ = "0.3.0"

# Resolved on first use, so that importing the package loads no heavy library.
_HOMES = {
    "enrol": "twicelook.api.checkout.enrol",
    "add_barcodes": "twicelook.api.checkout.barcodes",
    "CatalogListing": "twicelook.checkout.records",
    "train": "twicelook.api.checkout.train",
    "detect": "twicelook.api.checkout.detect",
    "video": "twicelook.api.footage.video",
    "watch": "twicelook.api.footage.watch",
    "Lane": "twicelook.api.footage.lane",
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
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'twicelook' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
