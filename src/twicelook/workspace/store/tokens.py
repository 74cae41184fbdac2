"""Operators' tokens. Each has a name, which the history shows. Only their hashes are kept."""

import getpass
import hashlib
import secrets
from contextlib import suppress

from sqlalchemy import delete, insert, select

from twicelook.core.errors import InputError
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.schema import tokens


def local_user() -> str:
    """Who the history names where no token is asked for."""
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "local"


def add_token(workspace: Workspace, name: str) -> str:
    if not 0 < len(name := name.strip()) <= 80 or not name.isprintable():
        raise InputError("An operator's name is 1 to 80 printable characters.")
    if name in token_names(workspace):
        raise InputError(f"{name} has a token. Remove it first to make another.")
    token = secrets.token_urlsafe(32)
    with workspace.writing() as db:
        db.execute(insert(tokens).values(name=name, sha256=_hash(token)))
    return token


def remove_token(workspace: Workspace, name: str) -> None:
    with workspace.writing() as db:
        if not db.execute(delete(tokens).where(tokens.c.name == name)).rowcount:
            raise InputError(f"{name} has no token.")


def token_names(workspace: Workspace) -> list[str]:
    with workspace.reading() as db:
        return list(db.scalars(select(tokens.c.name).order_by(tokens.c.name)))


def operator_of(workspace: Workspace, token: str) -> str | None:
    with workspace.reading() as db:
        name: str | None = db.scalar(select(tokens.c.name).where(tokens.c.sha256 == _hash(token)))
    return name


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
