"""Keeps an error in planning one workload or policy from stopping all the others.

Workloads are planned together, so an error does not say whose it is. The culprits are found by planning
again with halves of the suspects, and are then left out until their next try.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from smartprop.api.policy import KIND, Object, PolicyRecord
from smartprop.cluster.snapshot import Key, Snapshot
from smartprop.planner.findings import Finding, Reason, about, located
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.workloads.workload import Ref

_RETRY_AFTER = 30
# After this many plans in one cycle, a group from one namespace is left out whole.
_MOST_TRIALS = 64


@dataclass(frozen=True)
class Failure:
    error: Exception
    at: float

    @property
    def cause(self) -> str:
        """The error's own text may quote another namespace."""
        return f"could not be planned: smartprop failed with {type(self.error).__name__}, as its log shows"


# By workload, or by a Ref of the kind SmartPropagationPolicy.
type Failures = Mapping[Ref, Failure]


def policy_ref(key: Key) -> Ref:
    return Ref(key[0], KIND, key[1])


def isolating[Result](attempt: Callable[[Failures], Result], snapshot: Snapshot, earlier: Failures) -> Result:
    """`attempt` plans all but the failures that it is given. If it fails even so, the error is nobody's."""
    failures = {ref: item for ref, item in earlier.items() if snapshot.now - item.at < _RETRY_AFTER}
    try:
        return attempt(failures)
    except Exception as error:
        # Policies go first, so that a workload's error is not put down to its policy.
        everything = [*map(policy_ref, sorted(snapshot.policies)), *sorted(snapshot.workloads)]
        suspects = [ref for ref in everything if ref not in failures]
        failures |= dict.fromkeys(suspects, Failure(error, snapshot.now))
    attempt(failures)
    trials = 0
    # Earlier culprits are the likeliest, so all the others are tried first.
    groups = [[ref for ref in suspects if (ref in earlier) == again] for again in (True, False)]
    while groups:
        group, trials = groups.pop(), trials + 1
        others = {ref: failures[ref] for ref in failures.keys() - group}
        try:
            attempt(others)
            failures = others
        except Exception as error:
            failures |= dict.fromkeys(group, Failure(error, snapshot.now))
            if len(group) > 1 and (trials < _MOST_TRIALS or len({ref.namespace for ref in group}) > 1):
                groups += group[len(group) // 2 :], group[: len(group) // 2]
    return attempt(failures)


def without_failed(failures: Failures, snapshot: Snapshot) -> Snapshot:
    """For what reads a snapshot and writes nothing, such as training."""
    if not failures:
        return snapshot
    workloads = {ref: item for ref, item in snapshot.workloads.items() if ref not in failures}
    return replace(without_failed_policies(snapshot, failures), workloads=workloads)


def without_failed_policies(snapshot: Snapshot, failures: Failures) -> Snapshot:
    """Each stays as an invalid one would."""
    records = {
        key: PolicyRecord(
            **{name: getattr(policy, name) for name in Object.model_fields},
            status=policy.status,
            fault=f"The policy {failure.cause}",
        )
        for ref, failure in failures.items()
        if ref.kind == KIND and (policy := snapshot.policies.get(key := (ref.namespace, ref.name)))
    }
    return replace(snapshot, policies=snapshot.policies | records) if records else snapshot


def unplanned_by_policy(ownership: Ownership, failures: Failures) -> dict[Key, dict[Ref, Finding]]:
    """By the policy whose status tells of them."""
    unplanned: dict[Key, dict[Ref, Finding]] = defaultdict(dict)
    for ref in sorted(ref for ref in failures if ref in ownership.contests):
        policy = ownership.winners[ref]
        finding = about(ref, Reason.PlanningFailed, f"{failures[ref].cause}. It keeps its split.")
        unplanned[policy.source_key][ref] = (
            finding if policy.kind == KIND else located(finding, ref.namespace)
        )
    return unplanned
