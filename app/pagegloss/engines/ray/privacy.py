"""Keeps Ray from listening or calling anywhere it need not.

Ray has no setting for most of these, so they replace private names, and the `ray` extra pins its version.
`patch` raises if such a name has gone: a newer Ray fails to start rather than leak.
"""

import os
from typing import Any
from unittest.mock import patch

# With a TPU count given, Ray does not look for TPUs, which it would ask a cloud metadata service about.
NODE_RESOURCES = {"TPU": 0.0}


def silence(*, loopback: bool) -> None:
    """Call before Ray is started or joined. It lasts for the life of the process."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Even with the dashboard and statistics off, a head starts a process that probes cloud metadata.
    patch("ray._private.node.Node.start_api_server").start()
    # After a disconnect, any late call from Serve's threads would start a cluster with Ray's defaults.
    patch("ray._private.auto_init_hook.enable_auto_connect", False).start()
    if loopback:
        # On Linux too, despite its name. Otherwise Ray swaps 127.0.0.1 for the address that routes to
        # the internet, and listens on every interface.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False).start()


def listen_on_node_address_only() -> None:
    """For a replica's constructor, after which Serve opens a gRPC port on every interface."""
    from ray._common.network_utils import build_address  # type: ignore[attr-defined]
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.util import get_node_ip_address

    def add_port(server: Any, every_interface: str) -> Any:
        return add_port_to_grpc_server(server, build_address(get_node_ip_address(), 0))

    patch("ray.serve._private.replica.add_port_to_grpc_server", add_port).start()
