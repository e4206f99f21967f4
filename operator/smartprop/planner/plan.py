"""One cycle: observe, bounds, order, choose, step."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from smartprop.agent.table import Table
from smartprop.api.policy import Policy, PolicyRecord
from smartprop.api.propagation import COMPANION, generated_name
from smartprop.api.status import Status
from smartprop.fleet.snapshot import Key, Snapshot
from smartprop.planner.blocked import find_blocked
from smartprop.planner.case import Case
from smartprop.planner.cycle import Cycle, Settings
from smartprop.planner.eligibility import Eligibility, cluster_findings, judge_clusters
from smartprop.planner.findings import Finding, Reason
from smartprop.planner.job_reports import report_job
from smartprop.planner.jobs import JobQueue
from smartprop.planner.moving import Mover
from smartprop.planner.outages import bound_by_outages, lost_together
from smartprop.planner.ownership import Ownership, settle_ownership
from smartprop.planner.placing import place
from smartprop.planner.promises import Promises, keep_promises
from smartprop.planner.redirects import loosen_blocked, loosen_unmet
from smartprop.planner.shortage import report_shortage
from smartprop.planner.spill import report_growth
from smartprop.planner.spreading import report_spread
from smartprop.planner.standing import open_case
from smartprop.planner.status import status_of
from smartprop.planner.steps import follow_step, recover_step
from smartprop.planner.suitability import learn_suitability
from smartprop.planner.timers import Starts
from smartprop.planner.writes import Write, for_absent, for_case, for_companion, for_dropped


@dataclass
class Plan:
    cycle: Cycle
    # Every generated policy that we decide on, in the order to write them. Most need no write.
    writes: list[Write] = field(default_factory=list)
    statuses: dict[Key, Status] = field(default_factory=dict)
    findings: dict[Key, list[Finding]] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    timers: Starts = field(default_factory=dict)


def plan(snapshot: Snapshot, table: Table, settings: Settings, timers: Starts | None = None) -> Plan:
    ownership = settle_ownership(snapshot)
    cycle = Cycle(snapshot, ownership.winners, table, settings, timers or {})
    for presence in cycle.presences:
        find_blocked(presence, cycle)
    learn_suitability(cycle)
    promises = keep_promises(cycle)

    eligibility = _judge_placements(cycle)
    cases = [
        open_case(policy, presence, eligibility[policy.key], cycle)
        for presence in cycle.presences
        if (policy := ownership.winners.get(presence.ref))
    ]
    _bound(cases, promises, cycle)
    _decide(cases, promises, cycle)
    return _conclude(cases, ownership, eligibility, cycle)


def _judge_placements(cycle: Cycle) -> dict[Key, Eligibility]:
    judged: dict[str, Eligibility] = {}
    eligibility = {}
    for key, policy in cycle.snapshot.policies.items():
        if isinstance(policy, Policy):
            rules = policy.spec.placement.model_dump_json()
            if rules not in judged:
                judged[rules] = judge_clusters(policy.spec.placement, cycle)
            eligibility[key] = judged[rules]
    return eligibility


def _bound(cases: list[Case], promises: Promises, cycle: Cycle) -> None:
    together = lost_together(cycle)
    for case in cases:
        case.growing = Counter(promises.growing.get(case.presence.ref, {}))
        if case.presence.job:
            continue
        bound_by_outages(case, together, cycle)
        loosen_blocked(case, cycle)
        if cycle.settings.foresight:
            loosen_unmet(case, promises.unmet.get(case.presence.ref, {}), cycle)
        recover_step(case)
        if case.memory.step or not case.in_force:
            case.loose = {}
        if case.memory.step:
            follow_step(case, case.memory.step, cycle)


def _decide(cases: list[Case], promises: Promises, cycle: Cycle) -> None:
    """What will not be written goes last, so that it takes no room and holds nobody back."""
    mover, queue = Mover(_services(cases), cycle), JobQueue(cases, cycle)
    real = [case for case in cases if not case.recommending and not _refusal(case, cycle)]
    unwritten = [case for case in cases if case.recommending or _refusal(case, cycle)]
    for group, under_way in ((real, promises.under_way), (unwritten, None)):
        under_way = None if cycle.settings.printed else under_way
        place(_services(group), under_way, cycle)
        for case in _services(group):
            mover.advance(case)
            report_spread(case, cycle)
        paused = any(finding.reason == Reason.WaitingForTurn for case in group for finding in case.findings)
        queue.admit([case for case in group if case.presence.job], under_way, paused=paused)
        for case in group:
            report_shortage(case, promises.unmet.get(case.presence.ref, {}), cycle)
            report_growth(case)
    mover.optimise()


def _services(cases: list[Case]) -> list[Case]:
    return [case for case in cases if not case.presence.job]


def _refusal(case: Case, cycle: Cycle) -> str:
    ref, refusals = case.presence.ref, cycle.snapshot.refusals
    names = generated_name(ref.kind, ref.name), generated_name(COMPANION, case.policy.name)
    return next((refusals[ref.namespace, name] for name in names if (ref.namespace, name) in refusals), "")


def _conclude(
    cases: list[Case], ownership: Ownership, eligibility: dict[Key, Eligibility], cycle: Cycle
) -> Plan:
    snapshot = cycle.snapshot
    cases.sort(key=lambda case: (not case.split, case.turn))
    by_policy: dict[Key, list[Case]] = defaultdict(list)
    for case in cases:
        by_policy[case.policy.key].append(case)
        _report_wait(case, cycle)
        if case.presence.job:
            report_job(case, cycle)
    policies = [policy for _, policy in sorted(snapshot.policies.items()) if not policy.deleted_at]
    wanted = [
        *(
            for_companion(policy, eligibility[policy.key], by_policy[policy.key], cycle)
            for policy in policies
            if isinstance(policy, Policy)
        ),
        *(for_case(case, cycle) for case in cases),
        *(
            for_absent(policy, ref, eligibility[policy.key], cycle)
            for ref, policy in ownership.winners.items()
            if ref not in snapshot.workloads
        ),
        *for_dropped(set(ownership.winners), cycle),
    ]
    result = Plan(cycle, [write for write in wanted if write], cases=cases, timers=cycle.timers.starts)
    for write in result.writes:
        if write.key in snapshot.refusals and write.needed:
            message = (
                f"PropagationPolicy {write.key[1]} was refused: {snapshot.refusals[write.key].rstrip('.')}."
            )
            ownership.findings[write.owner].append(Finding(Reason.WriteRefused, message))
    for policy in policies:
        findings = ownership.findings[policy.key] + _own_findings(
            policy, by_policy[policy.key], eligibility, cycle
        )
        findings += [finding for case in by_policy[policy.key] for finding in case.findings]
        result.findings[policy.key] = findings
        sources = eligibility[policy.key].sources if policy.key in eligibility else {}
        result.statuses[policy.key] = status_of(policy, findings, by_policy[policy.key], sources, cycle)
    return result


def _report_wait(case: Case, cycle: Cycle) -> None:
    binding, generated = case.presence.binding, case.presence.generated
    if case.frozen or case.recommending or not case.split:
        return
    applied = bool(binding and binding.split) if case.presence.job else generated and case.presence.settled
    if binding is None or binding.suspended or not applied:
        cause = f": {binding.scheduling_error}" if binding and binding.scheduling_error else "."
        case.report(Reason.WaitingForKarmada, f"waits for Karmada to apply its split{cause}")


def _own_findings(
    policy: PolicyRecord, cases: list[Case], eligibility: dict[Key, Eligibility], cycle: Cycle
) -> list[Finding]:
    if not isinstance(policy, Policy):
        return [Finding(Reason.InvalidSpec, f"{policy.fault}. Its generated policies stay as they are.")]
    findings = cluster_findings(eligibility[policy.key], cycle)
    sizes = (case.workload.pod.size for case in cases)
    findings += cycle.objectives.findings(policy.spec.objective, eligibility[policy.key].open, sizes)
    companion = cycle.snapshot.propagations.get((policy.namespace, generated_name(COMPANION, policy.name)))
    if companion and not companion.ours:
        message = f"PropagationPolicy {companion.name} is not smartprop's, which needs its name. Rename it."
        findings.append(Finding(Reason.NameTaken, message))
    return findings
