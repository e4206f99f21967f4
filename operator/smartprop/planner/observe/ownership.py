"""Which smart policy decides for which workload."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding, Reason
from smartprop.workloads.kinds.job import Job
from smartprop.workloads.registry import BY_KIND, adapter_for
from smartprop.workloads.workload import Ref, Workload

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
    # Includes workloads that a selector names and that do not exist yet.
    winners: dict[Ref, Policy] = field(default_factory=dict)
    # Policies that select too much. Like invalid ones, they decide nothing and lose nothing.
    refused: set[Key] = field(default_factory=set)
    findings: dict[Key, list[Finding]] = field(default_factory=lambda: defaultdict(list))
    # The selected workloads that could not be planned.
    unplanned: dict[Key, list[Workload]] = field(default_factory=lambda: defaultdict(list))
    # All that are not being deleted, and by namespace those that decide.
    policies: dict[Key, PolicyRecord] = field(default_factory=dict)
    valid: dict[str, list[Policy]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def with_invalid(self) -> set[str]:
        """The namespaces that have a policy which decides nothing."""
        return {key[0] for key in self.policies if self._is_invalid(key)}

    def leaves_alone(self, key: Key) -> bool:
        """The policy exists, and its generated policies stay as they are."""
        policy = self.policies.get(key)
        return policy is not None and (
            self._is_invalid(key) or (isinstance(policy, Policy) and policy.spec.hands_off)
        )

    def _is_invalid(self, key: Key) -> bool:
        return key in self.refused or not isinstance(self.policies[key], Policy)


def settle_ownership(snapshot: Snapshot) -> Ownership:
    ownership = Ownership(
        policies={key: item for key, item in snapshot.policies.items() if not item.deleted_at}
    )
    index = _by_label(snapshot)
    contenders: dict[Ref, list[Policy]] = defaultdict(list)
    for policy in ownership.policies.values():
        if isinstance(policy, Policy):
            named = _selected(policy, index)
            refs = {ref for ref in named if ref in snapshot.workloads or _is_lasting(ref.kind)}
            if len(refs) > MOST_SELECTED and _unfinished(refs, snapshot) > MOST_SELECTED:
                ownership.findings[policy.key].append(_TOO_MANY)
                ownership.refused.add(policy.key)
                continue
            ownership.valid[policy.namespace].append(policy)
            if not refs or not refs <= snapshot.workloads.keys():
                ownership.findings[policy.key] += _missing(policy, refs, snapshot)
            for ref in refs:
                contenders[ref].append(policy)

    for ref, policies in sorted(contenders.items()):
        if len(policies) > 1:
            policies.sort(key=partial(_precedence, incumbent=_incumbent(ref, snapshot)))
        winner, *losers = policies
        ownership.winners[ref] = winner
        for loser in losers:
            ownership.findings[loser.key].append(_conflict(ref, winner))
    return ownership


def _by_label(snapshot: Snapshot) -> _Index:
    index: _Index = defaultdict(list)
    for workload in snapshot.workloads.values():
        for label in (None, *workload.labels.items()):
            index[workload.namespace, label].append(workload)
    return index


def _selected(policy: Policy, index: _Index) -> set[Ref]:
    refs = set()
    for selector in policy.spec.resource_selectors:
        if adapter_for(selector.api_version, selector.kind) and selector.name:
            refs.add(Ref(policy.namespace, selector.kind, selector.name))
        elif adapter_for(selector.api_version, selector.kind):
            labels = (selector.label_selector and selector.label_selector.match_labels) or {}
            fewest = min((index[policy.namespace, label] for label in (None, *labels.items())), key=len)
            refs.update(workload.ref for workload in fewest if workload.picked_by(selector))
    return refs


def _unfinished(refs: set[Ref], snapshot: Snapshot) -> int:
    return sum(not (isinstance(item := snapshot.workloads.get(ref), Job) and item.finished) for ref in refs)


def _is_lasting(kind: str) -> bool:
    """Jobs come and go, so none is ever missing."""
    return not BY_KIND[kind].runs_to_completion


def _missing(policy: Policy, refs: set[Ref], snapshot: Snapshot) -> list[Finding]:
    selectors = policy.spec.resource_selectors
    if not refs and any(
        adapter_for(selector.api_version, selector.kind) and _is_lasting(selector.kind)
        for selector in selectors
    ):
        message = f"No workload in {policy.namespace} matches. Create one, or correct spec.resourceSelectors."
        return [Finding(Reason.WorkloadNotFound, message)]
    return [
        Finding(
            Reason.WorkloadNotFound,
            f"{ref} does not exist in {ref.namespace}. Create it, or correct spec.resourceSelectors.",
        )
        for ref in sorted(refs)
        if ref not in snapshot.workloads
    ]


def _incumbent(ref: Ref, snapshot: Snapshot) -> str:
    generated = snapshot.propagations.get(ref.generated_key)
    return generated.owner if generated else ""


def _precedence(policy: Policy, incumbent: str) -> tuple[bool, bool, int, str]:
    return policy.name != incumbent, policy.spec.mode != "Enforce", -policy.spec.priority, policy.name


def _conflict(ref: Ref, winner: Policy) -> Finding:
    return Finding(
        Reason.Conflict,
        f"{ref} belongs to SmartPropagationPolicy {winner.name}. Remove it from one of the two policies; "
        "a handover restarts no pod.",
    )
