"""Which smart policy decides for which workload."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from smartprop.api.policy import KIND, Policy, PolicyRecord
from smartprop.api.selectors import ResourceSelector
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.observe.delegates import delegates_of
from smartprop.workloads.indivisible import Indivisible
from smartprop.workloads.workload import Ref, Workload, qualified_kind

MOST_SELECTED = 10_000
_TOO_MANY = Finding(
    Reason.InvalidSpec,
    f"spec.resourceSelectors match more than {MOST_SELECTED} workloads. Divide them among several policies. "
    "The generated policies stay as they are.",
)
# Workloads by namespace and label. With no label, all of the namespace.
_Index = dict[tuple[str, tuple[str, str] | None], list[Workload]]


@dataclass
class Ownership:
    winners: dict[Ref, Policy] = field(default_factory=dict)
    # Policies that select too much. Like invalid ones, they decide nothing and lose nothing.
    refused: set[Key] = field(default_factory=set)
    findings: dict[Key, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    # The selected workloads that could not be planned.
    unplanned: dict[Key, list[Workload]] = field(default_factory=lambda: defaultdict(list))
    # All that are not being deleted, and by namespace those that decide. Both have delegates in place of
    # cluster-scoped policies.
    policies: dict[Key, PolicyRecord] = field(default_factory=dict)
    valid: dict[str, list[Policy]] = field(default_factory=lambda: defaultdict(list))

    # For each policy that has a status, those that act for it.
    acting: dict[Key, list[PolicyRecord]] = field(default_factory=dict)

    @cached_property
    def with_invalid(self) -> set[str]:
        """The namespaces that have a policy which decides nothing."""
        return {key[0] for key in self.policies if self.is_invalid(key)}

    def leaves_alone(self, key: Key) -> bool:
        """The policy exists, and its generated policies stay as they are."""
        policy = self.policies.get(key)
        return policy is not None and (
            self.is_invalid(key) or (isinstance(policy, Policy) and policy.spec.hands_off)
        )

    def is_invalid(self, key: Key) -> bool:
        return key in self.policies and (key in self.refused or not isinstance(self.policies[key], Policy))


def settle_ownership(snapshot: Snapshot) -> Ownership:
    ownership, index = Ownership(), _by_label(snapshot)
    contenders: dict[Ref, list[Policy]] = defaultdict(list)
    for key, source in snapshot.policies.items():
        if source.deleted_at:
            continue
        found = set[Ref]()
        for policy in ownership.acting.setdefault(
            key, [source] if key[0] else delegates_of(source, snapshot)
        ):
            ownership.policies[policy.key] = policy
            if isinstance(policy, Policy):
                found |= _contend(policy, _selected(policy, index, snapshot), contenders, ownership, snapshot)
        if isinstance(source, Policy):
            ownership.findings[key] += _missing(source, found, snapshot)
    for ref, policies in sorted(contenders.items()):
        winner, *losers = _ranked(policies, snapshot.workloads[ref], snapshot)
        ownership.winners[ref] = winner
        for loser in losers:
            ownership.findings[loser.key].append(_conflict(ref, winner))
    return ownership


def _contend(
    policy: Policy,
    refs: set[Ref],
    contenders: dict[Ref, list[Policy]],
    ownership: Ownership,
    snapshot: Snapshot,
) -> set[Ref]:
    if len(refs) > MOST_SELECTED and _unfinished(refs, snapshot) > MOST_SELECTED:
        ownership.findings[policy.key].append(_TOO_MANY)
        ownership.refused.add(policy.key)
        return refs
    ownership.valid[policy.namespace].append(policy)
    for ref in refs:
        contenders[ref].append(policy)
    return refs


def _by_label(snapshot: Snapshot) -> _Index:
    index: _Index = defaultdict(list)
    for workload in snapshot.workloads.values():
        for label in (None, *workload.labels.items()):
            index[workload.namespace, label].append(workload)
    return index


def _selected(policy: Policy, index: _Index, snapshot: Snapshot) -> set[Ref]:
    refs = set[Ref]()
    for selector in policy.spec.resource_selectors:
        if selector.name:
            named = snapshot.workloads.get(_named_by(selector, policy.namespace))
            candidates = [named] if named else []
        elif snapshot.adapters.of(selector.api_version, selector.kind):
            labels = (selector.label_selector and selector.label_selector.match_labels) or {}
            candidates = min((index[policy.namespace, label] for label in (None, *labels.items())), key=len)
        else:
            continue
        refs.update(workload.ref for workload in candidates if workload.picked_by(selector))
    return refs


def _named_by(selector: ResourceSelector, namespace: str) -> Ref:
    return Ref(namespace, qualified_kind(selector.api_version, selector.kind), selector.name or "")


def _unfinished(refs: set[Ref], snapshot: Snapshot) -> int:
    workloads = (snapshot.workloads[ref] for ref in refs)
    return sum(not (isinstance(each, Indivisible) and each.has_ended_in(each)) for each in workloads)


def _should_exist(selector: ResourceSelector, snapshot: Snapshot) -> bool:
    """Jobs come and go, so none is ever missing."""
    name = selector.api_version, selector.kind
    adapter = snapshot.adapters.of(*name)
    return adapter is not None and not adapter.runs_to_completion and name not in snapshot.unread


def _missing(policy: Policy, found: set[Ref], snapshot: Snapshot) -> list[Finding]:
    selectors, advice = policy.spec.resource_selectors, "or correct spec.resourceSelectors"
    named = {
        _named_by(each, policy.namespace) for each in selectors if each.name and _should_exist(each, snapshot)
    }
    if named and policy.namespace:
        return [
            Finding(Reason.WorkloadNotFound, f"{ref} does not exist in {ref.namespace}. Create it, {advice}.")
            for ref in sorted(named - found)
        ]
    if found or not any(_should_exist(each, snapshot) for each in selectors):
        return []
    where = policy.namespace or "the selected namespaces"
    return [Finding(Reason.WorkloadNotFound, f"No workload in {where} matches. Create one, {advice}.")]


def _ranked(policies: list[Policy], workload: Workload, snapshot: Snapshot) -> list[Policy]:
    """A cluster-scoped policy is meant for what no other takes, so to give way is no conflict for it."""
    if len(policies) == 1:
        return policies
    if any(each.kind == KIND and each.spec.mode == "Enforce" for each in policies):
        policies = [each for each in policies if each.kind == KIND]
    generated = snapshot.propagations.get(workload.generated_key)

    def precedence(policy: Policy) -> tuple[bool, bool, int, int, str]:
        incumbent, spec = bool(generated and generated.owner == policy.name), policy.spec
        closeness = max(each.closeness for each in spec.resource_selectors if workload.picked_by(each))
        return not incumbent, spec.mode != "Enforce", -policy.claim_priority, -closeness, policy.name

    return sorted(policies, key=precedence)


def _conflict(ref: Ref, winner: Policy) -> Finding:
    return Finding(
        Reason.Conflict,
        f"{ref} belongs to {winner.title}. Remove it from one of the two policies; "
        "a handover restarts no pod.",
    )
