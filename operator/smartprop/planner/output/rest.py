"""Which decisions may stand from cycle to cycle, and what ends the wait of those that need something."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain, compress, groupby, islice
from operator import itemgetter

import numpy as np

from smartprop.cluster.arrays import Bools
from smartprop.cluster.filters.registry import admission_key
from smartprop.cluster.snapshot import Key
from smartprop.planner.constrain.decision import NO_WAITS, Decision
from smartprop.planner.constrain.eligibility import Eligibility
from smartprop.planner.constrain.rationing import in_line, rank_in_line
from smartprop.planner.findings import Reason
from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import standing_refusals
from smartprop.planner.output.handover import has_new_owner
from smartprop.workloads.workload import Ref

# Of the workloads that lack capacity and might now find some, these many are planned in one cycle.
_MOST_RETRIED = 50


def may_rest(decision: Decision, cycle: Cycle) -> bool:
    """For one with no write to make."""
    record, info = decision.record, decision.info
    pending = (
        record.step
        or record.shrunk
        or record.late
        or record.target
        or record.failback
        or record.defrag_cluster
    )
    if pending or info.in_transit or record != info.record or +decision.split != Counter(info.counts):
        return False
    if decision.waits._replace(passed_over_at=None) != NO_WAITS:
        return False
    # The pods' record holds their failure, so the end of it wakes the workload.
    reasons = {finding.reason for finding in decision.findings} - {Reason.PodsFailing}
    if standing_refusals(info, cycle):
        return False
    if decision.waits.passed_over_at:
        # One that an intake holds is still to get a reservation.
        held = info.workload.in_placeholder and not info.workload.is_reserved
        return reasons == {Reason.WaitingForTurn} and info.steady and not held
    claimed = info.generated or info.holder or decision.policy.spec.hands_off or info.workload.is_reserved
    if decision.permission.untouchable or has_new_owner(decision) or not claimed:
        return False
    return (
        _only_lacks_capacity(decision, cycle)
        if reasons == {Reason.DoesNotFit}
        else info.steady and not reasons
    )


def minds_taints(decision: Decision, fresh: Eligibility) -> bool:
    """One that needs nothing, has no rule about its spread and uses no closed cluster does not."""
    was, info = decision.eligibility, decision.info
    ruled = was.grouped or was.groupings or was.narrowed_from or decision.least_per_cluster
    if ruled or decision.findings or decision.permission.advisory or not info.weights:
        return True
    return any(name in was.closed or name in fresh.closed for name in {*info.weights, *info.assigned})


def next_in_line(resting: Indexer[Ref, Decision], cycle: Cycle) -> Iterator[Ref]:
    """In each namespace one more than its ration, so that a flood is still seen as one."""
    most, places = cycle.settings.max_new_workloads + 1, resting.by(_place_in_line)
    for _, in_namespace in groupby(sorted(places), itemgetter(0)):
        heads = (
            islice((places[place][ref] for place in own for ref in sorted(places[place])), most)
            for _, own in groupby(in_namespace, itemgetter(1))
        )
        yield from (each.ref for each in in_line(chain.from_iterable(heads), cycle.now)[:most])


def worth_retrying(resting: Indexer[Ref, Decision], cycle: Cycle) -> list[Ref]:
    """Those for which some node has become free enough, by priority."""
    hopeful: list[Decision] = []
    for alike in resting.by(_node_rules).values():
        hopeful += compress(alike.values(), _might_fit(list(alike.values()), cycle))
    first = heapq.nsmallest(_MOST_RETRIED, hopeful, key=lambda each: (-each.policy.spec.priority, each.ref))
    return [each.ref for each in first]


def lacks_capacity(decision: Decision) -> bool:
    return bool(decision.unplaced)


def _only_lacks_capacity(decision: Decision, cycle: Cycle) -> bool:
    """Each of its pods exists, and no node that it may use has the resources for one that waits."""
    info = decision.info
    if info.indivisible or info.sizes_differ or decision.refused or decision.record.avoid or decision.frozen:
        return False
    if cycle.free.autoscaling.pools or cycle.disruptions.kept or info.ref in cycle.history.resized:
        return False
    still = (
        (info.bound(name) + info.pending(name), decision.unschedulable.get(name, 0))
        == (count, info.pending(name))
        and info.has_answered(name)
        and cycle.has_evidence(info, name)
        and not (info.terminating(name) or info.report(name).rolling)
        for name, count in info.counts.items()
    )
    at_rest = decision.in_force and info.pods.keys() == info.counts.keys() and all(still)
    return at_rest and not _might_fit([decision], cycle)[0]


def _might_fit(alike: list[Decision], cycle: Cycle) -> Bools:
    """For workloads with the same rules about clusters and nodes. Pods on their way out count as gone."""
    layout, first, nodes = cycle.layout, alike[0], cycle.soon
    allowed = layout.per_cluster(dict.fromkeys(first.eligibility.allowed, 1)) > 0
    sizes = layout.columns([each.workload.pod.size for each in alike])
    usable = allowed[nodes.cluster_of] & layout.admitted(first.workload.pod)
    free = nodes.free[:, usable & (nodes.free >= sizes.min(axis=1, keepdims=True)).all(axis=0)]
    distinct, which = np.unique(sizes, axis=1, return_inverse=True)
    return np.array([(free >= size[:, None]).all(axis=0).any() for size in distinct.T])[which.ravel()]


def _place_in_line(decision: Decision) -> list[tuple[str, Key, tuple[float, float]]]:
    if not (since := decision.waits.passed_over_at):
        return []
    return [(decision.ref.namespace, decision.policy.key, rank_in_line(decision, since))]


def _node_rules(decision: Decision) -> list[Hashable]:
    if not lacks_capacity(decision):
        return []
    return [(tuple(decision.eligibility.allowed), admission_key(decision.workload.pod))]
