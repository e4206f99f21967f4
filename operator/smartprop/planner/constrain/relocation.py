"""When an indivisible workload that keeps running must leave its cluster. It then joins the queue again."""

from dataclasses import replace

from smartprop.api.propagation import Division
from smartprop.planner.constrain.decision import Attempt, Decision
from smartprop.planner.constrain.gate import belongings, stays_behind, stricken_clusters
from smartprop.planner.constrain.limits import caps_of
from smartprop.planner.constrain.reassignable import failover_time
from smartprop.planner.findings import Reason, show_time
from smartprop.planner.observe.cycle import Cycle


def with_relocation(decision: Decision, cycle: Cycle) -> Decision:
    info = decision.info
    if len(info.weights) > 1 and not decision.permission.untouchable:
        home = min(
            info.weights, key=lambda name: (name in decision.eligibility.closed, -info.bound(name), name)
        )
        return replace(decision, division=Division({home: info.weights[home]}))
    if len(info.weights) != 1 or stricken_clusters(info, cycle):
        return decision
    (home,) = info.weights
    if not cycle.is_ready(home):
        return _in_outage(decision, home, cycle)
    if decision.frozen or not (home in decision.banned or home in decision.failing):
        return decision
    cause = f"leave {home}, " + (
        "where it is unhealthy" if home in decision.failing else "which its placement no longer allows"
    )
    obstacle = _obstacle(decision, home, cycle)
    decision = replace(decision, attempt=Attempt(cause, False, obstacle))
    if obstacle:
        return decision.reporting(Reason.MoveBlocked, f"cannot {cause}: {obstacle}.", ("Ready", "Moving"))
    if _may_be_running(decision, home):
        return decision.reporting(
            Reason.Moving, f"waits for its run to end, to {cause}.", ("Ready", "Moving")
        )
    return _leaving(decision, home)


def _in_outage(decision: Decision, home: str, cycle: Cycle) -> Decision:
    cluster = cycle.snapshot.clusters.get(home)
    if not decision.movable:
        state = "is not Ready" if cluster else "has left"
        return replace(decision, findings=(*decision.findings, stays_behind(decision.workload, home, state)))
    joined = cluster is not None and not cluster.deleted_at
    if joined and _must_run_alone(decision):
        return decision.reporting(
            Reason.ClusterLost,
            f"stays in {home}, which is not Ready and may still be starting its runs: its concurrencyPolicy "
            "lets none overlap. Restore or unjoin the cluster, or set spec.stateful.move.",
        )
    due = failover_time(decision, cluster, cycle) if cluster and joined else 0
    held = cluster and home in decision.policy.spec.held_clusters
    if cycle.now >= due and not (decision.frozen or held):
        return replace(_leaving(decision, home), lost=frozenset({home}))
    outlook = (
        "It stays there while it is suspended" if cycle.now >= due else f"Failover starts at {show_time(due)}"
    )
    return decision.reporting(Reason.WaitingForFailover, f"is in {home}, which is not Ready. {outlook}.")


def _must_run_alone(decision: Decision) -> bool:
    unit = decision.info.indivisible
    return bool(unit and unit.runs_alone) and not decision.policy.spec.stateful.move


def _obstacle(decision: Decision, home: str, cycle: Cycle) -> str:
    spec = decision.policy.spec
    if home in spec.held_clusters:
        return f"spec.suspension holds {home}"
    if not decision.movable:
        return f"its {belongings(decision.workload)} would stay behind. Set spec.stateful.move to accept that"
    if home not in decision.banned and not caps_of(decision, cycle).keys() - {home}:
        return "every other cluster is closed to it, or has just failed it too"
    if not (may_stop_whole(decision) or home in decision.failing):
        return "all its pods would stop first. Set spec.moves.maxUnavailable to 100% to accept that"
    return ""


def may_stop_whole(decision: Decision) -> bool:
    unit = decision.info.indivisible
    return bool(unit and unit.runs_on_schedule) or decision.policy.spec.moves.max_unavailable == "100%"


def _may_be_running(decision: Decision, home: str) -> bool:
    """For one on a schedule. Without a status that is unknown."""
    info, report = decision.info, decision.info.report(home)
    scheduled = info.indivisible is not None and info.indivisible.runs_on_schedule
    return scheduled and bool(report.active or info.bound(home) or info.pending(home) or not report.applied)


def _leaving(decision: Decision, home: str) -> Decision:
    return replace(decision, reassignable={home: decision.workload.replicas})
