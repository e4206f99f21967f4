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
        # An API server has checked what these read of a live object.
        if isinstance(item, Propagation):
            _ = item.division, item.selector_keys, item.priority, item.held, item.cluster_names
        elif isinstance(item, Binding):
            _ = item.division, item.dispatched, item.evicting
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise document.error(f"not as an API server writes it: {error}") from None
    return item
