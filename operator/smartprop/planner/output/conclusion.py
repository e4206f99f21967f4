"""The last phase: the policies that should exist, and each status."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from smartprop.api.policy import KIND, Policy, PolicyRecord
from smartprop.api.propagation import Propagation
from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.reach import namespace_findings, selector_findings
from smartprop.planner.findings import Finding, Reason, located
from smartprop.planner.isolation import policy_ref
from smartprop.planner.jobs.reports import report_job
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.output import render
from smartprop.planner.output.cache import Cache
from smartprop.planner.output.companions import Companions, CompanionWaits
from smartprop.planner.output.handover import reassignments, removals
from smartprop.planner.output.job_writes import for_job, for_started_jobs
from smartprop.planner.output.placeholders import Placeholders
from smartprop.planner.output.status import status_of
from smartprop.planner.output.writes import Write, for_workload
from smartprop.planner.timing import Since


class Handovers(NamedTuple):
    """How long generated policies and their objects have waited for a successor."""

    workloads: Since[Key] = frozendict()
    objects: CompanionWaits = CompanionWaits()
    placeholders: Since[Key] = frozendict()


@dataclass(frozen=True)
class Conclusion:
    # In the order of release.
    decisions: list[Decision]
    # The generated policies of all that is not cached, in the order to write them. Most need no write.
    writes: list[Write] = field(default_factory=list)
    statuses: dict[Key, Status] = field(default_factory=dict)
    # The policies whose stored status differs.
    outdated: list[Key] = field(default_factory=list)
    findings: dict[Key, list[Finding]] = field(default_factory=dict)


def conclude(
    decisions: Iterable[Decision], ownership: Ownership, earlier: Handovers, cache: Cache, cycle: Cycle
) -> tuple[Conclusion, Handovers]:
    in_order = sorted(decisions, key=lambda decision: (not decision.split, decision.turn))
    rivals = cache.rivals
    concluded = [_conclude_workload(decision, cache, cycle) for decision in in_order]
    result = Conclusion([decision for decision, _ in concluded])
    deletions, waiting = removals(ownership, earlier.workloads, cycle)
    writes = [write for _, write in concluded if write]
    placeholders = Placeholders(ownership, rivals, earlier.placeholders, cycle)
    writes += [*placeholders.writes(result.decisions, {write.ref for write in writes})]
    writes += [*deletions, *for_started_jobs(cycle)]
    by_policy, refusals = defaultdict[Key, list[Decision]](list), defaultdict[Key | None, list[Finding]](list)
    for decision in result.decisions:
        by_policy[decision.policy.source_key].append(decision)
    for write in writes:
        refusals[write.owner] += _refusal(write, cycle)
    companions = Companions(result.decisions, ownership, rivals, earlier.objects, cycle)
    for key, acting in sorted(ownership.acting.items()):
        result.findings[key] = ownership.findings[key] + refusals[key]
        for delegate in () if key[0] else acting:
            theirs = ownership.findings[delegate.key] + refusals[delegate.key]
            result.findings[key] += [located(finding, delegate.namespace) for finding in theirs]
        policy = cycle.snapshot.policies[key]
        _conclude_policy(policy, by_policy[key], ownership, companions, cache, cycle, result)
    result.writes.extend([*companions.writes_for_orphans(), *writes])
    result.writes.extend(reassignments(ownership.winners, {write.key for write in result.writes}, cycle))
    return result, Handovers(waiting, companions.waits, placeholders.waits)


def _conclude_workload(decision: Decision, cache: Cache, cycle: Cycle) -> tuple[Decision, Write | None]:
    write = None
    if not decision.cached and decision.workload.indivisible:
        decision, write = report_job(_report_wait(decision), cycle), for_job(decision, cycle)
    elif not decision.cached:
        decision, write = _report_wait(decision), for_workload(decision, cycle)
    if write and write.body:
        priority = cache.rivals.priority_for(decision.policy, decision.info)
        write = replace(write, body=render.claiming(write.body, priority, write.current))
    cache.note_decision(decision, written=bool(write and write.needed))
    return decision, write


def _report_wait(decision: Decision) -> Decision:
    info, binding = decision.info, decision.info.binding
    home = decision.home if not info.workload.runs_to_completion else {}
    if not decision.permission.enforced or not (decision.split or (home and decision.workload.replicas)):
        return decision
    if info.workload.runs_to_completion:
        applied = bool(binding and binding.clusters)
    else:
        applied = bool(info.generated) and (info.dispatched.keys() == home.keys() if home else info.settled)
    if binding and applied and not binding.suspended:
        return decision
    cause = f": {binding.scheduling_error}" if binding and binding.scheduling_error else "."
    return decision.reporting(Reason.WaitingForKarmada, f"waits for Karmada to apply its split{cause}")


def _refusal(write: Write | None, cycle: Cycle) -> list[Finding]:
    if not (write and write.key in cycle.snapshot.refusals and write.needed):
        return []
    cause = cycle.snapshot.refusals[write.key].rstrip(".")
    return [Finding(Reason.WriteRefused, f"PropagationPolicy {write.key[1]} was refused: {cause}.")]


def _conclude_policy(
    policy: PolicyRecord,
    decisions: list[Decision],
    ownership: Ownership,
    companions: Companions,
    cache: Cache,
    cycle: Cycle,
    result: Conclusion,
) -> None:
    key, acting = policy.key, [each for each in ownership.acting[policy.key] if isinstance(each, Policy)]
    current = [cycle.snapshot.propagations.get(each.companion_key) for each in acting]
    eligibility = cache.eligibility(policy.spec.placement) if isinstance(policy, Policy) else None
    findings = result.findings[key] + _own_findings(policy, decisions, current, cache, cycle)
    findings += [finding for decision in decisions if decision.findings for finding in findings_of(decision)]
    findings += companions.findings(policy) if isinstance(policy, Policy) else ()
    neighbours = [(each.key, companions.basis(each)) for each in acting]
    contested, snapshot = cache.rivals.has_intake(policy), cycle.snapshot
    result.findings[key] = findings
    basis = current, snapshot.learned, snapshot.interpreters, eligibility, neighbours, contested
    if status := cache.status(policy, decisions, findings, basis):
        result.statuses[key] = status
        return
    writes = [write for each in acting if eligibility and (write := companions.write_for(each, eligibility))]
    result.writes.extend(writes)
    findings += [*_refusal(write, cycle) for write in writes]
    unplanned = [*ownership.unplanned[each.key] for each in acting]
    sources = eligibility.sources if eligibility else {}
    status = status_of(policy, findings, decisions, unplanned, sources, cycle)
    if isinstance(policy, Policy) and policy.namespace and not contested:
        kinds = {each["kind"] for each in snapshot.adapters.workload_selectors(policy.spec)}
        status = status.changed(uncontested=sorted(kinds) or None)
    result.statuses[key] = status
    if status.to_json() != policy.status:
        result.outdated.append(key)
    elif not any(write.needed for write in writes):
        cache.note_status(policy, decisions, findings, basis, status)


def findings_of(decision: Decision) -> Iterable[Finding]:
    """As its policy's status has them."""
    if decision.policy.kind == KIND:
        return decision.findings
    return (located(finding, decision.ref.namespace) for finding in decision.findings)


def _own_findings(
    policy: PolicyRecord,
    decisions: list[Decision],
    companions: list[Propagation | None],
    cache: Cache,
    cycle: Cycle,
) -> list[Finding]:
    if not isinstance(policy, Policy):
        reason = Reason.PlanningFailed if policy_ref(policy.key) in cycle.omitted else Reason.InvalidSpec
        return [Finding(reason, f"{policy.fault}. Its generated policies stay as they are.")]
    eligibility, sizes = (
        cache.eligibility(policy.spec.placement),
        (decision.workload.pod.size for decision in decisions),
    )
    findings = eligibility.findings + cycle.objectives.findings(
        policy.spec.objective, eligibility.open, sizes
    )
    findings += selector_findings(policy, cycle.snapshot) + namespace_findings(
        policy.namespace, cycle.snapshot
    )
    for companion in (each for each in companions if each and not each.ours):
        message = f"PropagationPolicy {companion.name} is not smartprop's, which needs its name. Rename it."
        findings.append(Finding(Reason.NameTaken, message))
    return findings
