"""What a person can decide: a verdict, or an image's labels."""

from collections.abc import Mapping, Sequence
from typing import Literal

from twicelook.core.errors import ConflictError
from twicelook.photos.records import Overrule
from twicelook.workspace.photos import review as photo_review
from twicelook.workspace.photos.job import judged
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.history import as_seen, record, unchanged
from twicelook.workspace.store.records import Item, State

Decision = Literal["accept", "approve", "reject", "cut_out", "as_is"]
_OVERRULINGS: dict[Decision, Overrule] = {"cut_out": "cut_out", "as_is": "as_is"}


def decide(
    workspace: Workspace,
    who: str,
    ids: Sequence[int],
    decision: Decision,
    note: str = "",
    versions: Mapping[int, int] | None = None,
) -> list[int]:
    """``accept`` lets the verdict stand. ``approve`` and ``reject`` say that the item is good, or is not.

    A photo can also be used ``cut_out`` or ``as_is``, whatever stopped it.
    Of a finding in footage, the item is the sale: to approve a whole page accuses no one.
    ``versions`` are those that the person saw. If any is stale, nothing is decided.
    """
    with workspace.reading() as db:
        before = [as_seen(db, id, (versions or {}).get(id)) for id in dict.fromkeys(ids)]
    kinds = ("photos",) if decision in _OVERRULINGS else ("photos", "predictions", "comparison", "footage")
    for item in before:
        if item.kind not in kinds or item.pending or (item.kind == "footage" and not item.content.finding):
            raise ConflictError(f"{item.name} has no verdict to decide on in this way.")
    photos = [item for item in before if item.kind == "photos" and decision not in ("accept", "reject")]
    used = photo_review.used(workspace, photos, _OVERRULINGS.get(decision))  # slow, so outside the lock
    after = {item.id: state for item, state in zip(photos, used, strict=True)}
    after |= {item.id: _decided(item, decision) for item in before if item.id not in after}
    with workspace.writing() as db:
        made = [record(db, who, unchanged(db, item), decision, after[item.id], note) for item in before]
    for item in photos:
        photo_review.match_other_views(workspace, item, after[item.id])
    return made


def _decided(item: Item, decision: Decision) -> State:
    state = item.state.model_copy(deep=True, update={"open": False})
    if decision == "accept":
        return state
    if item.kind == "photos":
        return judged(item.content.model_copy(update={"rejected": True}))
    if item.content.finding:
        return state.model_copy(update={"verdict": "honest" if decision == "approve" else "fault"})
    return state.model_copy(update={"verdict": "confirmed" if decision == "approve" else "rejected"})
