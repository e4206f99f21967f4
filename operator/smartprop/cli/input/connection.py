"""The options of every command that reads a live fleet."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

lazy from smartprop.api.errors import InputError
lazy from smartprop.sources.live import Sources
lazy from smartprop.sources.member.routes import member_access
lazy from smartprop.sources.prometheus.endpoints import Endpoint, endpoints_from


def option(flag: str, text: str, **settings: Any) -> Any:
    """An option with its SMARTPROP_* twin."""
    twin = flag.partition("/")[0].upper().replace("-", "_")
    return typer.Option(f"--{flag}", envvar=f"SMARTPROP_{twin}", help=text, **settings)


_members = functools.partial(option, rich_help_panel="Members' APIs")
_prometheus = functools.partial(option, rich_help_panel="Prometheus")


@dataclass(frozen=True)
class Connection:
    kubeconfig: Annotated[
        Path | None, option("kubeconfig", "Karmada's API server, not the host cluster's.")
    ] = None
    max_data_age: Annotated[
        float, option("max-data-age", "Seconds after which a cluster is stale.", min=1)
    ] = 120
    member_proxy: Annotated[
        bool, _members("member-proxy/--no-member-proxy", "Read members through Karmada's cluster proxy.")
    ] = True
    member_kubeconfig: Annotated[
        Path | None, _members("member-kubeconfig", "Read members directly, by contexts named after them.")
    ] = None
    member_contexts: Annotated[
        list[str] | None,
        _members("member-context", "For a context of another name. Repeatable.", metavar="NAME=CONTEXT"),
    ] = None
    prometheus_urls: Annotated[
        list[str] | None,
        _prometheus("prometheus-url", "One URL for all members, or NAME=URL for each member. Repeatable."),
    ] = None
    prometheus_config: Annotated[
        Path | None, _prometheus("prometheus-config", "A file of endpoints, each with its own settings.")
    ] = None
    history_days: Annotated[
        int, _prometheus("history-days", "Days of history to learn usage profiles from, or 0.", min=0, max=28)
    ] = 7
    # The rest are named after the fields of Endpoint.
    cluster_label: Annotated[str, _prometheus("cluster-label", "The label that holds a member's name.")] = (
        "cluster"
    )
    token_file: Annotated[
        Path | None, _prometheus("prometheus-token-file", "A bearer token, read at each query.")
    ] = None
    username: Annotated[str | None, _prometheus("prometheus-username", "For basic auth.")] = None
    password_file: Annotated[Path | None, _prometheus("prometheus-password-file", "For basic auth.")] = None
    ca_file: Annotated[Path | None, _prometheus("prometheus-ca-file", "The CA that signed the server.")] = (
        None
    )
    cert_file: Annotated[Path | None, _prometheus("prometheus-cert-file", "A client certificate.")] = None
    key_file: Annotated[Path | None, _prometheus("prometheus-key-file", "The client certificate's key.")] = (
        None
    )
    tenant: Annotated[str | None, _prometheus("prometheus-tenant", "Sent as X-Scope-OrgID.")] = None

    def endpoints(self) -> list[Endpoint]:
        shared = {name: value for name, value in vars(self).items() if name in Endpoint.model_fields}
        return endpoints_from(self.prometheus_urls or [], self.prometheus_config, shared)

    def sources(self) -> Sources:
        if not self.kubeconfig:
            raise InputError("give --kubeconfig, for Karmada's API server")
        access = member_access(self.member_proxy, self.member_kubeconfig, self.member_contexts or [])
        return Sources(self.kubeconfig, access, self.endpoints(), self.history_days)


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of Connection in place of the command's parameter `connection`."""

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        connection = Connection(**{field.name: given.pop(field.name) for field in fields(Connection)})
        command(connection=connection, **given)

    own, shared = (inspect.signature(source).parameters.values() for source in (command, Connection))
    flat = [item.replace(kind=item.KEYWORD_ONLY) for item in (*own, *shared) if item.name != "connection"]
    gathering.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gathering.__annotations__ = {item.name: item.annotation for item in flat}
    return gathering
