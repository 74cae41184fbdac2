"""Doubts about a dataset's labels, which comparisons raise. Each waits in the queue once."""

from collections import Counter

from sqlalchemy import Connection

from twicelook.workspace.store.history import record
from twicelook.workspace.store.items import get_item, items_about
from twicelook.workspace.store.records import Content, Item

LABEL_SUSPECT = "label_suspect"
_CORRECTED, _RIGHT = "corrected", "confirmed"


def is_new_doubt(db: Connection, image: int, content: Content) -> bool:
    """Whether the notes doubt labels that still stand, in a way that is neither queued nor decided."""
    if get_item(db, image).content.labels != content.labels:
        return False
    raised: Counter[str] = Counter()
    for doubt in _doubts(db, image):
        stands = (doubt.open or doubt.version) and doubt.content.labels == content.labels
        # A label that was found right stays so when another box of its image is corrected.
        if doubt.verdict == _RIGHT or (stands and doubt.verdict != _CORRECTED):
            raised |= Counter(doubt.content.notes)
    return not raised >= Counter(content.notes)


def close_doubts(db: Connection, who: str, image: int) -> list[int]:
    """After a correction of the image's labels. Gives the events, so that one undo takes all of it back."""
    closed = {"open": False, "verdict": _CORRECTED}
    return [
        record(db, who, doubt, "close", doubt.state.model_copy(update=closed))
        for doubt in _doubts(db, image)
        if doubt.open
    ]


def _doubts(db: Connection, image: int) -> list[Item]:
    return [item for item in items_about(db, image) if LABEL_SUSPECT in item.reasons]
