"""The smart policies of the whole fleet, and the workloads that each has won."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding
from smartprop.planner.observe.owners.delegates import delegates_of
from smartprop.planner.observe.owners.selection import Selection, missing, select
from smartprop.workloads.workload import Ref, Workload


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

    # By namespace, to be used again while it and the kinds of workload stay the same.
    selections: dict[str, Selection] = field(default_factory=dict)
    kinds: object = None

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


def settle_ownership(snapshot: Snapshot, earlier: Ownership | None = None) -> Ownership:
    ownership = Ownership(kinds=(snapshot.interpreters, set(snapshot.unread)))
    policies, workloads = _acting(ownership, snapshot), defaultdict[str, list[Workload]](list)
    for workload in snapshot.workloads.values():
        workloads[workload.namespace].append(workload)
    known = earlier.selections if earlier and earlier.kinds == ownership.kinds else {}
    for namespace, own in sorted(policies.items()):
        selection = known.get(namespace)
        if not (selection and selection.stands_for(own, workloads[namespace])):
            selection = select(own, workloads[namespace], snapshot)
        _include(namespace, selection, ownership)
    for key in (key for key in ownership.acting if not key[0]):
        if isinstance(policy := snapshot.policies[key], Policy):
            matching = {key} & {*each.matching for each in ownership.selections.values()}
            ownership.findings[key] += missing(policy, matching, snapshot)
    return ownership


def _acting(ownership: Ownership, snapshot: Snapshot) -> dict[str, list[Policy]]:
    """Notes who acts for each policy, and returns the valid ones by namespace."""
    valid = defaultdict(list)
    for key, source in snapshot.policies.items():
        if not source.deleted_at:
            ownership.acting[key] = [source] if key[0] else delegates_of(source, snapshot)
    for policy in chain.from_iterable(ownership.acting.values()):
        ownership.policies[policy.key] = policy
        if isinstance(policy, Policy):
            valid[policy.namespace].append(policy)
    return valid


def _include(namespace: str, selection: Selection, ownership: Ownership) -> None:
    ownership.selections[namespace] = selection
    ownership.winners |= selection.winners
    ownership.refused |= selection.refused
    ownership.valid[namespace] = [each for each in selection.policies if each.key not in selection.refused]
    for key, finding in selection.findings:
        ownership.findings[key].append(finding)
