"""How each member's API is reached: by a kubeconfig context of its own, or through Karmada's proxy."""

import base64
import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kubernetes.aio import config

from smartprop.api.errors import InputError
from smartprop.kube.api_server import ApiError, ApiServer, decoded, unusable
from smartprop.kube.resources import CLUSTER
from smartprop.sources.member.rights import READER as READER
from smartprop.sources.member.rights import whose_right


@dataclass(frozen=True)
class MemberAccess:
    proxy: bool = True
    kubeconfig: Path | None = None
    # By cluster, for contexts that are not named after theirs.
    contexts: dict[str, str] = field(default_factory=dict)


def member_access(proxy: bool, kubeconfig: Path | None, renamed: list[str]) -> MemberAccess:
    if renamed and not kubeconfig:
        raise InputError("--member-context needs --member-kubeconfig")
    known, contexts = _contexts_in(kubeconfig) if kubeconfig else set(), {}
    for entry in renamed:
        cluster, _, context = entry.partition("=")
        if not cluster or not context:
            raise InputError(f"--member-context takes NAME=CONTEXT, not {entry}")
        if context not in known:
            raise InputError(f"--member-context {entry}: {kubeconfig} has no context {context}")
        contexts[cluster] = context
    return MemberAccess(proxy, kubeconfig, contexts)


def _contexts_in(kubeconfig: Path) -> set[str]:
    try:
        merged = config.kube_config.KubeConfigMerger(str(kubeconfig)).config
        return {context["name"] for context in merged.value["contexts"]}
    except Exception:
        raise unusable(kubeconfig, "check its syntax and its contexts") from None


@dataclass(frozen=True)
class Route:
    server: ApiServer
    # What goes before a member's own paths. Empty when it is reached directly.
    prefix: str = ""
    # Whether an error may name a user. Tenants read statuses, but a command speaks to that user.
    naming: bool = False

    def explained(self, error: ApiError, doing: str) -> ApiError:
        """The server's own text can name addresses and identities, so a status gets only the cause."""
        way = "through Karmada's proxy" if self.prefix else "by its kubeconfig context"
        cause = f"HTTP {error.status}{self._fix(error)}" if error.status else str(error)
        return ApiError(error.status, f"cannot {doing} {way}: {cause}", error.retry_after)

    def _fix(self, error: ApiError) -> str:
        if error.status == 403:
            return whose_right(str(error), proxied=bool(self.prefix), naming=self.naming)
        if error.status == 401:
            return "; check the credentials"
        return "; give --member-kubeconfig if the proxy cannot reach it" if self.prefix else ""


class _Proxy(ApiServer):
    """Members would refuse a ServiceAccount's groups, unless the proxy were open to every ServiceAccount."""

    def _headers(self, configuration: Any) -> dict[str, str]:
        headers = super()._headers(configuration)
        if _subject(headers.get("Authorization", "")).startswith("system:serviceaccount:"):
            headers["Impersonate-User"] = READER
        return headers


def _subject(token: str) -> str:
    """Whom a JSON Web Token names. Empty for any other credential."""
    with contextlib.suppress(IndexError, ValueError, ApiError):
        return str(decoded(base64.urlsafe_b64decode(token.split(".")[1] + "==")).get("sub", ""))
    return ""


class Routes:
    def __init__(self, karmada: Path, access: MemberAccess, *, naming: bool = False) -> None:
        self._access, self._naming = access, naming
        self._proxy = _Proxy(karmada, title="Karmada's API server")
        self._direct: dict[str, ApiServer] = {}
        self._contexts: set[str] = set()
        self._file_changed_at = 0

    def to(self, cluster: str) -> Route | None:
        """None if nothing is configured for it."""
        context, kubeconfig = self._access.contexts.get(cluster, cluster), self._access.kubeconfig
        if kubeconfig and context in self._current_contexts(kubeconfig):
            return Route(
                self._direct.setdefault(context, ApiServer(kubeconfig, context)), naming=self._naming
            )
        prefix = f"{CLUSTER.path(name=cluster)}/proxy"
        return Route(self._proxy, prefix, self._naming) if self._access.proxy else None

    async def close(self) -> None:
        for server in (self._proxy, *self._direct.values()):
            await server.close()

    def _current_contexts(self, kubeconfig: Path) -> set[str]:
        """A member that joins later brings a new context. A file being replaced keeps the old ones."""
        with contextlib.suppress(OSError, InputError):
            if (changed_at := kubeconfig.stat().st_mtime_ns) != self._file_changed_at:
                self._contexts, self._file_changed_at = _contexts_in(kubeconfig), changed_at
        return self._contexts
