"""Sending a batch's photos back to its job, and deleting the files that were made of them."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.items import files_in_use, recount, set_state
from twicelook.workspace.store.records import Content, Item
from twicelook.workspace.store.runs import change_run

_GIVEN = "original", "outline"


def as_given(content: Content) -> Content:
    """With only the pictures that came from a person. All others can be made again."""
    return content.model_copy(update={"pictures": {k: v for k, v in content.pictures.items() if k in _GIVEN}})


def store(db: Connection, item: Item, content: Content, again: bool) -> None:
    """With ``again``, the photo waits to be checked anew."""
    state = item.state.model_copy(update={"content": as_given(content) if again else content})
    set_state(db, item.id, state, pending=again)


@contextmanager
def changing(workspace: Workspace, id: str) -> Iterator[Connection]:
    """A transaction on a batch's photos. Once it stands, the files that nothing needs are deleted."""
    with workspace.writing() as db:
        before = files_in_use(db, id)
        yield db
        recount(db, id)
        outdated = before - files_in_use(db, id)
    workspace.blobs(id).discard(outdated)


@contextmanager
def restarting(workspace: Workspace, id: str) -> Iterator[Connection]:
    """As ``changing``, and the job then runs. It waits for the deletions, as it may make the same files."""
    with changing(workspace, id) as db:
        yield db
        change_run(db, id, state="cancelled", error=None)
    with workspace.writing() as db:
        change_run(db, id, state="queued")
