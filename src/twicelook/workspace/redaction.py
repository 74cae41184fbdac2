"""Names are public from the start, so there is nothing to take out."""

from typing import Any


def without_user_paths(document: Any) -> Any:
    return document
