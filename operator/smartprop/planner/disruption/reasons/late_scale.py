"""Replicas that a scale-up added in mid-rollout. They stayed where Karmada's old ratio had put them."""

from collections import Counter
from dataclasses import replace

from smartprop.planner.constrain.decision import Decision
from smartprop.planner.constrain.limits import caps_of, request_for
from smartprop.planner.constrain.spreading import breaks_rules
from smartprop.planner.disruption.readiness import has_steady_count, may_tidy
from smartprop.planner.disruption.reasons.request import MoveRequest, toward
from smartprop.planner.findings import show_split
from smartprop.planner.observe.cycle import Cycle
from smartprop.scheduling.choice import choose


def place_late(decision: Decision, cycle: Cycle) -> MoveRequest | None:
    info, late = decision.info, decision.record.late
    if not (late and may_tidy(decision) and has_steady_count(decision, cycle)):
        return None
    if any(info.report(name).rolling or not cycle.sees(name) for name in +decision.split):
        return None
    added = Counter({name: late[name] for name in late.keys() - decision.record.pinned}) & decision.split
    target = _as_if_new(decision, added, cycle)
    if target.total() < decision.split.total() or breaks_rules(decision, cycle, target):
        return None
    move = toward(target, decision, cycle)
    cause = f"place {show_split(move.surplus)}, which a scale-up added during a rollout"
    return MoveRequest(cause, move.surplus, move.caps) if move.surplus else None


def _as_if_new(decision: Decision, added: Counter[str], cycle: Cycle) -> Counter[str]:
    before, layout = replace(decision, split=decision.split - added), cycle.layout
    free = cycle.free.keeping(
        decision.ref, cycle.requirements(decision.info), layout.per_cluster(before.split)
    )
    freed = cycle.having(free=free)
    request = request_for(before, added.total(), caps_of(before, freed), freed)
    return before.split + Counter(layout.by_name(choose(freed.nodes, request, cycle.table)))
