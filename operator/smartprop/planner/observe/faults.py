"""What each member holds against a workload, and whether the workload itself is at fault."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from smartprop.api.record import QuotedFault
from smartprop.cluster.members import PodGroup, newest
from smartprop.planner.findings import Reason
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.remedies import Blame, Remedy, remedy_for
from smartprop.workloads.complaints import Complaint, quoted

_MOST_REMEMBERED = 8


class Fault(NamedTuple):
    reason: Reason
    # The member's own. Empty if the source does not show them.
    words: str
    # When it began, where that is known.
    since: float = 0

    @property
    def remedy(self) -> Remedy:
        return remedy_for(self.reason, self.words)


def faults_in(info: WorkloadInfo, cluster: str, cycle: Cycle) -> Iterator[Fault]:
    """From the earliest stage of a pod's life to the latest. Some may pass by themselves in a moment."""
    report = info.report(cluster)
    if report.rejected and cycle.is_ready(cluster):
        yield Fault(Reason.ApplyFailed, quoted(report.applied_message))
        return
    if complaint := creation_failure(info, cluster, cycle):
        yield Fault(Reason.PodsRefused, complaint.words, complaint.first)
    elif report.uncreated and cycle.sees(cluster):
        yield Fault(Reason.PodsRefused, "")
    groups = _current_groups(info, cluster)
    if waiting := next((group for group in groups if group.unschedulable), None):
        yield Fault(Reason.Unschedulable, waiting.scheduler_words, waiting.newest_created)
    if failure := next(filter(None, (group.failure_at(cycle.now) for group in groups)), ""):
        yield Fault(Reason.PodsFailing, failure)


def faults_change_at(info: WorkloadInfo, now: float) -> float:
    """When time alone next begins or ends one."""
    symptoms = (each for groups in info.pods.values() for group in groups for each in group.symptoms)
    return min((at for each in symptoms for at in (each.after, each.until) if at > now), default=math.inf)


def creation_failure(info: WorkloadInfo, cluster: str, cycle: Cycle) -> Complaint | None:
    """An event outlives its cause. It stands while pods are missing and none has been created since."""
    complaint = cycle.layout.members[cluster].complaints.get(info.ref) if cycle.sees(cluster) else None
    report = info.report(cluster)
    if not (complaint and report.applied and missing_pods(info, cluster)):
        return None
    created = max((group.newest_created for group in info.pods.get(cluster, ())), default=0)
    # Times are in whole seconds, so in a tie the controller's own count decides.
    return complaint if created < complaint.last or (created == complaint.last and report.uncreated) else None


def missing_pods(info: WorkloadInfo, cluster: str) -> int:
    groups = info.pods.get(cluster, ())
    created = sum(group.bound.total() + max(group.unbound, group.unschedulable) for group in groups)
    return max(info.counts.get(cluster, 0) - created, info.report(cluster).uncreated)


def _current_groups(info: WorkloadInfo, cluster: str) -> list[PodGroup]:
    """A rollout may be the cure for what its old pods have."""
    groups, report = info.pods.get(cluster, []), info.report(cluster)
    return [newest(groups)] * bool(report.updated) if groups and report.rolling else groups


def is_ready_somewhere(info: WorkloadInfo) -> bool:
    """Its latest template has a ready pod."""
    reports = ((name, info.report(name)) for name in info.assigned)
    return any(
        each.ready > each.replicas - each.updated and info.reported_current(name) for name, each in reports
    )


def is_own_fault(info: WorkloadInfo, cluster: str, cycle: Cycle) -> bool:
    """No other cluster would do better: the words say so, or a second one has said the same."""
    faults = [each for each in faults_in(info, cluster, cycle) if each.words]
    if not faults or is_ready_somewhere(info):
        return False
    blames = {each.words: each.remedy.blame for each in faults}
    # In an outage it may have come from a cluster that had what this one lacks.
    if Blame.WORKLOAD in blames.values() and all(map(cycle.is_ready, cycle.snapshot.clusters)):
        return True
    elsewhere = {
        each.words for name in info.counts.keys() - {cluster} for each in faults_in(info, name, cycle)
    }
    elsewhere |= {each.words for name, each in standing_refusals(info, cycle).items() if name != cluster}
    return any(blames.get(words, Blame.MEMBER) is not Blame.MEMBER for words in elsewhere)


def words_in(info: WorkloadInfo, cluster: str, cycle: Cycle) -> Fault | None:
    """The first fault that the member has explained."""
    return next((each for each in faults_in(info, cluster, cycle) if each.words), None)


def refusals_of(info: WorkloadInfo, clusters: Iterable[str], cycle: Cycle) -> dict[str, QuotedFault]:
    """To keep in the record: the words go with the member's copy."""
    earlier = standing_refusals(info, cycle)
    found = ((name, words_in(info, name, cycle) or earlier.get(name)) for name in sorted(clusters))
    refusals = (
        (name, QuotedFault(reason=each.reason.name, words=each.words)) for name, each in found if each
    )
    return dict(islice(refusals, _MOST_REMEMBERED))


def standing_refusals(info: WorkloadInfo, cycle: Cycle) -> dict[str, Fault]:
    """What the clusters that are in back-off said before the replicas left them."""
    record = info.record
    return {
        name: Fault(Reason[each.reason], quoted(each.words))
        for name, each in record.refusals.items()
        if record.avoid.get(name, 0) > cycle.now and cycle.is_ready(name)
    }
