"""smartprop run"""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated
lazy import asyncio

from smartprop.cli.input.connection import Connection, connected, option
lazy from smartprop.api.errors import InputError
lazy from smartprop.controller.logs import start_logging
lazy from smartprop.controller.service import OperatorOptions, operate
lazy from smartprop.planner.observe.cycle import Settings


class LogFormat(StrEnum):
    text = "text"
    json = "json"


@connected
def run(
    connection: Connection,
    listen: Annotated[
        str, option("listen", "HOST:PORT for /healthz, /readyz and /metrics.")
    ] = "127.0.0.1:8080",
    lease_namespace: Annotated[
        str, option("lease-namespace", "Where replicas elect a leader.")
    ] = "kube-system",
    poll_interval: Annotated[float, option("poll-interval", "Seconds between queries.", min=0.1)] = 2,
    max_moves: Annotated[
        int | None,
        option(
            "max-moves", "Workloads in a step at one time. If unset, 50, of which 5 stop pods first.", min=1
        ),
    ] = None,
    handover_seconds: Annotated[
        float, option("handover-seconds", "How long generated policies outlive their smart policy.", min=0)
    ] = 300,
    log_format: Annotated[LogFormat, option("log-format", "json writes one object a line.")] = LogFormat.text,
) -> None:
    """Run the operator."""
    sources = connection.sources()
    if not (sources.endpoints or sources.access.proxy or sources.access.kubeconfig):
        raise InputError(
            "--no-member-proxy needs --member-kubeconfig, --prometheus-url or --prometheus-config"
        )
    host, colon, port = listen.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--listen must be HOST:PORT, not {listen}")
    start_logging(as_json=log_format == LogFormat.json)
    settings = Settings(max_data_age=connection.max_data_age, handover_seconds=handover_seconds)
    if max_moves:
        settings = replace(settings, max_moves=max_moves, max_stops=max_moves)
    address = host.strip("[]"), int(port)
    asyncio.run(operate(OperatorOptions(sources, address, lease_namespace, poll_interval, settings)))
