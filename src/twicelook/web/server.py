"""Running the application, with its worker."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import uvicorn

from twicelook.api.footage.shop_file import Shop
from twicelook.core.errors import ConflictError, InputError
from twicelook.web.app import create_app
from twicelook.web.logs import log_as_json
from twicelook.workspace.jobs.worker import Worker
from twicelook.workspace.publishing.site import Site
from twicelook.workspace.store.folder import Workspace
from twicelook.workspace.store.tokens import local_user, token_names


def serve(
    served: Workspace | Site,
    host: str,
    port: int,
    worker: Worker | None,
    ready: Callable[[str], None],
    tokens: bool = False,
    log_json: bool = False,
    shop: Shop | None = None,
) -> None:
    """``ready`` is called with the address, once connections are taken."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)[0]
        tokens = tokens or not ipaddress.ip_address(address[0]).is_loopback
        if tokens and isinstance(served, Workspace) and not token_names(served):
            raise InputError(
                f"Serving on {host} needs an operator's token. Make one: twicelook token add NAME"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if log_json:
        log_as_json()
    logs: dict[str, Any] = {"log_config": None} if log_json else {"log_level": "warning"}
    with listener, suppress(KeyboardInterrupt), ExitStack() as stack:
        if shop and isinstance(served, Workspace) and not stack.enter_context(served.database.turn("lanes")):
            raise ConflictError("Another server is running a shop's lanes in this workspace.")
        app = create_app(served, None if tokens else local_user(), [host.lower(), str(address[0])], shop)
        server = uvicorn.Server(uvicorn.Config(app, **logs, timeout_graceful_shutdown=2, server_header=False))
        app.state.stopping = lambda: server.should_exit
        if worker:
            stack.enter_context(worker.running(stand_by=True))
        ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        server.run([listener])
