"""The application: routes, and how errors are answered."""

import errno
import json
import mimetypes
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from twicelook import __version__
from twicelook.api.footage.shop_file import Shop
from twicelook.core import errors
from twicelook.web import (
    checkout_routes,
    event_routes,
    lane_routes,
    operator_routes,
    pages,
    photo_routes,
    read_routes,
)
from twicelook.web.guard import Guard
from twicelook.web.page_templates import render
from twicelook.web.requests import Problem
from twicelook.workspace.footage.lanes.registry import Lanes
from twicelook.workspace.publishing.site import Site
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.wording import for_pages

_SHARED = read_routes.router, pages.shared
_OPERATORS = operator_routes, photo_routes, checkout_routes, lane_routes, event_routes
_PRIVATE = *(each.router for each in _OPERATORS), pages.private
_STATUS = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.ImageError: 409,
    errors.TooLargeError: 413,
    errors.InputError: 400,
    errors.ModelsUnavailableError: 424,
    errors.TwicelookError: 507,
}


_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    served: Workspace | Site,
    local_user: str | None = None,
    hosts: Collection[str] = (),
    shop: Shop | None = None,
) -> FastAPI:
    """A published site gets no route that changes anything. A workspace needs tokens or a local user."""
    workspace = None if isinstance(served, Site) else served
    app = FastAPI(
        title="Twicelook",
        version=__version__,
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "The cause, in a line or two."}},
    )
    app.state.served, app.state.public = served, workspace is None
    app.state.lanes = workspace and Lanes(workspace, shop)
    app.state.stopping = lambda: False
    app.state.with_tokens = workspace is not None and not local_user
    for router in _SHARED if workspace is None else (*_SHARED, *_PRIVATE):
        app.include_router(router)
    # Python takes types from Windows's registry, where .js is often text/plain. Browsers won't run that.
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(Guard, workspace=workspace, local_user=local_user, hosts=hosts)
    for kind in (errors.TwicelookError, HTTPException, RequestValidationError, OSError):
        app.add_exception_handler(kind, _answer)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with app.state.lanes.running() if app.state.lanes else nullcontext():
        yield
    if isinstance(app.state.served, Site):
        app.state.served.close()


def _answer(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"{'.'.join(map(str, first['loc'][1:])) or 'The body'}: {first['msg']}."
    elif isinstance(error, OSError):
        status = 404 if error.errno == errno.ENAMETOOLONG else 507
        message = f"A file cannot be used: {error.strerror}."
    else:
        assert isinstance(error, errors.TwicelookError)
        status = next(code for kind, code in _STATUS.items() if isinstance(error, kind))
        message = for_pages(error.message)
    if request.url.path.startswith("/api/") or request.method != "GET":
        return Response(json.dumps({"detail": message}), status, headers, "application/json")
    return render(request, None, "problem.html", status, code=status, message=message)
