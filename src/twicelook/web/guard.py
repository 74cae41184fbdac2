"""Who may send what: the Host, the origin, the operator's token and the size of a request."""

from collections.abc import Collection
from urllib.parse import quote, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twicelook.workspace.intake import uploads
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.tokens import operator_of

COOKIE = "twicelook_token"
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
_OF_A_PROXY = "forwarded", "x-forwarded-for", "x-real-ip", "via"  # its clients may be anywhere
_LARGEST_JSON = 2 * 10**6
_WITHOUT_TOKEN = "/login", "/api/session", "/api/health"
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


class Guard:
    """With a ``local_user`` no token is needed, and only this machine's own names are answered to.

    A site that points its own name at 127.0.0.1 still sends that name as the Host. Without a ``workspace``,
    what is served is public.
    """

    def __init__(
        self, app: ASGIApp, workspace: Workspace | None, local_user: str | None, hosts: Collection[str] = ()
    ) -> None:
        self._app, self._workspace, self._local_user = app, workspace, local_user
        self._hosts = {*_LOOPBACK_NAMES, *hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        multipart = request.headers.get("content-type", "").startswith("multipart/")
        room = uploads.MOST_BYTES if multipart and scope["path"] not in _WITHOUT_TOKEN else _LARGEST_JSON
        too_large = f"A request like this may be {room / 1e6:,.0f} MB at most."

        async def counted() -> Message:
            nonlocal room
            message = await receive()
            if (room := room - len(message.get("body", b""))) < 0:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Back shows what a browser has stored without asking, even after Log out.
                headers.setdefault("cache-control", "no-cache" if _is_asset(scope["path"]) else "no-store")
            await send(message)

        refusal = await self._refusal(request, self._workspace) if self._workspace else None
        length = request.headers.get("content-length", "")
        if refusal is None and length.isdecimal() and int(length[:18]) > room:
            refusal = _refused(413, too_large)
        await (refusal or self._app)(scope, counted, with_headers)

    async def _refusal(self, request: Request, workspace: Workspace) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if self._local_user and _host_name(host) not in self._hosts:
            return _refused(403, "This workspace answers only to localhost.")
        if request.method not in ("GET", "HEAD"):
            origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site", "none")
            if site not in ("same-origin", "none") or (
                origin is not None and origin.partition("://")[2] != host
            ):
                return _refused(403, "Another site may not make changes here.")
        relayed = any(name in request.headers for name in _OF_A_PROXY)
        request.state.who = await operator(request, workspace) or (None if relayed else self._local_user)
        if request.state.who or path in _WITHOUT_TOKEN or _is_asset(path):
            return None
        if request.method == "GET" and not path.startswith(("/api/", "/openapi")):
            asked = f"{quote(path)}?{request.url.query}".removesuffix("?")
            return RedirectResponse("/login" if asked == "/" else f"/login?{urlencode({'next': asked})}", 303)
        return _refused(401, "An operator's token is needed. In a browser, reload the page to log in.")


async def operator(request: Request, workspace: Workspace) -> str | None:
    """Whose token the request has."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    token = token if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")
    return await run_in_threadpool(operator_of, workspace, token) if token else None


def _is_asset(path: str) -> bool:
    return path == "/theme.css" or path.startswith("/static/")


def _host_name(header: str) -> str | None:
    try:
        return None if "@" in header else urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _refused(status: int, message: str) -> Response:
    return JSONResponse(
        {"detail": message}, status, {"www-authenticate": "Bearer"} if status == 401 else None
    )
