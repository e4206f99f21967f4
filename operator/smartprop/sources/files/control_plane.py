"""Karmada's objects as `kubectl get` saved them, with the claims, splits and statuses that were in force."""

from collections.abc import Iterable
from pathlib import Path

from smartprop.api.errors import InputError
from smartprop.api.policy import Object, Policy
from smartprop.api.propagation import Propagation
from smartprop.cluster.clusters import Cluster
from smartprop.kube.resources import WATCHED
from smartprop.sources.files.documents import Document, read_documents
from smartprop.sources.files.manifests import kind_of, parse_policy
from smartprop.workloads.binding import Binding

SAVED_KINDS = (
    "clusters,namespaces,deployments,statefulsets,jobs,poddisruptionbudgets,resourcebindings,"
    "propagationpolicies,clusterpropagationpolicies,overridepolicies,clusteroverridepolicies"
)
_IN_FORCE = {(kind.api_version, kind.name): kind for kind in WATCHED if kind.model in (Propagation, Binding)}


def read_saved(paths: Iterable[Path], namespace: str) -> list[Object]:
    """`namespace` is for smart policies that give none."""
    documents = (*read_documents(path) for path in paths)
    return [item for document in documents if (item := _parse(document, namespace))]


def require_whole(objects: list[Object]) -> None:
    """Manifests from Git say nothing of where a workload runs, or whether it is healthy."""
    for model, kind in ((Cluster, "Cluster"), (Binding, "ResourceBinding")):
        if not any(isinstance(item, model) for item in objects):
            raise InputError(
                f"the files hold no {kind}. Save Karmada's objects with: kubectl get -A -o json {SAVED_KINDS}"
            )


def _parse(document: Document, namespace: str) -> Object | None:
    kind = _IN_FORCE.get((str(document.body.get("apiVersion")), document.kind)) or kind_of(document)
    if kind is None:
        return None
    if issubclass(kind.model, Policy):
        return parse_policy(document, namespace)
    try:
        item = document.parsed(kind.parse)
        if isinstance(item, Propagation | Binding):
            _check(item)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise document.error(f"not as an API server writes it: {error}") from None
    return item


def _check(item: Propagation | Binding) -> None:
    """Parts of these are read only when they are needed, since an API server has checked live ones."""
    for cluster, weight in item.weights.items():
        if not isinstance(weight, int) or weight < 1:
            raise ValueError(f"the weight of {cluster} must be a whole number from 1, not {weight!r}")
    if isinstance(item, Propagation):
        _ = item.selector_keys, item.priority, item.held, item.cluster_names
    else:
        _ = item.dispatched, item.evicting
