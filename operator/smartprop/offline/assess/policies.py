"""The smart policy that each workload would have after a migration."""

from collections import defaultdict
from collections.abc import Iterator

from smartprop.api.errors import InputError
from smartprop.api.policy import Policy, Spec
from smartprop.api.propagation import Propagation
from smartprop.api.spec.selectors import ResourceSelector
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.kube.resources import WORKLOADS, propagation_kind
from smartprop.offline.convert.twin import twin_of
from smartprop.planner.observe.owners.ownership import settle_ownership
from smartprop.sources.files.documents import Document
from smartprop.sources.files.manifests import parse_policy
from smartprop.workloads.workload import Ref, Workload


def assessed(snapshot: Snapshot, namespace: str | None) -> list[Workload]:
    """What Karmada propagates and smartprop can divide. All else counts as load."""
    return [
        workload
        for ref, workload in sorted(snapshot.workloads.items())
        if ref.kind in WORKLOADS and not workload.indivisible
        if ref in snapshot.bindings and namespace in (None, ref.namespace)
    ]


def migrate(workloads: list[Workload], snapshot: Snapshot) -> dict[Ref, str]:
    """Adds a policy for each that no smart one selects. Returns why some must stay with Karmada's."""
    snapshot.including([_enforced(each) for each in snapshot.policies.values() if isinstance(each, Policy)])
    winners, held = settle_ownership(snapshot).winners, defaultdict[Key, list[Workload]](list)
    for each in workloads:
        if each.ref not in winners:
            key = (
                (each.namespace, each.claimed_by) if each.claimed_by else ("", each.claimed_by_cluster_policy)
            )
            held[key].append(each)
    staying: dict[Ref, str] = {}
    for key, group in held.items():
        spec = _twin(snapshot.propagations.get(key), group, snapshot)
        if isinstance(spec, str):
            staying |= {each.ref: spec for each in group}
        else:
            snapshot.including(_policies(spec, group))
    return staying


def opt_in(snapshot: Snapshot) -> None:
    """Every policy rebalances, and waits out no window."""
    snapshot.including(
        [
            each.changed(spec=each.spec.changed(rebalance=rules))
            for each in snapshot.policies.values()
            if isinstance(each, Policy)
            for rules in [each.spec.rebalance.changed(enabled=True, stable_seconds=0)]
        ]
    )


def _enforced(policy: Policy) -> Policy:
    return policy.changed(spec=policy.spec.changed(mode="Enforce"))


def _twin(holder: Propagation | None, group: list[Workload], snapshot: Snapshot) -> Spec | str:
    """As `convert` prints it, or why there is none."""
    if holder is None or holder.ours:
        return f"{group[0].holder or 'the policy that held it'} was not found"
    kind = propagation_kind(holder.key)
    kinds = {each.kind: {"apiVersion": each.api_version, "kind": each.kind} for each in group}
    body = {
        "kind": kind.name,
        "metadata": {"name": holder.name, "namespace": holder.namespace},
        "spec": holder.spec | {"resourceSelectors": list(kinds.values())},
    }
    # Without the other workloads, which each of thousands of policies would go through.
    known = Snapshot(0, {}, clusters=snapshot.clusters, bindings=snapshot.bindings).including(group)
    try:
        conversion = twin_of(Document("Karmada", "", body), holder.namespace, known)
    except InputError as error:
        return str(error).removeprefix("Karmada: ")
    if not conversion.keeps_meaning:
        return f"{kind.name} {holder.name} cannot keep its meaning; smartprop convert says why"
    return parse_policy(conversion.twin, holder.namespace).spec


def _policies(spec: Spec, group: list[Workload]) -> Iterator[Policy]:
    """One each, since a wider selector could take a workload that Karmada gave to another policy."""
    for each in group:
        own = spec.changed(resource_selectors=[ResourceSelector.model_validate(each.selector)])
        yield Policy(name=f"twin for {each.ref}", namespace=each.namespace, spec=own)
