"""Conclude: the policies that should exist, and each status."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.propagation import Propagation, companion_key
from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key
from smartprop.planner.cache import Rest
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.reach import namespace_findings, selector_findings
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.isolation import Failures, policy_ref
from smartprop.planner.jobs.reports import report_job
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.ownership import Ownership
from smartprop.planner.output.companions import Companions
from smartprop.planner.output.handover import reassignments, removals
from smartprop.planner.output.job_writes import for_job, for_started_jobs
from smartprop.planner.output.status import status_of
from smartprop.planner.output.writes import Write, for_absent, for_case
from smartprop.planner.timers import Starts


@dataclass
class Plan:
    cycle: Cycle
    decisions: list[Decision]
    failures: Failures
    # The generated policies of all that is not resting, in the order to write them. Most need no write.
    writes: list[Write] = field(default_factory=list)
    statuses: dict[Key, Status] = field(default_factory=dict)
    # The policies whose stored status differs.
    outdated: list[Key] = field(default_factory=list)
    findings: dict[Key, list[Finding]] = field(default_factory=dict)

    @property
    def timers(self) -> Starts:
        return self.cycle.timers.starts


def conclude(
    decisions: list[Decision], ownership: Ownership, rest: Rest, failures: Failures, cycle: Cycle
) -> Plan:
    result = Plan(
        cycle, sorted(decisions, key=lambda decision: (not decision.split, decision.turn)), failures
    )
    by_policy: dict[Key, list[Decision]] = defaultdict(list)
    for decision in result.decisions:
        by_policy[decision.policy.key].append(decision)
    writes = [write for decision in result.decisions if (write := _conclude_case(decision, rest, cycle))]
    writes += [*_reservations(ownership, rest, cycle), *removals(ownership, cycle), *for_started_jobs(cycle)]
    for write in writes:
        if write.owner:
            ownership.findings[write.owner] += _refusal(write, cycle)
    companions = Companions(result.decisions, ownership, cycle)
    for _, policy in sorted(ownership.policies.items()):
        _conclude_policy(policy, by_policy[policy.key], ownership, companions, rest, result)
    result.writes += [*companions.writes_for_orphans(), *writes]
    result.writes += reassignments(ownership.winners, {write.key for write in result.writes}, cycle)
    return result


def _conclude_case(decision: Decision, rest: Rest, cycle: Cycle) -> Write | None:
    write = None
    if not decision.resting:
        _report_wait(decision)
        if decision.info.job:
            report_job(decision, cycle)
        write = for_job(decision, cycle) if decision.info.job else for_case(decision, cycle)
    rest.note_case(decision, written=bool(write and write.needed))
    return write


def _report_wait(decision: Decision) -> None:
    binding, generated = decision.info.binding, decision.info.generated
    if decision.frozen or decision.recommending or not decision.split:
        return
    applied = bool(binding and binding.split) if decision.info.job else generated and decision.info.settled
    if binding is None or binding.suspended or not applied:
        cause = f": {binding.scheduling_error}" if binding and binding.scheduling_error else "."
        decision.report(Reason.WaitingForKarmada, f"waits for Karmada to apply its split{cause}")


def _reservations(ownership: Ownership, rest: Rest, cycle: Cycle) -> Iterator[Write]:
    for ref in sorted(ownership.winners.keys() - cycle.snapshot.workloads.keys()):
        policy = ownership.winners[ref]
        if write := for_absent(policy, ref, rest.eligibility(policy.spec.placement), cycle):
            yield write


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
    rest: Rest,
    result: Plan,
) -> None:
    cycle, key = result.cycle, policy.key
    companion = cycle.snapshot.propagations.get(companion_key(policy))
    eligibility = rest.eligibility(policy.spec.placement) if isinstance(policy, Policy) else None
    findings = ownership.findings[key] + _own_findings(policy, decisions, companion, rest, cycle)
    findings += [finding for decision in decisions for finding in decision.findings]
    neighbours = companions.basis(policy) if isinstance(policy, Policy) else None
    result.findings[key], basis = findings, (companion, cycle.snapshot.learned, eligibility, neighbours)
    if status := rest.status(policy, decisions, findings, basis):
        result.statuses[key] = status
        return
    write = (
        companions.write_for(policy, eligibility, decisions)
        if eligibility and isinstance(policy, Policy)
        else None
    )
    result.writes += filter(None, [write])
    findings += _refusal(write, cycle)
    sources = eligibility.sources if eligibility else {}
    status = result.statuses[key] = status_of(
        policy, findings, decisions, ownership.unplanned[key], sources, cycle
    )
    if status.to_json() != policy.status:
        result.outdated.append(key)
    elif not (write and write.needed):
        rest.note_status(policy, decisions, findings, basis, status)


def _own_findings(
    policy: PolicyRecord, decisions: list[Decision], companion: Propagation | None, rest: Rest, cycle: Cycle
) -> list[Finding]:
    if not isinstance(policy, Policy):
        reason = Reason.PlanningFailed if policy_ref(policy.key) in cycle.omitted else Reason.InvalidSpec
        return [Finding(reason, f"{policy.fault}. Its generated policies stay as they are.")]
    eligibility, sizes = (
        rest.eligibility(policy.spec.placement),
        (decision.workload.pod.size for decision in decisions),
    )
    findings = eligibility.findings + cycle.objectives.findings(
        policy.spec.objective, eligibility.open, sizes
    )
    findings += selector_findings(policy, cycle.snapshot) + namespace_findings(
        policy.namespace, cycle.snapshot
    )
    if companion and not companion.ours:
        message = f"PropagationPolicy {companion.name} is not smartprop's, which needs its name. Rename it."
        findings.append(Finding(Reason.NameTaken, message))
    return findings
