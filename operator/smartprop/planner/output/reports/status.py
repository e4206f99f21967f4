"""Finalises each policy's status, in one place. Nothing in it ages, so a quiet fleet leaves it alone."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, product

from smartprop.api.policy import KIND, Policy, PolicyRecord
from smartprop.api.status import MAX_LISTED_WORKLOADS, Condition, ConditionType, Status, WorkloadStatus
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.findings import Finding, Reason, sentences, show_split, show_time
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.pod_rules import unverified_rules
from smartprop.workloads.workload import Ref, Workload

_MOST_MESSAGES, _MOST_CHARACTERS = 5, 4000
_WANTED, _PLACED = "/wanted", "/placed"
_MOST_SPLIT_CHARACTERS = 200


def status_of(
    policy: PolicyRecord,
    findings: list[Finding],
    active: list[Decision],
    settled: Indexer[Ref, Decision],
    unplanned: list[Workload],
    sources: dict[str, list[str]],
    cycle: Cycle,
) -> Status:
    """`active` are its own, and `settled` those of all policies."""
    findings, key = _by_importance(findings), policy.key
    first_settled = (
        settled[ref]
        for group in _settled_of(key, settled)
        for ref in heapq.nsmallest(MAX_LISTED_WORKLOADS, group)
    )
    listed = chain(
        (_unplanned_status(workload, policy, cycle) for workload in unplanned),
        (_workload_status(decision, cycle) for decision in sorted([*active, *first_settled], key=_urgency)),
    )
    totals = settled.tally(_totals, key)
    for decision in active:
        totals.update({item: amount for _, item, amount in _totals(decision)})
        totals[_PLACED] += _placed(decision, cycle) - _placed_at_best(decision)
    wanted, placed = totals.pop(_WANTED, 0) + sum(each.replicas for each in unplanned), totals.pop(_PLACED, 0)
    split = show_split(totals)
    if len(split) > _MOST_SPLIT_CHARACTERS:
        split = split[:_MOST_SPLIT_CHARACTERS].rpartition(" ")[0] + " ..."
    kinds: tuple[ConditionType, ...] = ("Ready", "Degraded", "Moving")
    return Status(
        observed_generation=policy.generation,
        conditions=[_condition(kind, policy, findings, cycle.now) for kind in kinds],
        placed=f"{placed}/{wanted}",
        split=split,
        sources=sources or None,
        workloads=list(islice(listed, MAX_LISTED_WORKLOADS)),
    )


def settled_of(policy: PolicyRecord, settled: Indexer[Ref, Decision]) -> Iterator[Decision]:
    return chain.from_iterable(group.values() for group in _settled_of(policy.key, settled))


def _settled_of(key: Key, settled: Indexer[Ref, Decision]) -> list[Mapping[Ref, Decision]]:
    return [settled.under(_listing, (key, *urgency)) for urgency in product((False, True), repeat=2)]


def _listing(decision: Decision) -> list[tuple[Key, bool, bool]]:
    return [(decision.policy.source_key, *_urgency(decision)[:2])]


def _totals(decision: Decision) -> list[tuple[Key, str, int]]:
    """Its replicas by cluster, and two sums under names that no cluster can have."""
    amounts = {**decision.split, _WANTED: _wanted(decision), _PLACED: _placed_at_best(decision)}
    return [(decision.policy.source_key, name, amount) for name, amount in amounts.items()]


def _placed_at_best(decision: Decision) -> int:
    return max(min(decision.split.total(), decision.workload.replicas) - decision.unplaced, 0)


def _wanted(decision: Decision) -> int:
    replicas = decision.workload.replicas
    if not decision.info.indivisible or decision.queue:
        return replicas
    pods = decision.split.total() or decision.unplaced
    return pods if decision.ref.kind == "Job" else min(pods, replicas)


def _placed(decision: Decision, cycle: Cycle) -> int:
    """Replicas in a cluster that is not Ready may not be running. Those in a lost one count as unplaced."""
    unreachable = sum(
        count
        for name, count in decision.split.items()
        if not cycle.is_ready(name) and name not in decision.lost
    )
    return max(_placed_at_best(decision) - unreachable, 0)


def _unplanned_status(workload: Workload, policy: PolicyRecord, cycle: Cycle) -> WorkloadStatus:
    binding = cycle.snapshot.bindings.get(workload.ref)
    return WorkloadStatus(
        namespace=None if policy.namespace else workload.namespace,
        kind=workload.ref.kind,
        name=workload.name,
        replicas=workload.replicas,
        split=binding.split if binding else {},
        unplaced=0,
        reason=Reason.PlanningFailed.name,
    )


def _urgency(decision: Decision) -> tuple[bool, bool, int, Ref]:
    untroubled = not any("Ready" in finding.conditions for finding in decision.findings)
    return decision.info.has_finished, untroubled, decision.queue.place if decision.queue else 0, decision.ref


def _by_importance(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.reason.value)


def _workload_status(decision: Decision, cycle: Cycle) -> WorkloadStatus:
    split = dict(sorted((+decision.split).items()))
    split = decision.home or split
    faults = [finding for finding in _by_importance(decision.findings) if "Ready" in finding.conditions]
    unverified = unverified_rules(decision.workload, cycle.layout, split)
    if decision.info.untraced and any(decision.info.report(name).ready for name in split):
        unverified.append("which pods are its own")
    return WorkloadStatus(
        namespace=None if decision.policy.kind == KIND else decision.ref.namespace,
        kind=decision.ref.kind,
        name=decision.workload.name,
        replicas=decision.workload.replicas,
        split=split,
        unplaced=decision.unplaced,
        reason=faults[0].reason.name if faults else _untroubled(decision),
        queue=decision.queue,
        profile=cycle.profiles.status(decision.ref),
        target=decision.record.target,
        unverified=unverified or None,
    )


def _untroubled(decision: Decision) -> str:
    if decision.info.has_finished:
        return "Finished"
    return "Suspended" if decision.info.indivisible and decision.info.indivisible.suspended else "Placed"


def _condition(kind: ConditionType, policy: PolicyRecord, findings: list[Finding], now: float) -> Condition:
    relevant = [finding for finding in findings if kind in finding.conditions]
    if relevant:
        reason, message = relevant[0].reason.name, _joined(relevant)
        holds = kind == "Degraded" or (
            kind == "Moving" and any(f.reason != Reason.MoveBlocked for f in relevant)
        )
    else:
        holds = kind == "Ready"
        reason, message = _all_well(kind, policy)
    earlier: dict[str, str] = next(
        (item for item in policy.status.get("conditions", ()) if item["type"] == kind), {}
    )
    unchanged = earlier.get("status") == str(holds)
    return Condition(
        type=kind,
        status="True" if holds else "False",
        reason=reason,
        message=message,
        observed_generation=policy.generation,
        last_transition_time=earlier["lastTransitionTime"] if unchanged else show_time(now),
    )


def _joined(findings: list[Finding]) -> str:
    problems = sentences(findings)
    more = len(problems) - _MOST_MESSAGES
    shown = " ".join(each[:_MOST_CHARACTERS] for each in problems[:_MOST_MESSAGES])
    return f"{shown} And {more} more." if more > 0 else shown


def _all_well(kind: ConditionType, policy: PolicyRecord) -> tuple[str, str]:
    if kind == "Degraded":
        return "Healthy", "Nothing limits planning."
    if kind == "Moving":
        return "Settled", "No running replica needs to move."
    if isinstance(policy, Policy) and policy.spec.mode == "Recommend":
        return "Recommended", "The status shows what would be done. No policy is written."
    if isinstance(policy, Policy) and policy.spec.suspend:
        return "Suspended", "The generated policies are frozen."
    if isinstance(policy, Policy) and policy.spec.holds_all:
        return "Suspended", "The members get no updates while spec.suspension.dispatching is true."
    return "Placed", "Karmada has the split, and every replica has room."
