"""What a lane tells its user. Each event is one line of ``watch --json``."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from twicelook.checkout.prices import Bill
from twicelook.lane.records import Box, Fault, Finding


class _Event(BaseModel):
    event: str
    time: float
    """When it was told, by the frames' clock."""
    at: datetime | None = Field(None, exclude_if=lambda at: at is None)
    """The same by this computer's clock, for a live source."""
    id: int = 0
    lane: str = ""


class LaneItem(BaseModel):
    """A product on the counter."""

    track: int
    sku: str
    sure: bool
    bbox: Box | None
    """None while it is hidden."""
    may_repeat: int | None = None
    unit: int | None = None
    counted: bool = True
    """False for a thing that never arrived and has no sure name. It is on no bill, and has no events."""


class ItemEvent(LaneItem, _Event):
    event: Literal["item_added", "item_removed", "item_renamed", "item_bypassed"]
    was: str | None = Field(None, exclude_if=lambda was: was is None)


class BasketEvent(Bill, _Event):
    """Its own lines and total are of what lies on the counter now."""

    event: Literal["basket"] = "basket"
    sale: Bill
    """All that the transaction has shown, including what has left the counter."""
    transaction: str | None
    sale_number: int = 0
    ended: bool
    """Whether this is the transaction's last."""
    frames: int
    dropped: int
    """How many frames the lane has followed so far, and how many came too late for it."""


class ScanEvent(_Event):
    """The lane has taken a scan. ``quantity`` is negative for a void, and 0 for one that found nothing."""

    event: Literal["scan"] = "scan"
    scan: int | None
    sku: str
    quantity: int
    known: bool
    transaction: str | None
    sale_number: int


class FindingEvent(Finding, _Event):
    """A later one about the same track replaces it, as after a void."""

    event: Literal["finding"] = "finding"
    occurred: float
    pictures: list[bytes] = Field([], exclude=True, repr=False)
    """A JPEG for each of the frames."""


class UntrustedEvent(_Event):
    event: Literal["untrusted"] = "untrusted"
    code: Fault
    start: float
    end: float | None
    """None while it lasts. The event comes again when it has ended."""
    message: str


class SourceEvent(_Event):
    event: Literal["source_lost", "source_back"]
    message: str


LaneEvent = Annotated[
    ItemEvent | ScanEvent | BasketEvent | FindingEvent | UntrustedEvent | SourceEvent,
    Field(discriminator="event"),
]


def needs_person(event: LaneEvent) -> bool:
    if isinstance(event, FindingEvent):
        return event.kind != "matched"
    return isinstance(event, UntrustedEvent | SourceEvent)
