"""Filling the pages' templates."""

from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment
from sqlalchemy import Connection

from twicelook import __version__
from twicelook.datasets.formats.registry import FORMATS
from twicelook.lane.records import TITLES
from twicelook.reports.pages import environment
from twicelook.scoring.table import ERRORS
from twicelook.workspace.checkout.comparison_tags import tag_in_words
from twicelook.workspace.store.items import count_open
from twicelook.workspace.store.records import Item
from twicelook.workspace.store.runs import count_active
from twicelook.workspace.wording import FIELDS, market_title


@cache
def templates() -> Environment:
    made = environment("twicelook.web")
    made.filters["market_title"] = market_title
    made.globals |= {
        "version": __version__,
        "picture": picture,
        "tag_in_words": tag_in_words,
        "errors": ERRORS,
        "finding_titles": TITLES,
        "field_labels": FIELDS,
        "label_formats": FORMATS,
    }
    return made


def render(
    request: Request, db: Connection | None, template: str, status: int = 200, **values: Any
) -> HTMLResponse:
    def here(path: str = request.url.path, **changes: Any) -> str:
        """An address with this page's filters, and with some of them changed or, by None, left out."""
        kept = [
            (key, value) for key, value in request.query_params.multi_items() if key not in {*changes, "page"}
        ]
        query = urlencode([*kept, *((key, value) for key, value in changes.items() if value is not None)])
        return f"{path}?{query}" if query else path

    public = request.app.state.public
    page = templates().get_template(template)
    filled = page.render(
        public=public,
        who=getattr(request.state, "who", None),
        with_token=request.app.state.with_tokens,
        waiting=count_open(db) if db and not public else 0,
        working=count_active(db) if db and not public else 0,
        query=request.query_params,
        here=here,
        **values,
    )
    return HTMLResponse(filled.encode(errors="replace"), status)


def picture(item: Item, role: str) -> str:
    """The hash is in the address, so that a browser never shows the picture from before a correction."""
    return f"/api/items/{item.id}/pictures/{quote(role, safe='')}?v={item.content.pictures[role][:8]}"
