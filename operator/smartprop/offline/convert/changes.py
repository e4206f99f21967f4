"""Where Karmada's policy runs more copies of something than its twin would, or fewer."""

from collections.abc import Iterator
from typing import NamedTuple

from smartprop.api.policy import Policy
from smartprop.api.spec.placement import Placement
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.convert.karmada import KarmadaSpec
from smartprop.workloads.workload import Workload

_MOST_COUNTED = 10
_EXAMPLE_REPLICAS = 4
# Indivisible kinds that Karmada counts, and so sends to one cluster or shares out.
_COUNTED = "Job", "Pod", "Notebook"


class MeaningChange(NamedTuple):
    text: str
    # The policy cannot keep its meaning.
    breaks: bool = False


def selected_by(policy: Policy, known: Snapshot) -> list[Workload]:
    near = (each for _, each in sorted(known.workloads.items()) if policy.namespace in ("", each.namespace))
    return [each for each in near if any(map(each.picked_by, policy.spec.resource_selectors))]


def changes_in_copies(theirs: KarmadaSpec, policy: Policy, known: Snapshot) -> Iterator[MeaningChange]:
    placement, clusters = policy.spec.placement, _clusters_used(policy.spec.placement, known)
    adapters = {
        each["kind"]: adapter
        for each in policy.spec.selectors
        if (adapter := known.adapters.of_selector(each))
    }
    if known.adapters.object_selectors(policy.spec) and (
        placement.cluster_affinities or placement.spread_constraints
    ):
        text = "objects without pods go to every eligible cluster, where Karmada chose some"
        yield MeaningChange(text, breaks=not adapters)
    if clusters == 1:
        return
    copied = [
        kind
        for kind, each in adapters.items()
        if theirs.duplicated or (each.indivisible and kind not in _COUNTED)
    ]
    if copied:
        yield MeaningChange(_copies(copied, clusters, policy, known), breaks=True)
    elif "Job" in adapters:
        yield MeaningChange("a Job waits until it fits one cluster, where Karmada divided it among several")


def _copies(kinds: list[str], clusters: int | None, policy: Policy, known: Snapshot) -> str:
    where = f"each of {clusters} clusters" if clusters else "every eligible cluster"
    text = f"Karmada runs each {' and '.join(kinds)} in full in {where}, and smartprop runs it once"
    counted = [
        f"{each.ref} would go from {pods} pods to {each.replicas}"
        for each in selected_by(policy, known)
        if each.kind in kinds and (pods := _pods(each, clusters, known))
    ]
    if not counted:
        times = clusters or 3
        example = (
            f"{_EXAMPLE_REPLICAS} replicas in {times} clusters would go from {_EXAMPLE_REPLICAS * times} pods"
        )
        counted = [f"{example} to {_EXAMPLE_REPLICAS}"]
    more = f", and {len(counted) - _MOST_COUNTED} more" if len(counted) > _MOST_COUNTED else ""
    return f"{text}: {', '.join(counted[:_MOST_COUNTED])}{more}. Raise the replicas to keep the pods"


def _pods(workload: Workload, clusters: int | None, known: Snapshot) -> int:
    binding = known.bindings.get(workload.ref)
    return workload.replicas * (len(binding.clusters) if binding else clusters or 0)


def _clusters_used(placement: Placement, known: Snapshot) -> int | None:
    """Karmada uses one group at a time. None if that takes the clusters to tell."""
    counts = []
    for affinity, *overflow in placement.groups:
        if known.clusters:
            counts.append(
                sum(any(map(each.matches, (affinity, *overflow))) for each in known.clusters.values())
            )
        else:
            counts.append(
                0 if overflow else len({*(affinity.cluster_names or ())} - {*(affinity.exclude or ())})
            )
    most = [each.max_groups for each in placement.spread_constraints or () if each.subject == "cluster"]
    return min(filter(None, [max(counts) if all(counts) else 0, *most]), default=None)
