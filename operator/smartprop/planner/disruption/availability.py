"""How many ready replicas a workload has, must keep, and would lose if a count were lowered."""

from smartprop.planner.constrain.decision import Case
from smartprop.planner.observe.cycle import Cycle
from smartprop.workloads.binding import Report
from smartprop.workloads.workload import DisruptionBudget, Workload, portion_of


def least_ready(case: Case, cycle: Cycle) -> tuple[int, str]:
    """The highest floor that the policy, a disruption budget or a rollout's own limit sets, and its name."""
    workload, allowed = case.workload, case.policy.spec.moves.max_unavailable
    own = max(workload.replicas - portion_of(workload.replicas, allowed, round_up=True), allowed != "100%")
    floors = [(int(own), "spec.moves.maxUnavailable")]
    for budget in cycle.snapshot.budgets:
        if budget.covers(workload):
            floors.append((_share_of(budget, case, cycle), f"PodDisruptionBudget {budget.name}"))
    if any(case.presence.report(name).rolling for name in case.presence.counts):
        least = workload.replicas - _rollout_unavailable(workload, workload.replicas)
        floors.append((least, f"the {workload.kind}'s own maxUnavailable"))
    return max(floors)


def _share_of(budget: DisruptionBudget, case: Case, cycle: Cycle) -> int:
    """A budget may cover several workloads. This one must keep what the others do not supply."""
    covered = [presence for presence in cycle.presences if budget.covers(presence.workload)]
    others = sum(
        min(presence.report(name).ready, count)
        for presence in covered
        for name, count in cycle.lowered.get(presence.ref, presence.counts).items()
        if presence is not case.presence and cycle.is_ready(name)
    )
    unplanned = (item for ref in cycle.omitted if (item := cycle.snapshot.workloads.get(ref)))
    workloads = [*(presence.workload for presence in covered), *filter(budget.covers, unplanned)]
    return budget.least_ready(sum(item.replicas for item in workloads)) - others


def ready_in(case: Case, cluster: str, count: int, cycle: Cycle) -> int:
    """Ready replicas that can be relied on: a rollout may take more at any moment, a lost cluster all."""
    if not cycle.is_ready(cluster):
        return 0
    report = case.presence.report(cluster)
    return min(report.ready, count - _rollout_unavailable(case.workload, count) if report.rolling else count)


def spare_ready(case: Case, source: str, count: int, cycle: Cycle) -> int:
    """Ready replicas above the floor, with `source` at `count`. Its own rollout is part of `ready_loss`."""
    elsewhere = sum(
        ready_in(case, name, share, cycle) for name, share in case.split.items() if name != source
    )
    return elsewhere + _at_stake(case, source, count, cycle) - least_ready(case, cycle)[0]


def _at_stake(case: Case, cluster: str, count: int, cycle: Cycle) -> int:
    seen = cycle.has_evidence(case.presence, cluster)
    return min(case.presence.most_ready(cluster, seen=seen), count) if cycle.is_ready(cluster) else 0


def ready_loss(case: Case, cluster: str, count: int, lowered: int, cycle: Cycle) -> int:
    """The most ready replicas that lowering a cluster from `count` can stop."""
    workload, report = case.workload, case.presence.report(cluster)
    ready = _at_stake(case, cluster, count, cycle)
    if workload.kind == "StatefulSet":
        return min(count - lowered, ready)
    if not report.known:
        # Pods of two revisions mean a rollout, which may shrink the ready ones first.
        rolling = len(case.presence.pods.get(cluster, ())) > 1 and lowered < count
        return ready if rolling else max(ready - lowered, 0)
    left = ready_in(case, cluster, lowered, cycle)
    if report.rolling and lowered:
        left = min(left, _ready_after_scaling(workload, report, count, lowered))
    return max(ready - left, 0)


def _ready_after_scaling(workload: Workload, report: Report, count: int, lowered: int) -> int:
    """Mid-rollout, the Deployment controller shrinks both ReplicaSets in proportion, ready or not."""
    old, new = report.replicas - report.updated, report.updated + report.uncreated
    was_allowed, allowed = with_surge(workload, count), with_surge(workload, lowered)
    sizes, to_remove = {"old": old, "new": new}, old + new - allowed
    if to_remove > 0:
        largest_first = sorted(sizes, key=lambda name: -sizes[name])
        for name in largest_first:
            removed = min(sizes[name] - int(sizes[name] * allowed / was_allowed + 0.5), to_remove)
            sizes[name] -= removed
            to_remove -= removed
        sizes[largest_first[0]] = max(sizes[largest_first[0]] - to_remove, 0)
    if report.ready < old:
        # The ready pods may have a ReplicaSet to themselves, which has no unready ones to give up first.
        return min(int(report.ready * allowed / was_allowed + 0.5), sizes["old"])
    return min(old, sizes["old"]) + min(report.ready - old, sizes["new"])


def with_surge(workload: Workload, count: int) -> int:
    return count + portion_of(count, workload.max_surge, round_up=True)


def _rollout_unavailable(workload: Workload, count: int) -> int:
    if workload.kind == "StatefulSet":
        return min(count, 1)
    if workload.strategy == "Recreate":
        return count
    unavailable = portion_of(count, workload.max_unavailable, round_up=False)
    surge = portion_of(count, workload.max_surge, round_up=True)
    return min(unavailable if unavailable or surge else 1, count)
