"""Queries one endpoint. Errors are put in our own words, because a library's may quote a header."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import requests
from prometheus_api_client import PrometheusConnect
from urllib3.util import Retry

from smartprop.api.schema import Json
from smartprop.sources.prometheus.endpoints import Endpoint

PARTIAL = "Prometheus warned that its answer is partial"


class QueryError(Exception):
    """Safe to show in a status."""


@dataclass(frozen=True)
class Answer[T]:
    series: list[T]
    # Thanos, Mimir and VictoriaMetrics warn when some of their stores did not answer.
    partial: bool


class _Data(msgspec.Struct):
    # Undecoded, since a large fleet's series would take ten times the memory as dicts.
    result: list[msgspec.Raw]


class _Body(msgspec.Struct):
    data: _Data
    warnings: list[str] | None = None
    is_partial: bool = msgspec.field(default=False, name="isPartial")


class _Session(requests.Session):
    """Adds what the client library lacks: rotated credentials, a POST body, warnings, a lean decoder."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        self._endpoint = endpoint
        self.warned = False
        self.verify = str(endpoint.ca_file) if endpoint.ca_file else True
        if endpoint.cert_file:
            self.cert = str(endpoint.cert_file), str(endpoint.key_file or endpoint.cert_file)
        if endpoint.tenant:
            self.headers[endpoint.tenant_header] = endpoint.tenant

    def request(self, method: str | bytes, url: str | bytes, **options: Any) -> requests.Response:  # type: ignore[override]
        options["data"] = options.pop("params")
        options["auth"] = self._authenticate
        response = super().request(method, url, allow_redirects=False, **options)
        if response.status_code != 200:
            raise QueryError(f"Prometheus answered HTTP {response.status_code}{_hint(response.status_code)}")
        body = msgspec.json.decode(response.content, type=_Body)
        self.warned = bool(body.warnings) or body.is_partial
        response.json = lambda **_: {"data": {"result": body.data.result}}  # type: ignore[method-assign]
        return response

    def _authenticate(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        endpoint = self._endpoint
        if endpoint.token_file:
            request.headers["Authorization"] = f"Bearer {_secret(endpoint.token_file).decode('latin-1')}"
        elif endpoint.username and endpoint.password_file:
            request.prepare_auth((endpoint.username.encode(), _secret(endpoint.password_file)))
        return request


def _secret(file: Path) -> bytes:
    return file.read_text(encoding="utf-8-sig").strip().encode()


def _hint(status: int) -> str:
    if status in (401, 403):
        return "; check the credentials and the tenant"
    return "; check the URL" if 300 <= status < 400 or status == 404 else ""


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self._timeout = endpoint.timeout_seconds
        self._session = _Session(endpoint)
        self._connection = PrometheusConnect(
            endpoint.url,
            session=self._session,
            method="POST",
            retry=Retry(0, read=False),
            timeout=self._timeout,
        )

    def query(self, promql: str) -> Answer[msgspec.Raw]:
        return self._answer(lambda: self._connection.custom_query(promql))

    def query_range(self, promql: str, start: int, end: int, step: int) -> Answer[Json]:
        times = datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC)
        answer = self._answer(lambda: self._connection.custom_query_range(promql, *times, str(step)))
        return Answer(list(map(msgspec.json.decode, answer.series)), answer.partial)

    def _answer(self, request: Callable[[], list[msgspec.Raw]]) -> Answer[msgspec.Raw]:
        try:
            return Answer(request(), self._session.warned)
        except requests.Timeout:
            raise QueryError(f"Prometheus did not answer within {self._timeout:g} s") from None
        except requests.exceptions.SSLError:
            raise QueryError("TLS to Prometheus failed; check the CA and the client certificate") from None
        except msgspec.DecodeError:
            raise QueryError("the answer is not Prometheus's; check the URL") from None
        except requests.RequestException:
            raise QueryError("Prometheus cannot be reached") from None
        except OSError, ValueError:
            raise QueryError("a credentials file for Prometheus is unreadable or malformed") from None
