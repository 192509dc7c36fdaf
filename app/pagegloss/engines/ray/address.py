"""What RAY_ADDRESS points at."""

import socket
from urllib.parse import urlsplit

from pagegloss.errors import EngineError, UsageError
from pagegloss.network import is_loopback

LOCAL = "local"  # Ray's own word for "start a cluster here"
_FORM = "It must be the head node's host:port, such as 10.0.0.5:6379, or `auto` on a node of the cluster."


def remote_host(address: str) -> str | None:
    """Where pages go, unless the cluster is on this machine's loopback."""
    if address == LOCAL:
        return None
    if address == "auto":
        return "the Ray cluster"
    host, _ = _split(address)
    return None if is_loopback(host) else host


def check_reachable(address: str) -> None:
    """Ray would try for many minutes."""
    if address not in (LOCAL, "auto"):
        try:
            socket.create_connection(_split(address), timeout=5).close()
        except OSError as error:
            raise EngineError(
                f"No Ray cluster answers at {address}: {error.strerror or error}.",
                "Start one with `ray start --head`, or unset RAY_ADDRESS to use this machine alone.",
            ) from error


def _split(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(f"RAY_ADDRESS cannot be {address!r}.", _FORM)
