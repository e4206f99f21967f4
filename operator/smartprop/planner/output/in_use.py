"""The clusters in which managed workloads have pods, or will as soon as they are scaled."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain

from smartprop.api.policy import Policy
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.workloads.workload import Ref


class ClustersInUse:
    """The namespace with no name has those of all, since a pod may need any cluster-scoped object."""

    def __init__(self, active: list[Decision], settled: Indexer[Ref, Decision], cycle: Cycle) -> None:
        self._settled, self._cycle = settled, cycle
        self._decided: dict[Key | str, set[str]] = defaultdict(set)
        for decision in active:
            for owner in (decision.policy.key, decision.policy.source_key, decision.ref.namespace, ""):
                self._decided[owner] |= {*_clusters_of(decision.info), *+decision.split}
        changed: Iterable[Ref | Key] = chain(
            cycle.history.infos.changed, cycle.catalog.bindings.changed, settled.changed
        )
        changed = chain(changed, cycle.omitted, cycle.catalog.policies.changed)
        # The namespaces whose clusters may differ from the last cycle's.
        self.touched = {"", *(each[0] for each in changed), *(each.ref.namespace for each in active)}

    def by_policy(self, policy: Policy) -> set[str]:
        """What a cluster-scoped policy has no namespace for serves its workloads in all of them."""
        key = policy.key if policy.namespace else policy.source_key
        return {*self._settled.tally(_of_policy, key), *self._decided[key]}

    def by_namespace(self, namespace: str) -> frozenset[str]:
        cycle = self._cycle
        if any(namespace in ("", ref.namespace) for ref in cycle.omitted):
            return frozenset(cycle.snapshot.clusters)
        managed = cycle.history.infos.tally(_of_namespace, namespace)
        return frozenset({*managed, *self._decided[namespace], *self._unread[namespace]})

    def following(
        self, earlier: Mapping[str, frozenset[str]], *, everything: bool
    ) -> dict[str, frozenset[str]]:
        due = self.touched | earlier.keys() if everything else self.touched
        found = {**earlier, **{name: self.by_namespace(name) for name in due}}
        return {name: clusters for name, clusters in found.items() if clusters}

    @cached_property
    def _unread(self) -> dict[str, set[str]]:
        """By the bindings of managed workloads that we cannot read."""
        unread, snapshot = defaultdict[str, set[str]](set), self._cycle.snapshot
        for item in snapshot.bindings.values() if snapshot.unread else ():
            if item.ref not in snapshot.workloads and item.ref.generated_key in snapshot.propagations:
                unread[item.namespace].update(item.clusters)
                unread[""].update(item.clusters)
        return unread


def _of_policy(decision: Decision) -> list[tuple[Key, str, int]]:
    owners = {decision.policy.key, decision.policy.source_key}
    return [(owner, name, 1) for owner in owners for name in _clusters_of(decision.info)]


def _of_namespace(info: WorkloadInfo) -> list[tuple[str, str, int]]:
    clusters = _clusters_of(info) if info.selected or info.generated else set()
    return [(namespace, name, 1) for namespace in (info.ref.namespace, "") for name in clusters]


def _clusters_of(info: WorkloadInfo) -> set[str]:
    return {*info.pods, *info.assigned, *(() if info.workload.runs_to_completion else info.weights)}
