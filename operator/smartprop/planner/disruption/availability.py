"""How many ready replicas a workload has, must keep, and would lose if a count were lowered."""

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.workloads.restrictions import DisruptionBudget
from smartprop.workloads.workload import portion_of


def least_ready(decision: Decision, cycle: Cycle) -> tuple[int, str]:
    """The highest floor that the policy, a disruption budget or a rollout's own limit sets, and its name."""
    workload, allowed = decision.workload, decision.policy.spec.moves.max_unavailable
    own = max(workload.replicas - portion_of(workload.replicas, allowed, round_up=True), allowed != "100%")
    floors = [(int(own), "spec.moves.maxUnavailable")]
    for budget in cycle.snapshot.budgets:
        if budget.covers(workload):
            floors.append((_share_of(budget, decision, cycle), f"PodDisruptionBudget {budget.name}"))
    if any(decision.info.report(name).rolling for name in decision.info.counts):
        least = workload.replicas - workload.rollout_unavailable(workload.replicas)
        floors.append((least, f"the {workload.kind}'s own maxUnavailable"))
    return max(floors)


def can_take_steps(decision: Decision, cycle: Cycle) -> bool:
    """Where its old replicas must stop first, its budget has to allow that."""
    replicas = decision.workload.replicas
    least_step = replicas if decision.whole else 1
    return bool(decision.surge) or replicas - least_ready(decision, cycle)[0] >= least_step


def _share_of(budget: DisruptionBudget, decision: Decision, cycle: Cycle) -> int:
    """A budget may cover several workloads. This one must keep what the others do not supply."""
    covered = [info for info in cycle.infos if budget.covers(info.workload)]
    others = sum(
        min(info.report(name).ready, count)
        for info in covered
        for name, count in cycle.disruptions.lowered.get(info.ref, info.counts).items()
        if info is not decision.info and cycle.is_ready(name)
    )
    unplanned = (item for ref in cycle.omitted if (item := cycle.snapshot.workloads.get(ref)))
    workloads = [*(info.workload for info in covered), *filter(budget.covers, unplanned)]
    return budget.least_ready(sum(item.replicas for item in workloads)) - others


def ready_in(decision: Decision, cluster: str, count: int, cycle: Cycle) -> int:
    """Ready replicas that can be relied on: a rollout may take more at any moment, a lost cluster all."""
    if not cycle.is_ready(cluster):
        return 0
    report = decision.info.report(cluster)
    return min(
        report.ready, count - decision.workload.rollout_unavailable(count) if report.rolling else count
    )


def spare_ready(decision: Decision, source: str, count: int, cycle: Cycle) -> int:
    """Ready replicas above the floor, with `source` at `count`. Its own rollout is part of `ready_loss`."""
    elsewhere = sum(
        ready_in(decision, name, share, cycle) for name, share in decision.split.items() if name != source
    )
    return elsewhere + at_stake(decision, source, count, cycle) - least_ready(decision, cycle)[0]


def at_stake(decision: Decision, cluster: str, count: int, cycle: Cycle) -> int:
    seen = cycle.has_evidence(decision.info, cluster)
    return min(decision.info.most_ready(cluster, seen=seen), count) if cycle.is_ready(cluster) else 0


def ready_after(decision: Decision, cluster: str, count: int, lowered: int, cycle: Cycle) -> int:
    """The ready replicas that a cluster can be relied on for, if its count goes from `count` to `lowered`."""
    loss = ready_loss(decision, cluster, count, min(lowered, count), cycle)
    return at_stake(decision, cluster, count, cycle) - loss


def ready_loss(decision: Decision, cluster: str, count: int, lowered: int, cycle: Cycle) -> int:
    """The most ready replicas that lowering a cluster from `count` can stop."""
    workload, report = decision.workload, decision.info.report(cluster)
    ready = at_stake(decision, cluster, count, cycle)
    if workload.has_ordinals:
        return min(count - lowered, ready)
    if not report.known:
        # Pods of two revisions mean a rollout, which may shrink the ready ones first.
        rolling = len(decision.info.pods.get(cluster, ())) > 1 and lowered < count
        return ready if rolling else max(ready - lowered, 0)
    left = ready_in(decision, cluster, lowered, cycle)
    if report.rolling and lowered:
        left = min(left, workload.ready_after_scaling(report, count, lowered))
    return max(ready - left, 0)
