"""The policies through which a cluster-scoped one acts: one in each namespace, and one for the rest."""

from collections import defaultdict

from smartprop.api.cluster_policy import ClusterPolicy, KarmadaNamespace, invalid_delegate
from smartprop.api.kinds import is_cluster_scoped
from smartprop.api.policy import PolicyRecord
from smartprop.cluster.snapshot import Snapshot


def delegates_of(policy: PolicyRecord, snapshot: Snapshot) -> list[PolicyRecord]:
    namespaces = [each for each in snapshot.namespaces.values() if _is_propagated(each)]
    if not isinstance(policy, ClusterPolicy):
        # What an invalid policy selects is unknown, so its generated policies stay wherever they are.
        return [invalid_delegate(policy, name) for name in ("", *(each.name for each in namespaces))]
    # Selectors' indexes by the namespace that they name. None stands for any.
    indexes: dict[str | None, tuple[int, ...]] = defaultdict(tuple)
    for index, selector in enumerate(policy.spec.resource_selectors):
        unscoped = is_cluster_scoped(selector.api_version, selector.kind, snapshot.served)
        indexes["" if unscoped else selector.namespace or None] += (index,)
    chosen = {each.name: indexes[None] + indexes[each.name] for each in namespaces if policy.covers(each)}
    return [
        policy.delegate(name, some) for name, some in sorted((chosen | {"": indexes[""]}).items()) if some
    ]


def is_reserved(namespace: str) -> bool:
    return namespace in ("karmada-system", "karmada-cluster") or namespace.startswith("karmada-es-")


def _is_propagated(namespace: KarmadaNamespace) -> bool:
    return not (namespace.deleted_at or is_reserved(namespace.name) or namespace.name.startswith("kube-"))
