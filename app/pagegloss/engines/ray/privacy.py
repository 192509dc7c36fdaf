"""Keeps Ray from listening or calling anywhere it need not.

Ray has no setting for two of these, so they replace private names, and the `ray` extra pins its version.
`patch` raises if such a name has gone: a newer Ray fails to start rather than leak.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

# With a TPU count given, Ray does not look for TPUs, which it would ask a cloud metadata service about.
NODE_RESOURCES = {"TPU": 0.0}


def silence(*, loopback: bool) -> None:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if loopback:
        from ray._private import ray_constants

        # On Linux too, despite its name. Otherwise Ray swaps 127.0.0.1 for the address that routes to
        # 8.8.8.8, and listens on every interface.
        os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
        ray_constants.ENABLE_RAY_CLUSTER = False


@contextmanager
def without_dashboard() -> Iterator[None]:
    """Even with the dashboard and statistics off, a head starts a process that probes cloud metadata."""
    with patch("ray._private.node.Node.start_api_server"):
        yield


def listen_on_node_address_only() -> None:
    """For a replica's constructor, after which Serve opens a gRPC port on every interface."""
    from ray._common.network_utils import build_address
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.util import get_node_ip_address

    def add_port(server: Any, every_interface: str) -> Any:
        return add_port_to_grpc_server(server, build_address(get_node_ip_address(), 0))

    patch("ray.serve._private.replica.add_port_to_grpc_server", add_port).start()
