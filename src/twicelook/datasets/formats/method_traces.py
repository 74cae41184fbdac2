"""What a method's own file says of its work on an image, as ``twicelook detect`` writes it."""

from dataclasses import dataclass

from twicelook.core.privacy import quoted
from twicelook.datasets.dataset import Image


@dataclass(frozen=True)
class Trace:
    image: str
    tools: tuple[str, ...]
    failed: tuple[str, ...]
    reasons: tuple[str, ...]
    overlaps: tuple[str, ...]
    cpu_seconds: float | None


def trace_of(image: Image) -> Trace | None:
    """Another program may use the same fields in its own way, so whatever does not fit is passed over."""
    if not isinstance(steps := image.attributes.get("steps"), list):
        return None
    listed = (image.attributes.get(key) for key in ("reasons", "overlaps"))
    reasons, overlaps = (each if isinstance(each, list) else [] for each in listed)
    calls = [step for step in steps if isinstance(step, dict) and "tool" in step]
    codes = (reason.get("code") if isinstance(reason, dict) else reason for reason in reasons)
    seconds = image.attributes.get("cpu_seconds")
    return Trace(
        image.label,
        tuple(quoted(step["tool"]) for step in calls),
        tuple(quoted(step["tool"]) for step in calls if step.get("outcome") == "failed"),
        tuple(dict.fromkeys(code for code in codes if isinstance(code, str))),
        tuple(map(quoted, overlaps)),
        seconds if isinstance(seconds, int | float) and 0 <= seconds < 1e9 else None,
    )
