"""Keeps a scale-down from stopping ready pods while the replicas of a scale-up are still starting.

Karmada would take from every cluster by the weights. Often there are weights that take only the new ones.
Where there are none, the clusters with the ready pods are held until the new ones are ready too.
"""

from collections import Counter
from dataclasses import replace

from smartprop.api.propagation import Division
from smartprop.api.record import Step
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.disruption.machine import Applied, Arrived, MoveEvent, Started, after, new_step
from smartprop.planner.disruption.readiness import are_ready
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.model.division import divide
from smartprop.scheduling.model.weights import leaning, reversible

# As long as a HorizontalPodAutoscaler waits, by default, before it scales down.
_LONGEST_GUARD = 300


def protect(decision: Decision, cycle: Cycle) -> Decision:
    info, split, uid = decision.info, decision.split, decision.workload.uid
    if not decision.scaled or decision.record.step or decision.division or not info.workload.may_run_twice:
        return decision
    ready = Counter({name: info.report(name).ready for name in split if cycle.is_ready(name)}) & split
    if not ready or ready == split or any(info.report(name).rolling for name in split):
        return decision
    unchanged = split == Counter(info.counts) and not info.in_transit
    if unchanged and divide(ready.total(), info.weights, uid) == ready:
        return decision
    if weights := reversible(dict(split), dict(ready), uid):
        return replace(decision, division=Division(weights))
    awaits = {name: split[name] for name in split - ready}
    held, since = _still_held(decision, ready, cycle)
    step = new_step(decision, kind="guard", before=ready, after=split, awaits=awaits, held=held, since=since)
    step = step.changed(template=info.workload.template_digest)
    if all(map(cycle.is_ready, split)):
        decision = after(Started(step), decision, cycle.now)
    return replace(decision, division=Division(leaning(split, toward=ready)))


def _still_held(decision: Decision, ready: Counter[str], cycle: Cycle) -> tuple[list[str], float]:
    """To lift a hold and set it again would leave a gap. Only a new count may be kept from a cluster."""
    last = decision.info.record.step
    if (
        not last
        or last.template != decision.workload.template_digest
        or cycle.now - last.since > _LONGEST_GUARD
    ):
        return [], cycle.now
    held = [name for name in last.held if ready[name] and decision.split[name] == last.after.get(name)]
    return held, last.since if held else cycle.now


def guard_outcome(decision: Decision, step: Step, cycle: Cycle) -> MoveEvent | None:
    info, timeout = decision.info, decision.policy.spec.moves.ready_timeout_seconds
    overdue = cycle.now - info.record.written_at > min(timeout, _LONGEST_GUARD)
    if overdue or decision.unschedulable or (decision.in_force and are_ready(info, step.awaits)):
        return Arrived()
    lingering = set(info.held) - set(step.held)
    if lingering or not (info.generated and info.is_scheduled(info.generated.division)):
        return None
    left = divide(sum(step.before.values()), info.weights, info.workload.uid)
    exposed = sorted((Counter(step.before) - Counter(left)).keys() - info.record.pinned.keys())
    new = [name for name in exposed if name not in step.held]
    applied = (
        info.reported_current(name) and info.report(name).replicas == step.after.get(name) for name in new
    )
    return Applied(sorted([*step.held, *new])) if new and all(applied) else None
