"""What the worker needs to know of a kind of run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from twicelook.batch import Failure
from twicelook.core.arrays import Pixels, shrink
from twicelook.media import encode_jpeg
from twicelook.workspace.store.blobs import Blobs
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import NewItem
from twicelook.workspace.store.records import Item, Run, State, Summary

VIEW, THUMB = 2000, 400
Prepared = tuple[Sequence[NewItem], Summary]


@dataclass(frozen=True)
class Job:
    """Each function but ``failed`` and ``recorded`` runs in a process that may be killed, and run again."""

    prepare: Callable[[Workspace, Run], Prepared] | None = None
    work: Callable[[Workspace, Run, Item], State] | None = None
    """For each pending item."""
    failed: Callable[[Item, Failure], State] | None = None
    finish: Callable[[Workspace, Run], None] | None = None
    """If it leaves items pending, they are done, and it is called again."""
    patience: float = 1
    """How many times the usual time-out an item may take."""
    finishes_from: int = 0
    """With fewer items ``finish`` has nothing to do, and is not worth a process."""
    waits: Callable[[Item], bool] | None = None
    """Whether an item needs the others' results, and so is done after them."""
    recorded: Callable[[Connection, Item], None] | None = None
    """Called in the transaction that stores an item's result."""


def keep_jpeg(blobs: Blobs, pixels: Pixels, side: int) -> str:
    return blobs.put(encode_jpeg(shrink(pixels, side), 82 if side < VIEW else 92))
