"""Times how long a workload has been unhealthy in each cluster, for spec.failover.application."""

from collections.abc import Collection
from dataclasses import replace

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Cycle
from smartprop.planner.observe.faults import is_own_fault, is_ready_somewhere
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.timing import lasting


def with_failures(decision: Decision, cycle: Cycle) -> Decision:
    failover, info = decision.policy.spec.failover, decision.info
    if not (failover and failover.application) or decision.frozen:
        return decision
    unhealthy = (name for name in info.weights if cycle.is_ready(name) and _is_unhealthy(info, name))
    since = lasting(decision.earlier.unhealthy, unhealthy, cycle.now)
    tolerated = failover.application.decision_conditions.toleration_seconds
    failing = frozenset(name for name in since if cycle.now - since[name] >= tolerated)
    if is_ready_somewhere(info):
        decision = decision.recording(unready_template=None)
    elif _would_fail_anywhere(decision, since.keys(), cycle):
        failing = frozenset()
    return replace(decision, failing=failing, waits=decision.waits._replace(unhealthy=since))


def _would_fail_anywhere(decision: Decision, unhealthy: Collection[str], cycle: Cycle) -> bool:
    """For a workload that is ready nowhere. A second cluster is enough to show that it is at fault."""
    info = decision.info
    tried = len(unhealthy) > 1 or decision.record.unready_template == info.workload.template_digest
    return tried or any(is_own_fault(info, name, cycle) for name in unhealthy)


def _is_unhealthy(info: WorkloadInfo, cluster: str) -> bool:
    """Pods that have no node are redirected anyway, and a rollout has a deadline of its own."""
    report = info.report(cluster)
    if info.indivisible:
        return report.health == "Unhealthy"
    started = min(info.counts.get(cluster, 0), info.bound(cluster))
    return report.known and not report.rolling and report.ready < started
