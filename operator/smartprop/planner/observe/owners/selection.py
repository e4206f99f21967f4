"""Which policies select a workload, and which of them gets it."""

from collections.abc import Collection, Set

from smartprop.api.policy import KIND, Policy, PolicyRecord
from smartprop.api.spec.selectors import Anchor, ResourceSelector
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding, Reason, about
from smartprop.planner.indexer import Indexer
from smartprop.workloads.indivisible import Indivisible
from smartprop.workloads.workload import Ref, Workload, qualified_kind

MOST_SELECTED = 10_000
TOO_MANY = Finding(
    Reason.InvalidSpec,
    f"spec.resourceSelectors match more than {MOST_SELECTED} workloads. Divide them among several policies. "
    "The generated policies stay as they are.",
)


def selecting(workload: Workload, policies: Indexer[Key, PolicyRecord]) -> tuple[Key, ...]:
    """The policies that select it."""
    keys = {
        key
        for anchor in _anchors_of_workload(workload)
        for key, policy in policies.under(_anchors_of_policy, anchor).items()
        if isinstance(policy, Policy)
        and any(map(workload.picked_by, policy.spec.anchored_selectors[anchor[1]]))
    }
    return tuple(sorted(keys))


def maybe_selected(policy: PolicyRecord, workloads: Indexer[Ref, Workload]) -> set[Ref]:
    return {*workloads.under(_anchors_of_workload, anchor) for anchor in _anchors_of_policy(policy)}


def _anchors_of_workload(workload: Workload) -> list[tuple[str, Anchor]]:
    return [(workload.namespace, anchor) for anchor in (None, workload.name, *workload.labels.items())]


def _anchors_of_policy(policy: PolicyRecord) -> list[tuple[str, Anchor]]:
    anchors = policy.spec.anchored_selectors if isinstance(policy, Policy) else ()
    return [(policy.namespace, anchor) for anchor in anchors]


def _named_by(selector: ResourceSelector, namespace: str) -> Ref:
    return Ref(namespace, qualified_kind(selector.api_version, selector.kind), selector.name or "")


def are_too_many(refs: Collection[Ref], snapshot: Snapshot) -> bool:
    workloads = (snapshot.workloads[ref] for ref in refs)
    unfinished = (not (isinstance(each, Indivisible) and each.has_ended_in(each)) for each in workloads)
    return len(refs) > MOST_SELECTED and sum(unfinished) > MOST_SELECTED


def _should_exist(selector: ResourceSelector, snapshot: Snapshot) -> bool:
    """Jobs come and go, so none is ever missing."""
    name = selector.api_version, selector.kind
    adapter = snapshot.adapters.of(*name)
    return adapter is not None and not adapter.runs_to_completion and name not in snapshot.unread


def missing(policy: Policy, found: Set[Ref | Key], snapshot: Snapshot) -> list[Finding]:
    selectors, advice = policy.spec.resource_selectors, "or correct spec.resourceSelectors"
    named = {
        _named_by(each, policy.namespace) for each in selectors if each.name and _should_exist(each, snapshot)
    }
    if named and policy.namespace:
        return [
            about(ref, Reason.WorkloadNotFound, f"does not exist in {ref.namespace}. Create it, {advice}.")
            for ref in sorted(named.difference(found))
        ]
    if found or not any(_should_exist(each, snapshot) for each in selectors):
        return []
    where = policy.namespace or "the selected namespaces"
    return [Finding(Reason.WorkloadNotFound, f"No workload in {where} matches. Create one, {advice}.")]


def ranked(policies: list[Policy], ref: Ref, snapshot: Snapshot) -> list[Policy]:
    """A cluster-scoped policy is meant for what no other takes, so to give way is no conflict for it."""
    if len(policies) == 1:
        return policies
    if any(each.kind == KIND and each.spec.mode == "Enforce" for each in policies):
        policies = [each for each in policies if each.kind == KIND]
    workload, generated = snapshot.workloads[ref], snapshot.propagations.get(ref.generated_key)

    def precedence(policy: Policy) -> tuple[bool, bool, int, int, str]:
        incumbent, spec = bool(generated and generated.owner == policy.name), policy.spec
        closeness = max(each.closeness for each in spec.resource_selectors if workload.picked_by(each))
        return not incumbent, spec.mode != "Enforce", -policy.claim_priority, -closeness, policy.name

    return sorted(policies, key=precedence)


def conflict(ref: Ref, winner: Policy) -> Finding:
    return Finding(
        Reason.Conflict,
        f"{ref} belongs to {winner.title}. Remove it from one of the two policies; "
        "a handover restarts no pod.",
    )
