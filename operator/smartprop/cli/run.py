"""smartprop run"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from smartprop.cli import options
from smartprop.cli.options import option


def run(
    context: typer.Context,
    kubeconfig: Annotated[Path, option("kubeconfig", "Karmada's API server, not the host cluster's.")],
    listen: Annotated[str, option("listen", "HOST:PORT for /healthz and /readyz.")] = "127.0.0.1:8080",
    lease_namespace: Annotated[
        str, option("lease-namespace", "Where replicas elect a leader.")
    ] = "kube-system",
    poll_interval: Annotated[float, option("poll-interval", "Seconds between queries.", min=0.1)] = 2,
    max_moves: Annotated[int, option("max-moves", "Workloads that may be moving at one time.", min=1)] = 5,
    max_data_age: options.MaxDataAge = 120,
    prometheus_urls: options.Urls = None,
    prometheus_config: options.Config = None,
    cluster_label: options.ClusterLabel = "cluster",
    token_file: options.TokenFile = None,
    username: options.Username = None,
    password_file: options.PasswordFile = None,
    ca_file: options.CaFile = None,
    cert_file: options.CertFile = None,
    key_file: options.KeyFile = None,
    tenant: options.Tenant = None,
) -> None:
    """Run the operator."""
    import asyncio

    from smartprop.api.errors import InputError
    from smartprop.controller.service import Options, operate
    from smartprop.planner.cycle import Settings

    endpoints = options.endpoints_of(context)
    if not endpoints:
        raise InputError("give --prometheus-url or --prometheus-config")
    host, _, port = listen.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--listen must be HOST:PORT, not {listen}")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # Their messages can quote requests and credentials. We report each failure in our own words.
    for library in ("kopf", "kubernetes", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    settings = Settings(max_data_age=max_data_age, max_moves=max_moves)
    address = host.strip("[]"), int(port)
    asyncio.run(operate(Options(kubeconfig, endpoints, address, lease_namespace, poll_interval, settings)))
