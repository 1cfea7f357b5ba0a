"""An app's socket, and how it is run."""

import ipaddress
import socket
from functools import partial

import uvicorn

from fenlei.errors import SettingsError
from fenlei.web.connections import TimedConnection

# Uvicorn's access log would hold query strings, which can name users' files.
config = partial(
    uvicorn.Config, log_level="warning", access_log=False, ws="none", http=TimedConnection
)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {cause}. Give another `port=` or `host=`."
        ) from None
    # Connections inherit it. Without uvloop, a reply's body would otherwise wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def is_private(listener: socket.socket) -> bool:
    """Whether only this machine can reach it."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
