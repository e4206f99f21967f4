"""Where Prometheus is, and how to authenticate to it."""

import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, FilePath, ValidationError, model_validator

from smartprop.api.errors import InputError, describe
from smartprop.api.schema import Model
from smartprop.sources.files.reader import read_yaml as read_yaml

_NAMED_URL = re.compile(r"([a-z0-9][a-z0-9.-]*)=(.*)")


def _plain_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with http:// or https:// and name a host")
    if "@" in url or parts.query or parts.fragment:
        raise ValueError("must hold no credentials or query; give a username and a password file")
    return url.rstrip("/")


class Endpoint(Model):
    url: Annotated[str, AfterValidator(_plain_url)]
    # With a cluster, every series is that member's. Without, `cluster_label` says whose each is.
    cluster: str | None = None
    # The only text of the user's that reaches a query, so it is held to PromQL's grammar for a label.
    cluster_label: str = Field("cluster", pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")
    token_file: FilePath | None = None
    username: str | None = None
    password_file: FilePath | None = None
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    tenant: str | None = Field(None, pattern=r"^[!-~]+$")
    tenant_header: str = Field("X-Scope-OrgID", pattern=r"^[A-Za-z0-9-]+$")
    timeout_seconds: float = Field(10, gt=0)

    @model_validator(mode="after")
    def _has_whole_credentials(self) -> Self:
        if bool(self.username) != bool(self.password_file):
            raise ValueError("basic auth needs both a username and a password file")
        if self.token_file and self.username:
            raise ValueError("give a token file or basic auth, not both")
        if self.key_file and not self.cert_file:
            raise ValueError("a key file needs a certificate file")
        return self


def endpoints_from(urls: list[str], config: Path | None, shared: dict[str, Any]) -> list[Endpoint]:
    """Each URL is plain or NAME=URL. `shared` holds the settings that an entry of `config` may replace."""
    given = {Endpoint.model_fields[name].alias: value for name, value in shared.items() if value is not None}
    entries = [("the Prometheus flags", _split_url(url)) for url in urls]
    if config:
        entries += [
            (f"{config}: endpoint {number}", entry) for number, entry in enumerate(_entries_in(config), 1)
        ]
    endpoints = [_endpoint(origin, given | entry) for origin, entry in entries]
    clusters = [endpoint.cluster for endpoint in endpoints]
    if len(set(clusters)) < len(clusters):
        raise InputError("give each cluster one Prometheus, as NAME=URL, and at most one URL without a name")
    return endpoints


def _split_url(url: str) -> dict[str, str]:
    named = _NAMED_URL.fullmatch(url)
    return {"cluster": named[1], "url": named[2]} if named else {"url": url}


def _entries_in(config: Path) -> list[dict[str, Any]]:
    match read_yaml(config, str(config)):
        case [{"endpoints": list(entries)}] if all(isinstance(entry, dict) for entry in entries):
            return entries
    raise InputError(f"{config}: expected one document with a list under `endpoints`")


def _endpoint(origin: str, fields: dict[Any, Any]) -> Endpoint:
    try:
        return Endpoint.model_validate(fields, by_name=False)
    except ValidationError as error:
        raise InputError(f"{origin}: {describe(error)}") from None
