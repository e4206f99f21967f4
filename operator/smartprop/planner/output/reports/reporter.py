"""Works out the status and the companion of each policy that something has happened to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import chain

from smartprop.api.policy import KIND, Policy, PolicyRecord, source_of
from smartprop.api.status import Status
from smartprop.cluster.snapshot import Key
from smartprop.cluster.usage.hourly import Learned
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.reach import namespace_findings, selector_findings
from smartprop.planner.findings import Finding, Reason, about, located
from smartprop.planner.isolation import Failures, policy_ref, unplanned_by_policy
from smartprop.planner.jobs.times import history_of, stored_history
from smartprop.planner.observe.catalog import namespace_of
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.owners.ownership import Ownership
from smartprop.planner.output.cache import Cache, expires_at
from smartprop.planner.output.companions import Companions
from smartprop.planner.output.reports.objects import object_findings, policies_near_trouble
from smartprop.planner.output.reports.status import settled_of, status_of
from smartprop.planner.output.writes import Write
from smartprop.planner.timing import Deadlines
from smartprop.scheduling.scoring.objectives import Cost


@dataclass(frozen=True)
class StatusReports:
    statuses: Mapping[Key, Status] = frozendict()
    # Only for the policies that have any.
    findings: Mapping[Key, list[Finding]] = frozendict()
    # The policies whose stored status differs, and those that a write is still to be made for.
    outdated: list[Key] = field(default_factory=list)
    unfinished: Set[Key] = frozenset()
    learned: Learned | None = None
    expiry: Deadlines[Key] = field(default_factory=Deadlines)


class StatusReporter:
    def __init__(
        self,
        active: list[Decision],
        writes: list[Write],
        ownership: Ownership,
        failures: Failures,
        companions: Companions,
        cache: Cache,
        cycle: Cycle,
    ) -> None:
        self._ownership, self._companions, self._cache, self._cycle = ownership, companions, cache, cycle
        self._unplanned = unplanned_by_policy(ownership, failures)
        self._active, self._writes = (
            defaultdict[Key, list[Decision]](list),
            defaultdict[Key, list[Write]](list),
        )
        for decision in active:
            self._active[decision.policy.source_key].append(decision)
        for write in writes:
            if write.owner and write.needed:
                self._writes[write.owner].append(write)

    def following(self, earlier: StatusReports) -> tuple[StatusReports, list[Write]]:
        """With the companions of those that were looked at."""
        cycle, (expired, expiry) = self._cycle, earlier.expiry.passed(self._cycle.now)
        statuses, findings, outdated, writes = dict(earlier.statuses), dict(earlier.findings), [], []
        due = sorted({*expired, *map(source_of, self._disturbed(earlier))})
        for key in due:
            statuses.pop(key, None)
            findings.pop(key, None)
            if key in self._ownership.acting:
                policy = cycle.snapshot.policies[key]
                statuses[key], found, own = self._report(policy, earlier.statuses.get(key))
                findings |= {key: found} if found else {}
                outdated += [key] * (statuses[key].to_json() != policy.status)
                writes += own
        unfinished = {*self._writes, *(write.owner for write in writes if write.owner and write.needed)}
        expiry = expiry.including({key: expires_at(key, cycle.now) for key in due if key in statuses})
        return StatusReports(statuses, findings, outdated, unfinished, cycle.snapshot.learned, expiry), writes

    def _disturbed(self, earlier: StatusReports) -> Iterator[Key]:
        ownership, cache, catalog = self._ownership, self._cache, self._cycle.catalog
        yield from chain(earlier.outdated, earlier.unfinished, self._active, self._writes, self._unplanned)
        yield from chain(catalog.policies.changed, ownership.policies.changed, self._companions.disturbed)
        yield from chain.from_iterable([*ownership.matches.versions(), *ownership.contests.versions()])
        yield from (ownership.winners[ref].key for ref in cache.awake if ref in ownership.winners)
        yield from ((each.namespace, each.owner) for each in catalog.propagations.versions() if each.owner)
        yield from policies_near_trouble(ownership)
        if cache.is_void or self._cycle.snapshot.learned is not earlier.learned:
            yield from ownership.acting
        if cache.nodes_differ or cache.verdicts_differ:
            yield from catalog.policies.where(_needs_prices)
        # A binding shows that Karmada propagates such a namespace after all.
        for namespace in {
            ref.namespace for ref in catalog.bindings.changed if ref.namespace.startswith("kube-")
        }:
            yield from ownership.policies.under(namespace_of, namespace)

    def _report(self, policy: PolicyRecord, last: Status | None) -> tuple[Status, list[Finding], list[Write]]:
        key, cache, cycle = policy.key, self._cache, self._cycle
        active, unplanned = self._active[key], self._unplanned.get(key, {})
        findings = [*self._selection_findings(policy), *unplanned.values(), *self._own_findings(policy)]
        troubled = chain(active, cache.settled.under(_with_findings, key).values())
        findings += [*findings_of(decision) for decision in sorted(troubled, key=lambda each: each.ref)]
        writes, sources = [], {}
        if isinstance(policy, Policy):
            eligibility = cache.eligibility(policy.spec.placement)
            sources = eligibility.sources
            writes = [
                write
                for each in self._acting(policy)
                if (write := self._companions.write_for(each, eligibility))
            ]
            findings += [*self._companions.findings(policy), *self._write_errors(writes)]
            findings += object_findings(policy, self._ownership, cycle)
        workloads = [cycle.snapshot.workloads[ref] for ref in unplanned]
        status = status_of(policy, findings, active, cache.settled, workloads, sources, cycle)
        # Runs that the last status counted, and that were not stored, are of Jobs that rest by now.
        unstored = last is not None and last.job_history != stored_history(policy)
        jobs = [*active, *(settled_of(policy, cache.settled) if unstored else ())]
        status = status.changed(job_history=history_of(policy, jobs, cycle.snapshot))
        if isinstance(policy, Policy) and policy.namespace and not cache.rivals.has_intake(policy):
            kinds = {each["kind"] for each in cycle.snapshot.adapters.workload_selectors(policy.spec)}
            status = status.changed(uncontested=sorted(kinds) or None)
        return status, findings, writes

    def _acting(self, policy: Policy) -> list[Policy]:
        return [each for each in self._ownership.acting[policy.key] if isinstance(each, Policy)]

    def _selection_findings(self, policy: PolicyRecord) -> Iterator[Finding]:
        ownership, snapshot = self._ownership, self._cycle.snapshot
        yield from ownership.findings(policy, snapshot) + self._write_errors(self._writes.get(policy.key, []))
        for delegate in () if policy.namespace else ownership.acting[policy.key]:
            theirs = ownership.findings(delegate, snapshot) + self._write_errors(
                self._writes.get(delegate.key, [])
            )
            yield from (located(finding, delegate.namespace) for finding in theirs)

    def _write_errors(self, writes: list[Write]) -> list[Finding]:
        causes = self._cycle.snapshot.write_errors
        return [
            about(
                f"PropagationPolicy {each.key[1]}",
                Reason.WriteRefused,
                f"was refused: {causes[each.key].rstrip('.')}.",
            )
            for each in writes
            if each.key in causes and each.needed
        ]

    def _own_findings(self, policy: PolicyRecord) -> list[Finding]:
        cycle = self._cycle
        if not isinstance(policy, Policy):
            reason = Reason.PlanningFailed if policy_ref(policy.key) in cycle.omitted else Reason.InvalidSpec
            return [Finding(reason, f"{policy.fault}. Its generated policies stay as they are.")]
        eligibility = self._cache.eligibility(policy.spec.placement)
        decisions = chain(self._active[policy.key], settled_of(policy, self._cache.settled))
        sizes = (decision.workload.pod.size for decision in decisions)
        findings = eligibility.findings + cycle.objectives.findings(
            policy.spec.objective, eligibility.open, sizes
        )
        findings += selector_findings(policy, cycle.snapshot) + namespace_findings(
            policy.namespace, cycle.snapshot
        )
        for companion in (
            cycle.snapshot.propagations.get(each.companion_key) for each in self._acting(policy)
        ):
            if companion and not companion.ours:
                message = (
                    f"PropagationPolicy {companion.name} is not smartprop's, which needs its name. Rename it."
                )
                findings.append(Finding(Reason.NameTaken, message))
        return findings


def _needs_prices(policy: PolicyRecord) -> bool:
    return isinstance(policy, Policy) and policy.spec.objective == Cost.name


def _with_findings(decision: Decision) -> list[Key]:
    return [decision.policy.source_key] if decision.findings else []


def findings_of(decision: Decision) -> Iterable[Finding]:
    """As its policy's status has them."""
    if decision.policy.kind == KIND:
        return decision.findings
    return (located(finding, decision.ref.namespace) for finding in decision.findings)
