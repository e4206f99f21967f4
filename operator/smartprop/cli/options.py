"""Options that `run` and `plan` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from smartprop.sources.prometheus.endpoints import Endpoint


def option(flag: str, text: str, **settings: Any) -> Any:
    """An option with its SMARTPROP_* twin."""
    return typer.Option(
        f"--{flag}", envvar=f"SMARTPROP_{flag.upper().replace('-', '_')}", help=text, **settings
    )


def _prometheus(flag: str, text: str) -> Any:
    return option(flag, text, rich_help_panel="Prometheus")


Urls = Annotated[
    list[str] | None,
    _prometheus("prometheus-url", "One URL for all members, or NAME=URL for each member. Repeatable."),
]
Config = Annotated[
    Path | None, _prometheus("prometheus-config", "A file of endpoints, each with its own settings.")
]
ClusterLabel = Annotated[str, _prometheus("cluster-label", "The label that holds a member's name.")]
TokenFile = Annotated[
    Path | None, _prometheus("prometheus-token-file", "A bearer token, read at each query.")
]
Username = Annotated[str | None, _prometheus("prometheus-username", "For basic auth.")]
PasswordFile = Annotated[Path | None, _prometheus("prometheus-password-file", "For basic auth.")]
CaFile = Annotated[Path | None, _prometheus("prometheus-ca-file", "The CA that signed the server.")]
CertFile = Annotated[Path | None, _prometheus("prometheus-cert-file", "A client certificate.")]
KeyFile = Annotated[Path | None, _prometheus("prometheus-key-file", "The client certificate's key.")]
Tenant = Annotated[str | None, _prometheus("prometheus-tenant", "Sent as X-Scope-OrgID.")]
MaxDataAge = Annotated[
    float, option("max-data-age", "Seconds after which a cluster's metrics count as unknown.", min=1)
]


def endpoints_of(context: typer.Context) -> "list[Endpoint]":
    """The command's parameters are named after the fields of Endpoint."""
    from smartprop.sources.prometheus.endpoints import Endpoint, endpoints_from

    given = context.params
    shared = {name: given[name] for name in Endpoint.model_fields.keys() & given.keys()}
    config = given["prometheus_config"]
    return endpoints_from(list(given["prometheus_urls"] or ()), config and Path(config), shared)
